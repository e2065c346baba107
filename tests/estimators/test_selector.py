"""The sequential selector: its kernel path against its generic path, and both against scikit-learn."""

import numpy as np
import pytest
from sklearn import feature_selection
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from emorun import KNNClassifier, LDAClassifier, QDAClassifier, SequentialFeatureSelector
from tests.factories.tables import FEATURES, make_trials

X, Y = make_classification(90, 5, n_informative=3, n_redundant=0, weights=[0.7], random_state=3)


@pytest.mark.parametrize("method", ["sfs", "sbs", "sffs", "sbfs"])
@pytest.mark.parametrize(
    ("estimator", "cv"), [(QDAClassifier(), None), (LDAClassifier(class_weight="balanced"), 3)]
)
def test_kernels_answer_like_fit_and_predict(method, estimator, cv):
    batched, generic = (
        SequentialFeatureSelector(item, method, scoring="balanced_accuracy", cv=cv).fit(X, Y)
        for item in (estimator, make_pipeline(estimator))
    )
    assert list(batched.support_) == list(generic.support_)
    assert batched.score_ == generic.score_


@pytest.mark.parametrize(("method", "direction"), [("sfs", "forward"), ("sbs", "backward")])
def test_fixed_size_equals_scikit_learn(method, direction):
    expected = feature_selection.SequentialFeatureSelector(
        KNeighborsClassifier(), n_features_to_select=3, direction=direction, cv=KFold(2)
    ).fit(X, Y)
    estimator = KNNClassifier(standardize=False)
    actual = SequentialFeatureSelector(estimator, method, min_features=3, max_features=3, cv=KFold(2))
    assert list(actual.fit(X, Y).support_) == list(expected.support_)


def test_training_score_of_knn_leaves_each_row_out():
    estimator = KNNClassifier(1, standardize=False)
    selector = SequentialFeatureSelector(estimator, scoring="balanced_accuracy").fit(X, Y)
    y_pred = cross_val_predict(estimator, selector.transform(X), Y, cv=LeaveOneOut())
    assert selector.score_ == pytest.approx(balanced_accuracy_score(Y, y_pred))


def test_groups_keep_copies_of_a_row_in_one_fold():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(60), 4))
    noise, labels = rng.normal(size=(60, 2))[groups], (np.arange(60) % 2)[groups]
    selector = SequentialFeatureSelector(KNNClassifier(1), cv=4)
    assert clone(selector).fit(noise, labels).score_ > 0.95
    assert selector.fit(noise, labels, groups=groups).score_ < 0.7


def test_selected_columns_keep_their_names():
    frame = make_trials(30, effect=3)
    selector = SequentialFeatureSelector(LDAClassifier(), max_features=2).set_output(transform="pandas")
    assert list(selector.fit_transform(frame[FEATURES], frame["emotion"])) == ["HR", "SCL"]


def test_missing_values_reach_an_estimator_that_takes_them():
    incomplete = np.where(np.eye(*X.shape), np.nan, X)
    assert SequentialFeatureSelector(DecisionTreeClassifier()).fit(incomplete, Y).support_.any()
    with pytest.raises(ValueError, match="NaN"):
        SequentialFeatureSelector(LDAClassifier()).fit(incomplete, Y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"method": "forward"}, "not one of sfs"),
        ({"scoring": "f1"}, "not one of"),
        ({"min_features": 6}, "exceeds n_features=5"),
        ({"min_features": 3, "max_features": 2}, "max_features == 2"),
        ({"estimator": LinearRegression()}, "not a classifier"),
        ({"cv": [([0, 1], [])]}, "without training or test rows"),
        ({"estimator": KNNClassifier(50), "cv": 2}, "n_samples=45"),
    ],
)
def test_invalid_parameters_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        SequentialFeatureSelector(LDAClassifier()).set_params(**params).fit(X, Y)
