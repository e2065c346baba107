"""The outer and inner folds of each scheme. No fold divides a block of trials."""

import numpy as np

from emorun.core import limits
from emorun.core.dataset import Dataset, combine_codes
from emorun.core.errors import InputError
from emorun.core.seeding import derive_seed
from emorun.splits.design import (
    check_scheme,
    find_strata,
    get_factor_names,
    get_unit_name,
    has_stratified_folds,
    is_stratified,
)
from emorun.splits.folds import Split, TuningGroup, assign_folds, cross_folds

MAX_STIMULUS_FOLDS = 5
INNER_STIMULUS_FOLDS = 2
_MIN_STRATIFIED_FOLDS = 5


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


def _count_max_folds(dataset: Dataset, factor_name: str, rows: np.ndarray) -> int:
    """Count the units; if they are stratified, those of the smallest class that has several."""
    first_rows = rows[np.unique(getattr(dataset, factor_name)[rows], return_index=True)[1]]
    if (strata := find_strata(dataset, factor_name)) is None:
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
        strata = find_strata(dataset, name)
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
