"""The crossed splitter, alone and with the estimators inside scikit-learn's model selection."""

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import Pipeline

import emorun
from emorun import KNNClassifier, LDAClassifier, SequentialFeatureSelector, SubjectStimulusSplit
from tests.factories.tables import FEATURES, make_trials

FRAME = make_trials()
X, Y, GROUPS = FRAME[FEATURES], FRAME["emotion"], FRAME[["subject", "stimulus_set"]]


@given(st.integers(0, 99), st.sampled_from([None, 2, 4]))
def test_each_row_is_tested_once_without_its_subject_or_stimulus(seed, n_splits):
    groups = np.random.default_rng(seed).integers(0, [6, 3], (80, 2))
    splitter = SubjectStimulusSplit(n_splits, random_state=seed)
    splits = list(splitter.split(groups, groups=groups))
    assert len(splits) == splitter.get_n_splits(groups=groups)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(80))
    for train, test in splits:
        assert not np.isin(groups[train, 0], groups[test, 0]).any()
        assert not np.isin(groups[train, 1], groups[test, 1]).any()


def test_folds_equal_those_of_a_run():
    cv = {"subject-stimulus": {"n_splits": 3}}
    predictions = emorun.run_experiment(FRAME, models="lda", cv=cv, seed=5, jobs=1)["predictions"]
    actual = cross_val_predict(
        LDAClassifier(), X, Y, groups=GROUPS, cv=SubjectStimulusSplit(3, random_state=5)
    )
    assert list(actual) == list(predictions.loc[predictions["model"] == "best", "y_pred"])


def test_stimuli_with_one_label_are_stratified():
    groups = GROUPS.assign(stimulus_set=FRAME["stimulus_set"] + Y)
    splits = list(SubjectStimulusSplit().split(X, Y, groups))
    assert [Y[test].nunique() for _, test in splits] == [3] * 20


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (None, "groups is None"),
        (FRAME["subject"], r"of shape \(60,\)"),
        (GROUPS[:50], "inconsistent numbers of samples"),
        (GROUPS.assign(stimulus_set="A"), "single stimulus"),
        (GROUPS.assign(subject=FRAME["subject"].where(FRAME.index != 7)), "no subject at row index 7"),
    ],
)
def test_invalid_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        list(SubjectStimulusSplit().split(X, Y, groups))


def test_nested_search_is_the_same_with_and_without_metadata_routing():
    selector = SequentialFeatureSelector(LDAClassifier(), cv=SubjectStimulusSplit(2))
    frame = make_trials().assign(stimulus_set=np.arange(60) // 3 % 4)
    groups = frame[["subject", "stimulus_set"]]
    pipeline = Pipeline([("select", selector), ("knn", KNNClassifier(3))])
    cv = SubjectStimulusSplit(2)
    search = GridSearchCV(pipeline, {"knn__n_neighbors": [3, 5]}, cv=cv, error_score="raise")

    search.fit(X, Y, groups=groups, select__groups=groups)
    expected = search.cv_results_["mean_test_score"].tolist()
    scores = cross_val_score(pipeline, X, Y, groups=groups, cv=cv, params={"select__groups": groups})
    assert scores.mean() == pytest.approx(expected[0])
    with sklearn.config_context(enable_metadata_routing=True):
        assert search.fit(X, Y, groups=groups).cv_results_["mean_test_score"].tolist() == expected
        assert list(cross_val_score(pipeline, X, Y, cv=cv, params={"groups": groups})) == list(scores)
    assert set(search.predict(X)) == set(Y)
