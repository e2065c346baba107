"""The Python API of `train` and `predict`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from emorun.api.experiments import ConfigSource, collect_call_inputs, resolve_config
from emorun.engine.executor import Engine
from emorun.storage.model_file import check_output_file, read_model
from emorun.storage.protection import InputFiles, protect_file
from emorun.workflows.predict.model import TrainedModel


@dataclass(frozen=True, eq=False, repr=False)
class _ProtectedModel(TrainedModel):
    """A model whose `save` replaces no file of `inputs`, and keeps a changed file."""

    inputs: InputFiles = field(default_factory=InputFiles)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        self.inputs.check_output(Path(path))
        check_output_file(Path(path), overwrite)
        with protect_file(Path(path)):
            super().save(path, overwrite=overwrite)


def train_model(
    source: ConfigSource | pd.DataFrame,
    config: ConfigSource | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> TrainedModel:
    """Evaluate a config by nested cross-validation, tune it on all rows, and fit a final model.

    Parameters
    ----------
    source, config, jobs, scheduler, **settings
        As for `run_experiment`.

    Returns
    -------
    TrainedModel

    Examples
    --------
    >>> from emorun import train_model
    >>> from emorun.datasets.tables.synthetic import simulate_physiology
    >>> train_model(simulate_physiology(8), models=["lda"], cv=["subject"])
    <TrainedModel lda none: fear, sadness, neutral>
    """
    from emorun.workflows.train.table import build_model

    resolved, _, frame = resolve_config(source, config, settings, jobs)
    model = build_model(resolved, Engine(jobs, scheduler), frame)
    return _ProtectedModel(model.stored, model.classifier, collect_call_inputs(resolved, source, config))


def load_model(path: str | PathLike[str], *, trusted: Collection[str] = ()) -> TrainedModel:
    """Read a model file.

    Parameters
    ----------
    path : path
        A file written by `emorun train` or `TrainedModel.save`.
    trusted : collection of str, default=()
        The import paths of types from outside scikit-learn to load. Loading a type runs its code.

    Returns
    -------
    TrainedModel

    Examples
    --------
    >>> from emorun import load_model, train_model
    >>> from emorun.datasets.tables.synthetic import simulate_physiology
    >>> train_model(simulate_physiology(8), models=["lda"], cv=["subject"]).save("emotion.emorun")
    >>> load_model("emotion.emorun").class_names
    ('fear', 'sadness', 'neutral')
    """
    return _ProtectedModel(*read_model(Path(path), [trusted] if isinstance(trusted, str) else trusted))
