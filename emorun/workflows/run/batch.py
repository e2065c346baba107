"""Several experiments in one command: all are validated first, and one failure does not stop the others."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from traceback import clear_frames

from emorun.config.loader import Config, load_config
from emorun.engine.executor import Engine
from emorun.engine.stage_cache import StageCache
from emorun.report.document import Block
from emorun.storage.protection import InputFiles
from emorun.workflows.run.runner import execute_experiment, prepare_experiment

# A user's estimator can call sys.exit.
_FAILURES = (Exception, SystemExit)


@dataclass(frozen=True)
class BatchEntry:
    """One config. It holds no dataset and no table, so that a batch needs the memory of one run."""

    path: Path
    config: Config | None = None
    error: BaseException | None = None
    directory: Path | None = None
    summary: Sequence[Block] = ()


@contextmanager
def open_batch_engine(engine: Engine) -> Iterator[Engine]:
    """Yield an engine that isolates its tasks, and keeps the features that validation extracts."""
    with (
        closing(StageCache()) as cache,
        replace(engine, isolate_tasks=True, cache=cache).keep_workers() as batch_engine,
    ):
        yield batch_engine


def validate_configs(paths: Sequence[Path], overrides: Sequence[str], engine: Engine) -> Iterator[BatchEntry]:
    """Load and check each distinct config file with its data, and yield its config or its error."""
    for path in {path.absolute(): path for path in paths}.values():
        try:
            config = load_config(path, overrides)
            prepare_experiment(config, engine)
        except _FAILURES as error:
            yield BatchEntry(path, error=_release_frames(error))
        else:
            yield BatchEntry(path, config)


def execute_entry(
    entry: BatchEntry, engine: Engine, parent_directory: Path, overwrite: bool, inputs: InputFiles
) -> BatchEntry:
    """Run or resume a validated entry, and return it with its summary and directory, or with its error."""
    assert entry.config is not None
    try:
        output, directory = execute_experiment(
            prepare_experiment(entry.config, engine),
            entry.path.stem,
            replace(engine, cache=None),  # fits have checkpoints
            None,
            overwrite,
            parent_directory,
            inputs,
        )
    except _FAILURES as error:
        return replace(entry, error=_release_frames(error))
    return replace(entry, directory=directory, summary=output.summary)


def _release_frames(error: BaseException) -> BaseException:
    """Drop the local variables, such as datasets, that the tracebacks of `error` keep alive."""
    cause: BaseException | None = error
    while cause:
        clear_frames(cause.__traceback__)
        cause = cause.__context__
    return error
