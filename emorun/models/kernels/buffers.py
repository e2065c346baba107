"""Buffers that hold one variable a row and one observation a column, padded with zeros to whole tiles."""

from typing import Any

import numpy as np

from emorun.models.kernels.compilation import compile_helper, compile_loop
from emorun.models.kernels.simd import VECTOR_BYTES, get_lane_count

TILE = 4  # the height of a full tile
PAIR = 2  # the height of a half tile


@compile_helper
def allocate_buffer(height: int, width: int, dtype: Any) -> np.ndarray:
    """Return aligned zeros, in which a full tile can start at any row below `height`."""
    lane_count = get_lane_count(dtype)
    # An odd number of vectors a row keeps the rows in different cache sets.
    shape = (height + TILE - 1, ((width + lane_count - 1) // lane_count | 1) * lane_count)
    memory = np.zeros(shape[0] * shape[1] + lane_count, dtype)
    start = (lane_count - np.int64(memory.ctypes.data) % VECTOR_BYTES // memory.itemsize) % lane_count
    return memory[start : start + shape[0] * shape[1]].reshape(shape)


@compile_loop
def gather_inputs(columns: np.ndarray, subset: np.ndarray, inputs: np.ndarray) -> None:
    """Copy the `subset` of `columns` (n_features, n_rows) to `inputs`, followed by a row of ones.

    That row carries the bias, and masks the padding.
    """
    for index in range(len(subset)):
        column = columns[subset[index]]
        for n in range(len(column)):
            inputs[index, n] = column[n]
    for n in range(columns.shape[1]):
        inputs[len(subset), n] = 1.0


@compile_loop
def count_correct(scores: np.ndarray, y: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts` the rows of each class whose highest score is their class."""
    for n in range(len(y)):
        best_class, best_score = 0, scores[0, n]
        for c in range(1, len(counts)):
            best_class = c if scores[c, n] > best_score else best_class
            best_score = max(best_score, scores[c, n])
        counts[y[n]] += best_class == y[n]


@compile_helper
def compute_softmax(scores: np.ndarray, n_classes: int, n_rows: int) -> np.ndarray:
    """Return the probabilities (n_rows, n_classes) of a buffer of log scores."""
    probabilities = np.empty((n_rows, n_classes))
    for n in range(n_rows):
        highest, total = -np.inf, 0.0
        for c in range(n_classes):
            highest = max(highest, scores[c, n])
        for c in range(n_classes):
            probabilities[n, c] = np.exp(scores[c, n] - highest)
            total += probabilities[n, c]
        for c in range(n_classes):
            probabilities[n, c] /= total
    return probabilities


@compile_loop
def copy_matrix(source: np.ndarray, out: np.ndarray) -> None:
    """Copy `source` to the upper left corner of `out`. Slice assignment takes far longer to compile."""
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            out[row, column] = source[row, column]
