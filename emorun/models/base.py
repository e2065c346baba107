"""The interface between the pipeline and every model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from emorun.core.scoring import ClassWeights

Params = dict[str, Any]

# Bounds the temporary arrays and caches of one trainer.
MEMORY_BUDGET_BYTES = 64_000_000
_BLOCK_ROWS = 1000


class FitError(Exception):
    """A candidate cannot be fitted on one training set. The run continues without it."""


class Classifier(Protocol):
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return class-weighted probabilities (n_rows, n_classes), highest for the predicted class.

        `X` is standardised, and holds only the features that the classifier was fitted on.
        """


@dataclass(frozen=True)
class Fit:
    classifier: Classifier
    correct_counts: np.ndarray  # correctly classified training rows of each class
    warning: str = ""


class Trainer(ABC):
    """Fits one model on subsets of one standardised training set. Its candidates share their work."""

    def __init__(
        self, X: np.ndarray, seed: int, grid: Sequence[Params], *, reuse_unlabelled: bool = False
    ) -> None:
        """`grid` lists the parameters to come. `reuse_unlabelled` caches work across `set_labels` calls."""
        self.X = X
        self.columns = transpose_rows(X)
        self.seed = seed
        self.grid = grid
        self.reuse_unlabelled = reuse_unlabelled
        self.unlabelled_cache: dict[Any, np.ndarray] = {}
        self._cached_bytes = 0

    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        self.y = y
        self.weights = weights
        self.n_classes = len(weights.values)

    @abstractmethod
    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        """Fit the features `subset` (ascending indices)."""

    @abstractmethod
    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        """Return the correct training rows (n_subsets, n_classes) for `subsets` (n_subsets, subset_size)."""

    def predict_subset(
        self, params: Params, subset: np.ndarray, X_test: np.ndarray
    ) -> tuple[Fit, np.ndarray]:
        """Fit `subset`, and return the fit with its probabilities for `X_test`, which has all features."""
        fit = self.fit_subset(params, subset)
        return fit, fit.classifier.predict_proba(X_test.take(subset, axis=1))

    def count_correct_test_rows(
        self, params: Params, subsets: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
    ) -> np.ndarray:
        """Return the correct rows (n_subsets, n_classes) of `X_test`, which is the same in every call."""
        y_pred = (self.predict_subset(params, subset, X_test)[1].argmax(axis=1) for subset in subsets)
        return np.array([np.bincount(y_test[row == y_test], minlength=self.n_classes) for row in y_pred])

    def get_or_compute(self, key: Any, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Return `compute()`, which does not depend on the labels, from the cache if it is there."""
        if (value := self.unlabelled_cache.get(key)) is None:
            self.cache_unlabelled(key, value := compute())
        return value

    def cache_unlabelled(self, key: Any, value: np.ndarray) -> None:
        if self._cached_bytes < MEMORY_BUDGET_BYTES:
            self.unlabelled_cache[key] = value
            self._cached_bytes += value.nbytes + 250  # with the overhead of the entry


def transpose_rows(X: np.ndarray) -> np.ndarray:
    """Return the layout that kernels take: writable float64, one feature a row."""
    return np.array(X.T, np.float64, order="C")


def predict_blocks(kernel: Callable[..., np.ndarray], X: np.ndarray, *parameters: np.ndarray) -> np.ndarray:
    """Apply `kernel(columns, subset, *parameters)` to blocks of rows that fit the processor's cache."""
    subset = np.arange(X.shape[1])
    if len(X) <= _BLOCK_ROWS:
        return kernel(transpose_rows(X), subset, *parameters)
    blocks = (X[start : start + _BLOCK_ROWS] for start in range(0, len(X), _BLOCK_ROWS))
    return np.concatenate([kernel(transpose_rows(block), subset, *parameters) for block in blocks])


def split_batches(subsets: np.ndarray, bytes_per_subset: int) -> Iterator[np.ndarray]:
    """Yield runs of `subsets` that fit the memory budget."""
    batch_size = max(1, MEMORY_BUDGET_BYTES // bytes_per_subset)
    for start in range(0, len(subsets), batch_size):
        yield subsets[start : start + batch_size]
