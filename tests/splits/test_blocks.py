"""Blocks of trials: how extraction forms them, and that no fold or permutation divides one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emorun
from benchmarks.designs import simulate_blocks, simulate_rated_windows
from emorun.datasets.blocks import add_trial_ids
from emorun.splits.schemes import make_splits, make_tuning_groups
from emorun.statistics.permutation import make_permutation_design
from tests.factories.cli import run_cli
from tests.factories.datasets import make_dataset
from tests.factories.results import get_best_row

KNN = {"knn": {"nodes": [3]}}


def find_blocks(labels, ids=None, has_baseline=False, files=None, onsets=None):
    """Return the block code of each event of one subject, and the table."""
    count = len(labels)
    roles = pd.DataFrame({"subject": "s", "stimulus_set": "1", "emotion": list(labels)})
    table = add_trial_ids(
        roles,
        np.array(list(files or "f" * count)),
        np.array(onsets or range(count)),
        np.array([text.strip() for text in ids or " " * count], object),
        np.full(count, has_baseline),
    )
    assert not table.duplicated(table.columns.difference(["trial_block"])).any()
    return pd.factorize(table.get("trial_block", table.index))[0].tolist(), table


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ({"labels": "aabba"}, [0, 0, 1, 1, 2]),
        ({"labels": "aabba", "has_baseline": True}, [0, 1, 2, 3, 4]),
        ({"labels": "aabb", "onsets": [0, 2, 1, 3]}, [0, 1, 2, 3]),
        ({"labels": "abab", "onsets": [0, 2, 1, 3]}, [0, 1, 0, 1]),
        ({"labels": "aaaa", "files": "fgfg"}, [0, 1, 0, 1]),
        ({"labels": "abab", "ids": "1121", "has_baseline": True}, [0, 0, 1, 0]),
        ({"labels": "aaba", "ids": "1232"}, [0, 0, 1, 0]),
        ({"labels": "abab", "ids": "7  7"}, [0, 1, 2, 0]),
    ],
)
def test_events_form_blocks(events, expected):
    assert find_blocks(**events)[0] == expected


def test_given_trial_ids_are_kept():
    assert find_blocks("abab", "wxyz")[1]["trial"].tolist() == list("wxyz")
    assert find_blocks("aabb", "xxyy", has_baseline=True)[1]["trial_block"].tolist() == list("xxyy")


@given(st.integers(0, 999), st.sampled_from([None, 3]))
def test_no_fold_or_permutation_divides_a_block(seed, n_splits):
    rng = np.random.default_rng(seed)
    blocks = np.repeat(np.arange(24), rng.integers(2, 5, 24))
    dataset = replace(make_dataset(blocks % 2, blocks // 6), trial_blocks=blocks)
    splits = make_splits(dataset, "leave-one-out", seed, n_splits)
    groups = make_tuning_groups(dataset, "leave-one-out", splits, 3, 3, seed)
    for split in [*splits, *(split for group in groups for split in group.inner_splits)]:
        assert not set(blocks[split.train_indices]) & set(blocks[split.test_indices])
    y = make_permutation_design(dataset).permute_labels(seed, 0)
    assert (pd.Series(y).groupby(blocks).nunique() == 1).all()


@given(st.integers(0, 999))
def test_blocks_with_several_labels_exchange_their_sequences(seed):
    sequences = np.random.default_rng(seed).integers(0, 2, (2, 4, 5))
    subjects, blocks, _ = np.indices(sequences.shape).reshape(3, -1)
    dataset = replace(make_dataset(sequences.ravel(), subjects), trial_blocks=subjects * 4 + blocks)
    permuted = make_permutation_design(dataset).permute_labels(seed, 0).reshape(sequences.shape)
    for expected, actual in zip(dataset.y.reshape(sequences.shape), permuted, strict=True):
        assert sorted(actual.tolist()) == sorted(expected.tolist())


def test_a_block_with_one_trial_of_each_class_is_permuted_within_itself():
    subjects, blocks, y = np.indices((2, 5, 2)).reshape(3, -1)
    design = make_permutation_design(replace(make_dataset(y, subjects), trial_blocks=subjects * 5 + blocks))
    assert design.count_labelings() == 2**10
    assert (design.permute_labels(0, 0).reshape(-1, 2).sum(axis=1) == 1).all()


def test_a_few_mixed_blocks_do_not_fix_the_labels_of_the_others():
    blocks = np.array([0, *range(40)])
    dataset = replace(make_dataset(np.arange(41) % 2, blocks // 10), trial_blocks=blocks)
    assert (make_permutation_design(dataset).permute_labels(0, 0) != dataset.y).sum() > 8


def test_leave_one_out_needs_several_blocks_of_a_subject():
    frame = simulate_rated_windows(np.random.default_rng(0)).drop(columns="stimulus_set")
    with pytest.raises(emorun.InputError, match="form one block"):
        emorun.run_experiment(frame, data={"label_bins": {"low": -100, "high": 0}}, cv=["leave-one-out"])


def test_noise_in_blocks_scores_at_chance():
    frame = simulate_blocks(np.random.default_rng(0))
    settings = {"data": {"trial_column": "trial"}, "cv": {"leave-one-out": {"n_splits": 4}}, "models": KNN}
    with_blocks, without_blocks = (
        get_best_row(emorun.run_experiment(table, jobs=1, **settings)["accuracy"])
        for table in (frame, frame.drop(columns="trial_block"))
    )
    assert without_blocks["score"] > 0.75
    assert with_blocks["ci_lower"] < 0.5 < with_blocks["ci_upper"]


def test_bins_of_one_recording_stay_in_one_fold():
    frame = simulate_rated_windows(np.random.default_rng(0))
    data = {"label_bins": {"low": -100, "high": 0}}
    tables = emorun.run_experiment(frame, data=data, models=KNN, cv=["leave-one-out"], jobs=1)
    counts = tables["predictions"].groupby(["subject", "stimulus"])[["fold", "y_true"]].nunique().max()
    assert counts.to_dict() == {"fold": 1, "y_true": 2}


def test_extracted_events_keep_their_blocks(tmp_path):
    times = np.arange(0, 245, 0.25)
    walk = np.random.default_rng(0).normal(0, 0.005, len(times)).cumsum()
    pd.DataFrame({"time": times, "TEMP": 32 + walk}).to_csv(tmp_path / "s.csv", index=False)
    events = {"file": "s.csv", "subject": "s", "onset": 10 * np.arange(24), "duration": 10}
    pd.DataFrame(events).assign(emotion=list("aaaabbbb" * 3)).to_csv(tmp_path / "events.csv", index=False)
    (tmp_path / "extract.yaml").write_text("recordings: {path: events.csv, channels: {temperature: TEMP}}")
    run_cli("extract", "extract.yaml", "-o", "features", "-j", 1, cwd=tmp_path)
    predictions = emorun.run_experiment(tmp_path / "features/config.yaml", jobs=1)["predictions"]
    folds = predictions.query("model == 'best'")["fold"].to_numpy().reshape(6, 4)
    assert (folds == folds[:, :1]).all()
    assert sorted(folds[::2, 0]) == sorted(folds[1::2, 0]) == [0, 1, 2]
