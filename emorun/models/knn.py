"""k nearest neighbours. One neighbour list serves every k."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from emorun.core import limits
from emorun.core.scoring import ClassWeights
from emorun.models.arrays import ArrayClassifier, Layout, check_range
from emorun.models.base import Fit, Params, Trainer, transpose_rows
from emorun.models.kernels.compilation import compile_inline, compile_kernel
from emorun.models.kernels.neighbors import MAX_TRAINING_ROWS, find_neighbors

_RANK_BITS = 16  # low bits of a vote, which break ties; limits.MAX_NODES fits in them
_TIE_MARGIN = 1e-9


@dataclass(frozen=True)
class FittedKnn(ArrayClassifier):
    X: np.ndarray
    y: np.ndarray
    vote_weights: np.ndarray  # int64, by class
    n_neighbors: int

    LAYOUT: ClassVar[Layout] = {
        "X": (np.float64, "rows features"),
        "y": (np.int64, "rows"),
        "vote_weights": (np.int64, "classes"),
        "n_neighbors": (np.int64, ""),
    }

    def check_indices(self, n_classes: int) -> None:
        n_rows = len(self.y)
        check_range("the number of rows", n_rows, 1, MAX_TRAINING_ROWS)
        check_range("n_neighbors", self.n_neighbors, 1, min(n_rows, limits.MAX_NODES))
        check_range("y", self.y, 0, n_classes - 1)
        check_range("vote_weights", self.vote_weights, 1, np.iinfo(np.int64).max)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        subset = np.arange(X.shape[1])
        neighbors = find_neighbors(transpose_rows(self.X), transpose_rows(X), subset, self.n_neighbors, False)
        return _compute_vote_shares(neighbors, self.y, self.vote_weights)


class KnnTrainer(Trainer):
    """In the training score a row is not its own neighbour."""

    classifier_type = FittedKnn

    _X_test: np.ndarray | None = None

    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        super().set_labels(y, weights)
        self._max_neighbors = max(params["nodes"] for params in self.grid)
        self._counts: dict[bytes, np.ndarray] = {}  # (max_neighbors, n_classes) by subset
        self._test_counts: dict[bytes, np.ndarray] = {}

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        index = params["nodes"] - 1
        return np.array([self._count_all_sizes(subset)[index] for subset in subsets])

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        classifier = FittedKnn(self.X.take(subset, axis=1), self.y, self.weights.integers, params["nodes"])
        return Fit(classifier, self._count_all_sizes(subset)[params["nodes"] - 1])

    def predict_subset(
        self, params: Params, subset: np.ndarray, X_test: np.ndarray
    ) -> tuple[Fit, np.ndarray]:
        neighbors = self._find_test_neighbors(subset, X_test)
        shares = _compute_vote_shares(neighbors[: params["nodes"]], self.y, self.weights.integers)
        return self.fit_subset(params, subset), shares

    def count_correct_test_rows(
        self, params: Params, subsets: np.ndarray, X_test: np.ndarray, y_test: np.ndarray
    ) -> np.ndarray:
        keys = [subset.tobytes() for subset in subsets]
        for key, subset in zip(keys, subsets, strict=True):
            if key not in self._test_counts:
                neighbors = self._find_test_neighbors(subset, X_test, is_cached=self.reuse_unlabelled)
                self._test_counts[key] = _count_correct_votes(
                    neighbors, self.y, y_test, self.weights.integers, self._max_neighbors
                )
        return np.array([self._test_counts[key][params["nodes"] - 1] for key in keys])

    def _find_test_neighbors(
        self, subset: np.ndarray, X_test: np.ndarray, is_cached: bool = True
    ) -> np.ndarray:
        if X_test is not self._X_test:
            self._X_test, self._test_columns = X_test, transpose_rows(X_test)
            self.unlabelled_cache.clear()
        size = min(self._max_neighbors, len(self.y))
        find = partial(find_neighbors, self.columns, self._test_columns, subset, size, False)
        return self.get_or_compute(("test", subset.tobytes()), find) if is_cached else find()

    def _count_all_sizes(self, subset: np.ndarray) -> np.ndarray:
        key = subset.tobytes()
        if (counts := self._counts.get(key)) is None:
            if (neighbors := self.unlabelled_cache.get(key)) is None:
                size = min(self._max_neighbors, len(self.y) - 1)
                neighbors = find_neighbors(self.columns, self.columns, subset, size, True)
                if self.reuse_unlabelled:
                    self.cache_unlabelled(key, neighbors)
            counts = _count_correct_votes(
                neighbors, self.y, self.y, self.weights.integers, self._max_neighbors
            )
            self._counts[key] = counts
        return counts


@compile_inline
def _add_votes(votes: np.ndarray, labels: np.ndarray, vote_weights: np.ndarray, rank: int) -> None:
    """Add to `votes` (n_classes, n_queries) the `labels` of each query's neighbour at `rank`.

    A class's first vote also sets its low bits, so that a tie goes to the class of the nearest neighbour.
    """
    for c in range(len(vote_weights)):
        vote, tie_breaker = vote_weights[c] << _RANK_BITS, 2**_RANK_BITS - 1 - rank
        for n in range(len(labels)):
            votes[c, n] = max(votes[c, n], tie_breaker * (labels[n] == c)) + vote * (labels[n] == c)


@compile_inline
def _gather_labels(neighbors: np.ndarray, rank: int, y: np.ndarray, labels: np.ndarray) -> None:
    for n in range(len(labels)):
        labels[n] = y[neighbors[rank, n]]


@compile_kernel
def _count_correct_votes(
    neighbors: np.ndarray, y: np.ndarray, y_queries: np.ndarray, vote_weights: np.ndarray, max_size: int
) -> np.ndarray:
    """Return the correct queries (max_size, n_classes) for k = 1 … max_size."""
    n_rows, n_classes = len(y_queries), len(vote_weights)
    counts = np.zeros((max_size, n_classes), np.int32)
    votes = np.zeros((n_classes, n_rows), np.int64)
    labels, highest = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int64)
    for rank in range(max_size):
        if rank < len(neighbors):
            _gather_labels(neighbors, rank, y, labels)
            _add_votes(votes, labels, vote_weights, rank)
        for c in range(n_classes):
            for n in range(n_rows):
                highest[n] = max(highest[n], votes[c, n])
        for c in range(n_classes):
            count = 0
            for n in range(n_rows):
                count += (y_queries[n] == c) & (votes[c, n] == highest[n])
            counts[rank, c] = count
    return counts


@compile_kernel
def _compute_vote_shares(neighbors: np.ndarray, y: np.ndarray, vote_weights: np.ndarray) -> np.ndarray:
    """Return the weighted vote shares (n_queries, n_classes); a tiny margin marks the winner of a tie."""
    n_queries, n_classes = neighbors.shape[1], len(vote_weights)
    votes, labels = np.zeros((n_classes, n_queries), np.int64), np.zeros(n_queries, np.int64)
    for rank in range(len(neighbors)):
        _gather_labels(neighbors, rank, y, labels)
        _add_votes(votes, labels, vote_weights, rank)
    shares = np.empty((n_queries, n_classes))
    for n in range(n_queries):
        winner, total = 0, 0
        for c in range(n_classes):
            winner = c if votes[c, n] > votes[winner, n] else winner
            total += votes[c, n] >> _RANK_BITS
        for c in range(n_classes):
            shares[n, c] = (votes[c, n] >> _RANK_BITS) / total
        for c in range(n_classes):
            if c != winner and shares[n, c] >= shares[n, winner]:
                shares[n, c] -= _TIE_MARGIN
                shares[n, winner] += _TIE_MARGIN
    return shares
