"""Centres of a spherical Gaussian mixture: k-means, then expectation maximisation, in float32."""

from typing import Any, NamedTuple

import numpy as np

from emorun.models.kernels.buffers import TILE, allocate_buffer, gather_inputs
from emorun.models.kernels.compilation import compile_inline, compile_kernel, compile_loop
from emorun.models.kernels.functions import LOG2_E, exp2, log2
from emorun.models.kernels.products import compute_distances, compute_inner_products
from emorun.models.kernels.simd import fill, is_less, load, load_tile, maximum, minimum, store, store_sums

EPSILON = 2.0**-52
N_KMEANS_ROUNDS = 5

_LANES = 16
# A component whose responsibilities sum to less has no rows: `exp2` never returns zero.
_MIN_SIZE = 2.0**-56
# Rows of the buffer that holds one value for each component.
_SIZE, _VARIANCE, _START_VARIANCE, _SPREAD, _OFFSET, _PRECISION, _N_STATISTICS = range(7)


class _Mixture(NamedTuple):
    n_rows: int
    n_inputs: int
    n_components: int
    inputs: np.ndarray  # X, then the row of ones
    distances: np.ndarray  # squared, from each centre to each row
    responsibilities: np.ndarray
    normalizers: np.ndarray  # one value for each row
    centers: np.ndarray
    moments: np.ndarray  # Σ r x, then Σ r
    statistics: np.ndarray


@compile_loop
def measure_centers(centers: np.ndarray, first: int, second: int, n_inputs: int) -> float:
    """Return the squared distance between two centres."""
    total = 0.0
    for d in range(n_inputs):
        total += (np.float64(centers[first, d]) - centers[second, d]) ** 2
    return total


@compile_inline
def _assign_nearest(mixture: _Mixture) -> None:
    """Give each row wholly to its nearest centre, the first one on a tie."""
    for n in range(0, mixture.n_rows, _LANES):
        nearest = load(mixture.distances, 0, n)
        for j in range(1, mixture.n_components):
            nearest = minimum(nearest, load(mixture.distances, j, n))
        unassigned = load(mixture.inputs, mixture.n_inputs, n)
        for j in range(mixture.n_components):
            remaining = unassigned * is_less(nearest, load(mixture.distances, j, n))
            store(mixture.responsibilities, j, n, unassigned - remaining)
            unassigned = remaining


@compile_inline
def _compute_log_density(mixture: _Mixture, j: int, n: int) -> Any:
    offset, precision = mixture.statistics[_OFFSET, j], mixture.statistics[_PRECISION, j]
    return offset - precision * load(mixture.distances, j, n)


@compile_inline
def _assign_posteriors(mixture: _Mixture) -> None:
    """The E step, normalised in log space."""
    statistics, responsibilities, normalizers = (
        mixture.statistics,
        mixture.responsibilities,
        mixture.normalizers,
    )
    for j in range(0, mixture.n_components, _LANES):
        variance = load(statistics, _VARIANCE, j)
        log_size = log2(maximum(load(statistics, _SIZE, j), _MIN_SIZE))
        store(statistics, _OFFSET, j, log_size - 0.5 * mixture.n_inputs * log2(variance))
        store(statistics, _PRECISION, j, 0.5 * LOG2_E / variance)
    for n in range(0, mixture.n_rows, _LANES):
        highest = fill(statistics, -np.inf, 1)
        for j in range(mixture.n_components):
            highest = maximum(highest, _compute_log_density(mixture, j, n))
        store(normalizers, 0, n, highest)
    # Each pass has its own loop over the rows, so that the processor can overlap its iterations.
    for n in range(0, mixture.n_rows, _LANES):
        highest, total = load(normalizers, 0, n), fill(statistics, 0.0, 1)
        for j in range(mixture.n_components):
            density = exp2(_compute_log_density(mixture, j, n) - highest)
            store(responsibilities, j, n, density)
            total += density
        store(normalizers, 0, n, load(mixture.inputs, mixture.n_inputs, n) / total)
    for n in range(0, mixture.n_rows, _LANES):
        scale = load(normalizers, 0, n)
        for j in range(mixture.n_components):
            store(responsibilities, j, n, load(responsibilities, j, n) * scale)


@compile_inline
def _move_centers(mixture: _Mixture) -> None:
    """Move each centre to the weighted mean of its rows. A centre without rows stays."""
    n_components, n_inputs, moments = mixture.n_components, mixture.n_inputs, mixture.moments
    compute_inner_products(
        mixture.responsibilities, mixture.inputs, moments, n_components, n_inputs + 1, mixture.n_rows
    )
    for j in range(n_components):
        size = mixture.statistics[_SIZE, j] = moments[j, n_inputs]
        if size > _MIN_SIZE:
            for d in range(0, n_inputs, _LANES):
                store(mixture.centers, j, d, load(moments, j, d) / size)


@compile_inline
def _start_variances(mixture: _Mixture) -> None:
    """Start each variance at the squared distance to the nearest other centre."""
    statistics = mixture.statistics
    for j in range(mixture.n_components):
        nearest = np.inf
        for other in range(mixture.n_components):
            if other != j:
                nearest = min(nearest, measure_centers(mixture.centers, j, other, mixture.n_inputs))
        statistics[_VARIANCE, j] = statistics[_START_VARIANCE, j] = nearest + (nearest < EPSILON)
        statistics[_SIZE, j] = max(statistics[_SIZE, j], 1.0)


@compile_inline
def _update_variances(mixture: _Mixture) -> None:
    """The variances of the M step. A collapsed component returns to its starting variance."""
    statistics = mixture.statistics
    for j in range(0, mixture.n_components, TILE):
        spread = fill(statistics, 0.0, TILE)
        for n in range(0, mixture.n_rows, _LANES):
            spread += load_tile(mixture.responsibilities, j, n, TILE) * load_tile(
                mixture.distances, j, n, TILE
            )
        store_sums(statistics, _SPREAD, j, spread)
    for j in range(mixture.n_components):
        if statistics[_SIZE, j] > _MIN_SIZE:
            variance = statistics[_SPREAD, j] / (np.float32(mixture.n_inputs) * statistics[_SIZE, j])
            statistics[_VARIANCE, j] = variance if variance >= EPSILON else statistics[_START_VARIANCE, j]


@compile_loop
def _fit_mixture(mixture: _Mixture, n_cycles: int) -> None:
    for cycle in range(-N_KMEANS_ROUNDS, n_cycles):
        compute_distances(
            mixture.centers,
            mixture.inputs,
            mixture.distances,
            mixture.n_components,
            mixture.n_inputs,
            mixture.n_rows,
        )
        if cycle < 0:
            _assign_nearest(mixture)
        else:
            if cycle == 0:
                _start_variances(mixture)
            else:
                _update_variances(mixture)
            _assign_posteriors(mixture)
        _move_centers(mixture)


@compile_kernel
def fit_centers(
    columns: np.ndarray, subsets: np.ndarray, start_rows: np.ndarray, n_cycles: int
) -> np.ndarray:
    """Return the centres (n_subsets, n_components, subset_size) after k-means from `start_rows` and EM."""
    n_subsets, size = subsets.shape
    n_rows, n_components = columns.shape[1], len(start_rows)
    mixture = _Mixture(
        n_rows,
        size,
        n_components,
        allocate_buffer(size + 1, n_rows, np.float32),
        allocate_buffer(n_components, n_rows, np.float32),
        allocate_buffer(n_components, n_rows, np.float32),
        allocate_buffer(np.int64(1), n_rows, np.float32),
        allocate_buffer(n_components, size + 1, np.float32),
        allocate_buffer(n_components, size + 1, np.float32),
        allocate_buffer(np.int64(_N_STATISTICS), n_components, np.float32),
    )
    centers = np.empty((n_subsets, n_components, size))
    for index in range(n_subsets):
        gather_inputs(columns, subsets[index], mixture.inputs)
        for j in range(n_components):
            for d in range(size):
                mixture.centers[j, d] = mixture.inputs[d, start_rows[j]]
        _fit_mixture(mixture, n_cycles)
        for j in range(n_components):
            for d in range(size):
                centers[index, j, d] = mixture.centers[j, d]
    return centers
