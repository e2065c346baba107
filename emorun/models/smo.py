"""Sequential minimal optimisation of the RBF SVM, with second-order working sets (Fan, Chen and Lin, 2005).

The variables are the signed coefficients β = yα, and g = y − Kβ is the gradient of the dual. Several
problems on subsets of the same rows, such as the folds of a cross-validation, share one cache of kernel rows.
"""

from typing import Any, NamedTuple

import numpy as np

from emorun.models.kernels.buffers import TILE, allocate_buffer, copy_matrix
from emorun.models.kernels.compilation import compile_inline, compile_kernel, compile_loop
from emorun.models.kernels.functions import LOG2_E, exp2
from emorun.models.kernels.products import compute_distances, measure_tile, multiply_matrices
from emorun.models.kernels.simd import fill, is_less, load, maximum, minimum, store

_LANES = 16
_BLOCKED = 1e30  # shifts the gradient of a variable at its bound out of the working set's reach
_MIN_CURVATURE = 1e-12
_BLOCK_SIZE = 64
# Rows of the buffer that holds one value for each training row.
_GRADIENT, _UP_PENALTY, _DOWN_PENALTY, _N_STATE_ROWS = range(4)


class _Solver(NamedTuple):
    n_rows: int
    scale: float  # −γ log₂ e
    points: np.ndarray  # (n_rows, n_features)
    inputs: np.ndarray  # the same, transposed
    cache: np.ndarray  # kernel rows
    slots: np.ndarray  # the cache slot of each row, or −1
    owners: np.ndarray  # the row of each slot, then the next slot to fill
    state: np.ndarray
    lanes: np.ndarray  # scratch for reductions across lanes


@compile_inline
def _get_kernel_row(solver: _Solver, row: int, protected_slot: int) -> int:
    """Return the cache slot that holds K[row]. The oldest slot, other than `protected_slot`, makes room."""
    if solver.slots[row] < 0:
        slot_count = len(solver.owners) - 1
        slot = (solver.owners[slot_count] + (solver.owners[slot_count] == protected_slot)) % slot_count
        if solver.owners[slot] >= 0:
            solver.slots[solver.owners[slot]] = -1
        solver.slots[row], solver.owners[slot], solver.owners[slot_count] = slot, row, (slot + 1) % slot_count
        for n in range(0, solver.n_rows, _LANES):
            distances = measure_tile(solver.points, solver.inputs, solver.points.shape[1], row, n, 1)
            store(solver.cache, slot, n, exp2(distances * solver.scale))
    return solver.slots[row]


@compile_inline
def _find_maximum(solver: _Solver, values: Any, offsets: Any) -> tuple[int, float]:
    """Return the row and value of the largest lane; `offsets` holds the first row of each lane's vector."""
    store(solver.lanes, 0, 0, values)
    store(solver.lanes, 1, 0, offsets)
    best = 0
    for lane in range(1, _LANES):
        best = lane if solver.lanes[0, lane] > solver.lanes[0, best] else best
    return int(solver.lanes[1, best]) + best, np.float64(solver.lanes[0, best])


@compile_inline
def _update_gradient(solver: _Solver, step: float, first: int, second: int) -> tuple[int, float, float]:
    """Apply a step with two cached rows. Return the row that gains most by rising, its gradient, and the
    lowest gradient of a row that can fall."""
    state = solver.state
    highest, lowest, offsets = fill(state, -np.inf, 1), fill(state, np.inf, 1), fill(state, 0.0, 1)
    for n in range(0, solver.n_rows, _LANES):
        gradient = load(state, _GRADIENT, n) - step * (
            load(solver.cache, first, n) - load(solver.cache, second, n)
        )
        store(state, _GRADIENT, n, gradient)
        rising = gradient - load(state, _UP_PENALTY, n)
        offsets = maximum(offsets, is_less(highest, rising) * n)
        highest = maximum(highest, rising)
        lowest = minimum(lowest, gradient + load(state, _DOWN_PENALTY, n))
    row, value = _find_maximum(solver, highest, offsets)
    return row, value, -_find_maximum(solver, 0.0 - lowest, offsets)[1]


@compile_inline
def _select_partner(solver: _Solver, slot: int, highest: float) -> int:
    """Return the row whose fall, against the rise of the row in `slot`, raises the dual most."""
    state = solver.state
    best, offsets = fill(state, 0.0, 1), fill(state, 0.0, 1)
    for n in range(0, solver.n_rows, _LANES):
        gap = maximum(highest - load(state, _GRADIENT, n) - load(state, _DOWN_PENALTY, n), 0.0)
        gain = gap * gap / maximum(1.0 - load(solver.cache, slot, n), _MIN_CURVATURE)
        offsets = maximum(offsets, is_less(best, gain) * n)
        best = maximum(best, gain)
    return _find_maximum(solver, best, offsets)[0]


@compile_inline
def _set_coefficient(solver: _Solver, beta: np.ndarray, row: int, value: float, bound: float) -> None:
    """Set β[row], which lies between 0 and the signed `bound`."""
    beta[row] = value
    solver.state[_UP_PENALTY, row] = 0.0 if value < max(bound, 0.0) else _BLOCKED
    solver.state[_DOWN_PENALTY, row] = 0.0 if value > min(bound, 0.0) else _BLOCKED


@compile_loop
def _solve_dual(
    solver: _Solver, signs: np.ndarray, C: float, beta: np.ndarray, gradient: np.ndarray, tolerance: float
) -> tuple[float, bool]:
    """Optimise `beta` in place, and return the intercept and whether it converged."""
    state = solver.state
    for n in range(solver.n_rows):
        state[_GRADIENT, n] = gradient[n]
        _set_coefficient(solver, beta, n, beta[n], C * signs[n])
    step = highest = lowest = 0.0
    first = second = _get_kernel_row(solver, np.int64(0), np.int64(-1))
    for _ in range(max(1_000_000, 100 * solver.n_rows)):
        i, highest, lowest = _update_gradient(solver, step, first, second)
        if highest - lowest < tolerance:
            break
        first = _get_kernel_row(solver, i, np.int64(-1))
        j = _select_partner(solver, first, highest)
        second = _get_kernel_row(solver, j, first)
        upper, lower = max(C * signs[i], 0.0), min(C * signs[j], 0.0)
        optimum = (highest - state[_GRADIENT, j]) / max(2.0 - 2.0 * solver.cache[first, j], _MIN_CURVATURE)
        step = min(optimum, upper - beta[i], beta[j] - lower)
        _set_coefficient(solver, beta, i, upper if step == upper - beta[i] else beta[i] + step, C * signs[i])
        _set_coefficient(solver, beta, j, lower if step == beta[j] - lower else beta[j] - step, C * signs[j])

    total, free_count = 0.0, 0
    for n in range(solver.n_rows):
        if 0 < abs(beta[n]) < C:
            total, free_count = total + state[_GRADIENT, n], free_count + 1
    intercept = total / free_count if free_count else (highest + lowest) / 2
    return intercept, highest - lowest < tolerance


@compile_kernel
def optimize_duals(
    columns: np.ndarray,
    signs: np.ndarray,
    betas: np.ndarray,
    gradients: np.ndarray,
    C: float,
    gamma: float,
    tolerance: float,
    cache_bytes: int,
) -> tuple[np.ndarray, bool]:
    """Optimise the feasible `betas` in place. Return the intercepts, and whether every problem converged.

    `columns` is (n_features, n_rows). `signs` (n_problems, n_rows) is ±1, or 0 outside a problem.
    `gradients` are those at the initial `betas`.
    """
    n_features, n_rows = columns.shape
    inputs = allocate_buffer(n_features, n_rows, np.float32)
    copy_matrix(columns, inputs)
    points = np.empty((n_rows, n_features), np.float32)
    copy_matrix(columns.T, points)
    width = inputs.shape[1]
    slot_count = max(2, min(n_rows, cache_bytes // (4 * width)))
    # Not zeroed: only the rows that the solver asks for are ever touched.
    memory = np.empty(slot_count * width + _LANES, np.float32)
    start = -(np.int64(memory.ctypes.data) // 4) % _LANES
    owners = np.full(slot_count + 1, -1)
    owners[slot_count] = 0
    solver = _Solver(
        n_rows,
        -gamma * LOG2_E,
        points,
        inputs,
        memory[start : start + slot_count * width].reshape((slot_count, width)),
        np.full(n_rows, -1),
        owners,
        allocate_buffer(np.int64(_N_STATE_ROWS), n_rows, np.float32),
        np.empty((2, _LANES), np.float32),
    )
    for n in range(n_rows, width):
        solver.state[_UP_PENALTY, n] = solver.state[_DOWN_PENALTY, n] = _BLOCKED
    intercepts, has_converged = np.zeros(len(signs)), True
    for problem in range(len(signs)):
        intercepts[problem], is_optimal = _solve_dual(
            solver, signs[problem], C, betas[problem], gradients[problem], tolerance
        )
        has_converged &= is_optimal
    return intercepts, has_converged


@compile_kernel
def sum_kernels(
    points: np.ndarray, coefficients: np.ndarray, columns: np.ndarray, gamma: float
) -> np.ndarray:
    """Return out[k, n] = Σ_j coefficients[k, j] · K(points[j], columns[:, n])."""
    (n_points, n_features), n_outputs, n_rows = points.shape, len(coefficients), columns.shape[1]
    padded_points = allocate_buffer(n_points + TILE, n_features, np.float32)
    copy_matrix(points, padded_points)
    n_blocks = (n_points + _BLOCK_SIZE - 1) // _BLOCK_SIZE
    weights = np.zeros((n_blocks, n_outputs + TILE, _BLOCK_SIZE), np.float32)
    for k in range(n_outputs):
        for j in range(n_points):
            weights[j // _BLOCK_SIZE, k, j % _BLOCK_SIZE] = coefficients[k, j]
    block_size = np.int64(_BLOCK_SIZE)
    inputs = allocate_buffer(n_features, block_size, np.float32)
    kernels = allocate_buffer(block_size, block_size, np.float32)
    sums = allocate_buffer(n_outputs, block_size, np.float32)
    out = np.zeros((n_outputs, n_rows))
    for start in range(0, n_rows, _BLOCK_SIZE):
        row_count = min(_BLOCK_SIZE, n_rows - start)
        copy_matrix(columns[:, start : start + row_count], inputs)
        for block in range(n_blocks):
            point_count = min(_BLOCK_SIZE, n_points - block * _BLOCK_SIZE)
            compute_distances(
                padded_points[block * _BLOCK_SIZE :], inputs, kernels, point_count, n_features, row_count
            )
            for j in range(point_count):
                for n in range(0, row_count, _LANES):
                    store(kernels, j, n, exp2(load(kernels, j, n) * (-gamma * LOG2_E)))
            multiply_matrices(weights[block], kernels, sums, n_outputs, point_count, row_count)
            for k in range(n_outputs):
                for n in range(row_count):
                    out[k, start + n] += sums[k, n]
    return out
