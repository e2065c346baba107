"""Default features exclude design columns and nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.core.errors import InputError
from tests.factories.datasets import get_excluded, load_file, load_frame
from tests.factories.paths import get_shared_path
from tests.factories.tables import make_noise_intervals, make_noise_table

FEATURES = ("HR", "SCL µS", "skin_temp")


def add_design_columns(frame):
    generator = np.random.default_rng(1)
    trials = frame.groupby(["subject", "stimulus_set", "emotion"], sort=False)
    trial_codes, positions = trials.ngroup(), trials.cumcount()
    orders = np.concatenate([generator.permutation(6) for _ in range(frame["subject"].nunique())])
    return frame.assign(
        counter=np.arange(len(frame)) + 1,
        age=20 + frame["subject"].astype(int) % 4,
        code=pd.factorize(frame["emotion"])[0],
        film=trial_codes % 6,
        order=orders[trial_codes],
        start=(generator.random(len(orders))[trial_codes] + positions * 10 / 3).round(3),
        block=positions // 2,
        comment="none",
        empty=np.nan,
    )


@pytest.mark.parametrize("shuffle", [False, True])
def test_design_columns_are_excluded(shuffle):
    frame = add_design_columns(make_noise_table(n_rows_per_trial=8))
    dataset = load_frame(frame.sample(frac=1, random_state=0) if shuffle else frame)
    reasons = get_excluded(dataset, "column")
    assert dataset.feature_names == FEATURES
    assert reasons["counter"] == "row counter"
    assert reasons["age"] == "constant within every subject"
    assert reasons["code"] == "determined by the label"
    assert "most subjects" in reasons["order"]
    assert "constant step" in reasons["start"]


def test_design_columns_are_excluded_after_rows_were_removed():
    frame = add_design_columns(make_noise_table(n_rows_per_trial=16)).drop(columns="order")
    assert load_frame(frame.sample(frac=0.9, random_state=0).sort_index()).feature_names == FEATURES


@given(seed=st.integers(0, 1000), n_rows_per_trial=st.integers(1, 6), mean_count=st.sampled_from([1, 3, 70]))
def test_tied_counts_stay_features(seed, n_rows_per_trial, mean_count):
    frame = make_noise_table(n_rows_per_trial=n_rows_per_trial, seed=seed)
    frame["count"] = np.random.default_rng(seed).poisson(mean_count, len(frame))
    assert load_frame(frame).feature_names == (*FEATURES, "count")


def test_one_row_per_subject_keeps_features_but_not_the_label_code():
    frame = make_noise_table().assign(subject=range(36), code=[1, 2, 3] * 12)
    assert load_frame(frame, label_map={"other": ["joy", "None"]}).feature_names == FEATURES


def test_copies_of_a_binned_label_are_excluded():
    frame = make_noise_table().assign(emotion=np.random.default_rng(0).uniform(1, 9, 36))
    frame = frame.assign(reversed=10 - frame["emotion"], is_high=(frame["emotion"] >= 5) * 1)
    assert load_frame(frame, label_bins={"low": 1, "high": 5}).feature_names == FEATURES


def test_rating_repeated_on_interval_rows_is_excluded():
    frame = make_noise_intervals().assign(rating=np.random.default_rng(0).random(36).repeat(4))
    assert "no reactivity" in get_excluded(load_frame(frame), "column")["rating"]
    with pytest.raises(InputError, match="'rating' has no usable value"):
        load_frame(frame, feature_columns=["HR", "rating"])


@pytest.mark.parametrize(
    ("path", "excluded"),
    [
        ("case/trials.csv", []),
        ("case/intervals.csv", []),
        ("case/windows.csv", ["window_start"]),
        ("oxazepam/mimicry_trials.csv", ["trial"]),
        ("oxazepam/reappraisal_trials.csv", ["trial", "instruction"]),
    ],
)
def test_real_tables(path, excluded):
    assert list(get_excluded(load_file(get_shared_path(f"data/physio/{path}")), "column")) == excluded


def test_listed_columns_override_the_rule():
    frame = add_design_columns(make_noise_table())
    assert load_frame(frame, feature_columns=["age", "s*p", "hr"]).feature_names == ("HR", "skin_temp", "age")
    assert load_frame(make_noise_table(), feature_columns="*", ignore_columns="S*").feature_names == ("HR",)


@pytest.mark.parametrize("n_text_cells", [1, 25])
def test_stray_text_is_an_error(n_text_cells):
    frame = make_noise_table().astype({"HR": object})
    frame.loc[2 : 1 + n_text_cells, "HR"] = "lost"
    with pytest.raises(InputError, match="row 3, column 'HR': 'lost' is not a number"):
        load_frame(frame)
    assert load_frame(frame, na_values="lost").has_missing.sum() == n_text_cells


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ({}, {"feature_columns": ["HR", "Emotion"]}, "is the label column"),
        ({}, {"feature_columns": ["HRR"]}, "Did you mean 'HR'"),
        ({}, {"ignore_columns": ["x*"]}, "no column matches"),
        ({}, {"ignore_columns": ["*"]}, "no feature column is left"),
        ({"HR": np.geomspace(1, 1e200, 36)}, {}, "too large to square"),
        ({"HR": [f"1,{index:03}" for index in range(36)]}, {}, "data.decimal"),
    ],
)
def test_refusals(values, settings, message):
    with pytest.raises(InputError, match=message):
        load_frame(make_noise_table().assign(**values), **settings)
