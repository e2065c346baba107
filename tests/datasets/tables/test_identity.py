"""One subject never counts as two: padded ids, and rows repeated under another id."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.datasets.events import load_events
from emorun.datasets.speech.manifest import read_manifest
from emorun.datasets.speech.segments import LoadDiagnostics
from emorun.readers.tables.table import convert_frame
from tests.factories.datasets import load_frame
from tests.factories.tables import make_noise_intervals, make_noise_table

FEATURES = ["HR", "SCL µS", "skin_temp"]


def get_names(*ids):
    return convert_frame(pd.DataFrame({"id": ids})).get_categories("id")[1]


def add_features(frame, count=3):
    values = np.random.default_rng(1).normal(size=(len(frame), count)).round(3)
    return frame.join(pd.DataFrame(values).add_prefix("x"))


@pytest.mark.parametrize(
    "ids",
    [
        ("1", "001"),
        ("1.0", "01"),
        ("S1", "s01"),
        ("P_2", "P02"),
        ("sub-03", "sub3"),
        ("a1_2", "a01_02"),
        ("sub-1", "sub-01"),
        ("s-1_2", "s-1_02"),
    ],
)
def test_padded_ids_are_refused(ids):
    with pytest.raises(InputError, match=f"both '{ids[0]}' and '{ids[1]}'"):
        get_names("other", *ids)


@pytest.mark.parametrize(
    "ids",
    [("1", "10", "100", "101", "11"), ("5.05", "5.5", "5.50", ".05", ".5"), ("T1", "T-1"), ("1_11", "11_1")],
)
def test_distinct_ids_stay(ids):
    assert get_names(*ids) == ids


def test_whole_numbers_are_one_id():
    assert get_names("1", "1.0", "1.00", "1") == ("1",)


def test_trial_ids_are_compared_within_a_subject():
    frame = make_noise_table(n_rows_per_trial=2).assign(trial=["1", "2"] * 18 + ["01", "02"] * 18)
    assert load_frame(frame, trial_column="trial").trials.max() == 71
    frame.loc[1, "trial"] = "01"
    with pytest.raises(InputError, match="'trial' has both '1' and '01'"):
        load_frame(frame, trial_column="trial")


def test_manifests_and_event_tables_refuse_padded_ids(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("file,speaker,subject,label,emotion,onset,duration\na,3,3,x,x,0,1\nb,03,03,y,y,0,1\n")
    with pytest.raises(InputError, match="'speaker' has both '3' and '03'"):
        read_manifest(path, ["file"], LoadDiagnostics())
    with pytest.raises(InputError, match="'subject' has both '3' and '03'"):
        load_events(RecordingSettings(path=path, channels={"eda": "EDA"}))


@given(seed=st.integers(0, 100), row_count=st.integers(2, 6), copy_count=st.integers(1, 4))
def test_copied_rows_are_refused_in_any_order_and_with_any_label(seed, row_count, copy_count):
    frame = add_features(make_noise_table(12, seed=seed))
    rows = frame[frame["subject"] == "003"].sample(row_count, random_state=seed)
    copies = [rows.assign(subject=f"new{index}", emotion="fear") for index in range(copy_count)]
    with pytest.raises(InputError, match=rf"same features as row \d+.* repeats {row_count} of") as error:
        load_frame(pd.concat([frame, *copies]).sample(frac=1, random_state=seed))
    assert all(name in str(error.value) for name in ("'003'", "'new0'"))


def test_excluding_the_copy_is_a_remedy():
    frame = make_noise_intervals()
    frame = pd.concat([frame, frame[:24].assign(subject="copy")])
    with pytest.raises(
        InputError, match=r"row 145 has the same features as row 1,.*'copy' repeats 24 of '000'"
    ):
        load_frame(frame)
    assert len(load_frame(frame, exclude={"subject": "copy"}).subject_names) == 6


@pytest.mark.parametrize("digit_count", [10, 15])
def test_copy_saved_with_fewer_digits_is_refused(digit_count):
    frame = make_noise_table(12)
    frame[FEATURES] = np.random.default_rng(0).normal(size=(len(frame), 3))
    copy = frame[:6].assign(subject="copy")
    copy[FEATURES] = copy[FEATURES].map(lambda value: float(f"{value:.{digit_count}g}"))
    with pytest.raises(InputError, match="'copy' repeats 6 of '000'"):
        load_frame(pd.concat([frame, copy]))


def test_copy_of_a_subject_with_one_row_is_refused():
    frame = add_features(make_noise_table().assign(subject=range(36)), 8)
    with pytest.raises(InputError, match="'99' repeats 1 of '4'"):
        load_frame(pd.concat([frame, frame[4:5].assign(subject=99)]))


def test_copy_of_a_subject_with_only_counts_is_refused():
    frame = make_noise_table(20, n_rows_per_trial=5)
    frame[FEATURES] = np.random.default_rng(0).poisson(3, (len(frame), 3))
    assert len(load_frame(frame).subject_names) == 20
    with pytest.raises(InputError, match="'copy' repeats"):
        load_frame(pd.concat([frame, frame[:30].assign(subject="copy")]))


def test_single_shared_row_is_noted():
    frame = add_features(make_noise_table(12))
    names = frame.columns[3:]
    frame.loc[[3, 40], names] = frame[names].mean().to_numpy()
    assert "another subject, and were kept (n = 2)" in load_frame(frame).notes[-1]


@pytest.mark.parametrize("placeholder", [np.nan, 0.0, -99.0])
def test_subjects_without_data_are_no_copies(placeholder):
    frame = add_features(make_noise_table(12))
    frame.loc[frame["subject"].isin(["001", "002"]), frame.columns[3:]] = placeholder
    assert load_frame(frame).notes == ()


def test_features_of_the_stimulus_are_no_copies():
    frame = add_features(make_noise_table(12))
    frame[frame.columns[3:]] = np.tile(frame.iloc[:6, 3:], (12, 1))
    assert len(load_frame(frame, feature_columns="*").subject_names) == 12


@given(
    seed=st.integers(0, 1000),
    feature_count=st.integers(1, 3),
    row_count=st.integers(1, 5),
    sd=st.sampled_from([0.3, 2, 30]),
    subject_sd=st.sampled_from([0, 10]),
)
def test_chance_coincidences_are_accepted(seed, feature_count, row_count, sd, subject_sd):
    frame, rng = make_noise_table(15, row_count).drop(columns=FEATURES), np.random.default_rng(seed)
    levels = rng.normal(0, subject_sd, (15, feature_count)).repeat(6 * row_count, axis=0)
    frame[FEATURES[:feature_count]] = rng.normal(levels, sd).round()
    assert len(load_frame(frame, feature_columns="*").subject_names) == 15
