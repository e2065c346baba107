import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.config.table import SCHEMES
from emorun.core.errors import InputError
from emorun.splits.schemes import make_splits, make_tuning_groups
from tests.factories.datasets import make_dataset

SEPARATED = {
    "leave-one-out": ["trials"],
    "subject": ["subjects"],
    "stimulus": ["stimuli"],
    "subject-stimulus": ["subjects", "stimuli"],
}


def make_design(seed, n_subjects, n_sets, missing_share=0.1):
    """Return a design with missing trials, two rows a trial, and rows in random order."""
    rng = np.random.default_rng(seed)
    cells = np.indices((n_subjects, n_sets, 3)).reshape(3, -1).T
    trials = rng.permutation(np.repeat(np.flatnonzero(rng.random(len(cells)) >= missing_share), 2))
    subjects, stimuli, y = cells[trials].T
    return make_dataset(y, subjects, stimuli, trials)


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.integers(0, 999), st.integers(4, 9), st.integers(2, 4), st.sampled_from([None, 2]))
def test_folds_test_each_row_once_and_train_on_every_unrelated_row(
    scheme, seed, n_subjects, n_sets, n_splits
):
    dataset = make_design(seed, n_subjects, n_sets)
    splits = make_splits(dataset, scheme, seed, n_splits)
    assert sorted(np.concatenate([split.test_indices for split in splits])) == list(range(len(dataset.y)))
    for split in splits:
        factors = [getattr(dataset, name) for name in SEPARATED[scheme]]
        is_related = np.any([np.isin(units, units[split.test_indices]) for units in factors], axis=0)
        assert not is_related[split.train_indices].any()
        assert not set(dataset.trials[split.train_indices]) & set(dataset.trials[split.test_indices])
        if n_splits is None:
            np.testing.assert_array_equal(split.train_indices, np.flatnonzero(~is_related))


@pytest.mark.parametrize("scheme", SCHEMES)
@given(st.integers(0, 999), st.integers(6, 12), st.integers(2, 4), st.integers(2, 10))
def test_inner_folds_use_only_rows_that_every_outer_fold_trains_on(
    scheme, seed, n_subjects, n_sets, n_groups
):
    dataset = make_design(seed, n_subjects, n_sets)
    splits = make_splits(dataset, scheme, seed)
    groups = make_tuning_groups(dataset, scheme, splits, n_groups, 3, seed)
    assert sorted(index for group in groups for index in group.outer_indices) == list(range(len(splits)))
    for group in groups:
        allowed = set.intersection(*(set(splits[index].train_indices) for index in group.outer_indices))
        for inner in group.inner_splits:
            assert {*inner.train_indices, *inner.test_indices} <= allowed
            has_sets = len(set(dataset.stimuli[list(allowed)])) > 1
            for name in SEPARATED[scheme] if has_sets or "stimulus" not in scheme else ["subjects"]:
                units = getattr(dataset, name)
                assert not set(units[inner.train_indices]) & set(units[inner.test_indices])


def test_the_published_design_has_308_outer_and_210_inner_folds():
    dataset = make_design(0, 34, 2, missing_share=0)
    splits = {scheme: make_splits(dataset, scheme, 0) for scheme in SCHEMES}
    groups = [
        group for scheme in SCHEMES for group in make_tuning_groups(dataset, scheme, splits[scheme], 10, 5, 0)
    ]
    assert [len(folds) for folds in splits.values()] == [204, 34, 2, 68]
    assert sum(len(group.inner_splits) for group in groups) == 210


def test_repeats_and_seeds_give_other_folds():
    dataset = make_design(0, 12, 2)

    def list_partitions(seed):
        splits = make_splits(dataset, "subject", seed, 3, 2)
        return [
            frozenset(tuple(split.test_indices) for split in splits if split.repeat == repeat)
            for repeat in (0, 1)
        ]

    assert list_partitions(0) == list_partitions(0)
    assert len({*list_partitions(0), *list_partitions(1)}) == 4


def test_stimuli_with_one_label_form_five_stratified_folds():
    subjects, stimuli = np.indices((4, 30)).reshape(2, -1)
    dataset = make_dataset(stimuli % 3, subjects, stimuli)
    splits = make_splits(dataset, "stimulus", 0)
    assert [np.bincount(dataset.y[split.test_indices]).tolist() for split in splits] == [[8, 8, 8]] * 5
    assert len(make_splits(dataset, "subject-stimulus", 0)) == 20


@pytest.mark.parametrize(
    ("dataset", "scheme", "options", "message"),
    [
        (
            make_design(0, 8, 2),
            "subject",
            {"n_splits": 10},
            r"n_splits=10 exceeds the number of subjects \(8\)",
        ),
        (make_design(0, 8, 2), "subject", {"n_repeats": 2}, "identical folds"),
        (make_dataset([0, 1] * 4, np.arange(8) // 2), "stimulus", {}, "no stimulus column"),
        (make_dataset([0, 1] * 4, [0] * 8), "subject", {}, "single subject"),
        (
            make_dataset([0, 0, 1, 1] * 2, np.arange(8) // 2),
            "leave-one-out",
            {},
            "each subject has one label",
        ),
        (
            make_dataset([0, 1] * 4, np.arange(8) // 2, [0, 1] * 4),
            "stimulus",
            {},
            "a class has a single stimulus",
        ),
    ],
)
def test_an_unsupported_scheme_is_refused(dataset, scheme, options, message):
    with pytest.raises(InputError, match=message):
        make_splits(dataset, scheme, 0, **options)
