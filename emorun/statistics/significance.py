"""Upper-tailed tests of a score against chance, and its confidence interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

ALPHA = 0.05
# Scores are ratios of integers; a smaller difference between two of them is rounding.
_SCORE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class SubjectScores:
    """Integer sums of class weights over each subject's predictions, so that ties are exact."""

    correct: np.ndarray  # (n_subjects,)
    totals: np.ndarray  # (n_subjects,)

    @property
    def pooled_score(self) -> float:
        return float(self.correct.sum() / self.totals.sum())


def sum_by_subject(subjects: np.ndarray, is_correct: np.ndarray, row_weights: np.ndarray) -> SubjectScores:
    """Sum the integer `row_weights` of each subject's correct predictions, and of all of them."""
    correct, totals = np.zeros((2, subjects.max() + 1), np.int64)
    np.add.at(correct, subjects, row_weights * is_correct)
    np.add.at(totals, subjects, row_weights)
    return SubjectScores(correct, totals)


def compute_t_test(scores: SubjectScores, chance_score: float, *, is_corrected: bool) -> tuple[float, float]:
    """Return t and p over subjects; NaN for one subject, or if all are equally far from chance.

    `is_corrected` allows for the training rows that folds share (Nadeau and Bengio, 2003).
    """
    t = (scores.pooled_score - chance_score) / _compute_standard_error(scores, chance_score, is_corrected)
    return t, float(special.stdtr(len(scores.totals) - 1, -t))


def compute_interval(scores: SubjectScores, chance_score: float) -> tuple[float, float]:
    """Return the two-sided 95% interval of the corrected t-test, within [0, 1]; NaN where it is undefined."""
    quantile = special.stdtrit(len(scores.totals) - 1, 1 - ALPHA / 2)
    margin = quantile * _compute_standard_error(scores, chance_score, is_corrected=True)
    lower, upper = np.clip([scores.pooled_score - margin, scores.pooled_score + margin], 0, 1).tolist()
    return lower, upper


def compute_huberty_test(accuracy: float, chance_score: float, n_rows: int) -> tuple[float, float]:
    """Return z and p of Huberty's (1994) test, which treats the rows as independent."""
    z = (accuracy - chance_score) / math.sqrt(chance_score * (1 - chance_score) / n_rows)
    return z, float(special.ndtr(-z))


def compute_permutation_p_value(score: float, null_scores: np.ndarray) -> float:
    """Return (b + 1)/(m + 1), where b of the m defined `null_scores` reach `score`."""
    defined = null_scores[~np.isnan(null_scores)]
    return float((np.count_nonzero(defined >= score - _SCORE_TOLERANCE) + 1) / (len(defined) + 1))


def _compute_standard_error(scores: SubjectScores, chance_score: float, is_corrected: bool) -> float:
    n_subjects = len(scores.totals)
    residuals = (scores.correct - chance_score * scores.totals) / scores.totals.mean()
    if np.ptp(residuals) < _SCORE_TOLERANCE:
        return math.nan
    factor = 1 / n_subjects + (1 / (n_subjects - 1) if is_corrected else 0)
    return math.sqrt(residuals.var(ddof=1) * factor)
