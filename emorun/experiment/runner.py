"""Takes any experiment from its config to its output directory."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pydantic import BaseModel

from emorun.config.loader import Config
from emorun.config.speech import SpeechConfig
from emorun.config.table import TableConfig
from emorun.engine.checkpoints import Checkpoints
from emorun.engine.executor import Engine
from emorun.errors import InputError
from emorun.output.directory import OutputDirectory, lock_directory
from emorun.output.metadata import METADATA_FILE, RunInfo, compute_run_id, create_run_info
from emorun.output.storage import RESULTS_FILE, Results, StoredRun, load_run, save_run
from emorun.output.writer import RunOutput, list_output_files, present_run

if TYPE_CHECKING:
    import pandas as pd

RESULTS_DIRECTORY = Path("results")


class Experiment(Protocol):
    """Validated settings and data, ready to be evaluated."""

    @property
    def config(self) -> TableConfig | SpeechConfig: ...

    def compute_data_digest(self) -> str: ...

    def describe_design(self) -> list[str]:
        """Return lines on the data, the features, the exclusions and the work ahead."""

    def evaluate(self, engine: Engine) -> Results: ...


def prepare_experiment(config: Config, engine: Engine, frame: "pd.DataFrame | None" = None) -> Experiment:
    """Load and check everything that `config` needs, without fitting."""
    if isinstance(config, TableConfig):
        from emorun.experiment.table import prepare_table_experiment

        return prepare_table_experiment(config, frame)
    if isinstance(config, SpeechConfig):
        from emorun.experiment.speech import prepare_speech_experiment

        return prepare_speech_experiment(config, engine)
    raise InputError("A `recordings` config describes feature extraction. Run it with `emorun extract`.")


@contextmanager
def open_run(
    config: BaseModel,
    name: str,
    data_digest: str,
    output_directory: Path | None,
    overwrite: bool,
    engine: Engine,
    expected_names: Sequence[str],
    parent_directory: Path = RESULTS_DIRECTORY,
) -> Iterator[tuple[OutputDirectory, Engine]]:
    """Claim the output directory, and yield it with an engine that keeps its checkpoints there."""
    run_id = compute_run_id(config, data_digest)
    with lock_directory(output_directory or parent_directory / f"{name}-{run_id[:8]}") as directory:
        directory.claim(run_id, overwrite, expected_names)
        yield directory, replace(engine, checkpoints=Checkpoints(directory.checkpoint_path))
        directory.delete_checkpoints()


def evaluate_experiment(experiment: Experiment, info: RunInfo, engine: Engine) -> StoredRun:
    start_time = time.monotonic()
    results = experiment.evaluate(engine)
    return StoredRun(replace(info, wall_seconds=round(time.monotonic() - start_time, 3)), results)


def execute_experiment(
    experiment: Experiment,
    name: str,
    engine: Engine,
    output_directory: Path | None = None,
    overwrite: bool = False,
    parent_directory: Path = RESULTS_DIRECTORY,
) -> tuple[RunOutput, Path]:
    """Run or resume `experiment`, write its files, and return its output and their directory."""
    config = experiment.config
    info = create_run_info(config, name, experiment.compute_data_digest())
    expected_names = list_output_files(config)
    with open_run(
        config, name, info.data_hash, output_directory, overwrite, engine, expected_names, parent_directory
    ) as (directory, run_engine):
        for line in experiment.describe_design():
            engine.progress.show_message(line)
        if (directory.path / RESULTS_FILE).exists() and not overwrite:
            engine.progress.show_message(
                f"This run is complete in {directory.path}; reusing its fold results"
            )
            run = load_run(directory.path)
        else:
            run = evaluate_experiment(experiment, info, run_engine)
            save_run(directory, run)
        return present_run(run, directory), directory.path


def rebuild_outputs(
    path: Path, output_directory: Path | None = None, overwrite: bool = False
) -> tuple[RunOutput, Path]:
    """Write the tables and report of the stored run in `path` again, there or in `output_directory`."""
    run = load_run(path)
    with lock_directory(output_directory or path) as directory:
        if directory.run_id is None and directory.path.samefile(path):
            # A copy without the hidden state directory: run.json lists the files of the run.
            metadata_path = path / METADATA_FILE
            listed_names = json.loads(metadata_path.read_bytes())["files"] if metadata_path.exists() else []
            directory.run_id, directory.file_names = run.info.run_id, [*listed_names, METADATA_FILE]
        directory.claim(run.info.run_id, overwrite, list_output_files(run.results.config))
        if not directory.path.samefile(path):
            save_run(directory, run)
        return present_run(run, directory), directory.path
