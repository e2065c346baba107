"""The five built-in classifiers."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted, validate_data

from emorun.core import limits
from emorun.core.scoring import ClassWeights, compute_class_weights
from emorun.datasets.tables.features import MAX_MAGNITUDE
from emorun.estimators.validation import check_magnitude, draw_seed, encode_labels
from emorun.features.scaling import Scaler, fit_scaler
from emorun.models.arrays import MAX_KERNEL_INPUT
from emorun.models.base import Classifier, Params, Trainer
from emorun.models.kernels.neighbors import MAX_TRAINING_ROWS
from emorun.models.knn import FittedKnn
from emorun.models.registry import MODELS

ClassWeight = str | Mapping[Any, float] | None

# The integer form of the largest explicit class weight. KNN's votes then fit in int64.
_WEIGHT_RESOLUTION = 2**32


class CompiledClassifier(ClassifierMixin, BaseEstimator):
    """The base of the built-in classifiers: checks the input, and fits through the model's `Trainer`."""

    _model: ClassVar[str]

    def __init__(self, *, standardize: bool = True, class_weight: ClassWeight = None) -> None:
        self.standardize = standardize
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Finite features, of magnitude at most 1e12 after standardisation.
        y : array-like of shape (n_rows,)
            The labels.

        Returns
        -------
        self
        """
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        classes, codes = encode_labels(y)
        scaler, trainer = self._create_trainer(X, codes, classes)
        self.classifier_ = self._fit_subset(trainer, np.arange(X.shape[1]))
        self.classes_, self.scaler_ = classes, scaler
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class-weighted probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        check_is_fitted(self, "classifier_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.classifier_.predict_proba(scale_features(X, self.scaler_))

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest probability.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def _create_trainer(
        self, X: np.ndarray, y: np.ndarray, classes: np.ndarray
    ) -> tuple[Scaler | None, Trainer]:
        """Return the scaler and the trainer of finite `X`, whose labels `y` are indices into `classes`."""
        params = self._get_kernel_params(len(X))
        check_scalar(self.standardize, "standardize", (bool, np.bool_))
        check_magnitude(X, MAX_MAGNITUDE, "Rescale the features.")
        scaler = fit_scaler(X) if self.standardize else None
        seed = draw_seed(getattr(self, "random_state", 0))
        trainer = MODELS[self._model].get_trainer_factory()(scale_features(X, scaler), seed, [params])
        trainer.set_labels(y, _resolve_class_weights(self.class_weight, y, classes))
        return scaler, trainer

    def _get_kernel_params(self, n_rows: int) -> Params:
        """Check the hyperparameters for `n_rows` training rows, and return them as the trainer names them."""
        return {}

    def _fit_subset(self, trainer: Trainer, subset: np.ndarray) -> Classifier:
        return trainer.fit_subset(trainer.grid[0], subset).classifier


class LDAClassifier(CompiledClassifier):
    """Linear discriminant analysis, with the pseudo-inverse of the pooled covariance.

    Parameters
    ----------
    standardize : bool, default=True
        Whether to z-score the features with the training rows, as each fold of an experiment does.
    class_weight : "balanced" or mapping of labels to weights, optional
        Multiplies the class probabilities. None corresponds to `scoring: accuracy`, and "balanced" to
        `scoring: balanced_accuracy` with the class sizes of the training rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from emorun import LDAClassifier
    >>> LDAClassifier().fit([[60], [64], [80], [84]], ["calm", "calm", "fear", "fear"]).predict_proba([[72]])
    array([[0.5, 0.5]])
    """

    _model = "lda"


class QDAClassifier(CompiledClassifier):
    """Quadratic discriminant analysis. If a class covariance S is singular, each becomes 0.9 S + 0.1 I.

    Parameters
    ----------
    standardize, class_weight
        As for `LDAClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from emorun import QDAClassifier
    >>> QDAClassifier().fit([[-1], [1], [-9], [9]], [0, 0, 1, 1]).predict([[-7], [0], [7]])
    array([1, 0, 1])
    """

    _model = "qda"


class KNNClassifier(CompiledClassifier):
    """A vote of the nearest training rows, of which there can be 1,048,572.

    Parameters
    ----------
    n_neighbors : int, default=5
        At most the number of training rows, and 10,000. A tie goes to the class of the nearest neighbour.
    standardize, class_weight
        As for `LDAClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from emorun import KNNClassifier
    >>> KNNClassifier(3).fit([[60], [64], [80], [84]], [0, 0, 1, 1]).predict_proba([[66]]).round(2)
    array([[0.67, 0.33]])
    """

    _model = "knn"

    def __init__(
        self, n_neighbors: int = 5, *, standardize: bool = True, class_weight: ClassWeight = None
    ) -> None:
        super().__init__(standardize=standardize, class_weight=class_weight)
        self.n_neighbors = n_neighbors

    def _get_kernel_params(self, n_rows: int) -> Params:
        limits.check_limit(n_rows, MAX_TRAINING_ROWS, "The number of training rows", "Use fewer rows.")
        return {"nodes": _check_node_count("n_neighbors", self.n_neighbors, 1, n_rows)}

    def _fit_subset(self, trainer: Trainer, subset: np.ndarray) -> Classifier:
        # The trainer's own fit also scores the training rows, which takes quadratic time.
        return FittedKnn(
            trainer.X.take(subset, axis=1), trainer.y, trainer.weights.integers, trainer.grid[0]["nodes"]
        )


class MLPClassifier(CompiledClassifier):
    """A perceptron with one tanh layer, trained by 25 cycles of scaled conjugate gradient.

    Parameters
    ----------
    n_hidden : int, default=5
        The number of hidden units, at most 10,000.
    standardize, class_weight
        As for `LDAClassifier`.
    random_state : int, RandomState or None, default=0
        Seeds the starting weights.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from emorun import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MLPClassifier(n_hidden=8).fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    _model = "mlp"

    def __init__(
        self,
        n_hidden: int = 5,
        *,
        standardize: bool = True,
        class_weight: ClassWeight = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(standardize=standardize, class_weight=class_weight)
        self.n_hidden = n_hidden
        self.random_state = random_state

    def _get_kernel_params(self, n_rows: int) -> Params:
        return {"nodes": _check_node_count("n_hidden", self.n_hidden, 1, limits.MAX_NODES)}


class RBFNClassifier(CompiledClassifier):
    """A network of Gaussian bases. Its probabilities are the shares of its positive outputs.

    Parameters
    ----------
    n_bases : int, default=10
        At least 2; at most the number of training rows, and 10,000.
    standardize, class_weight
        As for `LDAClassifier`.
    random_state : int, RandomState or None, default=0
        Seeds the starting centres.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from emorun import RBFNClassifier
    >>> RBFNClassifier(n_bases=2).fit([[60], [64], [80], [84]], [0, 0, 1, 1]).predict([[66], [78]])
    array([0, 1])
    """

    _model = "rbfn"

    def __init__(
        self,
        n_bases: int = 10,
        *,
        standardize: bool = True,
        class_weight: ClassWeight = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(standardize=standardize, class_weight=class_weight)
        self.n_bases = n_bases
        self.random_state = random_state

    def _get_kernel_params(self, n_rows: int) -> Params:
        return {"nodes": _check_node_count("n_bases", self.n_bases, 2, n_rows)}


def scale_features(X: np.ndarray, scaler: Scaler | None) -> np.ndarray:
    """Return the kernels' input, refusing values at which their float32 arithmetic overflows."""
    if scaler is None:
        check_magnitude(X, MAX_KERNEL_INPUT, "Set standardize=True, or rescale the features.")
        return X
    with np.errstate(over="ignore"):
        scaled = scaler.transform(X)
    check_magnitude(scaled, MAX_KERNEL_INPUT, "That is in SDs of the training rows: check the units.")
    return scaled


def _check_node_count(name: str, count: int, min_count: int, n_rows: int) -> int:
    check_scalar(count, name, Integral, min_val=min_count, max_val=limits.MAX_NODES)
    if count > n_rows:
        raise ValueError(
            f"{name}={count} exceeds the number of training rows (n_samples={n_rows}). Lower it."
        )
    return int(count)


def _resolve_class_weights(class_weight: ClassWeight, y: np.ndarray, classes: np.ndarray) -> ClassWeights:
    if class_weight in (None, "balanced"):
        return compute_class_weights(y, len(classes), "balanced_accuracy" if class_weight else "accuracy")
    values = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(values) & (values > 0)).all():
        raise ValueError(f"class_weight={class_weight!r} must hold positive, finite weights.")
    # A power of two keeps the ratios of integer weights, and so their ties, exact.
    integers = np.ceil(np.ldexp(values, -np.frexp(values.max())[1]) * _WEIGHT_RESOLUTION)
    return ClassWeights(values, integers.astype(np.int64))
