"""Outer and inner cross-validation folds, as row indices. No fold divides a block of trials."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from emorun import limits
from emorun.dataset import Dataset, combine_codes, encode_values
from emorun.errors import InputError, format_names
from emorun.seeding import derive_seed

MAX_STIMULUS_FOLDS = 5
MAX_TRIAL_FOLDS = 10
INNER_STIMULUS_FOLDS = 2
_MIN_STRATIFIED_FOLDS = 5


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


def make_splits(
    dataset: Dataset, scheme: str, seed: int, n_splits: int | None = None, n_repeats: int = 1
) -> list[Split]:
    """Return the outer folds of `scheme`: `n_splits` folds, or one for each unit that it leaves out."""
    check_scheme(dataset, scheme)
    rows = np.arange(len(dataset.y))
    counts_by_factor = count_outer_folds(dataset, scheme, n_splits)
    fold_counts = list(counts_by_factor.values())
    if n_repeats > 1 and not (n_splits or has_stratified_folds(dataset, scheme)):
        raise InputError(f"cv.{scheme}.n_repeats={n_repeats} would repeat identical folds. Set n_splits too.")
    fold_count = min(int(np.prod(fold_counts)), len(rows)) * n_repeats
    description = f"{dataset.source}: the number of {scheme} folds"
    limits.check_limit(fold_count, limits.MAX_FOLDS, description, f"Set cv.{scheme}.n_splits.")

    splits = []
    for repeat in range(n_repeats):
        repeat_seed = derive_seed(seed, repeat)
        if scheme == "leave-one-out" and n_splits:
            splits += cross_folds(rows, [_assign_balanced_blocks(dataset, n_splits, repeat_seed)], repeat)
        else:
            splits += _split_rows(dataset, rows, counts_by_factor, repeat_seed, repeat)
    if min(split.n_train for split in splits) < 2:
        raise InputError(
            f"{dataset.source}: a {scheme} fold has fewer than 2 training rows. Use another scheme."
        )
    return splits


def count_outer_folds(dataset: Dataset, scheme: str, n_splits: int | None = None) -> dict[str, int]:
    """Return the number of folds along each factor of `scheme`. `n_splits` sets that of the first."""
    rows, names = np.arange(len(dataset.y)), get_factor_names(scheme)
    counts = {name: _count_max_folds(dataset, name, rows) for name in names}
    if n_splits:
        is_per_class = scheme == "stimulus" and dataset.has_one_label_per(dataset.stimuli)
        max_count = counts["stimuli"] if is_per_class else getattr(dataset, names[0]).max() + 1
        if n_splits > max_count:
            unit = "stimuli of the smallest class" if is_per_class else get_unit_name(dataset, names[0])
            raise InputError(
                f"{dataset.source}: cv.{scheme}.n_splits={n_splits} exceeds the number of {unit} "
                f"({max_count}). Lower n_splits."
            )
    if "stimuli" in counts and is_stratified(dataset, "stimuli"):
        counts["stimuli"] = min(counts["stimuli"], MAX_STIMULUS_FOLDS)
    return counts | {names[0]: n_splits or counts[names[0]]}


def get_unit_name(dataset: Dataset, factor_name: str) -> str:
    """Return the plural noun for the units of a factor."""
    return "trials" if factor_name == "blocks" and not dataset.has_merged_trials else factor_name


def make_inner_splits(
    dataset: Dataset, scheme: str, rows: np.ndarray, n_splits: int, seed: int
) -> list[Split]:
    """Return folds of the training `rows` that separate what `scheme` separates, as far as they can.

    With one stimulus set left they separate subjects, and with one subject left, blocks.
    """
    counts = {name: min(n_splits, _count_max_folds(dataset, name, rows)) for name in get_factor_names(scheme)}
    if scheme == "subject-stimulus":
        counts["stimuli"] = min(counts["stimuli"], INNER_STIMULUS_FOLDS)
    counts = {name: count for name, count in counts.items() if count > 1}
    for fallback in ("subjects", "blocks"):
        if not counts and _count_max_folds(dataset, fallback, rows) > 1:
            counts = {fallback: n_splits}
    splits = _split_rows(dataset, rows, counts, derive_seed(seed, rows)) if counts else []
    splits = [split for split in splits if split.n_train >= 2]
    if not splits:
        raise InputError(
            f"{dataset.source}: {len(rows)} training rows of a {scheme} fold are too few for inner folds. "
            "Add data, or evaluate a single candidate with `selection_criterion: train`."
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


def list_default_schemes(dataset: Dataset) -> list[str]:
    """Return `subject`, and `subject-stimulus` if it can train every class that `subject` can."""
    is_crossed = not find_scheme_conflict(dataset, "subject-stimulus") and np.array_equal(
        find_untrained_classes(dataset, "subject-stimulus"), find_untrained_classes(dataset, "subject")
    )
    return ["subject", "subject-stimulus"] if is_crossed else ["subject"]


def count_balanced_trial_folds(dataset: Dataset) -> int:
    """Return the `n_splits` at which each fold of a single subject's blocks holds every class."""
    counts = _count_units_by_class(dataset, dataset.blocks)
    return int(np.clip(counts[counts > 1].min(initial=MAX_TRIAL_FOLDS), 2, max(dataset.blocks.max() + 1, 2)))


def find_scheme_conflict(dataset: Dataset, scheme: str) -> str | None:
    """Return why the design does not support `scheme`, with the remedy, or None if it does."""
    factor_names = get_factor_names(scheme)
    if "subjects" in factor_names and len(dataset.subject_names) < 2:
        return (
            "the table has a single subject. Check data.subject_column, or set "
            f"`cv: {{leave-one-out: {{n_splits: {count_balanced_trial_folds(dataset)}}}}}`."
        )
    if "subjects" not in factor_names and dataset.has_mostly_one_label_per(dataset.subjects):
        subjects = "each subject has" if dataset.has_one_label_per(dataset.subjects) else "most subjects have"
        return f"{subjects} one label, so a model would score by recognising the subject. Use `subject`."
    if scheme == "leave-one-out" and 0 < dataset.subjects.max() == dataset.blocks.max():
        return (
            "each subject's rows form one block, so a fold would test a new subject. Use `subject`, or set "
            "data.trial_column to the column that tells the recordings apart."
        )
    if "stimuli" in factor_names:
        if not dataset.stimulus_names:
            return "the table has no stimulus column. Set data.stimulus_column, or set `cv: [subject]`."
        if len(dataset.stimulus_names) < 2:
            return "the table has a single stimulus set. Set `cv: [subject]`."
        if (
            dataset.has_one_label_per(dataset.stimuli)
            and _count_units_by_class(dataset, dataset.stimuli).min() < 2
        ):
            return (
                "a class has a single stimulus, so it cannot be both trained and tested. Set `cv: [subject]`."
            )
    untrained = find_untrained_classes(dataset, scheme)
    if dataset.class_names and dataset.n_classes - len(untrained) < 2:
        names = format_names(dataset.class_names[code] for code in untrained)
        units = " and ".join(get_unit_name(dataset, name) for name in factor_names)
        return (
            f"the folds that test a class have no training row of it ({names}). Each class needs at least 2 "
            f"{units}: record more, or check the subject, stimulus and trial columns."
        )
    return None


def find_untrained_classes(dataset: Dataset, scheme: str) -> np.ndarray:
    """Return the codes of the classes that no fold of `scheme` can both test and train on."""
    counts = [_count_units_by_class(dataset, getattr(dataset, name)) for name in get_factor_names(scheme)]
    return np.flatnonzero(np.min(counts, axis=0) < 2)


def check_scheme(dataset: Dataset, scheme: str) -> None:
    """Refuse a scheme that the design does not support."""
    if conflict := find_scheme_conflict(dataset, scheme):
        raise InputError(f"{dataset.source}: cv: {scheme} is refused: {conflict}")


def has_stratified_folds(dataset: Dataset, scheme: str, n_splits: int | None = None) -> bool:
    """Whether the outer folds of `scheme` depend on the labels."""
    if scheme == "leave-one-out":
        return n_splits is not None
    return any(is_stratified(dataset, name) for name in get_factor_names(scheme))


def is_stratified(dataset: Dataset, factor_name: str) -> bool:
    """Whether folds of `subjects` or `stimuli` hold units of every class.

    Leaving out one unit that a class dominates makes that class rarer in training: noise scores below chance.
    """
    return _find_strata(dataset, factor_name) is not None


def separates_stimuli(scheme: str) -> bool:
    """Whether `scheme` tests on stimuli that it has not trained on."""
    return "stimuli" in get_factor_names(scheme)


def get_factor_names(scheme: str) -> list[str]:
    """Return the Dataset fields whose units `scheme` keeps apart."""
    return {
        "leave-one-out": ["blocks"],
        "subject": ["subjects"],
        "stimulus": ["stimuli"],
        "subject-stimulus": ["subjects", "stimuli"],
    }[scheme]


def _count_units_by_class(dataset: Dataset, units: np.ndarray) -> np.ndarray:
    first_rows = np.unique(combine_codes(units, dataset.y), return_index=True)[1]
    return np.bincount(dataset.y[first_rows], minlength=dataset.n_classes)


def _find_strata(dataset: Dataset, factor_name: str) -> np.ndarray | None:
    """Return the class by which each row's unit is stratified, or None if the factor is not stratified."""
    return None if factor_name == "blocks" else dataset.dominant_labels[factor_name]


def _count_max_folds(dataset: Dataset, factor_name: str, rows: np.ndarray) -> int:
    """Count the units; if they are stratified, those of the smallest class that has several."""
    first_rows = rows[np.unique(getattr(dataset, factor_name)[rows], return_index=True)[1]]
    if (strata := _find_strata(dataset, factor_name)) is None:
        return len(first_rows)
    counts = np.bincount(strata[first_rows] + 1)[1:]
    if factor_name == "stimuli" and dataset.has_one_label_per(dataset.stimuli):
        return int(counts[counts > 0].min(initial=len(first_rows)))
    smallest_count = int(counts[counts > 1].min(initial=len(first_rows)))
    # A rare class must not cost the others half of their training rows.
    return max(smallest_count, min(_MIN_STRATIFIED_FOLDS, counts.max(initial=0).item() // 2))


def _split_rows(
    dataset: Dataset, rows: np.ndarray, fold_counts: dict[str, int], seed: int, repeat: int = 0
) -> list[Split]:
    factors = []
    for name, fold_count in fold_counts.items():
        strata = _find_strata(dataset, name)
        labels = None if strata is None else strata[rows]
        factors.append(
            assign_folds(getattr(dataset, name)[rows], fold_count, derive_seed(seed, name), labels)
        )
    return cross_folds(rows, factors, repeat)


def _assign_balanced_blocks(dataset: Dataset, n_folds: int, seed: int) -> np.ndarray:
    """Return the fold of each row. A fold takes equal shares of each class of a subject."""
    first_rows = np.unique(dataset.blocks, return_index=True)[1]
    cells = combine_codes(dataset.subjects, dataset.y)[first_rows]
    order = np.lexsort((np.random.default_rng(seed).random(len(cells)), cells))
    ranks = np.empty(len(cells), np.int64)
    ranks[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    # The i-th block of each class of a subject form a group.
    groups = np.unique(dataset.subjects[first_rows] * len(cells) + ranks, return_inverse=True)[1]
    if groups.max() + 1 < n_folds:
        return assign_folds(dataset.blocks, n_folds, seed, dataset.y[first_rows][dataset.blocks])
    return (groups % n_folds)[dataset.blocks]


def _group_rows(row_indices: np.ndarray, codes: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(codes, kind="stable")
    distinct, starts = np.unique(codes[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(row_indices[order], starts[1:]), strict=True))
