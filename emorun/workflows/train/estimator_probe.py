"""Finds out before training whether a model file can hold each estimator that the config imports."""

from contextlib import suppress
from typing import Any

import numpy as np

from emorun.core.errors import InputError
from emorun.core.scoring import compute_class_weights
from emorun.engine.tasks import Progress
from emorun.evaluation.pipeline import TrainingSet
from emorun.evaluation.plan import Plan
from emorun.evaluation.results import Candidate
from emorun.models.base import FitError
from emorun.storage.model_skops import (
    export_estimator,
    format_trust_options,
    list_foreign_types,
    restore_estimator,
)

_ROWS_PER_CLASS = 20


def check_estimator_storage(plan: Plan, progress: Progress) -> None:
    """Store and load a fit on a few rows. Refuse what fails, and report the types that need `--trust`."""
    for model, settings in plan.config.models.items():
        classifier = _fit_sample(plan, model) if settings.estimator else None
        if classifier and (types := list_foreign_types(export_loadable(model, classifier))):
            progress.show_message(
                f"Warning: models.{model} holds types from outside scikit-learn. If it is chosen, "
                f"`emorun predict` needs them installed, and {format_trust_options(types)}"
            )


def export_loadable(model: str, classifier: Any) -> dict[str, np.ndarray]:
    """Return the arrays of an FittedExternal, after checking that they load. Its types are imported."""
    try:
        arrays = export_estimator(classifier)
        restore_estimator(arrays, len(classifier.class_weights), None, list_foreign_types(arrays))
    except Exception as error:  # skops runs the saving and loading code of each type
        raise InputError(
            f"models.{model}: the fitted estimator cannot be saved without pickle ({type(error).__name__}: "
            f"{error}). Remove it from `models` for training; `emorun run` can still evaluate it."
        ) from error
    return arrays


def _fit_sample(plan: Plan, model: str) -> Any:
    """Return the first candidate of `model` that fits the sample, or None."""
    dataset, config = plan.dataset, plan.config
    rows = np.concatenate(
        [np.flatnonzero(dataset.y == c)[:_ROWS_PER_CLASS] for c in range(dataset.n_classes)]
    )
    candidates = [Candidate(model, params, "none") for params in plan.grids[model]]
    training_set = TrainingSet(dataset, np.sort(rows), candidates, config, plan.schemes[0].name)
    training_set.set_labels(dataset.y, compute_class_weights(dataset.y, dataset.n_classes, config.scoring))
    for candidate in candidates:
        with suppress(FitError):
            return training_set.trainer.fit_subset(candidate.params, np.arange(dataset.X.shape[1])).classifier
    return None
