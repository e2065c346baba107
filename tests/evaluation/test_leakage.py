"""Designs on which a plain cross-validation loop reports an effect that does not exist."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import emorun
from emorun.core.errors import InputError
from emorun.report.table.presenter import build_summary, build_tables
from tests.factories.experiments import evaluate_table
from tests.factories.paths import get_shared_path
from tests.factories.results import get_best_row, get_p_value
from tests.factories.tables import simulate_table

ROLES = ["subject", "stimulus_set", "emotion"]
KNN = {"knn": {"nodes": [5]}}


@pytest.fixture(params=["simulated", "case"])
def windows(request):
    """Windows of 4 emotions. Those of a trial resemble each other, and `window_start` reveals the film."""
    if request.param == "case":
        return pd.read_csv(get_shared_path("data/physio/case/windows.csv"))
    trials = simulate_table(n_subjects=24, labels=range(4))
    frame = trials.loc[trials.index.repeat(6)].reset_index(drop=True)
    features = frame.columns.difference(ROLES)
    frame[features] += np.random.default_rng(0).normal(0, 0.1, frame[features].shape)
    return frame.assign(window_start=10.0 * (frame.index % 6) + 25 * pd.factorize(frame["emotion"])[0])


def compute_plain_accuracy(frame, features, splitter, groups=None):
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    X = frame[features].fillna(frame[features].mean())
    return cross_val_score(model, X, frame["emotion"], cv=splitter, groups=groups).mean()


def test_windows_of_a_trial_are_left_out_together(windows):
    rng = np.random.default_rng(0)
    frame = windows.drop(columns="window_start")
    frame["emotion"] = frame.groupby(ROLES[:2])["emotion"].transform(
        lambda labels: labels.map(dict(zip(labels.unique(), rng.permutation(labels.unique()), strict=True)))
    )
    features = frame.columns.difference(ROLES)
    assert compute_plain_accuracy(frame, features, KFold(10, shuffle=True, random_state=0)) > 0.45

    tables = emorun.run_experiment(frame, models=KNN, cv=["leave-one-out"], jobs=1)
    assert tables["predictions"]["fold"].nunique() == frame.groupby(ROLES).ngroups
    assert get_best_row(tables["accuracy"])["score"] <= 0.25
    scheme = {"leave-one-out": {"n_splits": 5}}
    tables = emorun.run_experiment(frame, models=KNN, cv=scheme, n_permutations=19, jobs=1)
    assert get_p_value(tables, "permutation") > 0.05


def test_window_start_is_not_a_feature(windows):
    frame = windows[[*ROLES, "window_start"]]
    assert compute_plain_accuracy(frame, ["window_start"], GroupKFold(5), frame["subject"]) > 0.4
    with pytest.raises(InputError, match="window_start"):
        emorun.run_experiment(frame, cv=["subject"], jobs=1)

    noise = np.random.default_rng(0).normal(size=len(frame))
    tables = emorun.run_experiment(frame.assign(noise=noise), models=KNN, cv=["subject"], jobs=1)
    assert tables["exclusions"]["name"].tolist() == ["window_start"]
    assert get_best_row(tables["accuracy"])["ci_lower"] < 0.25


@pytest.mark.parametrize(("scoring", "chance_score"), [("balanced_accuracy", 0.5), ("accuracy", 0.75)])
def test_noise_with_unequal_classes_is_not_significant(scoring, chance_score):
    p_values = []
    for seed in range(20):
        frame = simulate_table(seed, n_subjects=20, labels=(0, 1, 1, 1))
        tables = emorun.run_experiment(frame, models=["lda"], cv=["subject"], scoring=scoring, jobs=1)
        assert get_best_row(tables["accuracy"])["chance_score"] == chance_score
        p_values.append(get_p_value(tables, "corrected-t"))
    assert np.count_nonzero(np.array(p_values) <= 0.05) <= 2


def test_one_label_per_subject_allows_only_unseen_subjects(windows):
    frame = windows.drop(columns="window_start").assign(trial=windows["emotion"])
    frame["emotion"] = np.where(pd.factorize(frame["subject"])[0] % 2, "patient", "control")
    settings = {"data": {"trial_column": "trial"}, "models": KNN, "jobs": 1}
    for scheme in ("leave-one-out", "stimulus"):
        with pytest.raises(InputError, match="each subject has one label"):
            emorun.run_experiment(frame, cv=[scheme], **settings)
    with pytest.raises(InputError, match="one label"):
        emorun.run_experiment(frame, preprocessing={"standardization": "subject"}, **settings)
    tables = emorun.run_experiment(frame, **settings)
    assert set(tables["accuracy"]["cv"]) == {"subject", "subject-stimulus"}
    assert (tables["accuracy"]["ci_lower"] < 0.5).all()


@pytest.fixture
def noise_intervals():
    trials = simulate_table(n_subjects=34)[ROLES]
    frame = trials.merge(pd.DataFrame({"interval": ["baseline", "1", "2", "3"]}), how="cross")
    return frame.join(pd.DataFrame(np.random.default_rng(0).normal(size=(len(frame), 5))).add_prefix("x"))


def test_default_reactivity_scores_at_chance_on_noise(noise_intervals):
    tables = emorun.run_experiment(noise_intervals, models=["lda"], cv=["subject"], jobs=1)
    row = get_best_row(tables["accuracy"])
    assert row["ci_lower"] < row["chance_score"] < row["ci_upper"]


def test_label_dependent_reactivity_is_shown_with_its_null_score(noise_intervals):
    preprocessing = {"reactivity": "label-dependent"}
    results = evaluate_table(noise_intervals, models=["lda"], cv=["subject"], preprocessing=preprocessing)
    tables = build_tables(results)
    row = get_best_row(tables["accuracy"])
    assert row["score"] > 0.5
    assert row["null_score"] == pytest.approx(row["score"], abs=0.07)
    assert get_p_value(tables, "permutation") > 0.05
    table, warning, *_, finding = build_summary(results, tables)
    assert table.rows[-1][table.header.index("null_score")] == f"{100 * row['null_score']:.1f}"
    assert "leaks the label" in warning.text
    assert "optimistic" in finding.text


def test_nested_best_stays_at_chance_where_non_nested_best_does_not():
    settings = {
        "models": {"lda": {}, "qda": {}, "knn": {"nodes": [3, 5, 9, 15]}},
        "feature_selection": ["none", "sfs"],
        "cv": {"subject": {"n_splits": 4}},
        "tuning": ["nested", "non-nested"],
    }
    accuracy = pd.concat(
        emorun.run_experiment(simulate_table(seed, n_subjects=16), jobs=1, **settings)["accuracy"]
        for seed in range(25)
    )
    scores = accuracy.query("model == 'best'").groupby("tuning")["score"]
    means, standard_errors = scores.mean(), scores.sem()
    assert means["nested"] == pytest.approx(1 / 3, abs=2.5 * standard_errors["nested"])
    assert means["non-nested"] > 1 / 3 + 5 * standard_errors["non-nested"]
