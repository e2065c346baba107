"""The instance-selecting support vector machine."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self, get_args

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from emorun.config.speech import InstanceSelection
from emorun.core import limits
from emorun.core.dataset import combine_codes
from emorun.datasets.tables.features import MAX_MAGNITUDE
from emorun.estimators.validation import check_choice, check_magnitude, draw_seed, encode_labels
from emorun.evaluation.speech_pipeline import FrameTrainingSet, LabelledFrames, SvmOptions
from emorun.evaluation.speech_results import SpeechCandidate
from emorun.models.arrays import MAX_KERNEL_INPUT


class InstanceSelectingSVC(ClassifierMixin, BaseEstimator):
    """The calibrated RBF SVM of the speech study, refitted on a selection of its training rows.

    Parameters
    ----------
    instance_selection : {"confidence", "segment-confidence", "random", "none"}, default="confidence"
        Ranks the rows by their out-of-fold confidence, by that of their group, or at random.
    reduction_rate : float, default=0.8
        The share of the rows to remove, above 0 and below 1.
    C : float, default=2.0
        The penalty of margin violations.
    gamma : float or "scale", default="scale"
        The kernel is exp(−gamma · squared distance), on unstandardised features. "scale" is 1 over the sum
        of their variances; the study uses 0.004.
    n_inner_splits : int, default=5
        The number of folds that rank the rows and calibrate the probabilities.
    balanced : bool, default=False
        Whether to divide the probabilities by the class frequencies.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the random selection.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    selected_indices_ : ndarray
        The rows of the final fit.
    gamma_ : float
        The resolved `gamma`.

    Examples
    --------
    >>> from emorun import InstanceSelectingSVC
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> len(X), len(InstanceSelectingSVC(reduction_rate=0.8).fit(X, y).selected_indices_)
    (150, 30)
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        instance_selection: str = "confidence",
        reduction_rate: float = 0.8,
        *,
        C: float = 2.0,
        gamma: float | str = "scale",
        n_inner_splits: int = 5,
        balanced: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.instance_selection = instance_selection
        self.reduction_rate = reduction_rate
        self.C = C
        self.gamma = gamma
        self.n_inner_splits = n_inner_splits
        self.balanced = balanced
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select rows and fit them.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        groups : array-like of shape (n_rows,) or (n_rows, n_levels), optional
            The segment of each row, or several columns from coarse to fine (speaker, segment). Pass it
            whenever rows overlap or share a recording: inner folds never divide a group, except that the
            only group of a class is cut into contiguous blocks.

        Returns
        -------
        self
        """
        X, y = validate_data(self, X, y, dtype=np.float64)
        self._check_params(groups)
        classes, codes = encode_labels(y)
        limits.check_limit(len(X), limits.MAX_MODEL_FRAMES, "The number of training rows", "Use fewer rows.")
        limits.check_limit(len(classes), limits.MAX_CLASSES, "The number of classes", "Check y.")
        check_magnitude(X, MAX_MAGNITUDE, "Rescale the features.")
        levels = _encode_levels(groups, codes)
        self.mean_ = X.mean(axis=0)
        self.gamma_ = 1 / (X.var(axis=0).sum() or 1.0) if self.gamma == "scale" else float(self.gamma)
        frames = LabelledFrames(self._scale_features(X), codes, len(classes), levels, levels[-1])
        options = SvmOptions(
            float(self.C), 1.0, self.n_inner_splits, self.balanced, draw_seed(self.random_state)
        )
        training_set = FrameTrainingSet(frames, np.arange(len(X)), options)
        candidate = SpeechCandidate(self.instance_selection, self.reduction_rate)
        self.classifier_, self.selected_indices_ = training_set.fit_candidate(candidate)
        self.classes_ = classes
        if not training_set.has_converged:
            warnings.warn("An SVM stopped at its iteration limit. Lower C.", ConvergenceWarning, stacklevel=2)
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        check_is_fitted(self, "classifier_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.classifier_.predict_log_proba(self._scale_features(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated probabilities, in the order of `classes_`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return np.exp(self.predict_log_proba(X))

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

    def _check_params(self, groups: Any) -> None:
        check_choice("instance_selection", self.instance_selection, get_args(InstanceSelection))
        bounds = {"reduction_rate": 1, "C": np.inf} | ({} if self.gamma == "scale" else {"gamma": np.inf})
        for name, upper in bounds.items():
            if not 0 < check_scalar(getattr(self, name), name, Real) < upper:
                raise ValueError(f"{name}={getattr(self, name)} must be above 0 and below {upper}.")
        check_scalar(self.n_inner_splits, "n_inner_splits", Integral, min_val=2)
        check_scalar(self.balanced, "balanced", (bool, np.bool_))
        if self.instance_selection == "segment-confidence" and groups is None:
            raise ValueError(
                "instance_selection='segment-confidence' needs the segment of each row in groups."
            )

    def _scale_features(self, X: np.ndarray) -> np.ndarray:
        """Centre `X` and absorb gamma. That leaves the kernel as it is, and keeps float32 precise."""
        with np.errstate(over="ignore"):
            scaled = (X - self.mean_) * np.sqrt(self.gamma_)
        check_magnitude(scaled, MAX_KERNEL_INPUT, "That is after scaling by √gamma: check the units.")
        return scaled


def _encode_levels(groups: Any, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the codes of each column of `groups` within the previous one; without groups, the rows."""
    if groups is None:
        return (np.arange(len(y)),)
    check_consistent_length(y, groups)
    columns = [pd.factorize(ids)[0] for _, ids in pd.DataFrame(groups).items()]
    if np.min(columns) < 0:
        raise ValueError("groups has a missing value. Give each row its group.")
    return tuple(combine_codes(*columns[: index + 1]) for index in range(len(columns)))
