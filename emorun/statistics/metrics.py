"""The confusion matrix, and the metrics that derive from it, with scikit-learn's conventions.

A matrix has true classes as rows. Each metric also accepts a stack of matrices, (..., n_classes, n_classes).
"""

import numpy as np


def compute_confusion_matrix(
    y_true: np.ndarray, y_pred: np.ndarray, n_classes: int, sample_weights: np.ndarray | None = None
) -> np.ndarray:
    """Count each pair of true and predicted class codes, or sum its `sample_weights`."""
    cells = y_true.astype(np.int64) * n_classes + y_pred
    return np.bincount(cells, sample_weights, minlength=n_classes**2).reshape(n_classes, n_classes)


def compute_accuracy(confusion: np.ndarray) -> np.ndarray:
    """Return the share of correct rows; NaN without rows."""
    return _divide(_get_diagonal(confusion).sum(axis=-1), confusion.sum(axis=(-2, -1)))


def compute_recall(confusion: np.ndarray) -> np.ndarray:
    """Return the recall of each class; NaN for a class without rows."""
    return _divide(_get_diagonal(confusion), confusion.sum(axis=-1))


def compute_precision(confusion: np.ndarray) -> np.ndarray:
    """Return the precision of each class; 0 for a class that is never predicted."""
    return np.nan_to_num(_divide(_get_diagonal(confusion), confusion.sum(axis=-2)))


def compute_f1(confusion: np.ndarray) -> np.ndarray:
    """Return the F1 of each class; NaN for a class that is neither present nor predicted."""
    return _divide(2 * _get_diagonal(confusion), confusion.sum(axis=-1) + confusion.sum(axis=-2))


def compute_balanced_accuracy(confusion: np.ndarray) -> np.ndarray:
    """Return the mean recall of the classes that are present."""
    return _average_defined(compute_recall(confusion))


def compute_macro_f1(confusion: np.ndarray) -> np.ndarray:
    """Return the mean F1 of the classes that are present or predicted."""
    return _average_defined(compute_f1(confusion))


def _get_diagonal(confusion: np.ndarray) -> np.ndarray:
    return np.diagonal(confusion, axis1=-2, axis2=-1)


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return numerator / denominator


def _average_defined(values: np.ndarray) -> np.ndarray:
    return _divide(np.nansum(values, axis=-1), np.sum(~np.isnan(values), axis=-1))
