"""Whole table experiments against independent computations."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from emorun import InputError, run_experiment
from emorun.config.table import SCHEMES
from tests.factories.paths import get_shared_path
from tests.factories.results import select_key
from tests.factories.tables import simulate_table

SMALL_GRID = {
    "lda": {},
    "qda": {},
    "knn": {"nodes": [3, 5]},
    "mlp": {"nodes": [2, 3]},
    "rbfn": {"nodes": [3, 5]},
}

make_frame = partial(simulate_table, n_features=5, effect=1.0)


class SampleScaler(StandardScaler):
    """Divides by the SD with ddof = 1."""

    def fit(self, X, y=None):
        super().fit(X).scale_ = np.std(X, axis=0, ddof=1)
        return self


def run_frame(frame, **settings):
    return run_experiment(frame, jobs=1, **{"cv": ["subject"]} | settings)


def get_predictions(tables, **key):
    return select_key(tables["predictions"], **key).sort_values("row_number")["y_pred"].tolist()


def get_features(frame):
    return frame.filter(regex=r"^x\d").to_numpy()


@pytest.mark.parametrize("standardization", ["none", "subject"])
def test_case_counts_equal_the_expected_ones(standardization):
    expected = select_key(
        pd.read_csv(get_shared_path("data/physio/case/expected.csv")), standardization=standardization
    )
    config = {
        "data": {"path": get_shared_path("data/physio/case/trials.csv")},
        "preprocessing": {"standardization": standardization},
        "models": {"lda": {}, "qda": {}, "knn": {"nodes": [5, 17]}},
    }
    actual = run_experiment(config, cv=SCHEMES, tuning="non-nested", jobs=1)["cv_results"]
    assert actual[["cv", "model"]].values.tolist() == expected[["cv", "model"]].values.tolist()
    assert (240 * actual["accuracy"]).round().tolist() == expected["correct_count"].tolist()


@pytest.mark.parametrize(
    ("model", "estimator"),
    [("lda", LinearDiscriminantAnalysis()), ("logistic", LogisticRegression()), ("svm", SVC())],
)
def test_predictions_with_missing_values_equal_a_scikit_learn_pipeline(model, estimator):
    frame = make_frame()
    frame.loc[::7, "x0"] = np.nan
    pipeline = make_pipeline(SimpleImputer(), SampleScaler(), estimator)
    expected = cross_val_predict(
        pipeline, get_features(frame), frame.emotion, groups=frame.subject, cv=LeaveOneGroupOut()
    )
    assert get_predictions(run_frame(frame, models=[model]), model=model) == expected.tolist()


def test_nested_tuning_with_few_subjects_is_the_textbook_procedure():
    frame = make_frame(n_subjects=6, n_sets=4, effect=0.6)
    X, y, subjects = get_features(frame), frame.emotion.to_numpy(), frame.subject.to_numpy()
    grid = {"gamma": [0.01, 0.3, 3.5]}
    tables = run_frame(frame, models={"svm": {"param_grid": grid}})
    expected = np.empty(len(y), object)
    for train, test in LeaveOneGroupOut().split(X, y, subjects):
        search = GridSearchCV(
            make_pipeline(SampleScaler(), SVC()),
            {"svc__gamma": grid["gamma"]},
            scoring=lambda model, X, y: np.sum(model.predict(X) == y),
            cv=LeaveOneGroupOut(),
        )
        expected[test] = search.fit(X[train], y[train], groups=subjects[train]).predict(X[test])
    assert get_predictions(tables, model="best") == expected.tolist()


def test_the_inner_cv_criterion_equals_scikit_learn():
    frame = make_frame(n_subjects=5, n_sets=4, effect=0.4)
    X, y, subjects = get_features(frame), frame.emotion.to_numpy(), frame.subject.to_numpy()
    settings = {"selection_criterion": "inner-cv", "min_features": 2, "max_features": 2}
    tables = run_frame(frame, models=["lda"], feature_selection=["sfs"], **settings)
    masks = []
    for train, _ in LeaveOneGroupOut().split(X, y, subjects):
        selector = SequentialFeatureSelector(
            LinearDiscriminantAnalysis(),
            n_features_to_select=2,
            scoring=lambda model, X, y: np.sum(model.predict(X) == y),
            cv=list(LeaveOneGroupOut().split(train, groups=subjects[train])),
        )
        masks.append(selector.fit(X[train], y[train]).get_support())
    actual = select_key(tables["selected_features"], model="lda")["selection_frequency"]
    np.testing.assert_allclose(actual, np.mean(masks, axis=0))


def relabel_last_subject(frame, codes):
    """Class codes follow the order of appearance, so relabelling the first subject would permute them."""
    return frame.assign(emotion=[*frame.emotion[: -len(codes)], *(f"class{code}" for code in codes)])


@pytest.mark.parametrize("criterion", ["train", "inner-cv"])
@pytest.mark.parametrize(
    ("scoring", "changed_codes"),
    # Balanced class weights come from the whole table, so that case keeps the subject's class counts.
    [("accuracy", [2, 2, 1, 1, 2, 2]), ("balanced_accuracy", [1, 2, 0, 0, 0, 0])],
)
def test_a_validation_subject_influences_no_model_that_predicts_it(criterion, scoring, changed_codes):
    frame = relabel_last_subject(make_frame(n_subjects=7, n_features=3), [0, 0, 1, 2, 0, 0])
    changed = relabel_last_subject(frame, changed_codes)
    changed.loc[39:, ["x0", "x1", "x2"]] *= 50
    settings = {
        "models": SMALL_GRID,
        "feature_selection": ["none", "sfs", "sbs"],
        "selection_criterion": criterion,
        "scoring": scoring,
        "n_inner_splits": 2,
    }
    expected, actual = (
        run_frame(table, **settings)["predictions"].query("37 <= row_number <= 39").drop(columns="y_true")
        for table in (frame, changed)
    )
    assert len(expected) == 3 * 16
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)


@pytest.mark.parametrize("codes", [[0, 0, 0, 0, 0, 0], [2, 2, 1, 1, 2, 2]])
def test_class_counts_of_a_validation_subject_change_only_the_class_weights(codes):
    frame = relabel_last_subject(make_frame(n_subjects=7), codes)
    X, y = get_features(frame), frame.emotion
    pipeline = make_pipeline(SampleScaler(), LogisticRegression()).fit(X[:36], y[:36])
    weighted = pipeline.predict_proba(X[36:]) / y.value_counts().sort_index().to_numpy()
    predictions = select_key(run_frame(frame, models=["logistic"])["predictions"], model="logistic")
    actual = predictions.sort_values("row_number")[36:]
    assert actual["y_pred"].tolist() == [f"class{code}" for code in weighted.argmax(axis=1)]
    np.testing.assert_allclose(actual["confidence"], weighted.max(axis=1) / weighted.sum(axis=1), rtol=1e-5)


def test_results_do_not_depend_on_the_order_or_the_rest_of_the_grid():
    frame = make_frame(effect=0.5)
    settings = {"tuning": ["nested", "non-nested"], "cv": ["stimulus"]}
    tables = run_frame(frame, models=SMALL_GRID, feature_selection=["none", "sfs", "sbs"], **settings)
    reordered = run_frame(
        frame, models=dict(reversed(SMALL_GRID.items())), feature_selection=["sbs", "sfs", "none"], **settings
    )
    assert get_predictions(tables, model="best", tuning="nested") == get_predictions(
        reordered, model="best", tuning="nested"
    )
    for model in ("knn", "mlp", "rbfn"):
        alone = run_frame(frame, models={model: {"nodes": [3]}}, feature_selection=["sbs"], **settings)[
            "cv_results"
        ]
        together = select_key(tables["cv_results"], model=model, feature_selection="sbs", param_nodes=3)
        columns = ["accuracy", "train_accuracy", "n_features"]
        assert together[columns].values.tolist() == alone[columns].values.tolist()


def test_voted_subsets_follow_the_best_step_1_candidates():
    selections = ["sfs", "majority", "intersection"]
    tables = run_frame(
        make_frame(effect=0.8), models=["lda", "qda"], feature_selection=selections, tuning="non-nested"
    )

    def get_frequent(**key):
        rows = select_key(tables["selected_features"], **key)
        return set(rows["feature"][rows["selection_frequency"] > 0.5])

    majorities = [get_frequent(model=model, feature_selection="sfs") for model in ("lda", "qda")]
    assert majorities == [get_frequent(model=model, feature_selection="majority") for model in ("lda", "qda")]
    assert (
        get_frequent(model="lda", feature_selection="intersection") == majorities[0] & majorities[1] != set()
    )
    assert select_key(tables["accuracy"], model="lda")["selection_bias"].tolist() == [False, True, True]


def test_a_named_subset_equals_a_table_of_those_features():
    frame = make_frame()
    subset = run_frame(frame, models=["lda"], feature_subsets={"pair": ["X1", "*3"]})
    reduced = run_frame(frame.drop(columns=["x0", "x2", "x4"]), models=["lda"])
    assert get_predictions(subset, feature_selection="pair") == get_predictions(reduced, model="lda")


def test_a_failing_candidate_is_reported_and_never_wins():
    tables = run_frame(
        make_frame(), models={"svm": {"param_grid": {"C": [-1, 1]}}}, tuning=["nested", "non-nested"]
    )
    assert all("C=1" in name for name in tables["accuracy"]["selected_candidate"])
    assert tables["cv_results"]["accuracy"].isna().tolist() == [True, False]
    assert "'C' parameter" in tables["failures"]["message"].iloc[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": {"knn": {"nodes": [3, 60]}}}, r"models.knn.nodes=60 exceeds .* inner subject fold"),
        ({"models": {"rbfn": {"nodes": [67]}}}, r"Use at most 66 nodes"),
        ({"min_features": 6}, r"min_features=6 exceeds the number of features \(5\)"),
        ({"feature_subsets": {"eda": ["SC*"]}}, r"feature_subsets.eda: 'SC\*' matches no feature"),
        ({"models": {"x": {"estimator": "os.system"}}}, r"models.x: os.system is not a classifier class"),
        ({"models": {"x": {"estimator": "sklearn.linear_model.Ridge"}}}, r"not a classifier class"),
        ({"models": {"x": {"estimator": "sklearn.svm.Missing"}}}, r"cannot be imported"),
        ({"models": {"svm": {"param_grid": {"gama": [1]}}}}, r"Did you mean 'gamma'"),
        ({"models": {"svm": {"param_grid": {"C": [-1]}}}}, r"Every candidate failed"),
    ],
)
def test_an_impossible_grid_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run_frame(make_frame(), **settings)
