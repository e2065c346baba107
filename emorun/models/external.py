"""Any scikit-learn-compatible classifier, behind the interface of the built-in models."""

import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from emorun.core.errors import InputError, suggest_name
from emorun.core.seeding import derive_seed
from emorun.models.base import Fit, FitError, Params, Trainer


def import_classifier(import_path: str, param_names: Iterable[str] = ()) -> type:
    """Return the classifier class at `import_path` after checking `param_names`. Nothing in it is called."""
    module_name, _, class_name = import_path.rpartition(".")
    remedy = "Give the path of an installed class, such as sklearn.svm.LinearSVC."
    if not module_name or not all(
        part.isidentifier() and part != "__main__" for part in import_path.split(".")
    ):
        raise InputError(f"{import_path!r} is not an import path. {remedy}")
    try:
        estimator_class = getattr(import_module(module_name), class_name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{import_path} cannot be imported ({error}). {remedy}") from error
    is_classifier = inspect.isclass(estimator_class) and issubclass(estimator_class, ClassifierMixin)
    if not is_classifier or not hasattr(estimator_class, "fit"):
        raise InputError(f"{import_path} is not a classifier class (a subclass of ClassifierMixin). {remedy}")
    parameters = inspect.signature(estimator_class).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in param_names:
            if name not in parameters:
                suggestion = suggest_name(name, list(parameters))
                raise InputError(f"param_grid.{name} is not a parameter of {import_path}. {suggestion}")
    return estimator_class


@dataclass(frozen=True)
class FittedExternal:
    estimator: Any  # fitted on class codes
    class_weights: np.ndarray

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(X), len(self.class_weights)))
        classes = np.asarray(self.estimator.classes_, np.int64)
        with _convert_failures():
            if hasattr(self.estimator, "predict_proba"):
                probabilities[:, classes] = self.estimator.predict_proba(X) * self.class_weights[classes]
            else:
                probabilities[:, classes] = self._compute_uncalibrated(X, classes)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        if not np.isfinite(probabilities).all():
            raise FitError("the predicted probabilities are not finite")
        return probabilities

    def predict_classes(self, X: np.ndarray) -> np.ndarray:
        if hasattr(self.estimator, "predict_proba"):
            return self.predict_proba(X).argmax(axis=1)
        with _convert_failures():
            return np.asarray(self.estimator.predict(X), np.int64)

    def _compute_uncalibrated(self, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Return the softmax of the decision values, in which the predicted class leads."""
        is_predicted = self.predict_classes(X)[:, None] == classes
        if not hasattr(self.estimator, "decision_function"):
            return is_predicted
        decisions = self.estimator.decision_function(X)
        if decisions.ndim == 1:
            decisions = np.column_stack([np.zeros(len(X)), decisions])
        return softmax(np.where(is_predicted, decisions.max(axis=1, keepdims=True) + 1e-9, decisions), axis=1)


class ExternalTrainer(Trainer):
    """`params` are constructor arguments of `estimator_class`, on top of `fixed_params`."""

    def __init__(self, estimator_class: type, fixed_params: Params, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.estimator_class = estimator_class
        self.fixed_params = fixed_params

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        X = self.X.take(subset, axis=1)
        with _convert_failures() as caught:
            classifier = FittedExternal(self._create_estimator(params).fit(X, self.y), self.weights.values)
        counts = np.bincount(self.y[classifier.predict_classes(X) == self.y], minlength=self.n_classes)
        has_converged = not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return Fit(classifier, counts, "" if has_converged else "the solver did not converge")

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        counts = [self.fit_subset(params, subsets[0]).correct_counts]
        # The first fit has validated the parameters, and the features are imputed.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            counts += [self.fit_subset(params, subset).correct_counts for subset in subsets[1:]]
        return np.array(counts)

    def _create_estimator(self, params: Params) -> Any:
        arguments = self.fixed_params | params
        estimator = self.estimator_class(**arguments)
        defaults: Params = {"random_state": derive_seed(self.seed, repr(sorted(arguments.items())))}
        # Without probabilities to weight afterwards, the class weights enter the loss.
        if not hasattr(estimator, "predict_proba") and np.ptp(self.weights.values) > 0:
            defaults["class_weight"] = {c: self.weights.values[c] for c in np.unique(self.y).tolist()}
        current = estimator.get_params(deep=False)
        overrides = {
            name: value for name, value in defaults.items() if name in current.keys() - arguments.keys()
        }
        if current.get("n_jobs") not in (None, 1):
            overrides["n_jobs"] = 1  # --jobs alone sets the parallelism
        return estimator.set_params(**overrides) if overrides else estimator


@contextmanager
def _convert_failures() -> Iterator[list[warnings.WarningMessage]]:
    """Record the warnings of a third-party estimator, and raise its exceptions as FitError."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield caught
        except (FitError, MemoryError):
            raise
        except Exception as error:
            raise FitError(f"{type(error).__name__}: {' '.join(str(error).split())}") from error
