"""Upper-tailed tests of a score against chance."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

ALPHA = 0.05
# Scores are ratios of integers; a smaller difference between two of them is rounding.
SCORE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class UnitScores:
    """Integer sums of class weights for each subject or stimulus, so that ties are exact."""

    correct: np.ndarray  # (n_units,)
    totals: np.ndarray  # (n_units,)

    @property
    def pooled_score(self) -> float:
        return float(self.correct.sum() / self.totals.sum())


def sum_by_unit(units: np.ndarray, is_correct: np.ndarray, row_weights: np.ndarray) -> UnitScores:
    """Sum the integer `row_weights` of each unit's correct predictions, and of all of them."""
    correct, totals = np.zeros((2, units.max() + 1), np.int64)
    np.add.at(correct, units, row_weights * is_correct)
    np.add.at(totals, units, row_weights)
    return UnitScores(correct, totals)


def compute_t_test(scores: UnitScores, chance_score: float) -> tuple[float, float]:
    """Return t and p of the one-sample test; NaN for one unit, or if all are equally far from chance."""
    residuals = scores.correct - chance_score * scores.totals
    if np.ptp(residuals) < SCORE_TOLERANCE * scores.totals.mean():
        return math.nan, math.nan
    t = float(residuals.mean() / residuals.std(ddof=1) * math.sqrt(len(residuals)))
    return t, float(special.stdtr(len(residuals) - 1, -t))


def compute_huberty_test(accuracy: float, chance_score: float, n_rows: int) -> tuple[float, float]:
    """Return z and p of Huberty's (1994) test, which treats the rows as independent."""
    z = (accuracy - chance_score) / math.sqrt(chance_score * (1 - chance_score) / n_rows)
    return z, float(special.ndtr(-z))


def compute_permutation_p_value(score: float, null_scores: np.ndarray) -> float:
    """Return (b + 1)/(m + 1), where b of the m defined `null_scores` reach `score`."""
    defined = null_scores[~np.isnan(null_scores)]
    return float((np.count_nonzero(defined >= score - SCORE_TOLERANCE) + 1) / (len(defined) + 1))
