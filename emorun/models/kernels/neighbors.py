"""Exact nearest-neighbour search, with one query a lane.

A *key* is a squared distance with the training row's index in its low bits. Sorting networks keep each
lane's smallest keys, and a k-d tree skips distant rows.
"""

from typing import Any, NamedTuple

import numpy as np

from emorun.models.kernels.buffers import TILE, allocate_buffer
from emorun.models.kernels.compilation import compile_inline, compile_kernel, compile_loop
from emorun.models.kernels.kd_tree import compute_boxes, order_rows
from emorun.models.kernels.products import measure_tile
from emorun.models.kernels.simd import (
    INDEX_BITS,
    broadcast,
    fill,
    is_any_less,
    load,
    load_tile,
    maximum,
    minimum,
    pack_indices,
    split_tile,
    store,
    sum_lanes,
)

MAX_TRAINING_ROWS = 2**INDEX_BITS - TILE

_LANES = 8
_PADDING_COORDINATE = 1e140  # farther than the initial keys, so that padding never enters a list
_SELF_DISTANCE = 2.0**800  # its index bits are zero
_LEAF_SIZE = 32
_MIN_TREE_QUERIES = 256
_MIN_TREE_ROWS = 100  # doubles with each feature


class _Search(NamedTuple):
    n_rows: int
    n_neighbors: int
    leaf_size: int
    points: np.ndarray  # (n_rows, n_features), in tree order
    index_bits: np.ndarray  # (n_rows, 1): the bits of each point's row index
    lower: np.ndarray
    upper: np.ndarray
    queries: np.ndarray
    diagonal: np.ndarray  # added to the distances between a vector of queries and the same rows
    nearest: np.ndarray  # the ascending keys of one vector of queries
    stack: np.ndarray  # nodes to visit
    bounds: np.ndarray  # their `_measure_box`


@compile_inline
def _sort_pair(first: Any, second: Any) -> tuple[Any, Any]:
    return minimum(first, second), maximum(first, second)


@compile_inline
def _sort_four(keys: Any) -> Any:
    b0, b1, b2, b3 = split_tile(keys)
    b0, b1 = _sort_pair(b0, b1)
    b2, b3 = _sort_pair(b2, b3)
    b0, b2 = _sort_pair(b0, b2)
    b1, b3 = _sort_pair(b1, b3)
    b1, b2 = _sort_pair(b1, b2)
    return b0, b1, b2, b3


@compile_inline
def _merge_fours(first: Any, second: Any) -> Any:
    """Return the lower and upper half of two ascending lists of four: Batcher's odd-even merge."""
    a0, b0 = _sort_pair(first[0], second[0])
    a1, b1 = _sort_pair(first[1], second[1])
    a2, b2 = _sort_pair(first[2], second[2])
    a3, b3 = _sort_pair(first[3], second[3])
    a2, b0 = _sort_pair(a2, b0)
    a3, b1 = _sort_pair(a3, b1)
    a1, a2 = _sort_pair(a1, a2)
    a3, b0 = _sort_pair(a3, b0)
    b1, b2 = _sort_pair(b1, b2)
    return (a0, a1, a2, a3), (b0, b1, b2, b3)


@compile_inline
def _insert_keys(search: _Search, keys: Any) -> None:
    """Merge four ascending keys into the lists."""
    for rank in range(0, search.n_neighbors, TILE):
        smaller, keys = _merge_fours(split_tile(load_tile(search.nearest, rank, 0, TILE)), keys)
        store(search.nearest, rank, 0, smaller[0])
        store(search.nearest, rank + 1, 0, smaller[1])
        store(search.nearest, rank + 2, 0, smaller[2])
        store(search.nearest, rank + 3, 0, smaller[3])


@compile_inline
def _can_enter(search: _Search, key: Any) -> bool:
    return is_any_less(key, load(search.nearest, search.n_neighbors - 1, 0))


@compile_inline
def _measure_box(search: _Search, node: int, n: int) -> Any:
    """Return a lower bound on the keys of the rows of `node`, for the queries at `n`."""
    total = fill(search.queries, 0.0, 1)
    for d in range(search.points.shape[1]):
        query = load(search.queries, d, n)
        gap = maximum(maximum(search.lower[node, d] - query, query - search.upper[node, d]), 0.0)
        total += gap * gap
    return pack_indices(total, 0.0)


@compile_inline
def _scan_rows(search: _Search, start: int, stop: int, n: int, pending: Any) -> Any:
    """Offer the training rows `start:stop` to the queries at `n`, and return the new `pending` keys.

    Few rows enter a list, so the four smallest keys wait in `pending` until a fifth could enter too.
    """
    for j in range(start, stop, TILE):
        distances = measure_tile(search.points, search.queries, search.points.shape[1], j, n, TILE)
        if n <= j < n + _LANES:
            distances += load_tile(search.diagonal, j - n, 0, TILE)
        keys = pack_indices(distances, broadcast(search.index_bits, j, 0, TILE))
        pending, overflow = _merge_fours(pending, _sort_four(keys))
        if _can_enter(search, overflow[0]):
            _insert_keys(search, pending)
            pending = overflow
    return pending


@compile_loop
def _search_tree(search: _Search, n: int) -> None:
    """Fill the lists of the queries at `n`: depth first, the nearer child first."""
    for rank in range(0, search.n_neighbors, TILE):
        store(search.nearest, rank, 0, fill(search.nearest, _SELF_DISTANCE, TILE))
    leaf_count, stack = len(search.lower) // 2, search.stack
    pending = split_tile(fill(search.nearest, _SELF_DISTANCE, TILE))
    stack[0], top = 1, 0
    store(search.bounds, 0, 0, fill(search.bounds, 0.0, 1))
    while top >= 0:
        node = stack[top]
        if not _can_enter(search, load(search.bounds, top, 0)):
            top -= 1
        elif node >= leaf_count:
            start = (node - leaf_count) * search.leaf_size
            pending = _scan_rows(search, start, min(start + search.leaf_size, search.n_rows), n, pending)
            top -= 1
        else:
            left, right = _measure_box(search, 2 * node, n), _measure_box(search, 2 * node + 1, n)
            is_left_nearer = np.int64(sum_lanes(left) <= sum_lanes(right))
            stack[top + is_left_nearer], stack[top + 1 - is_left_nearer] = 2 * node, 2 * node + 1
            store(search.bounds, top + is_left_nearer, 0, left)
            store(search.bounds, top + 1 - is_left_nearer, 0, right)
            top += 1
    _insert_keys(search, pending)


@compile_kernel
def find_neighbors(
    columns: np.ndarray, query_columns: np.ndarray, subset: np.ndarray, n_neighbors: int, skip_self: bool
) -> np.ndarray:
    """Return the nearest training rows (n_neighbors, n_queries), nearest first.

    Distances that agree to nine digits are equal, and then the earlier row is nearer. With `skip_self`,
    query n is training row n, and is not its own neighbour.
    """
    size, n_rows, n_queries = len(subset), columns.shape[1], query_columns.shape[1]
    # Without few features and many queries, a tree prunes too little: one leaf then holds every row.
    has_tree = n_queries > _MIN_TREE_QUERIES and n_rows > _MIN_TREE_ROWS * 2.0**size
    leaf_size = _LEAF_SIZE if has_tree else max(n_rows, n_queries)
    order = order_rows(columns, subset, leaf_size)
    query_order = order if skip_self else order_rows(query_columns, subset, leaf_size)
    points = np.full((n_rows + TILE, size), _PADDING_COORDINATE)
    queries = allocate_buffer(size, n_queries, np.float64)
    index_bits = np.zeros((n_rows + TILE, 1), np.int64)
    for j in range(n_rows):
        index_bits[j, 0] = order[j]
    for d in range(size):
        for j in range(n_rows):
            points[j, d] = columns[subset[d], order[j]]
        for n in range(queries.shape[1]):
            queries[d, n] = query_columns[subset[d], query_order[min(n, n_queries - 1)]]
    diagonal = np.zeros((_LANES, _LANES))
    for lane in range(_LANES):
        diagonal[lane, lane] = _SELF_DISTANCE * skip_self
    lower, upper = compute_boxes(points, n_rows, leaf_size)
    search = _Search(
        n_rows,
        n_neighbors,
        leaf_size,
        points,
        index_bits.view(np.float64),
        lower,
        upper,
        queries,
        diagonal,
        allocate_buffer(n_neighbors, np.int64(_LANES), np.float64),
        np.empty(INDEX_BITS + 1, np.int64),
        np.empty((INDEX_BITS + 1, _LANES)),
    )

    nearest_bits = search.nearest.view(np.int64)
    neighbors = np.empty((n_neighbors, n_queries), np.uint32)
    for n in range(0, n_queries, _LANES):
        _search_tree(search, n)
        for lane in range(min(_LANES, n_queries - n)):
            query = np.uint64(query_order[n + lane])
            for rank in range(n_neighbors):
                neighbors[rank, query] = nearest_bits[rank, lane] & (2**INDEX_BITS - 1)
    return neighbors
