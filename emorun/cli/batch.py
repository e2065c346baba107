"""The messages and the summary of `emorun run` with several configs."""

from collections.abc import Sequence
from pathlib import Path

from emorun.cli.console import (
    FAILURE_STATUS,
    describe_error,
    print_line,
    print_results,
    report_error,
)
from emorun.core.errors import InputError, format_names
from emorun.engine.executor import Engine
from emorun.workflows.inputs import collect_inputs
from emorun.workflows.run.batch import BatchEntry, execute_entry, open_batch_engine, validate_configs
from emorun.workflows.run.runner import RESULTS_DIRECTORY


def run_batch(
    paths: Sequence[Path], overrides: Sequence[str], engine: Engine, output: Path | None, overwrite: bool
) -> int:
    """Validate all configs, run each, print a summary, and return the exit status."""
    with open_batch_engine(engine) as batch_engine:
        entries = _validate_all(paths, overrides, batch_engine)
        inputs = collect_inputs([entry.config for entry in entries if entry.config], paths)
        for index, entry in enumerate(entries):
            print_line(f"[{index + 1}/{len(entries)}] {entry.path}", is_message=True)
            entry = entries[index] = execute_entry(
                entry, batch_engine, output or RESULTS_DIRECTORY, overwrite, inputs
            )
            if entry.error:
                report_error(entry.error)
            elif entry.directory:
                print_results(entry.summary, entry.directory)
                print_line()
    _print_summary(entries)
    return FAILURE_STATUS if any(entry.error for entry in entries) else 0


def _validate_all(paths: Sequence[Path], overrides: Sequence[str], engine: Engine) -> list[BatchEntry]:
    entries = []
    for entry in validate_configs(paths, overrides, engine):
        entries.append(entry)
        print_line(f"{entry.path}: {'invalid' if entry.error else 'valid'}", is_message=True)
        if entry.error:
            report_error(entry.error)
    if invalid_paths := [entry.path for entry in entries if entry.error]:
        raise InputError(
            f"{len(invalid_paths)} of {len(entries)} configs failed validation, so none was run. "
            f"Correct or omit: {format_names(invalid_paths)}"
        )
    return entries


def _print_summary(entries: Sequence[BatchEntry]) -> None:
    failure_count = sum(entry.error is not None for entry in entries)
    print_line(f"Summary: {len(entries) - failure_count} finished, {failure_count} failed")
    width = max(len(str(entry.path)) for entry in entries)
    for entry in entries:
        reason = entry.error and describe_error(entry.error).partition("\n")[0]
        outcome = f"failed    {reason}" if entry.error else f"finished  {entry.directory}"
        print_line(f"  {entry.path!s:{width}}  {outcome}")
