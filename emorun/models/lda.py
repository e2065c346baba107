"""Linear discriminant analysis."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from emorun.core.scoring import ClassWeights
from emorun.models.arrays import ArrayClassifier, Layout
from emorun.models.base import Fit, Params, predict_blocks, split_batches
from emorun.models.gaussian import RANK_TOLERANCE, GaussianTrainer
from emorun.models.kernels.buffers import (
    allocate_buffer,
    compute_softmax,
    copy_matrix,
    count_correct,
    gather_inputs,
)
from emorun.models.kernels.compilation import compile_helper, compile_kernel, compile_loop
from emorun.models.kernels.products import multiply_matrices
from emorun.models.kernels.whitening import compute_whitenings


@dataclass(frozen=True)
class FittedLda(ArrayClassifier):
    coefficients: np.ndarray  # (n_classes, n_features + 1); the last column is the intercept

    LAYOUT: ClassVar[Layout] = {"coefficients": (np.float64, "classes features+1")}

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return predict_blocks(_predict_rows, X, self.coefficients)


class LdaTrainer(GaussianTrainer):
    classifier_type = FittedLda

    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        super().set_labels(y, weights)
        self._max_rank = max(len(y) - int(np.count_nonzero(self.class_sizes)), 1)
        self._covariance: np.ndarray | None = None

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        counts, coefficients = self._fit_batch(subset[None])
        return Fit(FittedLda(coefficients), counts[0])

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        batches = split_batches(subsets, 8 * subsets.shape[1] ** 2)
        return np.concatenate([self._fit_batch(batch)[0] for batch in batches])

    def _fit_batch(self, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitenings = (
            self._whiten_wide(subsets) if subsets.shape[1] > len(self.y) else self._whiten_tall(subsets)
        )
        return _fit_subsets(self.columns, self.y, subsets, whitenings, self.means, self.log_priors)

    def _whiten_tall(self, subsets: np.ndarray) -> np.ndarray:
        """Return for each subset the W with WᵀW = S⁺, the pseudo-inverse of the pooled covariance."""
        if self._covariance is None:
            self._covariance = self.residuals.T @ self.residuals / self._max_rank
        whitenings, is_full_rank = compute_whitenings(self._covariance, subsets)
        if not is_full_rank.all():
            singular = subsets[~is_full_rank]
            variances, axes = np.linalg.eigh(self._covariance[singular[:, :, None], singular[:, None, :]])
            whitenings[~is_full_rank] = axes.mT * _invert_nonzero(variances)[..., None] ** 0.5
        return whitenings

    def _whiten_wide(self, subsets: np.ndarray) -> np.ndarray:
        """The same from the rows' Gram matrix, which is smaller when features outnumber rows."""
        residuals = self.residuals[:, subsets].transpose(1, 0, 2) / np.sqrt(self._max_rank)
        variances, axes = np.linalg.eigh(residuals @ residuals.mT)
        return np.ascontiguousarray(axes.mT @ residuals * _invert_nonzero(variances)[..., None])


def _invert_nonzero(variances: np.ndarray) -> np.ndarray:
    is_nonzero = variances > RANK_TOLERANCE * variances.max(axis=-1, keepdims=True)
    return np.divide(1.0, variances, out=np.zeros_like(variances), where=is_nonzero)


@compile_loop
def _compute_coefficients(
    whitening: np.ndarray, means: np.ndarray, subset: np.ndarray, log_priors: np.ndarray, out: np.ndarray
) -> None:
    """out[c] = (S⁺ m_c, ln π_c − ½ m_cᵀ S⁺ m_c)."""
    size = len(subset)
    for c in range(len(means)):
        for d in range(size):
            out[c, d] = 0.0
        out[c, size] = log_priors[c]
        for axis in range(len(whitening)):
            projection = 0.0
            for d in range(size):
                projection += whitening[axis, d] * means[c, subset[d]]
            for d in range(size):
                out[c, d] += projection * whitening[axis, d]
            out[c, size] -= 0.5 * projection**2


@compile_helper
def _compute_scores(
    columns: np.ndarray, subset: np.ndarray, coefficients: np.ndarray, inputs: np.ndarray, scores: np.ndarray
) -> None:
    n_classes, n_inputs = coefficients.shape
    padded = allocate_buffer(n_classes, n_inputs, np.float64)
    copy_matrix(coefficients, padded)
    gather_inputs(columns, subset, inputs)
    multiply_matrices(padded, inputs, scores, n_classes, n_inputs, columns.shape[1])


@compile_kernel
def _fit_subsets(
    columns: np.ndarray,
    y: np.ndarray,
    subsets: np.ndarray,
    whitenings: np.ndarray,
    means: np.ndarray,
    log_priors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the correct rows (n_subsets, n_classes), and the coefficients of the last subset."""
    n_subsets, size = subsets.shape
    counts = np.zeros((n_subsets, len(means)), np.int64)
    coefficients = np.zeros((len(means), size + 1))
    inputs = allocate_buffer(size + 1, len(y), np.float64)
    scores = allocate_buffer(len(means), len(y), np.float64)
    for index in range(n_subsets):
        _compute_coefficients(whitenings[index], means, subsets[index], log_priors, coefficients)
        _compute_scores(columns, subsets[index], coefficients, inputs, scores)
        count_correct(scores, y, counts[index])
    return counts, coefficients


@compile_kernel
def _predict_rows(columns: np.ndarray, subset: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    n_classes, n_rows = len(coefficients), columns.shape[1]
    scores = allocate_buffer(n_classes, n_rows, np.float64)
    _compute_scores(
        columns, subset, coefficients, allocate_buffer(len(subset) + 1, n_rows, np.float64), scores
    )
    return compute_softmax(scores, n_classes, n_rows)
