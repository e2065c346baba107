"""k nearest neighbours. One neighbour list serves every k."""

from dataclasses import dataclass

import numpy as np

from emorun.models.base import Fit, Params, Trainer, transpose_rows
from emorun.models.kernels.buffers import TILE, allocate_buffer, gather_inputs
from emorun.models.kernels.compilation import compile_inline, compile_kernel
from emorun.models.kernels.products import measure_tile
from emorun.models.kernels.simd import (
    INDEX_BITS,
    fill,
    get_lane_count,
    is_any_less,
    load,
    maximum,
    minimum,
    pack_indices,
    split_tile,
    store,
)
from emorun.scoring import ClassWeights

MAX_TRAINING_ROWS = 2**INDEX_BITS - TILE

_RANK_BITS = 16  # low bits of a vote, which break ties; limits.MAX_NODES fits in them
_PADDING_COORDINATE = 1e100
_TIE_MARGIN = 1e-9


@dataclass(frozen=True)
class KnnClassifier:
    X: np.ndarray
    y: np.ndarray
    vote_weights: np.ndarray  # int64, by class
    n_neighbors: int

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        subset = np.arange(X.shape[1])
        neighbors = _find_neighbors(
            transpose_rows(self.X), transpose_rows(X), subset, self.n_neighbors, False
        )
        return _compute_vote_shares(neighbors, self.y, self.vote_weights, self.n_neighbors)


class KnnTrainer(Trainer):
    """In the training score a row is not its own neighbour."""

    _X_test: np.ndarray | None = None

    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        super().set_labels(y, weights)
        self._max_neighbors = max(params["nodes"] for params in self.grid)
        self._counts: dict[bytes, np.ndarray] = {}  # (max_neighbors, n_classes) by subset

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        index = params["nodes"] - 1
        return np.array([self._count_all_sizes(subset)[index] for subset in subsets])

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        classifier = KnnClassifier(
            self.X.take(subset, axis=1), self.y, self.weights.integers, params["nodes"]
        )
        return Fit(classifier, self._count_all_sizes(subset)[params["nodes"] - 1])

    def predict_subset(
        self, params: Params, subset: np.ndarray, X_test: np.ndarray
    ) -> tuple[Fit, np.ndarray]:
        if X_test is not self._X_test:
            self._X_test, self._test_columns = X_test, transpose_rows(X_test)
            self.unlabelled_cache.clear()
        neighbors = self.get_unlabelled(
            ("test", subset.tobytes()),
            lambda: _find_neighbors(
                self.columns, self._test_columns, subset, min(self._max_neighbors, len(self.y)), False
            ),
        )
        size = min(params["nodes"], len(self.y))
        shares = _compute_vote_shares(neighbors, self.y, self.weights.integers, size)
        return self.fit_subset(params, subset), shares

    def _count_all_sizes(self, subset: np.ndarray) -> np.ndarray:
        key = subset.tobytes()
        if (counts := self._counts.get(key)) is None:
            if (neighbors := self.unlabelled_cache.get(key)) is None:
                size = min(self._max_neighbors, len(self.y) - 1)
                neighbors = _find_neighbors(self.columns, self.columns, subset, size, True)
                if self.reuse_unlabelled:
                    self.cache_unlabelled(key, neighbors)
            counts = _count_correct_votes(neighbors, self.y, self.weights.integers, self._max_neighbors)
            self._counts[key] = counts
        return counts


@compile_inline
def _insert_keys(nearest: np.ndarray, size: int, keys: np.ndarray) -> None:
    """Merge a tile of keys into the ascending lists `nearest[:size]`, one list a lane."""
    first, second, third, fourth = split_tile(keys)
    if is_any_less(minimum(minimum(first, second), minimum(third, fourth)), load(nearest, size - 1, 0)):
        for rank in range(size):
            key = load(nearest, rank, 0)
            key, first = minimum(key, first), maximum(key, first)
            key, second = minimum(key, second), maximum(key, second)
            key, third = minimum(key, third), maximum(key, third)
            key, fourth = minimum(key, fourth), maximum(key, fourth)
            store(nearest, rank, 0, key)


@compile_kernel
def _find_neighbors(
    columns: np.ndarray, query_columns: np.ndarray, subset: np.ndarray, n_neighbors: int, skip_self: bool
) -> np.ndarray:
    """Return the nearest training rows (n_queries, n_neighbors), nearest first.

    Distances that agree to nine digits are equal, and then the earlier row is nearer.
    """
    size, n_rows, n_queries = len(subset), columns.shape[1], query_columns.shape[1]
    points = np.empty((n_rows + TILE, size))
    for j in range(len(points)):
        for d in range(size):
            points[j, d] = columns[subset[d], j] if j < n_rows else _PADDING_COORDINATE
    queries = allocate_buffer(size + 1, n_queries, np.float64)
    gather_inputs(query_columns, subset, queries)
    lane_count = get_lane_count(queries)
    list_size = n_neighbors + skip_self
    nearest = allocate_buffer(list_size, lane_count, np.float64)
    nearest_bits = nearest.view(np.int64)
    neighbors = np.empty((n_queries, n_neighbors), np.int32)

    for n in range(0, n_queries, lane_count):
        for rank in range(list_size):
            store(nearest, rank, 0, fill(nearest, np.inf, 1))
        for j in range(0, n_rows, TILE):
            keys = pack_indices(measure_tile(points, queries, size, j, n, TILE), j)
            _insert_keys(nearest, min(list_size, j + TILE), keys)
        for lane in range(min(lane_count, n_queries - n)):
            offset = 0
            for rank in range(n_neighbors):
                if skip_self and nearest_bits[rank, lane] % 2**INDEX_BITS == n + lane:
                    offset = 1
                neighbors[n + lane, rank] = min(nearest_bits[rank + offset, lane] % 2**INDEX_BITS, n_rows - 1)
    return neighbors


@compile_inline
def _add_vote(votes: np.ndarray, vote_weights: np.ndarray, c: int, rank: int, winner: int) -> int:
    """Add the vote of the neighbour at `rank`, and return the leading class.

    A class's first vote also sets its low bits, so that a tie goes to the class of the nearest neighbour.
    """
    votes[c] = max(votes[c], 2**_RANK_BITS - 1 - rank) + (vote_weights[c] << _RANK_BITS)
    return c if votes[c] > votes[winner] else winner


@compile_kernel
def _count_correct_votes(
    neighbors: np.ndarray, y: np.ndarray, vote_weights: np.ndarray, max_size: int
) -> np.ndarray:
    """Return the correct training rows (max_size, n_classes) for k = 1 … max_size."""
    counts = np.zeros((max_size, len(vote_weights)), np.int32)
    votes = np.empty(len(vote_weights), np.int64)
    for n in range(len(y)):
        for c in range(len(votes)):
            votes[c] = 0
        winner = 0
        for rank in range(max_size):
            if rank < neighbors.shape[1]:
                winner = _add_vote(votes, vote_weights, y[neighbors[n, rank]], rank, winner)
            counts[rank, y[n]] += winner == y[n]
    return counts


@compile_kernel
def _compute_vote_shares(
    neighbors: np.ndarray, y: np.ndarray, vote_weights: np.ndarray, size: int
) -> np.ndarray:
    """Return the weighted vote shares (n_queries, n_classes); a tiny margin marks the winner of a tie."""
    votes = np.zeros((len(neighbors), len(vote_weights)), np.int64)
    shares = np.empty(votes.shape)
    for n in range(len(neighbors)):
        winner, total = 0, 0
        for rank in range(size):
            winner = _add_vote(votes[n], vote_weights, y[neighbors[n, rank]], rank, winner)
            total += vote_weights[y[neighbors[n, rank]]]
        for c in range(len(vote_weights)):
            shares[n, c] = (votes[n, c] >> _RANK_BITS) / total
        for c in range(len(vote_weights)):
            if c != winner and shares[n, c] >= shares[n, winner]:
                shares[n, c] -= _TIE_MARGIN
                shares[n, winner] += _TIE_MARGIN
    return shares
