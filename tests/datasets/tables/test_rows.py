"""Roles, filters, classes, trials and label-free preprocessing."""

import numpy as np
import pytest

from emorun.core.errors import InputError
from tests.factories.datasets import get_excluded, load_frame
from tests.factories.tables import make_noise_table

KEYS = ["subject", "stimulus_set", "emotion"]


def test_trials():
    frame = make_noise_table(n_rows_per_trial=4).assign(take=[1, 1, 2, 2] * 36)
    assert load_frame(frame).trials.tolist() == np.arange(36).repeat(4).tolist()
    assert load_frame(frame, trial_column="take").trials.tolist() == np.arange(72).repeat(2).tolist()
    without_stimuli = load_frame(frame.drop(columns="stimulus_set"))
    assert (without_stimuli.trials.max(), without_stimuli.stimulus_names) == (17, ())


def test_filters_keep_row_numbers_and_precede_parsing():
    frame = make_noise_table().astype({"HR": object})
    frame.loc[0, "HR"] = "lost"
    dataset = load_frame(frame, include={"Emotion": ["JOY", "None"]}, exclude={"subject": [1, "002"]})
    is_kept = (frame["emotion"] != "fear") & ~frame["subject"].isin(["001", "002"])
    assert dataset.row_numbers.tolist() == (frame.index[is_kept] + 1).tolist()
    assert dataset.class_names == ("joy", "None")
    assert list(get_excluded(dataset, "row")) == ["12 in all", "8 in all"]


def test_rows_without_label_are_listed():
    frame = make_noise_table()
    frame.loc[[0, 5], "emotion"] = [None, "-99"]
    frame.loc[0, "subject"] = None
    dataset = load_frame(frame, na_values=-99)
    assert list(get_excluded(dataset, "row")) == ["1", "6"]
    assert (len(dataset.y), dataset.class_names) == (34, ("joy", "None", "fear"))


def test_label_map_keeps_the_original_trials():
    dataset = load_frame(make_noise_table(n_rows_per_trial=2), label_map={"calm": ["none", "joy"]})
    assert dataset.class_names == ("fear", "calm")
    assert dataset.y[:6].tolist() == [0, 0, 1, 1, 1, 1]
    assert dataset.trials.tolist() == np.arange(36).repeat(2).tolist()


def test_rating_that_varies_within_a_recording_does_not_divide_it():
    ratings = np.tile([5, 6, 7, 1, 2, 4.9], 12)
    frame = make_noise_table(n_rows_per_trial=3, labels=("a", "b")).assign(emotion=ratings)
    dataset = load_frame(frame, label_bins={"low": 1, "high": 5})
    assert dataset.class_names == ("high", "low")
    assert dataset.y.tolist() == (ratings < 5).tolist()
    assert dataset.trials.tolist() == np.arange(24).repeat(3).tolist()


def test_aggregation_and_standardization_match_pandas():
    frame = make_noise_table(n_rows_per_trial=3)
    frame.loc[[4, 9, 10, 11], "HR"] = np.nan
    dataset = load_frame(frame, {"aggregation": "mean", "standardization": "subject"})
    means = frame.groupby(KEYS, sort=False).mean()
    expected = means.groupby("subject").transform(lambda column: (column - column.mean()) / column.std())
    np.testing.assert_allclose(dataset.X, expected)
    assert dataset.row_numbers.tolist() == list(range(1, 108, 3))
    assert np.flatnonzero(dataset.has_missing).tolist() == [1, 3]
    assert len(dataset.notes) == 2


def test_dropping_recodes_by_first_appearance():
    frame = make_noise_table()
    frame.loc[0, "HR"] = np.nan
    by_row = load_frame(frame, {"missing_values": "drop-rows"})
    assert (by_row.class_names, by_row.y[0], by_row.row_numbers[0]) == (("joy", "None", "fear"), 0, 2)
    by_subject = load_frame(frame, {"missing_values": "drop-subjects"})
    assert list(get_excluded(by_subject, "subject")) == ["000"]
    assert (by_subject.subject_names[0], by_subject.subjects[0], len(by_subject.y)) == ("001", 0, 30)


RATINGS = {"emotion": [1, 5, 9] * 12}


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        ({"emotion": "fear"}, {}, "single class"),
        ({}, {"label_map": {"all": ["fear", "joy", "None"]}}, "single class"),
        ({"subject": ["a", None] * 18}, {}, "row 2, column 'subject': the subject is missing"),
        ({}, {"label_column": "emotions"}, "Did you mean 'emotion'.*data.label_column"),
        ({}, {"stimulus_column": "film"}, "data.stimulus_column"),
        ({}, {"stimulus_column": "emotion"}, "both name 'emotion'"),
        ({}, {"include": {"emotion": ["fear", "joyy"]}}, "no row has 'joyy'.*Did you mean 'joy'"),
        ({}, {"exclude": {"stimulus_set": [1, 2]}}, "no row passes"),
        ({}, {"label_map": {"calm": ["bored"]}}, "data.label_map.calm: no row has 'bored'"),
        ({}, {"label_map": {"a": ["joy"], "b": ["Joy"]}}, "two classes"),
        ({}, {"label_bins": {"low": 1, "high": 5}}, "needs a numeric label"),
        (RATINGS, {"label_bins": {"low": 2, "high": 6}}, "below the lowest bound"),
        (RATINGS, {"label_bins": {"low": 1, "high": 50}}, "no row falls in this bin"),
        (
            {"emotion": ["fear"] * 18 + ["joy"] * 18},
            {"preprocessing": {"standardization": "subject"}},
            "most subjects have one label",
        ),
        (
            {"HR": np.where(np.arange(36) % 6, np.sin(np.arange(36)), np.nan)},
            {"preprocessing": {"missing_values": "drop-subjects"}},
            "leaves no rows",
        ),
    ],
)
def test_refusals(values, settings, message):
    with pytest.raises(InputError, match=message):
        load_frame(make_noise_table().assign(**values), **settings)


def test_too_many_classes():
    with pytest.raises(InputError, match=r"number of classes is 120.*label_bins"):
        load_frame(make_noise_table(n_subjects=20).assign(emotion=np.arange(120) / 7))
