"""A radial basis function network: mixture centres, one shared width, and least-squares output weights."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from emorun.core.seeding import derive_seed
from emorun.models.arrays import ArrayClassifier, Layout
from emorun.models.base import Fit, Params, Trainer, predict_blocks, split_batches
from emorun.models.kernels.buffers import allocate_buffer, copy_matrix, count_correct, gather_inputs
from emorun.models.kernels.compilation import compile_helper, compile_kernel
from emorun.models.kernels.functions import LOG2_E, exp2_float64
from emorun.models.kernels.least_squares import solve_least_squares
from emorun.models.kernels.mixture import EPSILON, fit_centers, measure_centers
from emorun.models.kernels.products import compute_distances, multiply_matrices
from emorun.models.kernels.simd import load, store

N_CYCLES = 25

_LANES = 8


@dataclass(frozen=True)
class FittedRbfn(ArrayClassifier):
    centers: np.ndarray  # (n_bases, n_features)
    output_weights: (
        np.ndarray
    )  # (n_classes, n_bases + 1), times the class weights; the last column is the bias

    LAYOUT: ClassVar[Layout] = {
        "centers": (np.float64, "nodes features"),
        "output_weights": (np.float64, "classes nodes+1"),
    }

    def compute_outputs(self, X: np.ndarray) -> np.ndarray:
        """Return the linear outputs (n_rows, n_classes), which can leave [0, 1]."""
        return predict_blocks(_predict_rows, X, self.centers, self.output_weights)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return _normalize_outputs(self.compute_outputs(X))


class RbfnTrainer(Trainer):
    classifier_type = FittedRbfn

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        centers = self._get_centers(params["nodes"], subset[None])
        counts, output_weights = _fit_outputs(
            self.columns, self.y, subset[None], centers, self.weights.values
        )
        return Fit(FittedRbfn(centers[0], output_weights), counts[0])

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        counts = [
            _fit_outputs(
                self.columns, self.y, batch, self._get_centers(params["nodes"], batch), self.weights.values
            )[0]
            for batch in split_batches(subsets, 8 * params["nodes"] * subsets.shape[1])
        ]
        return np.concatenate(counts)

    def draw_start_rows(self, n_bases: int) -> np.ndarray:
        """Return the training rows that are the first centres, shared by all subsets."""
        return self.get_or_compute(
            n_bases,
            lambda: np.random.default_rng(derive_seed(self.seed, n_bases)).permutation(len(self.X))[:n_bases],
        )

    def _get_centers(self, n_bases: int, subsets: np.ndarray) -> np.ndarray:
        start_rows = self.draw_start_rows(n_bases)
        if not self.reuse_unlabelled:
            return fit_centers(self.columns, subsets, start_rows, N_CYCLES)

        def get_subset_centers(subset: np.ndarray) -> np.ndarray:
            key = (n_bases, subset.tobytes())
            return self.get_or_compute(
                key, lambda: fit_centers(self.columns, subset[None], start_rows, N_CYCLES)
            )

        return np.concatenate([get_subset_centers(subset) for subset in subsets])


@compile_helper
def _compute_bases(
    columns: np.ndarray, subset: np.ndarray, centers: np.ndarray, inputs: np.ndarray, bases: np.ndarray
) -> None:
    """Fill `bases` with Φ: the activations, then the row of ones."""
    n_bases, size = centers.shape
    n_rows = columns.shape[1]
    padded = allocate_buffer(n_bases, size, np.float64)
    copy_matrix(centers, padded)
    width = 0.0
    for j in range(n_bases):
        for other in range(j):
            width = max(width, measure_centers(padded, j, other, size))
    precision = -0.5 * LOG2_E / (width if width >= EPSILON else 1.0)
    gather_inputs(columns, subset, inputs)
    compute_distances(padded, inputs, bases, n_bases, size, n_rows)
    for j in range(n_bases):
        for n in range(0, n_rows, _LANES):
            store(bases, j, n, exp2_float64(load(bases, j, n) * precision) * load(inputs, size, n))
    for n in range(0, n_rows, _LANES):
        store(bases, n_bases, n, load(inputs, size, n))


@compile_helper
def _compute_outputs(output_weights: np.ndarray, bases: np.ndarray, n_rows: int) -> np.ndarray:
    n_classes, n_inputs = output_weights.shape
    padded = allocate_buffer(n_classes, n_inputs, np.float64)
    copy_matrix(output_weights, padded)
    outputs = allocate_buffer(n_classes, n_rows, np.float64)
    multiply_matrices(padded, bases, outputs, n_classes, n_inputs, n_rows)
    return outputs


@compile_kernel
def _fit_outputs(
    columns: np.ndarray, y: np.ndarray, subsets: np.ndarray, centers: np.ndarray, class_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the correct rows (n_subsets, n_classes), and the output weights of the last subset."""
    n_subsets, n_bases, size = centers.shape
    n_rows, n_classes, n_inputs = len(y), len(class_weights), n_bases + 1
    counts = np.zeros((n_subsets, n_classes), np.int64)
    output_weights = np.empty((n_classes, n_inputs))
    inputs = allocate_buffer(size + 1, n_rows, np.float64)
    bases = allocate_buffer(n_inputs, n_rows, np.float64)
    system = allocate_buffer(n_inputs + n_classes, n_rows, np.float64)
    targets = allocate_buffer(n_classes, n_rows, np.float64)
    for n in range(n_rows):
        targets[y[n], n] = class_weights[y[n]]
    for index in range(n_subsets):
        _compute_bases(columns, subsets[index], centers[index], inputs, bases)
        copy_matrix(bases[:n_inputs], system)
        copy_matrix(targets[:n_classes], system[n_inputs:])
        solve_least_squares(system, n_inputs, n_classes, n_rows, output_weights)
        count_correct(_compute_outputs(output_weights, bases, n_rows), y, counts[index])
    return counts, output_weights


@compile_kernel
def _predict_rows(
    columns: np.ndarray, subset: np.ndarray, centers: np.ndarray, output_weights: np.ndarray
) -> np.ndarray:
    n_rows = columns.shape[1]
    bases = allocate_buffer(len(centers) + 1, n_rows, np.float64)
    _compute_bases(columns, subset, centers, allocate_buffer(len(subset) + 1, n_rows, np.float64), bases)
    return _compute_outputs(output_weights, bases, n_rows)[: len(output_weights), :n_rows].T.copy()


@compile_kernel
def _normalize_outputs(outputs: np.ndarray) -> np.ndarray:
    """Return each row's shares of its positive outputs; without any, its highest output takes all."""
    shares = np.zeros(outputs.shape)
    for n in range(len(outputs)):
        total, winner = 0.0, 0
        for c in range(outputs.shape[1]):
            total += max(outputs[n, c], 0.0)
            winner = c if outputs[n, c] > outputs[n, winner] else winner
        for c in range(outputs.shape[1]):
            shares[n, c] = max(outputs[n, c], 0.0) / total if total > 0 else c == winner
    return shares
