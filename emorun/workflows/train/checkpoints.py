"""The checkpoints of `train`, which lie beside its model file until that is written."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emorun.config.loader import Config
from emorun.core.archive import compute_digest
from emorun.core.files import describe_files
from emorun.engine.executor import Engine
from emorun.storage.protection import InputFiles
from emorun.workflows.inputs import list_paths
from emorun.workflows.run.runner import open_run


@contextmanager
def open_training(config: Config, model_path: Path, engine: Engine) -> Iterator[Engine]:
    """Yield an engine that resumes from `<model_path>.checkpoints`, unless `config` or an input changed."""
    paths = [path for path in list_paths(config) if path.is_file()]
    digest = compute_digest([list(map(str, paths)), describe_files(paths)])
    directory = Path(f"{model_path}.checkpoints")
    with open_run(config, model_path.name, digest, directory, True, engine, (), InputFiles()) as (_, resumed):
        yield resumed
    with suppress(OSError):
        directory.rmdir()  # `open_run` removes it only in the attempt that created it
