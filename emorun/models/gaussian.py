"""Class means, residuals and priors, shared by LDA and QDA."""

import numpy as np

from emorun.core.scoring import ClassWeights
from emorun.models.base import Trainer

# Eigenvalues up to this share of the largest count as zero.
RANK_TOLERANCE = 1e-10
# The finite log prior of a class without training rows.
_ABSENT_LOG_PRIOR = -1e300


class GaussianTrainer(Trainer):
    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        super().set_labels(y, weights)
        self.class_sizes = np.bincount(y, minlength=self.n_classes)
        divisors = np.maximum(self.class_sizes, 1)
        self.means = (y == np.arange(self.n_classes)[:, None]) @ self.X / divisors[:, None]
        self.residuals = self.X - self.means[y]
        # A feature that is constant within a class leaves rounding error only.
        self.residuals[np.abs(self.residuals) <= 1e-13 * np.abs(self.X)] = 0.0
        log_priors = np.log(divisors * weights.values / len(y))
        self.log_priors = np.where(self.class_sizes > 0, log_priors, _ABSENT_LOG_PRIOR)
