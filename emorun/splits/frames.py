"""Folds of speech frames. Neighbouring frames overlap and share a recording, so they stay together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emorun.core.dataset import encode_values
from emorun.splits.folds import Split, assign_folds, cross_folds

# Frames withheld on each side of a tested part (0.5 s), unless that exceeds half of the smallest part.
MAX_GAP_FRAMES = 25

_BALANCING_PASSES = 3


def make_frame_splits(
    rows: np.ndarray,
    y: np.ndarray,
    levels: Sequence[np.ndarray],
    segments: np.ndarray,
    n_splits: int,
    seed: int,
) -> list[Split]:
    """Return at most `n_splits` stratified folds of `rows`, which are ordered by block and time.

    `y`, `segments` and each of `levels` (such as speakers, files and blocks, coarsest first) cover all
    frames. Folds keep whole the units of the first level that puts every class in two folds. If none does, a
    class with a single unit of the last level is cut into contiguous parts, with a gap between training and
    test. The cuts lie between its segments if it has several.
    """
    labels = encode_values(y[rows])[0]
    for level in levels:
        units = encode_values(level[rows])[0]
        unit_labels = _count_pairs(units, labels).argmax(axis=1)
        folds = assign_folds(units, n_splits, seed, unit_labels[units])
        cut_classes = np.flatnonzero(_count_class_units(labels, folds) < 2)
        if not len(cut_classes):
            return cross_folds(rows, [folds])

    class_positions = [np.flatnonzero(labels == label) for label in cut_classes]
    ranks = [encode_values(segments[rows[positions]])[0] for positions in class_positions]
    if len(cut_classes) == labels.max() + 1:
        n_parts = min([n_splits, *(rank.max() + 1 for rank in ranks if rank.any())])
    else:
        n_parts = max(folds.max() + 1, 2)
    for positions, rank in zip(class_positions, ranks, strict=True):
        steps = rank if rank.any() else np.arange(len(positions))
        folds[positions] = steps * n_parts // (steps.max() + 1)
    splits = cross_folds(rows, [folds])
    for positions in class_positions:
        smallest_part = np.unique(folds[positions], return_counts=True)[1].min()
        gap = max(1, min(MAX_GAP_FRAMES, smallest_part // 2))
        splits = [_withhold_gap(split, rows[positions], gap) for split in splits]
    return splits


def make_speaker_splits(y: np.ndarray, levels: Sequence[np.ndarray], n_splits: int, seed: int) -> list[Split]:
    """Return at most `n_splits` folds of whole units of `levels`, whose last entry holds the speakers.

    The units are those of the first level that confines no class of several speakers to a single unit.
    """
    labels = encode_values(y)[0]
    is_trainable = _count_class_units(labels, levels[-1]) > 1
    units = next(
        encode_values(level)[0]
        for level in levels
        if (_count_class_units(labels, level) > 1)[is_trainable].all()
    )
    counts = _count_pairs(units, labels)
    lacks_classes = 2 * np.count_nonzero(counts.all(axis=1)) <= len(counts)
    folds = assign_folds(units, n_splits, seed)
    if is_trainable.any() and (lacks_classes or (_count_class_units(labels, folds) < 2)[is_trainable].any()):
        # A class that a fold tests more than the others is rarer in its training set, which biases the score.
        if lacks_classes:
            n_splits = min(n_splits, np.count_nonzero(counts[:, is_trainable], axis=0).min())
        folds = _balance_folds(counts, n_splits, seed)[units]
    return cross_folds(np.arange(len(y)), [folds])


def _balance_folds(counts: np.ndarray, n_splits: int, seed: int) -> np.ndarray:
    """Return the fold of each unit, such that a fold holds about the same share of every class.

    `counts` is (n_units, n_classes). Units move or swap while that lowers the folds' sum of squared shares.
    """
    unit_count = len(counts)
    folds = assign_folds(np.arange(unit_count), n_splits, seed, counts.argmax(axis=1))
    fold_count = folds.max() + 1
    shares = counts / counts.sum(axis=0) + (counts > 0) / np.count_nonzero(counts, axis=0)
    # Halving the mean makes equal shares within a fold count more than equal sizes of the folds.
    shares -= shares.mean(axis=1, keepdims=True) / 2
    # A swap with the empty unit of a fold is a move to that fold.
    shares = np.vstack([shares, np.zeros((fold_count, counts.shape[1]))])
    folds = np.append(folds, np.arange(fold_count))
    totals = np.array([shares[folds == fold].sum(axis=0) for fold in range(fold_count)])
    for unit in np.tile(np.arange(unit_count), _BALANCING_PASSES):
        fold, differences = folds[unit], shares - shares[unit]
        changes = (differences * (totals[fold] - totals[folds] + differences)).sum(axis=1)
        if np.count_nonzero(folds[:unit_count] == fold) == 1:
            changes = changes[:unit_count]  # a move would empty the fold
        other = changes.argmin()
        if changes[other] < -1e-12:
            totals[fold] += differences[other]
            totals[folds[other]] -= differences[other]
            folds[unit] = folds[other]
            if other < unit_count:
                folds[other] = fold
    return folds[:unit_count]


def find_divided_units(splits: Sequence[Split], units: np.ndarray) -> np.ndarray:
    """Return the codes of the `units` (one for each frame) that several of `splits` test."""
    tested = np.concatenate([np.unique(units[split.test_indices]) for split in splits])
    return np.flatnonzero(np.bincount(tested) > 1)


def _withhold_gap(split: Split, class_rows: np.ndarray, gap: int) -> Split:
    tested = np.intersect1d(class_rows, split.test_indices)
    if not len(tested):
        return split
    nearby = class_rows[(class_rows >= tested[0] - gap) & (class_rows <= tested[-1] + gap)]
    return replace(split, withheld_indices=np.union1d(split.withheld_indices, nearby))


def _count_class_units(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return the number of units that hold each class."""
    return np.count_nonzero(_count_pairs(labels, units), axis=1)


def _count_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the contingency table of two arrays of codes."""
    shape = (first.max() + 1, second.max() + 1)
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
