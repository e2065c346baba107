"""Folds of speech frames. Neighbouring frames overlap and share a recording, so they stay together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emorun.dataset import encode_values
from emorun.splits import Split, assign_folds, cross_folds

# Frames withheld on each side of a test block (0.5 s), unless that exceeds half a block.
MAX_GAP_FRAMES = 25


def make_frame_splits(
    rows: np.ndarray, y: np.ndarray, levels: Sequence[np.ndarray], n_splits: int, seed: int
) -> list[Split]:
    """Return at most `n_splits` stratified folds of `rows`, which are ordered by segment and time.

    `y` and each of `levels` (such as speakers, files and segments, coarsest first) cover all frames. Folds
    keep whole the units of the first level that puts every class in two folds. If none does, a class with a
    single unit of the last level is cut into contiguous blocks, with a gap between training and test.
    """
    labels = encode_values(y[rows])[0]
    for level in levels:
        units = encode_values(level[rows])[0]
        unit_labels = _count_pairs(units, labels).argmax(axis=1)
        folds = assign_folds(units, n_splits, seed, unit_labels[units])
        blocked_classes = np.flatnonzero(np.count_nonzero(_count_pairs(labels, folds), axis=1) < 2)
        if not len(blocked_classes):
            return cross_folds(rows, [folds])

    blocked = [np.flatnonzero(labels == label) for label in blocked_classes]
    n_blocks = n_splits if len(blocked) == labels.max() + 1 else max(folds.max() + 1, 2)
    for positions in blocked:
        folds[positions] = np.arange(len(positions)) * n_blocks // len(positions)
    splits = cross_folds(rows, [folds])
    for positions in blocked:
        gap = max(1, min(MAX_GAP_FRAMES, len(positions) // n_blocks // 2))
        splits = [_withhold_gap(split, rows[positions], gap) for split in splits]
    return splits


def find_divided_units(splits: Sequence[Split], units: np.ndarray) -> np.ndarray:
    """Return the codes of the `units` (one for each frame) that several of `splits` test."""
    tested = np.concatenate([np.unique(units[split.test_indices]) for split in splits])
    return np.flatnonzero(np.bincount(tested) > 1)


def _withhold_gap(split: Split, class_rows: np.ndarray, gap: int) -> Split:
    block = np.intersect1d(class_rows, split.test_indices)
    if not len(block):
        return split
    nearby = class_rows[(class_rows >= block[0] - gap) & (class_rows <= block[-1] + gap)]
    return replace(split, withheld_indices=np.union1d(split.withheld_indices, nearby))


def _count_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the contingency table of two arrays of codes."""
    shape = (first.max() + 1, second.max() + 1)
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)
