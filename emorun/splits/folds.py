"""Folds as row indices, and the assignment of whole units to them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from emorun.core.dataset import encode_values


@dataclass(frozen=True)
class Split:
    """One fold. It stores the rows that it withholds, so that leave-one-out needs linear memory."""

    row_indices: np.ndarray  # every row of the partition, ascending; shared between folds
    test_indices: np.ndarray
    withheld_indices: np.ndarray  # the test rows and any other row that must not be trained on
    repeat: int = 0
    fold: int = 0
    units: tuple[int, ...] = ()  # the fold's index along each separated factor

    @property
    def train_indices(self) -> np.ndarray:
        return np.delete(self.row_indices, np.searchsorted(self.row_indices, self.withheld_indices))

    @property
    def n_train(self) -> int:
        return len(self.row_indices) - len(self.withheld_indices)


@dataclass(frozen=True)
class TuningGroup:
    """Outer folds that share their tuning, and inner folds of the rows that all of them train on."""

    outer_indices: list[int]
    inner_splits: list[Split]


def assign_folds(units: np.ndarray, n_folds: int, seed: int, labels: np.ndarray | None = None) -> np.ndarray:
    """Assign whole units to at most `n_folds` random folds, and return the fold of each row.

    With `labels` (one per row, constant within a unit), each class is spread evenly over the folds.
    """
    codes, distinct = encode_values(units)
    if n_folds >= len(distinct):
        return codes
    order = np.random.default_rng(seed).permutation(len(distinct))
    if labels is not None:
        unit_labels = np.empty(len(distinct), np.int64)
        unit_labels[codes] = labels
        order = order[np.argsort(unit_labels[order], kind="stable")]
    return (np.argsort(order) % n_folds)[codes]


def cross_folds(row_indices: np.ndarray, factors: list[np.ndarray], repeat: int = 0) -> list[Split]:
    """Return a fold for each occupied cell of `factors`, which hold the fold of each row.

    A fold tests the rows of its cell, and trains on the rows that differ from it in every factor.
    """
    members = [_group_rows(row_indices, factor) for factor in factors]
    shape = [factor.max() + 1 for factor in factors]
    splits: list[Split] = []
    for cell, test_indices in _group_rows(row_indices, np.ravel_multi_index(factors, shape)).items():
        units = tuple(map(int, np.unravel_index(cell, shape)))
        withheld = reduce(np.union1d, [rows[unit] for rows, unit in zip(members, units, strict=True)])
        splits.append(Split(row_indices, test_indices, withheld, repeat, len(splits), units))
    return splits


def _group_rows(row_indices: np.ndarray, codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(codes, kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(row_indices[order], starts[1:]), strict=True))
