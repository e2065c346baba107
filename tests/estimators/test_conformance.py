"""scikit-learn's own estimator checks, without expected failures."""

import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import emorun

ESTIMATORS = [
    emorun.LDAClassifier(),
    emorun.QDAClassifier(),
    emorun.KNNClassifier(),
    emorun.MLPClassifier(),
    emorun.RBFNClassifier(),
    emorun.InstanceSelectingSVC(),
    emorun.SequentialFeatureSelector(emorun.LDAClassifier()),
    emorun.SequentialFeatureSelector(emorun.KNNClassifier(3), "sbfs", cv=2),
    emorun.SequentialFeatureSelector(DecisionTreeClassifier(max_depth=2, random_state=0), max_features=1),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: "".join(repr(estimator).split()))
def test_estimator_passes_every_check(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert {item["check_name"]: item["exception"] for item in results if item["status"] == "failed"} == {}
