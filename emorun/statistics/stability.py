"""The agreement between the feature subsets that folds select."""

import math

import numpy as np


def compute_stability(feature_masks: np.ndarray) -> float:
    """Return the index of Nogueira, Sechidis and Brown (2018) for (n_subsets, n_features) masks.

    Identical subsets give 1, random ones about 0. It is NaN for one subset, or if all are full or empty.
    """
    frequencies = feature_masks.mean(axis=0)
    share = frequencies.mean()
    n_subsets = len(feature_masks)
    if n_subsets < 2 or share in (0, 1):
        return math.nan
    variance = n_subsets / (n_subsets - 1) * np.mean(frequencies * (1 - frequencies))
    return float(1 - variance / (share * (1 - share)))
