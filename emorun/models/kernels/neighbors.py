"""Exact nearest-neighbour search, with one query a lane.

A *key* is a squared distance with the training row's index in its low bits. Sorting networks keep each
lane's smallest keys without a branch.
"""

from typing import Any

import numpy as np

from emorun.models.kernels.buffers import TILE, allocate_buffer, gather_inputs
from emorun.models.kernels.compilation import compile_inline, compile_kernel
from emorun.models.kernels.products import measure_tile
from emorun.models.kernels.simd import (
    INDEX_BITS,
    fill,
    is_any_less,
    load,
    load_tile,
    maximum,
    minimum,
    pack_indices,
    split_tile,
    store,
)

MAX_TRAINING_ROWS = 2**INDEX_BITS - TILE

_LANES = 8
_PADDING_COORDINATE = 1e100
_SELF_DISTANCE = 1e250
# After this many training rows per neighbour, most tiles hold no nearer row, and testing for one pays.
_SKIP_FACTOR = 32


@compile_inline
def _sort_pair(first: Any, second: Any) -> tuple[Any, Any]:
    return minimum(first, second), maximum(first, second)


@compile_inline
def _insert_keys(nearest: np.ndarray, size: int, keys: Any, can_skip: bool) -> None:
    """Merge a tile of keys into the ascending lists `nearest[:size]`, by Batcher's odd-even networks."""
    b0, b1, b2, b3 = split_tile(keys)
    b0, b1 = _sort_pair(b0, b1)
    b2, b3 = _sort_pair(b2, b3)
    b0, b2 = _sort_pair(b0, b2)
    if can_skip and not is_any_less(b0, load(nearest, size - 1, 0)):
        return
    b1, b3 = _sort_pair(b1, b3)
    b1, b2 = _sort_pair(b1, b2)
    for rank in range(0, size, TILE):
        a0, b0 = _sort_pair(load(nearest, rank, 0), b0)
        a1, b1 = _sort_pair(load(nearest, rank + 1, 0), b1)
        a2, b2 = _sort_pair(load(nearest, rank + 2, 0), b2)
        a3, b3 = _sort_pair(load(nearest, rank + 3, 0), b3)
        a2, b0 = _sort_pair(a2, b0)
        a3, b1 = _sort_pair(a3, b1)
        a1, a2 = _sort_pair(a1, a2)
        a3, b0 = _sort_pair(a3, b0)
        b1, b2 = _sort_pair(b1, b2)
        store(nearest, rank, 0, a0)
        store(nearest, rank + 1, 0, a1)
        store(nearest, rank + 2, 0, a2)
        store(nearest, rank + 3, 0, a3)


@compile_kernel
def find_neighbors(
    columns: np.ndarray, query_columns: np.ndarray, subset: np.ndarray, n_neighbors: int, skip_self: bool
) -> np.ndarray:
    """Return the nearest training rows (n_neighbors, n_queries), nearest first.

    Distances that agree to nine digits are equal, and then the earlier row is nearer. With `skip_self`,
    query n is training row n, and is not its own neighbour.
    """
    size, n_rows, n_queries = len(subset), columns.shape[1], query_columns.shape[1]
    points = np.full((n_rows + TILE, size), _PADDING_COORDINATE)
    for d in range(size):
        column = columns[subset[d]]
        for j in range(n_rows):
            points[j, d] = column[j]
    queries = allocate_buffer(size + 1, n_queries, np.float64)
    gather_inputs(query_columns, subset, queries)
    diagonal = np.zeros((_LANES, _LANES))
    for lane in range(_LANES):
        diagonal[lane, lane] = _SELF_DISTANCE * skip_self
    nearest = allocate_buffer(n_neighbors, np.int64(_LANES), np.float64)
    nearest_bits = nearest.view(np.int64)
    neighbors = np.empty((n_neighbors, n_queries), np.uint32)

    for n in range(0, n_queries, _LANES):
        for rank in range(0, n_neighbors, TILE):
            store(nearest, rank, 0, fill(nearest, _SELF_DISTANCE, TILE))
        for j in range(0, n_rows, TILE):
            distances = measure_tile(points, queries, size, j, n, TILE)
            if n <= j < n + _LANES:
                distances += load_tile(diagonal, j - n, 0, TILE)
            keys = pack_indices(distances, j)
            _insert_keys(nearest, min(n_neighbors, j + TILE), keys, j > _SKIP_FACTOR * n_neighbors)
        for rank in range(n_neighbors):
            row = neighbors[rank, n:]
            for lane in range(min(_LANES, len(row))):
                row[lane] = min(nearest_bits[rank, lane] & (2**INDEX_BITS - 1), n_rows - 1)
    return neighbors
