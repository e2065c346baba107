"""KNN against scikit-learn, and its tie rules against exact integer arithmetic."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from emorun.models.base import transpose_rows
from emorun.models.kernels.neighbors import find_neighbors
from tests.factories.models import create_trainer, fit_classifier, make_blobs


def predict_exactly(X, y, query, k, vote_weights, skipped_row=None):
    order = np.argsort(((X - query) ** 2).sum(axis=1), kind="stable")
    labels = y[order[order != skipped_row][:k]]
    votes = np.bincount(labels, minlength=len(vote_weights)) * vote_weights
    return next(label for label in labels if votes[label] == votes.max())


@given(st.integers(0, 999), st.integers(40, 700), st.integers(1, 20), st.integers(2, 9), st.integers(1, 39))
def test_vote_shares_equal_scikit_learn(seed, n_rows, n_features, n_classes, k):
    X, y, X_test = make_blobs(seed, n_rows, n_features, n_classes)
    expected = KNeighborsClassifier(k).fit(X, y).predict_proba(X_test)
    np.testing.assert_allclose(
        fit_classifier("knn", X, y, {"nodes": k}).predict_proba(X_test), expected, atol=1e-7
    )


@given(
    st.integers(0, 999),
    st.integers(1, 4),
    st.integers(1, 25),
    st.sampled_from(["accuracy", "balanced_accuracy"]),
)
def test_ties_go_to_the_earlier_row_and_the_nearest_class(seed, n_features, k, scoring):
    rng = np.random.default_rng(seed)
    counts, queries = rng.integers(0, 4, (61, n_features)), rng.integers(0, 4, (20, n_features))
    y = rng.permutation(np.repeat([0, 1, 2], [10, 20, 31]))
    # Scaling adds rounding error to distances that are exactly equal.
    trainer = create_trainer("knn", (counts - 1.3) / 0.7, y, {"nodes": 25}, scoring)
    weights = trainer.weights.integers
    fit, shares = trainer.predict_subset({"nodes": k}, np.arange(n_features), (queries - 1.3) / 0.7)

    assert shares.argmax(axis=1).tolist() == [
        predict_exactly(counts, y, query, k, weights) for query in queries
    ]
    y_train = np.array([predict_exactly(counts, y, counts[row], k, weights, row) for row in range(len(y))])
    np.testing.assert_array_equal(fit.correct_counts, np.bincount(y[y_train == y], minlength=3))


def test_distances_below_float32_resolution_are_ranked_correctly():
    X = (1 + 1e-8 * np.arange(60.0)[::-1])[:, None]
    y = (np.arange(60) == 59).astype(np.int64)
    assert fit_classifier("knn", X, y, {"nodes": 1}).predict_proba(np.zeros((1, 1))).tolist() == [[0, 1]]


@given(
    st.integers(0, 999),
    st.integers(900, 2100),
    st.integers(1, 3),
    st.integers(1, 70),
    st.sampled_from([3, 10**4]),
)
def test_the_tree_search_finds_the_exact_neighbors(seed, n_rows, n_features, k, n_values):
    rng = np.random.default_rng(seed)
    X, queries = (rng.integers(0, n_values, (count, n_features)) for count in (n_rows, 300))
    for rows, skip_self in [(queries, False), (X, True)]:
        distances = cdist(rows[:300], X, "sqeuclidean")
        if skip_self:
            np.fill_diagonal(distances, np.inf)
        neighbors = find_neighbors(
            transpose_rows(X), transpose_rows(rows), np.arange(n_features), k, skip_self
        )
        np.testing.assert_array_equal(neighbors.T[:300], np.argsort(distances, kind="stable")[:, :k])
