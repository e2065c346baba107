"""Matrix products and distances on buffers, accumulated in register tiles."""

from typing import Any

import numpy as np

from emorun.models.kernels.buffers import PAIR, TILE
from emorun.models.kernels.compilation import compile_inline
from emorun.models.kernels.simd import broadcast, fill, get_lane_count, load, load_tile, store, store_sums


@compile_inline
def _multiply_tile(
    weights: np.ndarray, inputs: np.ndarray, n_inputs: int, j: int, n: int, height: int
) -> Any:
    total = fill(inputs, 0.0, height)
    for d in range(n_inputs):
        total += broadcast(weights, j, d, height) * load(inputs, d, n)
    return total


@compile_inline
def measure_tile(points: np.ndarray, inputs: np.ndarray, n_inputs: int, j: int, n: int, height: int) -> Any:
    """Return the squared distances of `height` points from `j` on, to the vector of observations at `n`."""
    total = fill(inputs, 0.0, height)
    for d in range(n_inputs):
        difference = load(inputs, d, n) - broadcast(points, j, d, height)
        total += difference * difference
    return total


def _define_product(compute_tile: Any) -> Any:
    def compute_product(
        left: np.ndarray, inputs: np.ndarray, out: np.ndarray, n_outputs: int, n_inputs: int, n_rows: int
    ) -> None:
        for j in range(0, n_outputs, TILE):
            if n_outputs - j > PAIR:
                for n in range(0, n_rows, get_lane_count(inputs)):
                    store(out, j, n, compute_tile(left, inputs, n_inputs, j, n, TILE))
            else:
                for n in range(0, n_rows, get_lane_count(inputs)):
                    store(out, j, n, compute_tile(left, inputs, n_inputs, j, n, PAIR))

    return compile_inline(compute_product)


# Both may write one row past `n_outputs`.
multiply_matrices = _define_product(_multiply_tile)  # out[j, n] = Σ_d left[j, d] · inputs[d, n]
compute_distances = _define_product(measure_tile)  # out[j, n] = Σ_d (inputs[d, n] − left[j, d])²


@compile_inline
def _store_inner_products(
    left: np.ndarray, right: np.ndarray, out: np.ndarray, i: int, j: int, n_rows: int, height: int
) -> None:
    """Fill `height` columns of `out` from `j` on, in rows `i` and `i + 1`."""
    first = second = fill(left, 0.0, height)
    for n in range(0, n_rows, get_lane_count(left)):
        tile = load_tile(right, j, n, height)
        first += load(left, i, n) * tile
        second += load(left, i + 1, n) * tile
    store_sums(out, i, j, first)
    store_sums(out, i + 1, j, second)


@compile_inline
def compute_inner_products(
    left: np.ndarray, right: np.ndarray, out: np.ndarray, n_left: int, n_right: int, n_rows: int
) -> None:
    """out[i, j] = Σ_n left[i, n] · right[j, n]. An odd size includes one row of padding."""
    for j in range(0, n_right, TILE):
        for i in range(0, n_left, PAIR):
            if n_right - j > PAIR:
                _store_inner_products(left, right, out, i, j, n_rows, TILE)
            else:
                _store_inner_products(left, right, out, i, j, n_rows, PAIR)
