"""A claim about new stimuli needs the variance between stimuli."""

import numpy as np
import pandas as pd
import pytest

import emorun
from benchmarks.designs import simulate_films
from tests.factories.experiments import summarize_table
from tests.factories.results import get_best_row
from tests.factories.tables import simulate_table


def evaluate_films(seed, **design):
    frame = simulate_films(np.random.default_rng(seed), **design)
    tables = emorun.run_experiment(frame, models=["lda"], cv={"subject-stimulus": {"n_splits": 3}}, jobs=1)
    row = get_best_row(tables["accuracy"])
    p_values = tables["significance"].query("model == 'best'").set_index("test")["p_value"]
    return {**p_values, "is_covered": row["ci_lower"] <= row["chance_score"] <= row["ci_upper"]}


def test_film_effects_are_no_class_effect():
    table = pd.DataFrame(evaluate_films(seed, shape=(100, 2, 3), film_sd=0.5) for seed in range(30))
    assert (table["t"] <= 0.05).sum() >= 7  # the test over subjects alone
    assert (table["corrected-t"] <= 0.05).sum() <= 3
    assert table["is_covered"].sum() >= 27


def test_a_class_effect_is_found_despite_film_effects():
    table = pd.DataFrame(evaluate_films(seed, shape=(30, 2, 3), film_sd=0.3, effect=2) for seed in range(10))
    assert (table["corrected-t"] <= 0.05).sum() >= 8


@pytest.mark.parametrize("has_film_ids", [False, True])
def test_a_permutation_test_is_primary_at_the_level_of_the_claim(has_film_ids):
    frame = simulate_films(np.random.default_rng(0), (8, 4, 2), has_film_ids=has_film_ids)
    tests = emorun.run_experiment(frame, models=["lda"], n_permutations=2, jobs=1)["significance"]
    primary = tests.query("model == 'best' and is_primary").set_index("cv")["test"]
    assert (primary == "permutation").to_dict() == {
        "subject": not has_film_ids,
        "subject-stimulus": has_film_ids,
    }


def test_the_finding_gives_both_claims():
    text = summarize_table(simulate_table(effect=1), cv=["subject-stimulus", "subject"])[1]
    assert text.index("For new subjects and these stimuli, ") < text.index(
        "For new subjects and new stimuli, "
    )
    assert "conditional" not in text
    assert "No scheme tests new stimuli" in summarize_table(simulate_table())[1]


def test_label_dependent_reactivity_is_tested_against_its_null_score():
    trials = simulate_table(n_subjects=20, n_sets=4)[["subject", "stimulus_set", "emotion"]]
    frame = trials.merge(pd.DataFrame({"interval": ["baseline", "1", "2", "3"]}), how="cross")
    frame = frame.join(pd.DataFrame(np.random.default_rng(0).normal(size=(len(frame), 5))).add_prefix("x"))
    settings = {
        "cv": {"subject-stimulus": {"n_splits": 2}},
        "preprocessing": {"reactivity": "label-dependent"},
    }
    tables = emorun.run_experiment(frame, models=["lda"], jobs=1, **settings)
    assert get_best_row(tables["accuracy"])["score"] > 0.5
    assert get_best_row(tables["significance"], is_primary=True)["p_value"] > 0.05
