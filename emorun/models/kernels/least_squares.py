"""Minimum-norm least squares in float64, for nearly collinear variables."""

import numpy as np

from emorun.models.kernels.buffers import TILE, allocate_buffer
from emorun.models.kernels.compilation import compile_helper, compile_loop
from emorun.models.kernels.simd import broadcast, fill, load, load_tile, store, store_sums, sum_lanes

_LANES = 8
_EPSILON = 2.0**-52


@compile_loop
def _orthogonalize_variables(
    system: np.ndarray, factor: np.ndarray, scratch: np.ndarray, n_inputs: int, n_variables: int, n_rows: int
) -> None:
    """Modified Gram–Schmidt on `system` = [Φ | T], which it destroys. `factor` becomes [R | QᵀT]."""
    for k in range(n_inputs):
        squares = fill(system, 0.0, 1)
        for n in range(0, n_rows, _LANES):
            squares += load(system, k, n) * load(system, k, n)
        factor[k, k] = np.sqrt(sum_lanes(squares))
        scale = 1 / factor[k, k] if factor[k, k] > 0 else 0.0
        for j in range(k + 1, n_variables, TILE):
            products = fill(system, 0.0, TILE)
            for n in range(0, n_rows, _LANES):
                products += load(system, k, n) * load_tile(system, j, n, TILE)
            products *= scale
            store_sums(factor, k, j, products)
            store_sums(scratch, 0, 0, products)
            coefficients = broadcast(scratch, 0, 0, TILE) * scale
            for n in range(0, n_rows, _LANES):
                store(system, j, n, load_tile(system, j, n, TILE) - coefficients * load(system, k, n))


@compile_loop
def _substitute_backward(factor: np.ndarray, solution: np.ndarray, n_inputs: int, n_variables: int) -> float:
    """Fill `solution` with [R⁻¹ | R⁻¹QᵀT], and return ‖R‖·‖R⁻¹‖, which bounds the condition number."""
    squares = inverse_squares = 0.0
    for k in range(n_inputs - 1, -1, -1):
        for j in range(k, n_variables):
            solution[k, j] = factor[k, j] if j >= n_inputs else j == k
        for j in range(k - k % _LANES, n_variables, _LANES):
            total = load(solution, k, j)
            for later in range(k + 1, n_inputs):
                total -= factor[k, later] * load(solution, later, j)
            store(solution, k, j, total / factor[k, k])
        for j in range(k, n_inputs):
            squares += factor[k, j] ** 2
            inverse_squares += solution[k, j] ** 2
    return np.sqrt(squares * inverse_squares)


@compile_helper
def solve_least_squares(
    system: np.ndarray, n_inputs: int, n_targets: int, n_rows: int, out: np.ndarray
) -> None:
    """Write (Φ⁺T)ᵀ to `out`, for the buffer `system` = [Φ | T], which is destroyed.

    Φ⁺ drops the singular values below max(n_rows, n_inputs) · ε of the largest.
    """
    n_variables = n_inputs + n_targets
    tolerance = max(n_rows, n_inputs) * _EPSILON
    factor = allocate_buffer(n_inputs, n_variables + TILE, np.float64)
    solution = allocate_buffer(n_inputs, n_variables, np.float64)
    _orthogonalize_variables(system, factor, np.empty((TILE, 1)), n_inputs, n_variables, n_rows)
    if _substitute_backward(factor, solution, n_inputs, n_variables) * tolerance < 1:
        for c in range(n_targets):
            for k in range(n_inputs):
                out[c, k] = solution[k, n_inputs + c]
        return

    left, singular_values, right = np.linalg.svd(factor[:n_inputs, :n_inputs])
    for c in range(n_targets):
        for k in range(n_inputs):
            out[c, k] = 0.0
        for axis in range(n_inputs):
            if singular_values[axis] > tolerance * singular_values[0]:
                projection = 0.0
                for k in range(n_inputs):
                    projection += left[k, axis] * factor[k, n_inputs + c]
                for k in range(n_inputs):
                    out[c, k] += projection / singular_values[axis] * right[axis, k]
