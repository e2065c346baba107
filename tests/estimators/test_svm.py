"""The instance-selecting SVM as an estimator."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from emorun import InstanceSelectingSVC
from tests.factories.tables import FEATURES, make_trials

RNG = np.random.default_rng(0)
Y = np.arange(400) % 2
X = RNG.normal(size=(400, 3)) + 1.5 * Y[:, None]


def test_unreduced_log_odds_are_linear_in_the_decisions_of_scikit_learn():
    log_probabilities = InstanceSelectingSVC("none", gamma=0.2).fit(X, Y).predict_log_proba(X)
    decisions = SVC(C=2, gamma=0.2).fit(X, Y).decision_function(X)
    assert np.corrcoef(np.diff(log_probabilities)[:, 0], decisions)[0, 1] > 0.9999


def test_selection_keeps_equal_counts_and_drops_wrong_labels():
    is_flipped = np.arange(400) < 80
    kept = InstanceSelectingSVC().fit(X, Y ^ is_flipped).selected_indices_
    assert list(np.bincount((Y ^ is_flipped)[kept])) == [40, 40]
    assert is_flipped[kept].mean() < 0.05


def test_groups_keep_the_calibration_of_noise_at_chance():
    rng, groups = np.random.default_rng(1), np.arange(400) // 10
    noise, labels = rng.normal(size=(40, 8))[groups] + 0.05 * rng.normal(size=(400, 8)), groups % 2
    svm = InstanceSelectingSVC("none", gamma=1)
    assert svm.fit(noise, labels).predict_proba(noise).max(axis=1).mean() > 0.95
    for ids in (groups, np.column_stack([groups // 4, groups % 4]).astype(str)):
        assert svm.fit(noise, labels, groups=ids).predict_proba(noise).max(axis=1).mean() < 0.7


@pytest.mark.parametrize(("scale", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e8)])
def test_scale_and_offset_do_not_matter(scale, offset):
    expected = InstanceSelectingSVC("none").fit(X, Y).predict_proba(X)
    shifted = X * scale + offset
    assert_allclose(InstanceSelectingSVC("none").fit(shifted, Y).predict_proba(shifted), expected, atol=0.01)


def test_search_is_the_same_with_and_without_metadata_routing():
    frame = make_trials(20)
    data, groups = (frame[FEATURES], frame["emotion"]), frame["subject"]
    pipeline = make_pipeline(StandardScaler(), InstanceSelectingSVC("segment-confidence"))
    grid = {"instanceselectingsvc__reduction_rate": [0.3, 0.5]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(2), error_score="raise")
    expected = search.fit(*data, groups=groups, instanceselectingsvc__groups=groups).best_score_
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(*data, groups=groups).best_score_ == expected > 0.55


@pytest.mark.parametrize(
    ("params", "groups", "message"),
    [
        ({"instance_selection": "best"}, None, "not one of"),
        ({"instance_selection": "segment-confidence"}, None, "needs the segment"),
        ({"reduction_rate": 80}, None, "below 1"),
        ({"C": np.nan}, None, "C=nan"),
        ({"gamma": 0}, None, "gamma=0"),
        ({}, np.arange(5), "inconsistent numbers of samples"),
        ({}, np.full(400, np.nan), "missing value"),
    ],
)
def test_invalid_arguments_are_refused(params, groups, message):
    with pytest.raises(ValueError, match=message):
        InstanceSelectingSVC(**params).fit(X, Y, groups=groups)
