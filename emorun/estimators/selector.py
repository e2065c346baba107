"""Sequential feature selection as a scikit-learn transformer."""

import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import StratifiedGroupKFold, check_cv
from sklearn.utils import Tags, check_scalar, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from emorun.config.table import SEARCH_METHODS, Scoring
from emorun.core.scoring import compute_class_weights
from emorun.estimators.classifiers import CompiledClassifier, scale_features
from emorun.estimators.validation import check_choice, encode_labels
from emorun.selection.features import FailureTolerantScorer, select_features

# Takes subsets (n_subsets, subset_size), and returns their correct rows (n_subsets, n_classes).
CorrectCounter = Callable[[np.ndarray], np.ndarray]
# The training and test indices.
Fold = tuple[np.ndarray, np.ndarray | None]


class SequentialFeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Adds or removes features until the score of a classifier stops rising.

    Parameters
    ----------
    estimator : classifier
        The five emorun classifiers share their work between subsets; any other is fitted for each.
    method : {"sfs", "sbs", "sffs", "sbfs"}, default="sfs"
        Forward or backward search, plain or floating.
    min_features : int, default=1
    max_features : int, optional
    scoring : {"accuracy", "balanced_accuracy"}, default="accuracy"
    cv : int, splitter or list of splits, optional
        The folds over whose test rows the score is pooled; a number gives stratified folds. None scores the
        training rows, which suits only a classifier that cannot memorise them (`KNNClassifier` leaves each
        row out of its own vote).

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        The mask of the selected features.
    score_ : float
        Their score, which is optimistic.

    Examples
    --------
    >>> from emorun import LDAClassifier, SequentialFeatureSelector
    >>> X, y = [[1, 60], [2, 64], [2, 80], [1, 84]], [0, 0, 1, 1]
    >>> SequentialFeatureSelector(LDAClassifier()).fit(X, y).support_
    array([False,  True])
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        estimator: Any,
        method: str = "sfs",
        *,
        min_features: int = 1,
        max_features: int | None = None,
        scoring: str = "accuracy",
        cv: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.min_features = min_features
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Run the search.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        groups : array-like, optional
            Passed to the splitter. An integer `cv` then never divides a group.

        Returns
        -------
        self
        """
        allows_nan = get_tags(self).input_tags.allow_nan
        X, y = validate_data(
            self, X, y, dtype=np.float64, order="C", ensure_all_finite="allow-nan" if allows_nan else True
        )
        self._check_params(X.shape[1])
        classes, codes = encode_labels(y)
        folds = self._list_folds(X, y, groups)
        is_compiled = getattr(type(self.estimator), "fit", None) is CompiledClassifier.fit
        create_counter = _create_compiled_counter if is_compiled else _create_generic_counter
        counters = [create_counter(self.estimator, X, codes, classes, fold) for fold in folds]
        weights = compute_class_weights(codes, len(classes), self.scoring).integers
        perfect_score = sum(int(weights[codes if test is None else codes[test]].sum()) for _, test in folds)

        def score_subsets(subsets: np.ndarray) -> np.ndarray:
            return np.sum([count_correct(subsets) for count_correct in counters], axis=0) @ weights

        scorer = FailureTolerantScorer(score_subsets, Exception)
        selected = select_features(
            scorer, X.shape[1], self.method, self.min_features, self.max_features, perfect_score
        )
        # If no subset can be fitted, this raises the estimator's error.
        self.score_ = float(score_subsets(np.array([selected]))[0] / perfect_score)
        self.support_ = np.isin(np.arange(X.shape[1]), selected)
        if scorer.first_error:
            message = f"The search skipped subsets that cannot be fitted ({scorer.first_error})."
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        return self

    def _check_params(self, n_features: int) -> None:
        check_choice("method", self.method, SEARCH_METHODS)
        check_choice("scoring", self.scoring, get_args(Scoring))
        check_scalar(self.min_features, "min_features", Integral, min_val=1)
        if self.min_features > n_features:
            raise ValueError(f"min_features={self.min_features} exceeds n_features={n_features}. Lower it.")
        if self.max_features is not None:
            check_scalar(self.max_features, "max_features", Integral, min_val=self.min_features)
        if get_tags(self.estimator).estimator_type != "classifier":
            raise ValueError(f"estimator={self.estimator!r} is not a classifier.")

    def _list_folds(self, X: np.ndarray, y: np.ndarray, groups: Any) -> list[Fold]:
        """Return training and test indices. The training score has one fold, whose test indices are None."""
        rows = np.arange(len(y))
        if self.cv is None:
            return [(rows, None)]
        is_grouped = isinstance(self.cv, Integral) and groups is not None
        splitter = StratifiedGroupKFold(self.cv) if is_grouped else check_cv(self.cv, y, classifier=True)
        folds = [(rows[train], rows[test]) for train, test in splitter.split(X, y, groups)]
        if not folds or not all(len(train) and len(test) for train, test in folds):
            raise ValueError(f"cv={self.cv!r} gives no folds, or a fold without training or test rows.")
        return folds

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _create_compiled_counter(
    estimator: CompiledClassifier, X: np.ndarray, y: np.ndarray, classes: np.ndarray, fold: Fold
) -> CorrectCounter:
    """Answer from one trainer, whose checks, scaling and class statistics all subsets share."""
    train, test = fold
    scaler, trainer = clone(estimator)._create_trainer(X[train], y[train], classes)
    if test is None:
        return lambda subsets: trainer.count_correct(trainer.grid[0], subsets)
    X_test = scale_features(X[test], scaler)

    def predict_subset(subset: np.ndarray) -> np.ndarray:
        classifier = estimator._fit_subset(trainer, subset)
        return classifier.predict_proba(X_test.take(subset, axis=1)).argmax(axis=1)

    return _count_matches(predict_subset, y[test], np.arange(len(classes)))


def _create_generic_counter(
    estimator: Any, X: np.ndarray, y: np.ndarray, classes: np.ndarray, fold: Fold
) -> CorrectCounter:
    train, test = fold
    test_rows = train if test is None else test

    def predict_subset(subset: np.ndarray) -> np.ndarray:
        fitted = clone(estimator).fit(X[np.ix_(train, subset)], classes[y[train]])
        return fitted.predict(X[np.ix_(test_rows, subset)])

    return _count_matches(predict_subset, y[test_rows], classes)


def _count_matches(
    predict_subset: Callable[[np.ndarray], np.ndarray], y_test: np.ndarray, labels: np.ndarray
) -> CorrectCounter:
    """`predict_subset` returns elements of `labels`, and `y_test` holds indices into it."""
    expected = labels[y_test]
    return lambda subsets: np.array(
        [np.bincount(y_test[predict_subset(subset) == expected], minlength=len(labels)) for subset in subsets]
    )
