"""Inverse Cholesky factors of covariance submatrices."""

import numpy as np

from emorun.models.kernels.buffers import allocate_buffer
from emorun.models.kernels.compilation import compile_kernel, compile_loop
from emorun.models.kernels.simd import fill, get_lane_count, load, store, sum_lanes

# Up to this bound on the condition number a factor is accurate, and proves full rank.
_MAX_CONDITION = 1e9


@compile_loop
def _eliminate_rows(matrix: np.ndarray, inverse: np.ndarray, size: int) -> bool:
    """Reduce [L Lᵀ | identity] to [Lᵀ | L⁻¹]. Return whether `matrix` is positive definite."""
    lane_count = get_lane_count(matrix)
    for k in range(size):
        if not matrix[k, k] > 0:
            return False
        scale = 1 / np.sqrt(matrix[k, k])
        first_column = k - k % lane_count
        for column in range(first_column, size, lane_count):
            store(matrix, k, column, load(matrix, k, column) * scale)
        for column in range(0, k + 1, lane_count):
            store(inverse, k, column, load(inverse, k, column) * scale)
        for row in range(k + 1, size):
            factor = matrix[k, row]
            for column in range(row - row % lane_count, size, lane_count):
                store(matrix, row, column, load(matrix, row, column) - factor * load(matrix, k, column))
            for column in range(0, k + 1, lane_count):
                store(inverse, row, column, load(inverse, row, column) - factor * load(inverse, k, column))
    return True


@compile_kernel
def compute_whitenings(covariance: np.ndarray, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return for each subset the triangular W with WᵀW = S⁻¹, and whether S provably has full rank.

    The shapes are (n_subsets, size, size) and (n_subsets,). W is valid wherever S is positive definite.
    """
    n_subsets, size = subsets.shape
    whitenings = np.zeros((n_subsets, size, size))
    is_full_rank = np.zeros(n_subsets, np.bool_)
    matrix = allocate_buffer(size, size, np.float64)
    inverse = allocate_buffer(size, size, np.float64)
    for index in range(n_subsets):
        trace = 0.0
        for row in range(size):
            for column in range(size):
                matrix[row, column] = covariance[subsets[index, row], subsets[index, column]]
                inverse[row, column] = row == column
            trace += matrix[row, row]
        if _eliminate_rows(matrix, inverse, size):
            squares = fill(inverse, 0.0, 1)
            for row in range(size):
                for column in range(0, row + 1, get_lane_count(inverse)):
                    squares += load(inverse, row, column) * load(inverse, row, column)
                for column in range(row + 1):
                    whitenings[index, row, column] = inverse[row, column]
            is_full_rank[index] = trace * sum_lanes(squares) < _MAX_CONDITION
    return whitenings, is_full_rank
