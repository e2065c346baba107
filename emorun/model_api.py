"""The Python API of `train` and `predict`."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from emorun.api import ConfigSource, resolve_config
from emorun.engine.executor import Engine
from emorun.experiment.prediction.model import TrainedModel
from emorun.output.model_file import read_model


def train_model(
    source: ConfigSource | pd.DataFrame,
    config: ConfigSource | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> TrainedModel:
    """Evaluate, tune and fit a final model. The arguments are those of `run_experiment`."""
    from emorun.experiment.training.table import build_model

    resolved, _, frame = resolve_config(source, config, settings, jobs)
    return build_model(resolved, Engine(jobs, scheduler), frame)


def load_model(path: str | PathLike[str], *, trusted: Collection[str] = ()) -> TrainedModel:
    """Read a model file. `trusted` lists the import paths of types from outside scikit-learn to load."""
    return TrainedModel(*read_model(Path(path), [trusted] if isinstance(trusted, str) else trusted))
