"""The Python API of `train` and `predict`."""

from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from emorun.api import _resolve_config
from emorun.engine.executor import Engine
from emorun.errors import InputError
from emorun.experiment.prediction.model import TrainedModel
from emorun.output.model_file import read_model


def train_model(
    source: str | PathLike[str] | Mapping[str, Any] | pd.DataFrame,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> TrainedModel:
    """Evaluate, tune and fit a final model. The arguments are those of `run_experiment`."""
    from emorun.experiment.training.table import build_model

    frame = source if isinstance(source, pd.DataFrame) else None
    if frame is None and config is not None:
        raise InputError("`config` applies only where `source` is a DataFrame. Pass one config.")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs={jobs} is not a number of processes. Use at least 1, or None for all cores.")
    config_source = (config or {}) if isinstance(source, pd.DataFrame) else source
    resolved = _resolve_config(config_source, settings, has_frame=frame is not None)
    return build_model(resolved, Engine(jobs, scheduler), frame)


def load_model(path: str | PathLike[str], *, trusted: Collection[str] = ()) -> TrainedModel:
    """Read a model file. `trusted` lists the import paths of types from outside scikit-learn to load."""
    return TrainedModel(*read_model(Path(path), [trusted] if isinstance(trusted, str) else trusted))
