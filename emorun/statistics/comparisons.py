"""Paired comparisons over subjects: Wilcoxon's signed-rank test and Holm's correction."""

import math

import numpy as np
from scipy import special

from emorun.statistics.significance import UnitScores

# The largest samples for which SciPy's `wilcoxon` is exact, with and without ties.
_MAX_EXACT_TIED_COUNT = 13
_MAX_EXACT_COUNT = 50


def compare_subject_scores(first: UnitScores, second: UnitScores) -> float:
    """Return Wilcoxon's two-sided p-value for two results on the same rows."""
    # One division of exact integers gives equal fractions equal floats; a difference of scores would not.
    return compute_wilcoxon_p_value((first.correct - second.correct) / first.totals)


def compute_wilcoxon_p_value(differences: np.ndarray) -> float:
    """Return the p-value of `scipy.stats.wilcoxon` on the non-zero `differences`, or 1 if there are none.

    SciPy enumerates every sign pattern of a small tied sample, which is too slow for a grid's pairs.
    """
    differences = differences[differences != 0]
    count = len(differences)
    _, tie_indices, tie_sizes = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(tie_sizes) - tie_sizes + 1)[tie_indices]
    smaller_sum = min(doubled_ranks[differences > 0].sum(), doubled_ranks[differences < 0].sum())
    if count <= (_MAX_EXACT_COUNT if len(tie_sizes) == count else _MAX_EXACT_TIED_COUNT):
        return min(1.0, 2 * _count_sign_patterns(doubled_ranks, smaller_sum) / 2**count)
    standard_deviation = math.sqrt(np.square(doubled_ranks, dtype=float).sum() / 4)
    return float(2 * special.ndtr((smaller_sum - doubled_ranks.sum() / 2) / standard_deviation))


def adjust_holm(p_values: np.ndarray) -> np.ndarray:
    """Return Holm's (1979) step-down adjusted p-values, in the order of `p_values`."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


def _count_sign_patterns(ranks: np.ndarray, max_sum: int) -> int:
    """Count the subsets of the integer `ranks` whose sum is at most `max_sum`."""
    counts = np.zeros(max_sum + 1, np.int64)
    counts[0] = 1
    for rank in ranks.tolist():
        counts[rank:] = counts[rank:] + counts[:-rank]
    return int(counts.sum())
