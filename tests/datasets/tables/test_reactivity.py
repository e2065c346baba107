"""Data reduction from baseline and interval rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.core.errors import InputError
from emorun.features.scaling import replace_labels
from tests.factories.datasets import get_excluded, load_file, load_frame
from tests.factories.paths import get_shared_path
from tests.factories.tables import make_noise_intervals, make_noise_table

KEYS = ["subject", "stimulus_set", "emotion"]
RULES = {"max": max, "min": min, "mean": np.mean, "max-abs": lambda changes: max(changes, key=abs)}


def compute_scale(rows, feature):
    films = [film[feature].dropna() for _, film in rows[rows["interval"] != "baseline"].groupby(KEYS)]
    squares = sum(((film - film.mean()) ** 2).sum() for film in films)
    return np.sqrt(squares / sum(max(len(film) - 1, 0) for film in films))


def compute_expected(frame, feature, rule):
    scales = {subject: compute_scale(rows, feature) for subject, rows in frame.groupby("subject")}
    scores = []
    for (subject, *_), rows in frame.groupby(KEYS, sort=False):
        values = rows.set_index("interval")[feature]
        changes = (values.drop("baseline") - values["baseline"]).dropna() / scales[subject]
        scores.append(RULES[rule](changes.tolist()) if len(changes) else np.nan)
    return scores


@given(seed=st.integers(0, 1000), rule=st.sampled_from(list(RULES)))
def test_reduction_matches_a_plain_loop(seed, rule):
    frame = make_noise_intervals(n_subjects=3, seed=seed).sample(frac=1, random_state=seed, ignore_index=True)
    frame.loc[:8, "HR"] = np.nan
    dataset = load_frame(frame, {"reactivity": {"default": "mean", "hr": rule}})
    np.testing.assert_allclose(dataset.X[:, 0], compute_expected(frame, "HR", rule))
    np.testing.assert_allclose(dataset.X[:, 2], compute_expected(frame, "skin_temp", "mean"))
    assert dataset.row_numbers.tolist() == (frame.drop_duplicates(KEYS).index + 1).tolist()
    assert dataset.has_missing.tolist() == (frame.groupby(KEYS, sort=False)["HR"].count() < 4).tolist()


def test_mean_reactivity_is_proportional_to_the_case_trials():
    path = get_shared_path("data/physio/case/intervals.csv")
    dataset = load_file(path, {"reactivity": "mean"})
    scales = [compute_scale(rows, "hr") for _, rows in pd.read_csv(path).groupby("subject")]
    expected = pd.read_csv(path.with_name("trials.csv"))["hr"]
    np.testing.assert_allclose(dataset.X[:, 0] * np.repeat(scales, 8), expected, atol=1e-5)


def test_subject_without_variance_has_missing_changes():
    frame = make_noise_intervals()
    frame.loc[:23, "HR"] = [0.3, 0.1, 0.1, 0.1] * 6
    dataset = load_frame(frame)
    assert np.isnan(dataset.X[:, 0]).tolist() == dataset.has_missing.tolist() == [True] * 6 + [False] * 30


def test_one_interval_gives_raw_differences():
    frame = make_noise_intervals().query("interval in ['baseline', '1']")
    np.testing.assert_allclose(load_frame(frame).X[:, 0], frame["HR"].diff()[1::2])


def test_incomplete_trials():
    dataset = load_frame(make_noise_intervals().drop(index=[1, 2, 3, 4]))
    assert get_excluded(dataset, "row") == {"1": "a baseline without intervals"}
    assert dataset.class_names == ("joy", "None", "fear")
    assert np.isnan(dataset.X).all(axis=1).tolist() == [True] + [False] * 34


def test_default_reactivity_ignores_the_labels():
    frame = make_noise_intervals()
    swapped = frame.assign(emotion=frame["emotion"].replace({"fear": "joy", "joy": "fear"}))
    np.testing.assert_array_equal(load_frame(frame).X, load_frame(swapped).X)


def test_label_dependent_directions():
    frame = make_noise_intervals(labels=("joy", "fear", "calm")).rename(columns={"skin_temp": "FT"})
    dataset = load_frame(frame, {"reactivity": {"default": "label-dependent", "SCL*": "mean"}})
    is_fear = dataset.y == 1
    for index, feature, rules in [(0, "HR", ("max", "min")), (2, "FT", ("min", "max"))]:
        expected = np.where(is_fear, *(compute_expected(frame, feature, rule) for rule in rules))
        np.testing.assert_allclose(dataset.X[:, index], expected)
    np.testing.assert_allclose(dataset.X[:, 1], compute_expected(frame, "SCL µS", "mean"))


def test_label_dependent_variants_follow_dropped_rows():
    frame = make_noise_intervals()
    frame.loc[0, "HR"] = np.nan
    settings = {"reactivity": "label-dependent", "missing_values": "drop-rows", "standardization": "subject"}
    dataset = load_frame(frame, settings | {"reactivity_label": "Joy"})
    assert dataset.class_names[dataset.label_dependent.class_index] == "joy"
    np.testing.assert_array_equal(replace_labels(dataset, dataset.y, "subject").X, dataset.X)


def test_published_measure_names_need_no_feature():
    assert load_frame(make_noise_table(), {"reactivity": {"pCO2": "min"}}).X.shape == (36, 3)


@pytest.mark.parametrize(
    ("frame", "preprocessing", "message"),
    [
        (make_noise_table(), {"reactivity": "label-dependent"}, "no interval column"),
        (make_noise_intervals(), {"reactivity": {"skin_tmp": "max"}}, "Did you mean 'skin_temp'"),
        (make_noise_intervals(), {"reactivity": "label-dependent", "reactivity_label": "x"}, "no class 'x'"),
        (make_noise_intervals().replace("baseline", "rest"), {}, "has only rest, 1, 2, 3"),
        (make_noise_intervals().drop(columns="stimulus_set"), {}, "row 13: interval 'baseline' occurs twice"),
        (make_noise_intervals().query("interval != 'baseline' or emotion == 'joy'"), {}, "no baseline row"),
    ],
)
def test_refusals(frame, preprocessing, message):
    with pytest.raises(InputError, match=message):
        load_frame(frame, preprocessing)


def test_ignored_interval_column_has_no_role():
    assert len(load_frame(make_noise_intervals(), ignore_columns="interval").y) == 144
