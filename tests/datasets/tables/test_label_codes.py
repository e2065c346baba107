"""Columns that encode the label are no default features, and strong responses are."""

import numpy as np
import pandas as pd
import pytest

from emorun.core.errors import InputError
from tests.factories.configs import initialize_config
from tests.factories.datasets import get_excluded, load_file, load_frame
from tests.factories.paths import get_shared_path
from tests.factories.tables import make_noise_intervals, make_noise_table

ROW_COUNT = 240
IS_FIRST = np.arange(ROW_COUNT) == 0


def make_table(values, y, row_count=12):
    indices = np.arange(len(y))
    noise = np.random.default_rng(9).normal(size=len(y))
    columns = {"subject": indices // row_count, "stimulus_set": indices % row_count, "emotion": 1 * y}
    return pd.DataFrame({**columns, "noise": noise, "x": values})


def is_feature(values, y, **options):
    return "x" in load_frame(make_table(values, y, **options)).feature_names


CODES = {
    "typing error": lambda rng, y: y ^ IS_FIRST,
    "stray value": lambda rng, y: np.where(IS_FIRST, 11, y),
    "block number": lambda rng, y: 2 * rng.integers(0, 3, len(y)) + y,
    "trigger": lambda rng, y: 100 * y + rng.integers(1, 5, len(y)),
    "uneven triggers": lambda rng, y: 10 * y + rng.choice([11, 12, 13], len(y), p=[0.7, 0.15, 0.15]),
    "uneven blocks": lambda rng, y: 3 * (y ^ IS_FIRST) + rng.choice(3, len(y), p=[0.7, 0.15, 0.15]),
    "rating without its middle": lambda rng, y: 5 + (2 * y - 1) * (2 + rng.binomial(3, 0.2, len(y))),
    "film id": lambda rng, y: 2 * rng.integers(0, 15, len(y)) + y,
    "incomplete": lambda rng, y: np.where(rng.random(len(y)) < 0.3, np.nan, y ^ IS_FIRST),
}
RESPONSES = {
    "count": lambda rng, y: rng.poisson(2 + 2 * y),
    "count that is mostly 0 at rest": lambda rng, y: rng.poisson(0.05 + 3.5 * y),
    "separating count": lambda rng, y: rng.poisson(1 + 19 * y),
    "rare event": lambda rng, y: rng.poisson(0.03, len(y)),
    "d = 3": lambda rng, y: rng.normal(3 * y),
    "d = 8": lambda rng, y: rng.normal(8 * y),
    "d = 30": lambda rng, y: rng.normal(30 * y),
    "rounded": lambda rng, y: rng.normal(60 + 30 * y, 2).round(),
    "skewed": lambda rng, y: rng.lognormal(6 * y),
    "subject levels": lambda rng, y: rng.normal(7 * y) + rng.normal(0, 20, 20).repeat(12),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", [*CODES, *RESPONSES])
def test_codes_are_excluded_and_responses_stay(name, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, ROW_COUNT)
    assert is_feature((CODES | RESPONSES)[name](rng, y), y) == (name in RESPONSES)


@pytest.mark.parametrize("has_error", [False, True])
@pytest.mark.parametrize(("maximum", "step"), [(9, 1), (9, 0.5), (100, 1), (1, 1e-6)])
def test_thresholded_rating_is_excluded(maximum, step, has_error):
    values = np.round(np.random.default_rng(0).uniform(0, maximum, ROW_COUNT) / step) * step
    y = (values > 0.55 * maximum) ^ (IS_FIRST & has_error)
    assert not is_feature(values, y)
    assert not is_feature(-values, y)


def test_rating_scale_is_excluded_from_a_small_table():
    values = np.random.default_rng(0).integers(2, 19, 24) / 2
    assert not is_feature(values, values > 5, row_count=4)


def test_wide_table_keeps_every_strong_response():
    y, rng = np.arange(48) % 2, np.random.default_rng(0)
    responses = pd.DataFrame(rng.normal(3 * y, 1, (1500, 48)).T).add_prefix("f")
    assert not get_excluded(load_frame(make_table(rng.normal(size=48), y).join(responses)), "column")


def test_ratings_behind_quadrants_are_excluded():
    valence, arousal = np.random.default_rng(0).uniform(1, 9, (2, ROW_COUNT))
    frame = make_table(valence, 2 * (valence > 5) + (arousal > 5))
    frame = frame.assign(arousal=arousal, is_positive=1 * ((valence > 5) ^ IS_FIRST))
    assert load_frame(frame).feature_names == ("noise",)


def test_rating_split_within_each_subject_is_excluded():
    rng = np.random.default_rng(0)
    values = rng.normal(rng.normal(50, 20, (20, 1)), 10, (20, 12))
    assert not is_feature(values.ravel(), (values > np.median(values, axis=1, keepdims=True)).ravel())


def test_marker_that_is_0_in_baselines_is_excluded():
    frame = make_noise_intervals(n_subjects=10)
    frame = frame[frame["interval"].isin(["baseline", "1"])]
    frame = frame[(np.random.default_rng(0).random(60) < 0.7).repeat(2)]
    frame["marker"] = (pd.factorize(frame["emotion"])[0] + 1) * (frame["interval"] != "baseline")
    assert "determines the label" in get_excluded(load_frame(frame), "column")["marker"]


def test_init_agrees_and_listed_columns_override(tmp_path):
    y = np.random.default_rng(0).integers(0, 2, ROW_COUNT)
    frame = make_table(y ^ IS_FIRST, y)
    config, text = initialize_config(tmp_path, frame)
    assert config["data"]["feature_columns"] == ["noise"]
    assert "all but determines the label" in text
    assert load_frame(frame, feature_columns=["noise", "x"]).feature_names == ("noise", "x")


@pytest.mark.parametrize("rating", ["valence", "arousal"])
def test_real_rating_is_the_only_column_lost(rating):
    path = get_shared_path("data/physio/case/ratings.csv")
    frame = pd.read_csv(path)
    frame["emotion"] = np.where(frame[rating] >= 5, "high", "low")
    assert list(get_excluded(load_frame(frame, stimulus_column="video"), "column")) == [rating]
    assert not get_excluded(load_file(path, label_column="video"), "column")


def make_composition(shares):
    """Return 10 rows for each subject, of which the given share has the first label."""
    frame = make_noise_table(len(shares), 5, labels=["unused"])
    return frame.assign(emotion=np.where(np.arange(10) < 10 * np.array(shares)[:, None], "a", "b").ravel())


@pytest.mark.parametrize("shares", [[0, 1] * 4, [0, 1, 0, 1, 0.5, 0.5], [0.1, 0.9] * 4])
def test_subject_standardization_is_refused_where_most_subjects_have_about_one_label(shares):
    with pytest.raises(InputError, match="most subjects have one label"):
        load_frame(make_composition(shares), {"standardization": "subject"})


@pytest.mark.parametrize("shares", [[0.1] * 8, [0.3, 0.7] * 4, [0, 1, 0.5, 0.5, 0.4]])
def test_subject_standardization_accepts_classes_that_vary_within_subjects(shares):
    dataset = load_frame(make_composition(shares), {"standardization": "subject"})
    np.testing.assert_allclose(dataset.X[:10].mean(axis=0), 0, atol=1e-12)
