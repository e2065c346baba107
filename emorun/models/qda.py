"""Quadratic discriminant analysis."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from emorun.core.scoring import ClassWeights
from emorun.models.arrays import ArrayClassifier, Layout
from emorun.models.base import Fit, Params, predict_blocks, split_batches
from emorun.models.gaussian import RANK_TOLERANCE, GaussianTrainer
from emorun.models.kernels.buffers import TILE, allocate_buffer, compute_softmax, count_correct, gather_inputs
from emorun.models.kernels.compilation import compile_helper, compile_kernel
from emorun.models.kernels.simd import broadcast, fill, get_lane_count, load, split_tile, store
from emorun.models.kernels.whitening import compute_whitenings

# If any class is rank-deficient, every covariance moves this far towards the identity.
SHRINKAGE = 0.1
_REGULARIZATION_WARNING = "a class covariance is rank-deficient, so each was replaced by 0.9 S + 0.1 I"


@dataclass(frozen=True)
class FittedQda(ArrayClassifier):
    whitenings: np.ndarray  # (n_classes, n_features, n_features): lower triangular W with WᵀW = S_c⁻¹
    means: np.ndarray  # (n_classes, n_features)
    log_priors: np.ndarray  # including the log class weights

    LAYOUT: ClassVar[Layout] = {
        "whitenings": (np.float64, "classes features features"),
        "means": (np.float64, "classes features"),
        "log_priors": (np.float64, "classes"),
    }

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return predict_blocks(_predict_rows, X, self.whitenings, self.means, self.log_priors)


class QdaTrainer(GaussianTrainer):
    classifier_type = FittedQda

    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        super().set_labels(y, weights)
        identity = np.eye(self.X.shape[1])
        class_residuals = (self.residuals[y == c] for c in range(self.n_classes))
        self._covariances = [
            rows.T @ rows / max(len(rows) - 1, 1) if len(rows) else identity for rows in class_residuals
        ]
        self._shrunk = [
            (1 - SHRINKAGE) * covariance + SHRINKAGE * identity for covariance in self._covariances
        ]
        self._min_class_size = self.class_sizes[self.class_sizes > 0].min()

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        whitenings, is_deficient = self._whiten_classes(subset[None])
        counts = _count_subsets(self.columns, self.y, subset[None], whitenings, self.means, self.log_priors)
        classifier = FittedQda(whitenings[0], self.means.take(subset, axis=1), self.log_priors)
        return Fit(classifier, counts[0], _REGULARIZATION_WARNING if is_deficient[0] else "")

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        counts = [
            _count_subsets(
                self.columns, self.y, batch, self._whiten_classes(batch)[0], self.means, self.log_priors
            )
            for batch in split_batches(subsets, 8 * self.n_classes * subsets.shape[1] ** 2)
        ]
        return np.concatenate(counts)

    def _whiten_classes(self, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the whitenings (n_subsets, n_classes, size, size), and which subsets were regularised."""
        n_subsets, size = subsets.shape
        whitenings = np.empty((n_subsets, self.n_classes, size, size))
        is_deficient = np.full(n_subsets, self._min_class_size <= size)
        for c, covariance in enumerate(self._covariances if self._min_class_size > size else []):
            whitenings[:, c], is_full_rank = compute_whitenings(covariance, subsets)
            if not is_full_rank.all():
                unproven = subsets[~is_full_rank]
                variances = np.linalg.eigvalsh(covariance[unproven[:, :, None], unproven[:, None, :]])
                is_deficient[~is_full_rank] |= variances[:, 0] <= RANK_TOLERANCE * variances[:, -1]
        for c, covariance in enumerate(self._shrunk if is_deficient.any() else []):
            whitenings[is_deficient, c] = compute_whitenings(covariance, subsets[is_deficient])[0]
        return whitenings, is_deficient


@compile_helper
def _compute_scores(
    columns: np.ndarray, subset: np.ndarray, whitenings: np.ndarray, means: np.ndarray, log_priors: np.ndarray
) -> np.ndarray:
    """Return the buffer of ln π_c + ln det W_c − ½ ‖W_c x − W_c m_c‖²."""
    size, n_rows = len(subset), columns.shape[1]
    inputs = allocate_buffer(size + 1, n_rows, np.float64)
    scores = allocate_buffer(len(means), n_rows, np.float64)
    affine = allocate_buffer(size, size + 1, np.float64)  # [W | −W m]
    gather_inputs(columns, subset, inputs)
    for c in range(len(means)):
        constant = log_priors[c]
        for axis in range(size):
            constant += np.log(whitenings[c, axis, axis])
            affine[axis, size] = 0.0
            for d in range(axis + 1):
                affine[axis, d] = whitenings[c, axis, d]
                affine[axis, size] -= whitenings[c, axis, d] * means[c, subset[d]]
        for n in range(0, n_rows, get_lane_count(inputs)):
            squares = fill(inputs, 0.0, TILE)
            for axis in range(0, size, TILE):
                projections = broadcast(affine, axis, size, TILE)
                for d in range(min(axis + TILE, size)):
                    projections += broadcast(affine, axis, d, TILE) * load(inputs, d, n)
                squares += projections * projections
            first, second, third, fourth = split_tile(squares)
            store(scores, c, n, constant - 0.5 * (first + second + third + fourth))
    return scores


@compile_kernel
def _count_subsets(
    columns: np.ndarray,
    y: np.ndarray,
    subsets: np.ndarray,
    whitenings: np.ndarray,
    means: np.ndarray,
    log_priors: np.ndarray,
) -> np.ndarray:
    counts = np.zeros((len(subsets), len(means)), np.int64)
    for index in range(len(subsets)):
        count_correct(
            _compute_scores(columns, subsets[index], whitenings[index], means, log_priors), y, counts[index]
        )
    return counts


@compile_kernel
def _predict_rows(
    columns: np.ndarray, subset: np.ndarray, whitenings: np.ndarray, means: np.ndarray, log_priors: np.ndarray
) -> np.ndarray:
    scores = _compute_scores(columns, subset, whitenings, means, log_priors)
    return compute_softmax(scores, len(means), columns.shape[1])
