"""From a model's name to its trainer and its rough cost. Each model is imported on first use."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from emorun.config.table import KERNEL_MODELS, NAMED_ESTIMATORS, ModelSettings
from emorun.models.base import Params, Trainer
from emorun.scoring import compute_class_weights


def get_trainer_factory(model: str, settings: ModelSettings) -> Callable[..., Trainer]:
    """Return the constructor of `model`'s trainer; an external estimator's import path is checked."""
    if model in KERNEL_MODELS:
        return getattr(import_module(f"emorun.models.{model}"), f"{model.capitalize()}Trainer")

    from emorun.models.external import ExternalTrainer, import_classifier

    import_path, fixed_params = (settings.estimator, {}) if settings.estimator else NAMED_ESTIMATORS[model]
    return partial(ExternalTrainer, import_classifier(import_path, settings.param_grid), fixed_params)


def compile_model(model: str, show_message: Callable[[str], None]) -> None:
    """Compile the kernels of a built-in model, unless they are cached."""
    if model not in KERNEL_MODELS:
        return

    from emorun.models.kernels.compilation import warm_cache

    X, y, params = np.eye(4), np.arange(4) % 2, {"nodes": 2}
    trainer = get_trainer_factory(model, ModelSettings())(X, 0, [params])
    trainer.set_labels(y, compute_class_weights(y, 2, "accuracy"))
    warm_cache(model, lambda: trainer.predict_subset(params, np.arange(2), X), show_message)


def estimate_fit_seconds(model: str, params: Params, n_rows: int, n_features: float) -> float:
    """Return the rough CPU time of one fit, which sizes tasks and weights the progress."""
    nodes = params.get("nodes", 1)
    nanoseconds = {
        "lda": 4_000 + 10 * n_rows + n_features * (n_rows + n_features**2 / 10),
        "qda": 8_000 + 20 * n_rows + n_features**2 * (n_rows + n_features) / 4,
        "knn": n_rows * (100 + min(n_rows, 200 * 2 ** min(n_features, 20)) * (0.5 + n_features / 20)),
        "mlp": n_rows * (60 + nodes * (30 + n_features)),
        "rbfn": n_rows * nodes * (18 + 1.5 * n_features + nodes / 4),
        "random-forest": 60e6 + 20_000 * n_rows * n_features**0.5,
        "svm": 1e6 + n_rows**2 * (20 + n_features),
    }.get(model, 3e6 + 100 * n_rows * n_features)
    return nanoseconds * 1e-9
