"""Numeric columns that describe the design, not the response, and would inflate a score."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

# Steps count as equal within this share of their size, since times are saved rounded.
_STEP_TOLERANCE = 5e-3
# Fewer integers than this can ascend by chance.
_MIN_COUNTER_ROWS = 10
_BLOCK_CELLS = 200_000


class _Groups:
    """Rows sorted by group code, for reductions of (n_columns, n_rows) arrays."""

    def __init__(self, codes: np.ndarray) -> None:
        self.order = np.argsort(codes, kind="stable")
        self.codes = codes[self.order]
        self.starts = np.flatnonzero(np.diff(self.codes, prepend=-1))
        self.sizes = np.diff(self.starts, append=len(codes))

    def sort(self, values: np.ndarray) -> np.ndarray:
        return values.take(self.order, axis=1)

    def reduce(self, operation: np.ufunc, sorted_values: np.ndarray) -> np.ndarray:
        return operation.reduceat(sorted_values, self.starts, axis=1)

    def find_varying(self, sorted_values: np.ndarray) -> np.ndarray:
        return self.reduce(np.fmax, sorted_values) > self.reduce(np.fmin, sorted_values)


def find_design_columns(
    columns: Mapping[str, np.ndarray],
    subjects: np.ndarray,
    trials: np.ndarray,
    factors: Mapping[str, np.ndarray],
) -> dict[str, str]:
    """Return the reason for each design column among the numeric `columns`.

    `subjects`, `trials` and each of `factors` hold one code per row. A factor, such as the label, is keyed
    by its description; a column that it determines is a code for it.
    """
    subject_groups, trial_groups = _Groups(subjects), _Groups(trials)
    factor_groups = {name: _Groups(codes) for name, codes in factors.items()}
    reasons: dict[str, str] = {}
    for names, values in stack_columns(columns, len(subjects)):
        with np.errstate(all="ignore"):
            matches = _apply_rules(values, subject_groups, trial_groups, factor_groups)
        for reason, is_match in matches.items():
            for index in np.flatnonzero(is_match):
                reasons.setdefault(names[index], reason)
    return reasons


def stack_columns(
    columns: Mapping[str, np.ndarray], row_count: int
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield names and values (n_columns, n_rows), a few columns at a time. Infinite values become NaN."""
    names, block_size = list(columns), max(1, _BLOCK_CELLS // row_count)
    for start in range(0, len(names), block_size):
        block = names[start : start + block_size]
        values = np.array([columns[name] for name in block])
        values[np.isinf(values)] = np.nan
        yield block, values


def hash_values(values: np.ndarray) -> np.ndarray:
    """Return the uint64 hash of each value. Missing values are equal, as are 0 and -0."""
    return pd.util.hash_array(np.where(np.isnan(values), np.inf, values).ravel() + 0.0).reshape(values.shape)


def _apply_rules(
    values: np.ndarray, subjects: _Groups, trials: _Groups, factors: dict[str, _Groups]
) -> dict[str, np.ndarray]:
    """Return the mask of the columns that each rule matches, the most specific reason first."""
    matches = {
        "constant": np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1),
        "row counter": np.array([_is_counter(column) for column in values]),
    }
    has_several_rows = 2 * np.count_nonzero(subjects.sizes > 1) > len(subjects.sizes)
    if has_several_rows:
        by_subject = subjects.sort(values)
        is_varying = subjects.find_varying(by_subject)
        matches["constant within every subject"] = ~is_varying.any(axis=1)
    for name, groups in factors.items():
        matches[f"determined by the {name}"] = _find_determined(values, groups)
    if has_several_rows:
        matches["advances by a constant step within most trials"] = _find_constant_steps(values, trials)
        matches["has the same values for most subjects"] = _find_repeated(by_subject, subjects, is_varying)
    return matches


def _is_counter(values: np.ndarray) -> bool:
    """Whether `values` number the rows: in any order without gaps, or in ascending order with gaps."""
    if not (values == np.rint(values)).all():
        return False
    steps = np.diff(values)
    if len(values) < _MIN_COUNTER_ROWS:
        return bool((steps == 1).all())
    return bool((steps > 0).all() or (np.diff(np.sort(values)) == 1).all())


def _find_determined(values: np.ndarray, groups: _Groups) -> np.ndarray:
    """Find columns that are constant within every group, where groups have several observed values."""
    by_group = groups.sort(values)
    counts = groups.reduce(np.add, ~np.isnan(by_group))
    is_replicated = counts.sum(axis=1) >= 2 * np.count_nonzero(counts, axis=1)
    return is_replicated & ~groups.find_varying(by_group).any(axis=1)


def _find_repeated(by_subject: np.ndarray, subjects: _Groups, is_varying: np.ndarray) -> np.ndarray:
    """Find columns in which most subjects have the same varying values, in any order."""
    digests = subjects.reduce(np.add, hash_values(by_subject))
    # A digest that most subjects share is the median.
    medians = np.sort(digests, axis=1)[:, [digests.shape[1] // 2]]
    counts = ((digests == medians) & is_varying).sum(axis=1)
    return (counts > 1) & (2 * counts > len(subjects.sizes))


def _find_constant_steps(values: np.ndarray, trials: _Groups) -> np.ndarray:
    """Find columns that advance by a constant step within most trials of three or more rows."""
    is_long = trials.sizes >= 3
    if not is_long.any():
        return np.zeros(len(values), bool)
    by_trial = trials.sort(values)
    is_match = (
        _has_equal_steps(by_trial, trials)
        | _is_evenly_spaced(by_trial, trials)
        | _counts_up(by_trial, trials)
    )
    # A few long trials among many short ones, such as repeated recordings, can match by chance.
    is_representative = 10 * trials.sizes[is_long].sum() >= values.shape[1]
    return is_representative & (2 * is_match[:, is_long].sum(axis=1) > is_long.sum())


def _has_equal_steps(by_trial: np.ndarray, trials: _Groups) -> np.ndarray:
    """Whether most of each trial's successive steps are equal, which tolerates removed rows."""
    steps = np.diff(by_trial, axis=1)
    is_equal = np.zeros(by_trial.shape, bool)
    is_equal[:, 2:] = np.abs(np.diff(steps, axis=1)) < _STEP_TOLERANCE * np.abs(steps[:, 1:])
    is_equal[:, 2:] &= trials.codes[2:] == trials.codes[:-2]
    return 2 * trials.reduce(np.add, is_equal) > trials.sizes - 2


def _counts_up(by_trial: np.ndarray, trials: _Groups) -> np.ndarray:
    """Whether each trial counts up by 1 at least twice and otherwise repeats, as a block number does."""
    steps = np.diff(by_trial, axis=1, prepend=0)
    steps[:, trials.starts] = 0
    return trials.reduce(np.logical_and, (steps == 0) | (steps == 1)) & (trials.reduce(np.add, steps) >= 2)


def _is_evenly_spaced(by_trial: np.ndarray, trials: _Groups) -> np.ndarray:
    """Whether each trial's values, in any order, have the moments of an arithmetic progression."""
    minima, maxima = trials.reduce(np.minimum, by_trial), trials.reduce(np.maximum, by_trial)
    steps = (maxima - minima) / (trials.sizes - 1)
    ranks = (by_trial - np.repeat(minima, trials.sizes, axis=1)) / np.repeat(steps, trials.sizes, axis=1)
    rounded = np.rint(ranks)
    n = trials.sizes.astype(np.float64)
    return (
        (trials.reduce(np.maximum, np.abs(ranks - rounded)) < _STEP_TOLERANCE)
        & (trials.reduce(np.add, rounded) == n * (n - 1) / 2)
        & (trials.reduce(np.add, rounded**2) == n * (n - 1) * (2 * n - 1) / 6)
    )
