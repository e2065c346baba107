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

from emorun import limits
from emorun.config.speech import InstanceSelection
from emorun.dataset import combine_codes
from emorun.datasets.tables.features import MAX_MAGNITUDE
from emorun.estimators.validation import check_choice, check_magnitude, draw_seed, encode_labels
from emorun.models.arrays import MAX_KERNEL_INPUT
from emorun.speech_pipeline import FrameTrainingSet, LabelledFrames, SvmOptions
from emorun.speech_results import SpeechCandidate


class InstanceSelectingSVC(ClassifierMixin, BaseEstimator):
    """A calibrated RBF SVM, refitted on the rows that `instance_selection` keeps.

    `instance_selection` is confidence, segment-confidence, random or none; it removes the share
    `reduction_rate` of the rows. `n_inner_splits` folds rank the rows and calibrate the probabilities.
    `gamma="scale"` is 1 over the sum of the feature variances. `balanced` divides the probabilities by the
    class frequencies. `selected_indices_` are the rows of the final fit.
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
        """Select rows and fit them. Inner folds never divide a group, unless it is the only one of its class.

        `groups` holds the segment of each row, or several columns from coarse to fine (speaker, segment).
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
        """Return the logarithm of `predict_proba`."""
        check_is_fitted(self, "classifier_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.classifier_.predict_log_proba(self._scale_features(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities (n_rows, n_classes), in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest probability."""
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
