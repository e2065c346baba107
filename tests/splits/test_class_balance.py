"""Default folds keep the class balance, so that noise scores at chance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emorun
from benchmarks.designs import simulate_groups
from emorun.core.errors import InputError
from emorun.splits.design import list_default_schemes
from emorun.splits.schemes import make_splits
from emorun.statistics.permutation import make_permutation_design
from tests.factories.datasets import make_dataset
from tests.factories.experiments import summarize_table
from tests.factories.results import get_best_row
from tests.factories.tables import simulate_table


@given(st.lists(st.integers(4, 9), min_size=2, max_size=4), st.integers(0, 99))
def test_each_fold_of_single_label_subjects_holds_every_class(sizes, seed):
    subjects = np.repeat(np.arange(sum(sizes)), 2)
    dataset = make_dataset(np.repeat(np.arange(len(sizes)), sizes)[subjects], subjects)
    counts = np.array(
        [np.bincount(dataset.y[item.test_indices]) // 2 for item in make_splits(dataset, "subject", seed)]
    )
    assert counts.shape == (min(sizes), len(sizes))
    assert counts.min() >= 1
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_rare_class_neither_halves_the_training_rows_nor_makes_subjects_groups():
    groups = make_dataset(np.repeat([0, 1, 2], [20, 20, 2]), np.arange(42))
    assert len(make_splits(groups, "subject", 0)) == 5
    subjects, trials = np.indices((10, 6)).reshape(2, -1)
    assert len(make_splits(make_dataset((subjects < 4) & (trials == 0), subjects), "leave-one-out", 0)) == 60


@given(st.integers(1, 5), st.integers(2, 6), st.integers(2, 4), st.integers(0, 99))
def test_folds_of_trials_take_the_classes_of_a_subject_equally(subject_count, trial_count, class_count, seed):
    cells = np.indices((subject_count, trial_count, class_count)).reshape(3, -1)
    subjects, _, y = np.random.default_rng(seed).permutation(cells, axis=1)
    dataset = make_dataset(y, subjects)
    splits = make_splits(dataset, "leave-one-out", seed, trial_count)
    assert len(splits) == trial_count
    for split in splits:
        rows = split.test_indices
        assert len(set(zip(subjects[rows], y[rows], strict=True))) == len(rows) == subject_count * class_count


@pytest.mark.parametrize("other_share", [0, 0.1])
def test_noise_in_groups_of_subjects_scores_at_chance(other_share):
    cv_settings = [["subject"], {"subject": {"n_splits": 12}}]
    scores = np.zeros((40, 2))
    for seed, index in np.ndindex(scores.shape):
        frame = simulate_groups(np.random.default_rng(seed), (6, 6), other_share).iloc[:, 5:]
        settings = {"models": ["lda"], "cv": cv_settings[index], "data": {"trial_column": "trial"}}
        scores[seed, index] = get_best_row(emorun.run_experiment(frame, jobs=1, **settings)["accuracy"])[
            "score"
        ]
    default_score, single_subject_score = scores.mean(axis=0)
    assert default_score == pytest.approx(0.5, abs=0.06)
    assert single_subject_score < default_score - 0.04


def test_unbalanced_folds_on_request_are_explained():
    frame = simulate_groups(np.random.default_rng(0), (4, 4)).drop(columns="trial")
    assert "below chance" not in summarize_table(frame)[1]
    assert "subject scores below chance" in summarize_table(frame, cv={"subject": {"n_splits": 8}})[1]


def test_mostly_single_label_subjects_are_treated_as_groups():
    subjects, trials = np.indices((10, 4)).reshape(2, -1)
    dataset = make_dataset(np.where(subjects < 2, trials, subjects) % 2, subjects)
    with pytest.raises(InputError, match="most subjects have one label"):
        make_splits(dataset, "leave-one-out", 0)
    labelings = np.array([make_permutation_design(dataset).permute_labels(0, index) for index in range(20)])
    by_subject = labelings.reshape(20, 10, 4).sum(axis=2)
    assert (by_subject[:, :2] == 2).all()
    assert all(set(counts) == {0, 4} for counts in by_subject[:, 2:].T)


@pytest.mark.parametrize(
    ("y", "subjects", "scheme"),
    [([0, 1], [0, 0], "leave-one-out"), ([0, 1, 2], [0, 1, 2], "subject"), ([0, 0, 1], [0, 1, 2], "subject")],
)
def test_a_design_that_cannot_train_its_classes_is_refused(y, subjects, scheme):
    dataset = make_dataset(
        *(np.repeat(values, 5) for values in (y, subjects)), None, np.arange(5 * len(y)) // 5
    )
    with pytest.raises(InputError, match="have no training row of it"):
        make_splits(dataset, scheme, 0)


def test_the_default_omits_a_crossed_scheme_that_would_lose_a_class():
    frame = simulate_table()
    for table, expected in (
        (frame, ["subject", "subject-stimulus"]),
        (frame.query("emotion != 'class2' or stimulus_set == 'set0'"), ["subject"]),
    ):
        assert (
            list_default_schemes(make_dataset(table["emotion"], table["subject"], table["stimulus_set"]))
            == expected
        )
