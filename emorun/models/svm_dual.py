"""Solves SVM duals of any size.

Past the kernel cache, each SMO step recomputes two rows of the kernel matrix. A large problem therefore
starts from the solution of a subsample, and SMO runs on the rows near the margin until every row is optimal.
The subsample comes from the problem's own rows, so a fold never starts from a model of its test rows.
"""

import numpy as np

from emorun.models.smo import optimize_duals, sum_kernels

TOLERANCE = 1e-3  # of the optimality conditions, as in LIBSVM
CACHE_BYTES = 256_000_000
MAX_DIRECT_ROWS = 8_000  # their float32 kernel matrix fits CACHE_BYTES

_SUBSAMPLE_STRIDE = 4
_WORKING_SET_SHARE = 0.1
_WORKING_SET_GROWTH = 1.25


def solve_duals(
    columns: np.ndarray, signs: np.ndarray, C: float, gamma: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return β (n_problems, n_rows), the intercepts, and whether every problem converged.

    `columns` is (n_features, n_rows). `signs` (n_problems, n_rows) is ±1, or 0 outside a problem; each
    problem has both signs.
    """
    if signs.shape[1] <= MAX_DIRECT_ROWS:
        return _solve_directly(columns, signs, C, gamma)
    betas, intercepts, has_converged = np.zeros(signs.shape), np.zeros(len(signs)), True
    for problem, problem_signs in enumerate(signs):
        rows = np.flatnonzero(problem_signs)
        estimate = _estimate_solution(columns.take(rows, axis=1), problem_signs[rows], C, gamma)
        if estimate is None:
            return _solve_directly(columns, signs, C, gamma)
        betas[problem, rows], intercepts[problem], is_optimal = _refine_solution(
            columns.take(rows, axis=1), problem_signs[rows], C, gamma, *estimate
        )
        has_converged &= is_optimal
    return betas, intercepts, has_converged


def _solve_directly(
    columns: np.ndarray, signs: np.ndarray, C: float, gamma: float
) -> tuple[np.ndarray, np.ndarray, bool]:
    betas = np.zeros(signs.shape)
    intercepts, has_converged = optimize_duals(columns, signs, betas, signs, C, gamma, TOLERANCE, CACHE_BYTES)
    return betas, intercepts, has_converged


def _estimate_solution(
    columns: np.ndarray, signs: np.ndarray, C: float, gamma: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return a feasible β and each row's distance from the margin, estimated from a subsample.

    Return None if the working set cannot hold the free support vectors, as with a large `gamma`.
    """
    class_rows = [np.flatnonzero(signs == sign) for sign in (1, -1)]
    sample = np.concatenate([rows[::_SUBSAMPLE_STRIDE] for rows in class_rows])
    sample_C = C * _SUBSAMPLE_STRIDE  # keeps the weight of the summed loss
    (sample_beta,), (intercept,), _ = solve_duals(
        columns.take(sample, axis=1), signs[None, sample], sample_C, gamma
    )
    if np.count_nonzero((sample_beta != 0) & (abs(sample_beta) < sample_C)) > _WORKING_SET_SHARE * len(signs):
        return None
    margins = signs * (_multiply_kernel(columns, sample, sample_beta, gamma) + intercept)
    # Equal numbers of bounded rows from both classes satisfy Σβ = 0.
    bounded_count = min(np.count_nonzero(margins[rows] < 1) for rows in class_rows)
    bounded = np.concatenate([rows[np.argsort(margins[rows])[:bounded_count]] for rows in class_rows])
    beta = np.zeros(len(signs))
    beta[bounded] = C * signs[bounded]
    return beta, abs(margins - 1)


def _refine_solution(
    columns: np.ndarray, signs: np.ndarray, C: float, gamma: float, beta: np.ndarray, distances: np.ndarray
) -> tuple[np.ndarray, float, bool]:
    """Optimise the rows of lowest `distances`, then growing sets of those that are least optimal."""
    gradient = signs - _multiply_kernel(columns, np.arange(len(signs)), beta, gamma)
    size = max(MAX_DIRECT_ROWS / _SUBSAMPLE_STRIDE, _WORKING_SET_SHARE * len(signs))
    while True:
        rows = np.argsort(distances)[: int(size)]
        updated = beta[None, rows]
        arguments = (columns.take(rows, axis=1), signs[None, rows], updated, gradient[None, rows])
        (intercept,), is_optimal = optimize_duals(*arguments, C, gamma, TOLERANCE / 2, CACHE_BYTES)
        gradient -= _multiply_kernel(columns, rows, updated[0] - beta[rows], gamma)
        beta[rows] = updated[0]
        if len(rows) == len(signs):
            return beta, intercept, is_optimal
        rising = np.where(beta < np.maximum(C * signs, 0), gradient, -np.inf)
        falling = np.where(beta > np.minimum(C * signs, 0), gradient, np.inf)
        if rising.max() - falling.min() < TOLERANCE:
            return beta, (rising.max() + falling.min()) / 2, True
        distances = np.minimum(intercept - rising, falling - intercept)  # negative for a violation
        size *= _WORKING_SET_GROWTH


def _multiply_kernel(columns: np.ndarray, rows: np.ndarray, weights: np.ndarray, gamma: float) -> np.ndarray:
    """Return K[:, rows] @ weights."""
    is_used = weights != 0
    points = np.ascontiguousarray(columns.T[rows[is_used]])
    return sum_kernels(points, weights[None, is_used], columns, gamma)[0]
