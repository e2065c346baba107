"""An implicit k-d tree: an order of the rows, and the bounding box of each node.

Node 1 is the root, and node i has the children 2i and 2i + 1. The leaves hold consecutive runs of the order.
"""

import numpy as np

from emorun.models.kernels.compilation import compile_helper, compile_loop


@compile_loop
def _partition_rows(order: np.ndarray, values: np.ndarray, position: int) -> None:
    """Quickselect: rearrange `order` so that no value before `position` exceeds one from there on."""
    low, high = 0, len(order) - 1
    while low < high:
        pivot, left, right = values[order[position]], low, high
        while left <= right:
            while values[order[left]] < pivot:
                left += 1
            while values[order[right]] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        low, high = left if right < position else low, right if position < left else high


@compile_helper
def count_leaves(n_rows: int, leaf_size: int) -> int:
    """Return the number of leaves, a power of two; the last ones can be empty."""
    leaf_count = 1
    while leaf_count * leaf_size < n_rows:
        leaf_count *= 2
    return leaf_count


@compile_helper
def order_rows(columns: np.ndarray, subset: np.ndarray, leaf_size: int) -> np.ndarray:
    """Return the rows in tree order. Successive levels split on successive features of `subset`."""
    n_rows = columns.shape[1]
    order = np.arange(n_rows)
    node_size, depth = count_leaves(n_rows, leaf_size) * leaf_size, 0
    while node_size > leaf_size:
        for start in range(0, n_rows - node_size // 2, node_size):
            _partition_rows(
                order[start : start + node_size], columns[subset[depth % len(subset)]], node_size // 2
            )
        node_size, depth = node_size // 2, depth + 1
    return order


@compile_helper
def compute_boxes(points: np.ndarray, n_rows: int, leaf_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper corner of each node below the root. An empty node is infinitely far."""
    leaf_count, size = count_leaves(n_rows, leaf_size), points.shape[1]
    lower, upper = np.full((2 * leaf_count, size), np.inf), np.full((2 * leaf_count, size), -np.inf)
    for node in range(2 * leaf_count - 1, 1, -1):
        start = (node - leaf_count) * leaf_size
        for row in range(max(start, 0), min(start + leaf_size, n_rows)):
            for d in range(size):
                lower[node, d] = min(lower[node, d], points[row, d])
                upper[node, d] = max(upper[node, d], points[row, d])
        for d in range(size):
            lower[node // 2, d] = min(lower[node // 2, d], lower[node, d])
            upper[node // 2, d] = max(upper[node // 2, d], upper[node, d])
    return lower, upper
