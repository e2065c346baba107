"""Derives the tables, summary and report from stored results, and writes them."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol, cast

from emorun.config.speech import SpeechConfig
from emorun.config.table import TableConfig
from emorun.evaluation.results import TableResults
from emorun.report.document import Block, Report
from emorun.storage.csv_files import write_csv
from emorun.storage.directory import OutputDirectory
from emorun.storage.metadata import RunInfo, write_metadata
from emorun.storage.runs import RESULTS_FILE, StoredRun
from emorun.storage.state import METADATA_FILE
from emorun.tables.types import Tables

COMPLETE_CASE_PREFIX = "complete_case/"


class Presenter(Protocol):
    """The module that presents one kind of results."""

    TABLE_NAMES: tuple[str, ...]  # every table that it can return

    def build_tables(self, results: Any) -> Tables: ...

    def build_summary(self, results: Any, tables: Tables) -> list[Block]: ...

    def build_report(self, results: Any, tables: Tables, info: RunInfo) -> Report: ...

    def describe_run(self, results: Any) -> dict[str, object]:
        """Return the entries of run.json that are particular to this kind of run."""


@dataclass(frozen=True)
class RunOutput:
    tables: Tables
    summary: list[Block]
    complete_case: "RunOutput | None" = None


def get_presenter(config: TableConfig | SpeechConfig) -> Presenter:
    package = "table" if isinstance(config, TableConfig) else "speech"
    return cast(Presenter, import_module(f"emorun.report.{package}.presenter"))


def list_output_files(config: TableConfig | SpeechConfig) -> list[str]:
    """Return the files that a run can write, other than figures, to check them before any fitting."""
    table_files = [f"{name}.csv" for name in get_presenter(config).TABLE_NAMES]
    return [RESULTS_FILE, METADATA_FILE, "report.html", "methods.md", *table_files]


def present_run(run: StoredRun, directory: OutputDirectory | None = None, prefix: str = "") -> RunOutput:
    """Return the tables and summary of `run`. With `directory`, write them there with the report."""
    results = run.results
    presenter = get_presenter(results.config)
    complete_case = None
    if isinstance(results, TableResults) and results.complete_case:
        complete_case = present_run(
            StoredRun(run.info, results.complete_case), directory, COMPLETE_CASE_PREFIX
        )
    tables = presenter.build_tables(results)
    if directory:
        from emorun.report.page import write_report

        for name, table in tables.items():
            with directory.open_file(f"{prefix}{name}.csv") as file:
                write_csv(file, table)
        write_report(directory, presenter.build_report(results, tables, run.info), prefix)
        write_metadata(directory, run.info, results.config, presenter.describe_run(results), prefix)
    return RunOutput(tables, presenter.build_summary(results, tables), complete_case)
