"""Baseline and interval means to one standardised change from baseline for each trial."""

from collections.abc import Sequence

import numpy as np

# The measures of Kolodyazhniy et al. (2011), and those that fear decreases under their reactivity rule.
PHYSIOLOGY_MEASURES = (
    "HR",
    "RSA",
    "PEP",
    "SBP",
    "SCL",
    "SRR",
    "RR",
    "Vt",
    "pCO2",
    "FT",
    "ACT",
    "SM",
    "CS",
    "ZM",
)
REVERSED_MEASURES = ("PEP", "pCO2", "FT")


def reduce_groups(operation: np.ufunc, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Reduce the rows of each group with `operation`. `groups` holds every code from 0 to its maximum."""
    order = np.argsort(groups, kind="stable")
    return operation.reduceat(values[order], np.flatnonzero(np.diff(groups[order], prepend=-1)), axis=0)


def average_groups(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the mean of each group's observed values, or NaN where it has none."""
    is_observed = ~np.isnan(values)
    sums = reduce_groups(np.add, np.where(is_observed, values, 0.0), groups)
    with np.errstate(invalid="ignore"):
        return sums / reduce_groups(np.add, is_observed, groups)


def compute_pooled_scales(values: np.ndarray, trials: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Return each subject's within-trial SD, pooled over trials; NaN where it is zero or undefined.

    `values` (n_rows, n_features) holds NaN in baseline rows, which add no variance.
    """
    # Subtracting each trial's minimum first makes the variance of equal values exactly zero.
    shifted = values - reduce_groups(np.fmin, values, trials)[trials]
    deviations = np.nan_to_num(shifted - average_groups(shifted, trials)[trials])
    counts = reduce_groups(np.add, ~np.isnan(values), trials)
    trial_subjects = reduce_groups(np.minimum, subjects, trials)
    degrees_of_freedom = reduce_groups(np.add, np.maximum(counts - 1, 0), trial_subjects)
    scales = np.sqrt(reduce_groups(np.add, deviations**2, subjects) / np.maximum(degrees_of_freedom, 1))
    return np.where(scales > 0, scales, np.nan)


def compute_changes(
    values: np.ndarray, is_baseline: np.ndarray, trials: np.ndarray, subjects: np.ndarray | None
) -> np.ndarray:
    """Return each interval's change from its trial's baseline; baseline rows become NaN.

    With `subjects`, a change is in units of the subject's pooled within-trial SD.
    """
    baselines = average_groups(np.where(is_baseline[:, None], values, np.nan), trials)
    intervals = np.where(is_baseline[:, None], np.nan, values)
    changes = intervals - baselines[trials]
    return (
        changes
        if subjects is None
        else changes / compute_pooled_scales(intervals, trials, subjects)[subjects]
    )


def compute_reactivity(changes: np.ndarray, trials: np.ndarray, rules: Sequence[str]) -> np.ndarray:
    """Reduce each trial's observed changes by each feature's rule: `max`, `min`, `mean` or `max-abs`."""
    maxima = reduce_groups(np.fmax, changes, trials)
    minima = reduce_groups(np.fmin, changes, trials)
    scores = {
        "max": maxima,
        "min": minima,
        "mean": average_groups(changes, trials),
        "max-abs": np.where(maxima >= -minima, maxima, minima),
    }
    return np.column_stack([scores[rule][:, index] for index, rule in enumerate(rules)])
