"""Outer and inner cross-validation folds, as row indices. No fold divides a trial."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from emorun import limits
from emorun.dataset import Dataset, encode_values
from emorun.errors import InputError
from emorun.seeding import derive_seed

MAX_STIMULUS_FOLDS = 5
INNER_STIMULUS_FOLDS = 2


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
    """Deal whole units into at most `n_folds` random folds, and return the fold of each row.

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


def make_splits(
    dataset: Dataset, scheme: str, seed: int, n_splits: int | None = None, n_repeats: int = 1
) -> list[Split]:
    """Return the outer folds of `scheme`: `n_splits` folds, or one for each unit that it leaves out."""
    check_scheme(dataset, scheme)
    rows = np.arange(len(dataset.y))
    factor_names = _get_factor_names(scheme)
    fold_counts = [_count_max_folds(dataset, name, rows) for name in factor_names]
    is_stratified = "stimuli" in factor_names and dataset.has_one_label_per(dataset.stimuli)
    if n_splits and n_splits > fold_counts[0]:
        unit = "stimuli of the smallest class" if is_stratified and scheme == "stimulus" else factor_names[0]
        raise InputError(
            f"{dataset.source}: cv.{scheme}.n_splits={n_splits} exceeds the number of {unit} "
            f"({fold_counts[0]}). Lower n_splits."
        )
    if is_stratified:
        fold_counts[-1] = min(fold_counts[-1], MAX_STIMULUS_FOLDS)
    fold_counts[0] = n_splits or fold_counts[0]
    if n_repeats > 1 and not (n_splits or is_stratified):
        raise InputError(f"cv.{scheme}.n_repeats={n_repeats} would repeat identical folds. Set n_splits too.")
    fold_count = min(int(np.prod(fold_counts)), len(rows)) * n_repeats
    description = f"{dataset.source}: the number of {scheme} folds"
    limits.check_limit(fold_count, limits.MAX_FOLDS, description, f"Set cv.{scheme}.n_splits.")

    counts_by_factor = dict(zip(factor_names, fold_counts, strict=True))
    splits = [
        split
        for repeat in range(n_repeats)
        for split in _split_rows(dataset, rows, counts_by_factor, derive_seed(seed, repeat), repeat)
    ]
    if min(split.n_train for split in splits) < 2:
        raise InputError(
            f"{dataset.source}: a {scheme} fold has fewer than 2 training rows. Use another scheme."
        )
    return splits


def make_inner_splits(
    dataset: Dataset, scheme: str, rows: np.ndarray, n_splits: int, seed: int
) -> list[Split]:
    """Return folds of the training `rows` that separate what `scheme` separates, as far as they can.

    With one stimulus set left they separate subjects, and with one subject left, trials.
    """
    counts = {
        name: min(n_splits, _count_max_folds(dataset, name, rows)) for name in _get_factor_names(scheme)
    }
    if scheme == "subject-stimulus":
        counts["stimuli"] = min(counts["stimuli"], INNER_STIMULUS_FOLDS)
    counts = {name: count for name, count in counts.items() if count > 1}
    for fallback in ("subjects", "trials"):
        if not counts and _count_max_folds(dataset, fallback, rows) > 1:
            counts = {fallback: n_splits}
    splits = _split_rows(dataset, rows, counts, derive_seed(seed, rows)) if counts else []
    splits = [split for split in splits if split.n_train >= 2]
    if not splits:
        raise InputError(
            f"{dataset.source}: {len(rows)} training rows of a {scheme} fold are too few for inner folds. "
            "Add data, or evaluate a single candidate."
        )
    return splits


def make_tuning_groups(
    dataset: Dataset, scheme: str, splits: list[Split], n_groups: int, n_inner_splits: int, seed: int
) -> list[TuningGroup]:
    """Group the outer `splits` of each repeat, with at most `n_groups` groups along each factor."""
    groups = []
    for repeat in range(splits[-1].repeat + 1):
        indices = np.array([index for index, split in enumerate(splits) if split.repeat == repeat])
        factors = np.array([splits[index].units for index in indices]).T
        group_seed = derive_seed(seed, "tuning", repeat)
        for cell in cross_folds(indices, [assign_folds(units, n_groups, group_seed) for units in factors]):
            withheld = np.concatenate([splits[index].withheld_indices for index in cell.test_indices])
            rows = np.setdiff1d(splits[0].row_indices, withheld)
            inner_splits = make_inner_splits(dataset, scheme, rows, n_inner_splits, seed)
            groups.append(TuningGroup(cell.test_indices.tolist(), inner_splits))
    return groups


def find_scheme_conflict(dataset: Dataset, scheme: str) -> str | None:
    """Return why the design does not support `scheme`, with the remedy, or None if it does."""
    rows = np.arange(len(dataset.y))
    factor_names = _get_factor_names(scheme)
    if "subjects" in factor_names and len(dataset.subject_names) < 2:
        return "the table has a single subject. Check data.subject_column, or use leave-one-out."
    if "subjects" not in factor_names and dataset.has_one_label_per(dataset.subjects):
        return "each subject has one label, so a model would score by recognising the subject. Use `subject`."
    if "stimuli" not in factor_names:
        return None
    if not dataset.stimulus_names:
        return "the table has no stimulus column. Set data.stimulus_column, or set `cv: [subject]`."
    if len(dataset.stimulus_names) < 2:
        return "the table has a single stimulus set. Set `cv: [subject]`."
    if _count_max_folds(dataset, "stimuli", rows) < 2:
        return "a class has a single stimulus, so it cannot be both trained and tested. Set `cv: [subject]`."
    return None


def check_scheme(dataset: Dataset, scheme: str) -> None:
    """Refuse a scheme that the design does not support."""
    if conflict := find_scheme_conflict(dataset, scheme):
        raise InputError(f"{dataset.source}: cv: {scheme} is refused: {conflict}")


def has_stratified_folds(dataset: Dataset) -> bool:
    """Whether folds can depend on the labels, so that a permutation must deal them again."""
    return dataset.has_one_label_per(dataset.subjects) or dataset.has_one_label_per(dataset.stimuli)


def separates_stimuli(scheme: str) -> bool:
    """Whether `scheme` tests on stimuli that it has not trained on."""
    return "stimuli" in _get_factor_names(scheme)


def _get_factor_names(scheme: str) -> list[str]:
    """Return the Dataset fields whose units `scheme` keeps apart."""
    return {
        "leave-one-out": ["trials"],
        "subject": ["subjects"],
        "stimulus": ["stimuli"],
        "subject-stimulus": ["subjects", "stimuli"],
    }[scheme]


def _count_max_folds(dataset: Dataset, factor_name: str, rows: np.ndarray) -> int:
    """Count the units; for stimuli with one label each, those of the smallest class."""
    units = getattr(dataset, factor_name)
    first_rows = rows[np.unique(units[rows], return_index=True)[1]]
    if len(rows) and factor_name == "stimuli" and dataset.has_one_label_per(units):
        return int(np.unique(dataset.y[first_rows], return_counts=True)[1].min())
    return len(first_rows)


def _split_rows(
    dataset: Dataset, rows: np.ndarray, fold_counts: dict[str, int], seed: int, repeat: int = 0
) -> list[Split]:
    factors = []
    for name, fold_count in fold_counts.items():
        units = getattr(dataset, name)
        # Trials are not stratified: their folds then serve every permutation of the labels.
        labels = dataset.y[rows] if name != "trials" and dataset.has_one_label_per(units) else None
        factors.append(assign_folds(units[rows], fold_count, derive_seed(seed, name), labels))
    return cross_folds(rows, factors, repeat)


def _group_rows(row_indices: np.ndarray, codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(codes, kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(row_indices[order], starts[1:]), strict=True))
