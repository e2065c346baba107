"""Each result table against an independent computation from predictions.csv."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import emorun
from emorun.report.table.presenter import TABLE_NAMES, describe_run
from tests.factories.experiments import evaluate_table
from tests.factories.results import KEY, get_best_row
from tests.factories.tables import simulate_table

GRID = {
    "models": {"lda": {}, "knn": {"nodes": [3, 5]}},
    "cv": ["stimulus", {"subject": {"n_splits": 4, "n_repeats": 2}}],
    "feature_selection": ["none", "sfs", "majority"],
    "feature_subsets": {"noise": ["x2", "x3"]},
    "tuning": ["nested", "non-nested"],
}


@pytest.fixture(scope="module")
def frame():
    """Unequal classes and subjects, in shuffled order."""
    return simulate_table(n_subjects=24, effect=1.0).sample(frac=0.85, random_state=0, ignore_index=True)


@pytest.fixture(scope="module")
def tables(frame):
    return emorun.run_experiment(frame, jobs=1, n_permutations=2, **GRID)


@pytest.fixture(scope="module")
def predictions(tables, frame):
    """The predictions of each key, with the class weight of each row."""
    table = tables["predictions"]
    counts = frame["emotion"].value_counts()
    table = table.assign(correct=table["y_true"] == table["y_pred"], weight=table["y_true"].map(1 / counts))
    return dict(iter(table.groupby(KEY)))


def sum_units(rows, columns="subject"):
    """Return the weight of each unit's correct rows, and of all its rows."""
    units = rows.assign(correct_weight=rows["weight"] * rows["correct"]).groupby(columns)
    return units["correct_weight"].sum(), units["weight"].sum()


def test_every_table_has_the_same_keys(tables):
    assert tuple(tables) == TABLE_NAMES
    keys = tables["accuracy"][KEY].to_numpy().tolist()
    assert len(keys) == 2 * ((2 * 3 + 1) + (2 * 4 + 1))
    for table in tables.values():
        if set(KEY) <= set(table):
            assert table[KEY].drop_duplicates().to_numpy().tolist() == keys


def test_predictions_are_ordered_by_repeat_and_row_number(predictions, frame):
    for (scheme, *_), rows in predictions.items():
        n_repeats = 2 if scheme == "subject" else 1
        assert rows["row_number"].tolist() == list(range(1, len(frame) + 1)) * n_repeats
        assert rows["repeat"].is_monotonic_increasing
        for column, source in (("y_true", "emotion"), ("subject", "subject"), ("stimulus", "stimulus_set")):
            assert rows[column].tolist() == frame[source].tolist() * n_repeats
        assert (rows.groupby(["repeat", scheme])["fold"].nunique() == 1).all()


def test_accuracy_matches_scikit_learn(tables, predictions):
    for key, row in tables["accuracy"].set_index(KEY).iterrows():
        rows = predictions[key]
        expected = {
            "accuracy": rows["correct"].mean(),
            "accuracy_std": rows.groupby("subject")["correct"].mean().std(),
            "balanced_accuracy": metrics.balanced_accuracy_score(rows["y_true"], rows["y_pred"]),
            "f1_macro": metrics.f1_score(rows["y_true"], rows["y_pred"], average="macro"),
            "chance_score": 1 / 3,
            "score": row["balanced_accuracy"],
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected)
        assert row["ci_lower"] < row["score"] < row["ci_upper"]


def test_tables_by_class_and_subject_average_the_repeats(tables, frame, predictions):
    key = ("subject", "nested", "best", "best")
    rows = predictions[key]
    per_class, confusion, per_subject = (
        tables[name].groupby(KEY).get_group(key) for name in ("per_class", "confusion_matrix", "per_subject")
    )
    labels = per_class["class"].tolist()
    *rates, support = metrics.precision_recall_fscore_support(rows["y_true"], rows["y_pred"], labels=labels)
    np.testing.assert_allclose(per_class[["precision", "recall", "f1", "support"]].T, [*rates, support / 2])
    counts = confusion.pivot(index="y_true", columns="y_pred", values="count")
    np.testing.assert_allclose(counts, metrics.confusion_matrix(rows["y_true"], rows["y_pred"]) / 2)
    correct, totals = sum_units(rows)
    expected = [frame.groupby("subject").size(), rows.groupby("subject")["correct"].mean(), correct / totals]
    np.testing.assert_allclose(
        per_subject.sort_values("subject")[["n_rows", "accuracy", "score"]].T, expected
    )


def test_significance_matches_scipy(tables, predictions):
    null_scores = tables["permutation_scores"].groupby(KEY)["score"]
    accuracy = tables["accuracy"].set_index(KEY).sort_index()
    for key, tests in tables["significance"].set_index("test").groupby(KEY):
        correct, totals = sum_units(predictions[key])
        expected = stats.ttest_1samp(correct - totals / 3, 0, alternative="greater")
        assert tests.loc["t", ["statistic", "p_value"]].tolist() == pytest.approx(tuple(expected))
        factors = [sum_units(predictions[key], "subject")]
        if key[0] == "stimulus":
            factors.append(sum_units(predictions[key], ["stimulus", "y_true"]))
        score = correct.sum() / totals.sum()
        variance = sum(
            ((k - score * n) / n.mean()).var() * (1 / len(n) + 1 / (len(n) - 1)) for k, n in factors
        )
        variance = max(variance, (1 / 3) * (2 / 3) / predictions[key]["row_number"].nunique())
        assert tests.loc["corrected-t", "statistic"] == pytest.approx((score - 1 / 3) / np.sqrt(variance))
        scores = null_scores.get_group(key).dropna()  # a permutation can leave `majority` empty
        count = (scores >= accuracy.loc[key, "score"]).sum()
        assert tests.loc["permutation", "p_value"] == (count + 1) / (len(scores) + 1)
        assert accuracy.loc[key, "null_score"] == pytest.approx(scores.mean())
        assert tests.index[tests["is_primary"]].tolist() == [
            "permutation" if key[0] == "subject" else "corrected-t"
        ]


def test_huberty_test_needs_equal_classes_and_one_row_per_trial():
    for labels, expected in (((0, 1), True), ((0, 0, 1, 1), False)):
        tables = emorun.run_experiment(simulate_table(labels=labels), models=["lda"], cv=["subject"], jobs=1)
        assert ("huberty" in tables["significance"]["test"].tolist()) == expected


def test_comparisons_match_scipy(tables, predictions):
    comparisons = tables["comparisons"]
    counts = comparisons.groupby(["cv", "tuning"]).size()
    assert counts["subject"].to_dict() == {"nested": 2 * 3 + 3, "non-nested": 2 * 6 + 4}
    for row in comparisons.query("cv == 'subject' and tuning == 'nested'").itertuples():
        first, totals = sum_units(predictions[row.cv, row.tuning, row.model_a, row.feature_selection_a])
        second, _ = sum_units(predictions[row.cv, row.tuning, row.model_b, row.feature_selection_b])
        differences = ((first - second) / totals).round(12)
        assert row.score_difference == pytest.approx((first - second).sum() / totals.sum())
        assert row.p_value == pytest.approx(stats.wilcoxon(differences[differences != 0]).pvalue)
    families = comparisons.groupby(["cv", "tuning"])
    expected = np.minimum(1, families["p_value"].min() * counts)
    np.testing.assert_allclose(families["p_value_holm"].min(), expected)


def test_non_nested_rows_are_the_maxima_of_cv_results_and_are_labelled(tables):
    columns = ["cv", "model", "feature_selection"]
    maxima = tables["cv_results"].groupby(columns)["balanced_accuracy"].max()
    accuracy = tables["accuracy"]
    rows = accuracy.query("tuning == 'non-nested' and model != 'best'").set_index(columns).sort_index()
    pd.testing.assert_series_equal(rows["balanced_accuracy"], maxima)
    has_competed = (accuracy["model"] != "lda") | (accuracy["feature_selection"] == "majority")
    assert accuracy["selection_bias"].equals((accuracy["tuning"] == "non-nested") & has_competed)
    assert set(tables["cv_results"].query("model == 'knn'")["param_nodes"]) == {3, 5}


def test_selection_frequencies_add_up_to_the_feature_count(tables):
    features, accuracy = tables["selected_features"], tables["accuracy"]
    np.testing.assert_allclose(
        features.groupby(KEY, sort=False)["selection_frequency"].sum(), accuracy["n_features"]
    )
    fixed = features.query("feature_selection == 'noise'")
    assert (fixed["selection_frequency"] == fixed["feature"].isin(["x2", "x3"])).all()
    assert (accuracy.query("feature_selection == 'noise'")["selection_stability"] == 1).all()


def test_accuracy_scoring_takes_the_largest_class_as_chance(frame):
    tables = emorun.run_experiment(frame, models=["lda"], cv=["subject"], scoring="accuracy", jobs=1)
    row = get_best_row(tables["accuracy"])
    assert row["chance_score"] == pytest.approx(frame["emotion"].value_counts(normalize=True).max())
    assert row["score"] == row["accuracy"] != row["balanced_accuracy"]


def test_failed_candidates_keep_a_row_without_scores(frame):
    models = {"lda": {}, "logistic": {"param_grid": {"C": [-1], "class_weight": [None]}}}
    tables = emorun.run_experiment(frame.assign(age=1), models=models, cv=["stimulus"], jobs=1)
    accuracy = tables["accuracy"].set_index("model")
    assert accuracy["score"].isna().to_dict() == {"lda": False, "logistic": True, "best": False}
    candidates = tables["cv_results"].set_index("model")
    assert candidates.loc["logistic", ["param_C", "param_class_weight"]].tolist() == [-1, "null"]
    assert candidates["accuracy"].isna().tolist() == [False, True]
    failures = tables["failures"]
    assert failures[["stage", "status", "n_folds_affected", "n_folds"]].to_numpy().tolist() == [
        ["outer", "failed", 2, 2],
        ["inner", "failed", 10, 10],
    ]
    assert failures["message"].str.contains("'C' parameter").all()
    assert tables["exclusions"].to_numpy().tolist() == [["column", "age", "constant"]]


def test_run_description_counts_each_stage(frame):
    description = describe_run(evaluate_table(frame, **GRID))
    step_1, step_2, inner = description["stages"].values()
    assert description["n_folds"] == {"stimulus": 2, "subject": 8}
    assert (step_1["n_candidates"], step_1["n_selection_runs"]) == (2 * 3 * 3, 3 * 10)
    assert step_2 == {"n_candidates": 2 * 3, "n_fits": 3 * 10, "n_selection_runs": 0}
    assert inner["n_selection_runs"] == 3 * 10 * 5
    assert description["n_selection_runs"] == 3 * 10 * 6
    assert description["synthetic"] is False
