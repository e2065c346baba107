"""Designs in which labels are tied to subjects or stimuli only in part."""

import numpy as np
import pandas as pd

import emorun
from tests.factories.experiments import summarize_table
from tests.factories.results import get_best_row, get_p_value
from tests.factories.tables import simulate_table


def simulate_skewed_subjects(seed):
    """Return noise in which the features identify the subject, and 5 of a subject's 6 labels are equal."""
    rng = np.random.default_rng(seed)
    subjects, trials = np.indices((12, 6)).reshape(2, -1)
    X = rng.normal(0, 0.1, (len(subjects), 3)) + rng.normal(size=(12, 3))[subjects]
    labels = (subjects + (trials == 0)) % 2
    films = [f"film{index}" for index in range(len(subjects))]
    return pd.DataFrame(X).add_prefix("x").assign(subject=subjects, stimulus_set=films, emotion=labels)


def test_stimuli_nested_in_subjects_are_permuted_within_subjects():
    settings = {"models": {"knn": {"nodes": [3]}}, "cv": ["leave-one-out"], "n_permutations": 19}
    tables = emorun.run_experiment(simulate_skewed_subjects(0), jobs=1, **settings)
    assert get_best_row(tables["accuracy"])["null_score"] > 0.7
    assert get_p_value(tables, "permutation") > 0.05


def test_a_permutation_without_valid_folds_does_not_stop_the_run():
    frame = simulate_table(n_subjects=4, n_sets=1, labels=(0, 0))
    codes = frame["subject"].str[1:].astype(int)
    frame = frame.assign(emotion=codes % 2, stimulus_set=codes // 2)
    tables = emorun.run_experiment(frame, jobs=1, models=["lda"], cv=["subject-stimulus"], n_permutations=12)
    scores = tables["permutation_scores"].query("model == 'best'")["score"]
    assert 0 < scores.isna().sum() < 12
    assert get_p_value(tables, "permutation") >= 1 / (scores.count() + 1)
    assert "allowed no valid folds" in summarize_table(frame, cv=["subject-stimulus"], n_permutations=12)[1]


def test_a_score_from_recognising_the_subject_is_reported():
    warning = "recognising the subject alone scores 83.3%"  # 5 of each subject's 6 trials
    assert warning in summarize_table(simulate_skewed_subjects(0), cv=["leave-one-out"])[1]
    assert "recognising" not in summarize_table(simulate_skewed_subjects(0), cv=["subject"])[1]
    assert "recognising" not in summarize_table(simulate_table(), cv=["leave-one-out"])[1]


def test_a_class_of_a_single_subject_is_reported():
    frame = simulate_table()
    assert "one subject only" not in summarize_table(frame)[1]
    frame.loc[0, "emotion"] = "rare"
    assert "one subject only (rare)" in summarize_table(frame)[1]


def test_rows_without_any_feature_value_are_reported():
    frame = simulate_table()
    frame.loc[frame["subject"] == "s3", ["x0", "x1", "x2"]] = np.nan
    assert "without any feature value" not in summarize_table(frame)[1]
    frame.loc[frame["subject"] == "s3", "x3"] = np.nan
    assert "without any feature value (6, of s3)" in summarize_table(frame)[1]
