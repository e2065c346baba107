"""Numeric columns that all but determine the label, such as its code or the rating behind it.

A strong response separates the classes too. It differs in that its values thin out between the classes.
"""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from emorun.core.dataset import combine_codes
from emorun.datasets.tables.design_columns import stack_columns

_MIN_ACCURACY = 0.95
_MIN_ROWS = 12
_MIN_CLASS_ROWS = 5
_MAX_CODES = 200
# The end of the usual rating scales. Within it, a count starts at 0, and its classes do not just abut.
_MAX_SCALE_VALUE = 10
_MAX_TRUNCATION_P_VALUE = 0.02
_MAX_EXCEPTION_SHARE = 0.02
# Where this many rows of a response are expected to cross a threshold, none does in 2% of tables.
_MIN_EXPECTED_COUNT = 4.0
# Most ratings are whole or half points, so other columns need more evidence.
_MIN_CONTINUOUS_EXPECTED_COUNT = 6.0
_EXPECTED_PER_EXCEPTION = 5.0
_NEAR_LOG_ODDS = 3.0
_MIN_TRIALS_PER_SIDE = 5
# With fewer, a strong response separates the classes of every subject by chance.
_MIN_ROWS_PER_SUBJECT = 10
_MIN_SUBJECTS = 5
_MAX_GAP_STEPS = 1.25
_NORMAL_IQR = 1.349
_SAMPLE_ROWS = 2_000

CODE_REASON = "all but determines the label, as a code does"
THRESHOLD_REASON = "a threshold on it divides the classes, as on a rating"


@np.errstate(all="ignore")
def find_label_codes(
    columns: Mapping[str, np.ndarray], y: np.ndarray, subjects: np.ndarray, trials: np.ndarray
) -> dict[str, str]:
    """Return the reason for each of `columns` that encodes the classes `y`. All hold one value per row."""
    if len(y) < _MIN_ROWS:
        return {}
    units = subjects if subjects.max() > 0 else trials
    sample = np.random.default_rng(0).permutation(len(y))[:_SAMPLE_ROWS]
    reasons = dict.fromkeys(_find_subject_thresholds(columns, y, subjects), THRESHOLD_REASON)
    for names, block in stack_columns(columns, len(y)):
        is_discrete, is_separating = _screen_columns(block[:, sample], y[sample])
        for index, (name, values) in enumerate(zip(names, block, strict=True)):
            if is_discrete[index] and _is_code(values, y, units):
                reasons[name] = CODE_REASON
            elif is_separating[index] and _is_thresholded(values, y, trials, len(columns)):
                reasons[name] = THRESHOLD_REASON
    return reasons


def _screen_columns(sample: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the columns with few values, and of those on which the classes form two groups."""
    value_counts = 1 + (np.diff(np.sort(sample, axis=1), axis=1) > 0).sum(axis=1)
    max_value_count = np.clip(len(y) // 2, 2 * _MAX_SCALE_VALUE + 1, _MAX_CODES)
    # The range of each class without possible exceptions, of which a sample can hold more than its share.
    max_trimmed_count = math.ceil(1.5 * _MAX_EXCEPTION_SHARE * len(y))
    bounds = []
    for code in np.unique(y):
        values = np.sort(sample[:, y == code], axis=1)
        last_indices = np.maximum((~np.isnan(values)).sum(axis=1) - 1, 0)
        trimmed_counts = np.minimum(np.rint(last_indices / 4).astype(int), max_trimmed_count)
        bounds.append(values[np.arange(len(values)), [trimmed_counts, last_indices - trimmed_counts]])
    lower, upper = np.sort(bounds, axis=0).swapaxes(0, 1)
    return value_counts <= max_value_count, (upper[:-1] < lower[1:]).any(axis=0)


def _is_code(values: np.ndarray, y: np.ndarray, units: np.ndarray) -> bool:
    """Whether the values and the classes predict each other, unless the values are distributed as counts."""
    is_observed = ~np.isnan(values)
    values, y, units = values[is_observed], y[is_observed], units[is_observed]
    if len(y) < _MIN_ROWS or y.min() == y.max():
        return False
    codes, levels = pd.factorize(values, sort=True)
    y, classes = pd.factorize(y)
    counts = np.bincount(codes * len(classes) + y, minlength=len(levels) * len(classes))
    counts = counts.reshape(len(levels), len(classes))
    # A code can also stand for several classes, as one for the valence does.
    modes = counts.argmax(axis=0)
    if modes.min() < modes.max() and (counts.max(axis=0) >= _MIN_ACCURACY * counts.sum(axis=0)).all():
        return bool(counts.sum(axis=0).min() >= _MIN_CLASS_ROWS)
    if _is_divided_scale(counts, levels):
        return True
    return _predicts_classes(counts, codes, y, units) and not _has_count_distribution(counts, levels)


def _is_divided_scale(counts: np.ndarray, levels: np.ndarray) -> bool:
    """Whether each class has its own part of a rating scale, which shows even where values do not repeat."""
    is_scale = np.abs(levels).max() <= _MAX_SCALE_VALUE and _has_half_points(levels)
    is_count = levels[0] == 0 and (levels % 1 == 0).all()
    part_count = 1 + np.count_nonzero(np.diff(counts.argmax(axis=1)))
    is_divided = np.count_nonzero(counts) == len(levels) and part_count == counts.shape[1]
    return bool(is_scale and not is_count and is_divided and counts.sum(axis=0).min() >= _MIN_CLASS_ROWS)


def _has_half_points(values: np.ndarray) -> bool:
    return bool((2 * values % 1 == 0).all())


def _predicts_classes(counts: np.ndarray, codes: np.ndarray, y: np.ndarray, units: np.ndarray) -> bool:
    """Whether each value's majority class in the other units is accurate. `counts` is (values, classes)."""
    class_sizes = counts.sum(axis=0)
    shares = np.sort(counts / class_sizes, axis=1)
    if shares[:, -1].sum() < 0.75 * len(class_sizes):
        return False
    cells = combine_codes(units, codes, y)
    shares_elsewhere = (counts[codes, y] - np.bincount(cells)[cells]) / class_sizes[y]
    is_correct = shares_elsewhere > shares[codes, -2]
    accuracy = np.mean(np.bincount(y, is_correct) / class_sizes)
    # In a small class, a single typing error costs more than the tolerance.
    return bool(
        accuracy >= _MIN_ACCURACY or ((~is_correct).sum() == 1 and class_sizes.min() >= _MIN_CLASS_ROWS)
    )


def _has_count_distribution(counts: np.ndarray, levels: np.ndarray) -> bool:
    """Whether the classes follow each other along a scale of counts, and one of them has tails."""
    has_overlap = (np.count_nonzero(counts, axis=1) > 1).any()
    has_gap = (np.diff(levels)[np.diff(counts.argmax(axis=1)) != 0] > 1).any()
    if np.abs(levels).max() <= _MAX_SCALE_VALUE and not (levels[0] == 0 and (has_overlap or has_gap)):
        return False
    cumulative = counts.cumsum(axis=0) / counts.sum(axis=0)
    lower, upper = (np.sort((cumulative >= share).argmax(axis=0)) for share in (0.15, 0.85))
    level_counts = np.count_nonzero(counts, axis=0)
    rare_counts = np.count_nonzero((counts > 0) & (2 * counts <= counts.max(axis=0)), axis=0)
    has_tails = ((rare_counts >= 2) & (3 * rare_counts >= level_counts)).any()
    return bool((upper[:-1] < lower[1:]).all() and has_tails and not _is_truncated(counts, levels))


def _is_truncated(counts: np.ndarray, levels: np.ndarray) -> bool:
    """Whether the highest class starts with a frequent value, below which a Poisson count would continue."""
    from scipy.special import bdtr, pdtr

    shares, steps = counts / counts.sum(axis=0), levels / np.diff(levels).min()
    means = steps @ shares
    class_counts = counts[:, means.argmax()]
    start = (shares.argmax(axis=1) == means.argmax()).argmax()
    lower_share = pdtr(np.rint(steps[start]) - 1, means.max())
    p_value = bdtr(class_counts[:start].sum(), class_counts.sum(), lower_share)
    is_frequent = class_counts[start] >= max(_MIN_CLASS_ROWS, class_counts.max() / 2)
    return bool(is_frequent and p_value < _MAX_TRUNCATION_P_VALUE)


def _is_thresholded(values: np.ndarray, y: np.ndarray, trials: np.ndarray, column_count: int) -> bool:
    """Whether some classes lie below a value and the others above it, with no gap and almost no overlap."""
    order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
    values, trials = values[order], trials[order]
    if len(values) < _MIN_ROWS or values[0] == values[-1]:
        return False
    y = pd.factorize(y[order])[0]
    lower, medians, upper = np.transpose(
        [np.quantile(values[y == code], [0.25, 0.5, 0.75]) for code in range(y.max() + 1)]
    )
    variances = ((upper - lower) / _NORMAL_IQR) ** 2
    steps = np.flatnonzero(np.diff(values) > 0)
    min_count = _MIN_EXPECTED_COUNT
    if not _has_half_points(values):
        # Among thousands of measures, some lack an overlap by chance.
        min_count = max(_MIN_CONTINUOUS_EXPECTED_COUNT, min_count + math.log(column_count))
    for median in np.unique(medians)[:-1]:
        is_high = medians[y] > median
        if upper[medians <= median].max() >= lower[medians > median].min():
            continue
        # The exceptions of a threshold after each row: high rows up to it, and low rows beyond it.
        exception_counts = (2 * is_high.cumsum() - np.arange(1, len(y) + 1) + (~is_high).sum())[steps]
        step = steps[exception_counts.argmin()]
        threshold = (values[step] + values[step + 1]) / 2
        if min(len(np.unique(trials[is_high == side])) for side in (False, True)) < _MIN_TRIALS_PER_SIDE:
            continue
        # The log odds of each row's side of the threshold, if its class were normal and another mirrored it.
        log_odds = 2 * np.abs((medians[y] - threshold) * (values - threshold)) / variances[y]
        if _lacks_overlap(
            np.nan_to_num(log_odds, nan=np.inf), is_high, (values > threshold) != is_high, min_count
        ):
            return True
    return False


def _lacks_overlap(
    log_odds: np.ndarray, is_high: np.ndarray, is_exception: np.ndarray, min_count: float
) -> bool:
    """Whether far fewer rows cross a threshold than the density on each of its two sides implies."""
    side_counts = np.bincount(is_high, np.logaddexp(0, -log_odds))
    # A skewed response can be dense on one side alone.
    expected_count = min(side_counts.sum(), 3 * side_counts.min())
    # Responses overlap near the threshold, whereas a typing error lies anywhere.
    near_count = np.count_nonzero(is_exception & (log_odds < _NEAR_LOG_ODDS))
    return bool(
        is_exception.sum() <= max(1, _MAX_EXCEPTION_SHARE * len(is_high))
        and expected_count > min_count + _EXPECTED_PER_EXCEPTION * near_count
    )


def _find_subject_thresholds(
    columns: Mapping[str, np.ndarray], y: np.ndarray, subjects: np.ndarray
) -> list[str]:
    """Find columns on which each subject has a threshold of their own between two classes, with no gap."""
    if y.max() != 1 or np.median(np.bincount(subjects)) < _MIN_ROWS_PER_SUBJECT:
        return []
    order = np.lexsort((y, subjects))
    cells, starts = np.unique((2 * subjects + y)[order], return_index=True)
    found = []
    for names, block in stack_columns(columns, len(y)):
        by_cell = block.take(order, axis=1)
        minima, maxima = np.full((2, len(block), 2 * (subjects.max() + 1)), np.nan)
        minima[:, cells] = np.fmin.reduceat(by_cell, starts, axis=1)
        maxima[:, cells] = np.fmax.reduceat(by_cell, starts, axis=1)
        gaps = np.array([minima[:, 1::2] - maxima[:, ::2], minima[:, ::2] - maxima[:, 1::2]])
        is_separated = ((gaps > 0).sum(axis=2) >= _MIN_SUBJECTS) & ~(gaps <= 0).any(axis=2)
        for direction, index in np.argwhere(is_separated):
            steps = (maxima[index] - minima[index])[cells] / (
                pd.Series(block[index]).groupby([subjects, y]).nunique().to_numpy() - 1
            )
            # The mean step between successive values of a subject, in the class where it is smaller.
            step = pd.Series(steps).groupby(cells % 2).mean().min(skipna=False)
            if np.nanmean(gaps[direction, index]) <= _MAX_GAP_STEPS * step:
                found.append(names[index])
    return found
