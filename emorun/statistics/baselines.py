"""Scores that the design alone allows, without any feature."""

import numpy as np

from emorun.dataset import Dataset
from emorun.scoring import ClassWeights


def compute_subject_baseline(dataset: Dataset, weights: ClassWeights) -> float:
    """Return the score of predicting the heaviest class among the other trials of each row's subject.

    Tied classes share the prediction equally.
    """
    _, first_rows, row_counts = np.unique(dataset.trials, return_index=True, return_counts=True)
    y, subjects = dataset.y[first_rows], dataset.subjects[first_rows]
    trial_weights = weights.integers[y] * row_counts
    subject_totals = np.zeros((subjects.max() + 1, dataset.n_classes), np.int64)
    np.add.at(subject_totals, (subjects, y), trial_weights)
    totals, indices = subject_totals[subjects], np.arange(len(y))
    totals[indices, y] -= trial_weights
    is_predicted = totals == totals.max(axis=1, keepdims=True)
    return float(np.average(is_predicted[indices, y] / is_predicted.sum(axis=1), weights=trial_weights))
