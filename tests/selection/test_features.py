import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector

from emorun.config.table import SEARCH_METHODS
from emorun.selection.features import select_features
from tests.factories.models import make_blobs


def vectorize_scorer(score_subset):
    return lambda subsets: np.array([score_subset(tuple(subset.tolist())) for subset in subsets])


def make_random_scorer(seed, n_features, n_levels):
    scores = np.random.default_rng(seed).integers(0, n_levels, 2**n_features)
    return lambda subsets: scores[(2**subsets).sum(axis=1)]


@pytest.mark.parametrize(("method", "direction"), [("sfs", "forward"), ("sbs", "backward")])
@pytest.mark.parametrize("size", [1, 3, 5])
def test_a_search_of_fixed_size_equals_scikit_learn(method, direction, size):
    X, y, _ = make_blobs(size, 60, 7, 3)
    model, rows = LinearDiscriminantAnalysis(), np.arange(len(y))
    selector = SequentialFeatureSelector(
        model, n_features_to_select=size, direction=direction, cv=[(rows, rows)]
    )
    scorer = vectorize_scorer(lambda subset: model.fit(X[:, subset], y).score(X[:, subset], y))
    assert select_features(scorer, 7, method, size, size) == tuple(
        selector.fit(X, y).get_support(indices=True)
    )


@pytest.mark.parametrize(
    ("method", "expected"), [("sfs", (0,)), ("sbs", (3,)), ("sffs", (0,)), ("sbfs", (3,))]
)
def test_ties_add_or_drop_the_earliest_feature(method, expected):
    assert select_features(vectorize_scorer(lambda _: 0), 4, method) == expected


def test_floating_searches_undo_a_greedy_step():
    forward = {(0,): 5, (0, 1): 6, (0, 1, 2): 7, (1, 2): 9}
    scorer = vectorize_scorer(lambda subset: forward.get(subset, 0))
    assert (select_features(scorer, 5, "sfs"), select_features(scorer, 5, "sffs")) == ((0, 1, 2), (1, 2))
    scorer = vectorize_scorer(lambda subset: forward.get(tuple(sorted({0, 1, 2, 3, 4} - {*subset})), 0))
    assert (select_features(scorer, 5, "sbs"), select_features(scorer, 5, "sbfs")) == ((3, 4), (0, 3, 4))


@pytest.mark.parametrize("method", SEARCH_METHODS)
@given(
    st.integers(0, 9999), st.integers(1, 9), st.integers(1, 9), st.integers(0, 9), st.sampled_from([2, 4, 50])
)
def test_bounds_hold_and_the_perfect_score_changes_nothing(
    method, seed, n_features, min_size, slack, n_levels
):
    min_size = min(min_size, n_features)
    arguments = (
        make_random_scorer(seed, n_features, n_levels),
        n_features,
        method,
        min_size,
        min_size + slack,
    )
    selected = select_features(*arguments)
    assert min_size <= len(selected) <= min_size + slack
    assert select_features(*arguments, perfect_score=n_levels - 1) == selected
