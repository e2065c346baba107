"""The variance of a cross-validated score over the factors that its claim covers, and its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from emorun.core.dataset import Dataset, combine_codes, has_constant_labels
from emorun.statistics.significance import ALPHA, SCORE_TOLERANCE, UnitScores, sum_by_unit


@dataclass(frozen=True)
class ScoreEstimate:
    """A pooled score. `variance` and `degrees_of_freedom` are NaN if no factor has two units."""

    score: float
    variance: float
    degrees_of_freedom: float
    max_sample_size: int  # the number of independent observations, which bounds the precision

    def compute_interval(self) -> tuple[float, float]:
        """Return Wilson's two-sided 95% interval, with the t quantile and the effective sample size."""
        score, size = self.score, float(self.max_sample_size)
        if self.variance > 0:
            size = min(score * (1 - score) / self.variance, size)
        ratio = special.stdtrit(self.degrees_of_freedom, 1 - ALPHA / 2) ** 2 / size
        margin = math.sqrt(ratio * score * (1 - score) + ratio**2 / 4)
        lower, upper = np.clip((score + ratio / 2 + np.array([-margin, margin])) / (1 + ratio), 0, 1).tolist()
        # Rounding must not put a score of 0 or 1 outside its own interval.
        return min(lower, score), max(upper, score)

    def compute_t_test(self, reference_score: float) -> tuple[float, float]:
        """Return t and the upper-tailed p. The variance is at least the binomial one of the null."""
        variance = max(self.variance, reference_score * (1 - reference_score) / self.max_sample_size)
        t = (self.score - reference_score) / math.sqrt(variance) if variance else 0.0
        return t, float(special.stdtr(self.degrees_of_freedom, -t))


def estimate_score(
    dataset: Dataset, rows: np.ndarray, is_correct: np.ndarray, weights: np.ndarray, *, has_new_stimuli: bool
) -> ScoreEstimate:
    """Estimate the score of the predictions of `rows`. `weights` holds the integer weight of each class."""
    factors = [dataset.subjects, find_stimulus_units(dataset)] if has_new_stimuli else [dataset.subjects]
    row_weights = weights[dataset.y[rows]]
    return combine_factors(
        [sum_by_unit(units[rows], is_correct, row_weights) for units in factors],
        count_independent_units(dataset),
    )


def combine_factors(factors: Sequence[UnitScores], max_sample_size: int) -> ScoreEstimate:
    """Add the variances of `factors`, with Satterthwaite's degrees of freedom."""
    score = factors[0].pooled_score
    sampled = [factor for factor in factors if len(factor.totals) > 1]
    if not sampled:
        return ScoreEstimate(score, math.nan, math.nan, max_sample_size)
    variances = np.array([_compute_variance(factor) for factor in sampled])
    degrees = np.array([len(factor.totals) - 1 for factor in sampled])
    variance = float(variances.sum())
    if variance < SCORE_TOLERANCE**2:
        return ScoreEstimate(score, 0.0, float(degrees.min()), max_sample_size)
    return ScoreEstimate(
        score, variance, variance**2 / float((variances**2 / degrees).sum()), max_sample_size
    )


def find_stimulus_units(dataset: Dataset) -> np.ndarray:
    """Return each row's stimulus: a set has one for each class, unless subjects rate shared stimuli."""
    presentations = combine_codes(dataset.subjects, dataset.stimuli)
    is_rated = has_constant_labels(dataset.blocks, presentations) and not dataset.has_one_label_per(
        dataset.subjects
    )
    return dataset.stimuli if is_rated else combine_codes(dataset.stimuli, dataset.y)


def count_independent_units(dataset: Dataset) -> int:
    """Count the classes of each block or, where subjects carry the label, of each subject."""
    units = dataset.subjects if dataset.has_mostly_one_label_per(dataset.subjects) else dataset.blocks
    return int(combine_codes(units, dataset.y).max()) + 1


def _compute_variance(factor: UnitScores) -> float:
    """Return the pooled score's variance, corrected for shared training rows (Nadeau and Bengio, 2003)."""
    count = len(factor.totals)
    residuals = (factor.correct - factor.pooled_score * factor.totals) / factor.totals.mean()
    return float(residuals.var(ddof=1) * (1 / count + 1 / (count - 1)))
