"""Scores that the design alone allows, without any feature."""

import numpy as np

from emorun.core.dataset import Dataset
from emorun.core.scoring import compute_chance_score, compute_class_weights

_MIN_BASELINE_EXCESS = 0.1  # over chance


def compute_unit_baseline(dataset: Dataset, units: np.ndarray, scoring: str = "balanced_accuracy") -> float:
    """Return the score of predicting the heaviest class in the other blocks of each row's unit.

    `units` are the subjects or the stimuli. Tied classes share the prediction equally.
    """
    blocks, n_classes = dataset.blocks, dataset.n_classes
    block_units = np.zeros(blocks.max() + 1, np.int64)
    block_units[blocks] = units
    own = np.bincount(blocks * n_classes + dataset.y, minlength=len(block_units) * n_classes)
    own = own.reshape(-1, n_classes) * compute_class_weights(dataset.y, n_classes, scoring).integers
    totals = np.zeros((units.max() + 1, n_classes), np.int64)
    np.add.at(totals, block_units, own)
    others = totals[block_units] - own
    is_predicted = others == others.max(axis=1, keepdims=True)
    return float((own * is_predicted / is_predicted.sum(axis=1, keepdims=True)).sum() / own.sum())


def predicts_label(dataset: Dataset, units: np.ndarray, scoring: str = "balanced_accuracy") -> bool:
    """Whether recognising the subject or the stimulus alone scores clearly above chance."""
    chance_score = compute_chance_score(dataset.y, dataset.n_classes, scoring)
    return compute_unit_baseline(dataset, units, scoring) >= chance_score + _MIN_BASELINE_EXCESS
