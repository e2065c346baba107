"""Takes any experiment from its config to its output directory."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pydantic import BaseModel

from emorun.config.loader import Config
from emorun.config.speech import SpeechConfig
from emorun.config.table import TableConfig
from emorun.core.errors import InputError
from emorun.core.files import compute_file_checksum
from emorun.engine.checkpoints import Checkpoints
from emorun.engine.executor import Engine
from emorun.engine.tasks import WorkerSetup
from emorun.engine.threads import limit_threads
from emorun.models.registry import compile_model
from emorun.report.writer import COMPLETE_CASE_PREFIX, RunOutput, list_output_files, present_run
from emorun.storage.directory import OutputDirectory, lock_directory
from emorun.storage.metadata import RunInfo, compute_run_id, create_run_info
from emorun.storage.protection import InputFiles
from emorun.storage.runs import RESULTS_FILE, Results, StoredRun, load_run, save_run
from emorun.workflows.inputs import collect_inputs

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
        from emorun.workflows.run.table import prepare_table_experiment

        with limit_threads():
            return prepare_table_experiment(config, frame)
    if isinstance(config, SpeechConfig):
        from emorun.workflows.run.speech import prepare_speech_experiment

        with limit_threads():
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
    inputs: InputFiles,
    parent_directory: Path = RESULTS_DIRECTORY,
) -> Iterator[tuple[OutputDirectory, Engine]]:
    """Lock the output directory, and yield it with an engine that keeps its checkpoints there."""
    run_id = compute_run_id(config, data_digest)
    with lock_directory(output_directory or parent_directory / f"{name}-{run_id[:8]}") as directory:
        directory.assign_run(run_id, overwrite, expected_names, inputs)
        checkpoints = Checkpoints(directory.checkpoint_path, directory.state_directory)
        is_resumed = directory.checkpoint_path.exists()
        try:
            with engine.keep_workers() as run_engine:
                yield directory, replace(run_engine, checkpoints=checkpoints)
        except InputError:
            if not is_resumed:  # the corrected input is another run, which these would block
                directory.delete_checkpoints()
            raise
        directory.delete_checkpoints(of_all_runs=overwrite)


def list_worker_setup(config: Config) -> WorkerSetup:
    """Return the functions that compile the kernels of the models of `config`."""
    models = config.models if isinstance(config, TableConfig) else ()
    return tuple(partial(compile_model, model) for model in models)


def evaluate_experiment(experiment: Experiment, info: RunInfo, engine: Engine) -> StoredRun:
    start_time = time.monotonic()
    with limit_threads(), engine.keep_workers() as run_engine:
        results = experiment.evaluate(replace(run_engine, worker_setup=list_worker_setup(experiment.config)))
    return StoredRun(replace(info, wall_seconds=round(time.monotonic() - start_time, 3)), results)


def execute_experiment(
    experiment: Experiment,
    name: str,
    engine: Engine,
    output_directory: Path | None = None,
    overwrite: bool = False,
    parent_directory: Path = RESULTS_DIRECTORY,
    inputs: InputFiles | None = None,
) -> tuple[RunOutput, Path]:
    """Run or resume `experiment`, write its files, and return its output and their directory.

    `inputs` are the files that the output must not replace; by default, those of the experiment's config.
    """
    config = experiment.config
    inputs = inputs or collect_inputs([config])
    info = create_run_info(config, name, experiment.compute_data_digest())
    expected_names = _list_expected_names(config)
    with open_run(
        config,
        name,
        info.data_hash,
        output_directory,
        overwrite,
        engine,
        expected_names,
        inputs,
        parent_directory,
    ) as (directory, run_engine):
        for line in experiment.describe_design():
            engine.progress.show_message(line)
        run = None if overwrite else _load_finished_run(directory, engine)
        if run is None:
            run = evaluate_experiment(experiment, info, run_engine)
            save_run(directory, run)
        with limit_threads():
            return present_run(run, directory), directory.path


def rebuild_outputs(
    path: Path, output_directory: Path | None = None, overwrite: bool = False
) -> tuple[RunOutput, Path]:
    """Write the tables and report of the stored run in `path` again, there or in `output_directory`."""
    run = load_run(path)
    with lock_directory(output_directory or path) as directory:
        is_source = directory.path.samefile(path)
        if is_source:
            # The fold results identify the run, whatever became of the state file.
            directory.run_id = run.info.run_id
            directory.checksums[RESULTS_FILE] = compute_file_checksum(path / RESULTS_FILE)
        inputs = InputFiles() if is_source else collect_inputs([run.results.config], [path / RESULTS_FILE])
        directory.assign_run(run.info.run_id, overwrite, _list_expected_names(run.results.config), inputs)
        if not is_source:
            save_run(directory, run)
        return present_run(run, directory), directory.path


def _load_finished_run(directory: OutputDirectory, engine: Engine) -> StoredRun | None:
    if RESULTS_FILE not in directory.checksums:
        return None
    with suppress(InputError):
        run = load_run(directory.path)
        if run.info.run_id == directory.run_id:
            engine.progress.show_message(
                f"This run is complete in {directory.path}; reusing its fold results"
            )
            return run
    engine.progress.show_message(f"{directory.path / RESULTS_FILE} is damaged; computing it again")
    return None


def _list_expected_names(config: TableConfig | SpeechConfig) -> list[str]:
    names = [*list_output_files(config), "figures/"]
    if isinstance(config, TableConfig) and config.complete_case_analysis:
        names += [COMPLETE_CASE_PREFIX + name for name in names if name != RESULTS_FILE]
    return names
