"""Class weights, and the score that prediction, selection, tuning and tests share."""

import math
from dataclasses import dataclass

import numpy as np

# Bounds the integer weights, so that the kernels' weighted sums fit in int64.
_MAX_WEIGHT_SCALE = 2**44


@dataclass(frozen=True)
class ClassWeights:
    """The weight w_c of each class, as a float and as a proportional integer that keeps ties exact."""

    values: np.ndarray
    integers: np.ndarray


def compute_class_weights(y: np.ndarray, n_classes: int, scoring: str) -> ClassWeights:
    """Return N / (C · n_c) under `balanced_accuracy`, and ones under `accuracy`."""
    if scoring == "accuracy":
        return ClassWeights(np.ones(n_classes), np.ones(n_classes, np.int64))
    counts = np.maximum(np.bincount(y, minlength=n_classes), 1)
    scale = min(math.lcm(*counts.tolist()), _MAX_WEIGHT_SCALE)
    return ClassWeights(len(y) / (n_classes * counts), scale // counts)


def compute_score(y_true: np.ndarray, y_pred: np.ndarray, weights: ClassWeights) -> np.ndarray:
    """Return the weighted share of correct rows along the last axis of `y_pred`."""
    row_weights = weights.integers[y_true]
    return (
        np.sum(np.broadcast_to(row_weights, y_pred.shape), axis=-1, where=y_pred == y_true)
        / row_weights.sum()
    )


def compute_chance_score(y: np.ndarray, n_classes: int, scoring: str) -> float:
    """Return the score of always predicting the best single class."""
    return float(np.bincount(y).max() / len(y)) if scoring == "accuracy" else 1 / n_classes
