"""Emotion recognition experiments on physiology and speech."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that the command line starts without numba or scikit-learn.
_PUBLIC_MODULES = {
    "InputError": "emorun.core.errors",
    "load_results": "emorun.api.experiments",
    "run_experiment": "emorun.api.experiments",
    "train_model": "emorun.api.models",
    "load_model": "emorun.api.models",
    "TrainedModel": "emorun.workflows.predict.model",
    "LDAClassifier": "emorun.estimators.classifiers",
    "QDAClassifier": "emorun.estimators.classifiers",
    "KNNClassifier": "emorun.estimators.classifiers",
    "MLPClassifier": "emorun.estimators.classifiers",
    "RBFNClassifier": "emorun.estimators.classifiers",
    "InstanceSelectingSVC": "emorun.estimators.svm",
    "SequentialFeatureSelector": "emorun.estimators.selector",
    "SubjectStimulusSplit": "emorun.estimators.splitter",
}
__all__ = list(_PUBLIC_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC_MODULES:
        raise AttributeError(f"module 'emorun' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_PUBLIC_MODULES})
