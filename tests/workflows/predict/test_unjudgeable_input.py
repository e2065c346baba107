"""`predict` refuses partial sessions and features outside the training range, and marks single rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import emorun
from emorun import InputError
from emorun.storage.model_file import FeatureRanges
from tests.factories.cli import run_cli
from tests.factories.experiments import train_quickly, write_changed
from tests.factories.paths import FIXTURES, get_shared_path
from tests.factories.tables import make_trial_intervals, make_trials

STANDARDIZED = {"preprocessing": {"standardization": "subject"}}


def add_temperature(frame):
    return frame.assign(temperature=33 + frame["noise_a"] / 2).drop(columns="noise_a")


def make_embeddings(seed, shift=0.0):
    frame, rng = make_trials(seed=seed)[["subject", "stimulus_set", "emotion"]], np.random.default_rng(seed)
    return frame.join(pd.DataFrame(rng.normal(np.resize([shift, 0], 40), 1, (60, 40))).add_prefix("e"))


NEW = add_temperature(make_trials(4, seed=1))


@pytest.fixture(scope="module")
def model():
    return train_quickly(add_temperature(make_trials(20)))


@pytest.mark.parametrize("row_count", [1, 24])
def test_other_unit_is_refused(model, row_count):
    new = NEW[:row_count]
    assert not model.predict(new)["out_of_range"].any()
    with pytest.raises(InputError, match=r"'temperature' \(median 9\d.*training 3\d"):
        model.predict(new.assign(temperature=new["temperature"] * 1.8 + 32))


def test_dropout_does_not_hide_another_unit(model):
    with pytest.raises(InputError, match="'temperature'"):
        model.predict(NEW.assign(temperature=[32, np.nan, *[91.0] * 22]))


@pytest.mark.parametrize("others", [33.0, np.nan])
def test_single_rows_are_marked(model, others):
    predictions = model.predict(NEW.assign(temperature=[91, *[others] * 23]))
    assert predictions["out_of_range"].tolist() == [True, *[False] * 23]
    assert predictions["y_pred"].notna().all()


def test_extreme_subject_is_marked_but_not_refused(model):
    training = add_temperature(make_trials(20))["temperature"]
    new = NEW[:6].assign(temperature=training.max() + 1.5 * np.ptp(training))
    assert model.predict(new)["out_of_range"].all()


def test_one_moderate_outlier_among_many_features_marks_no_row():
    frame = make_trials()[["subject", "stimulus_set", "emotion"]]
    frame = frame.join(pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (60, 250))).add_prefix("e"))
    new = frame[:10].copy()
    new.loc[0, "e0"], new.loc[1, "e0"], new.loc[2, ["e0", "e1", "e2"]] = 3, 6, 3
    predictions = train_quickly(frame, models=["knn"]).predict(new)
    assert predictions["out_of_range"].tolist() == [False, True, True, *[False] * 7]


def test_larger_unit_is_marked():
    frame = make_trials().assign(RMSSD=np.random.default_rng(0).uniform(10, 150, 60))
    assert train_quickly(frame).predict(frame.assign(RMSSD=frame["RMSSD"] / 1000))["out_of_range"].all()


@pytest.mark.parametrize("settings", [{}, STANDARDIZED])
def test_many_shifted_medians_are_refused(tmp_path, settings):
    train_quickly(make_embeddings(0), **settings).save(tmp_path / "model")
    model = emorun.load_model(tmp_path / "model")
    assert len(model.predict(make_embeddings(1, 1.0))) == 60
    with pytest.raises(InputError, match="20 of its 40 features have a median outside"):
        model.predict(make_embeddings(1, 5.0))


def test_partial_session_is_refused_under_standardization():
    frame = make_trial_intervals().drop(columns="interval")
    model = train_quickly(frame, **STANDARDIZED)
    assert len(model.predict(frame[:27])) == 27
    with pytest.raises(InputError, match=r"at least 9 rows .* '001' \(8\)"):
        model.predict(frame[:26].drop(columns="emotion"))


def test_half_a_session_with_one_label_is_refused():
    frame = make_trials().query("emotion != 'calm'")
    model, half = train_quickly(frame, **STANDARDIZED), frame.query("emotion == 'fear'")
    with pytest.raises(InputError, match="one value in column 'emotion': '000'"):
        model.predict(half)
    assert len(model.predict(frame.query("stimulus_set == 'A'").assign(emotion="unknown"))) == 20


def test_partial_session_is_refused_under_pooled_reactivity():
    frame = make_trial_intervals()
    model = train_quickly(frame)
    assert len(model.predict(frame[:9])) == 3
    with pytest.raises(InputError, match=r"pooled .* at least 3 trials .* '000' \(2\)"):
        model.predict(frame[:6])


def test_one_trial_suffices_where_training_needed_no_more():
    unpooled = make_trial_intervals(names=("baseline", "1"))
    assert len(train_quickly(unpooled).predict(unpooled[:2])) == 1
    one_trial_each = make_trial_intervals().assign(subject=np.arange(180) // 3)
    assert len(train_quickly(one_trial_each).predict(one_trial_each[:3])) == 1


def test_models_of_format_1_are_checked_by_their_scaler_and_the_other_subjects():
    model = emorun.load_model(FIXTURES / "models" / "lda.emorun")
    new, name = pd.read_csv(FIXTURES / "inputs" / "new_trials.csv"), model.feature_names[0]
    assert not model.predict(new)["out_of_range"].any()
    with pytest.raises(InputError, match=f"'{name}'"):
        model.predict(new.assign(**{name: new[name] + 1000}))
    model = emorun.load_model(FIXTURES / "models" / "intervals.emorun")
    with pytest.raises(InputError, match="Subjects with fewer"):
        model.predict(pd.read_csv(FIXTURES / "inputs" / "intervals.csv")[:-15])


def test_damaged_ranges_are_refused(model, tmp_path):
    for ranges in (
        FeatureRanges(np.zeros(1), np.ones(1)),
        replace(model.stored.table.ranges, minima=np.zeros(5)),
    ):
        write_changed(tmp_path / "model", model, ranges=ranges)
        with pytest.raises(InputError, match="damaged"):
            emorun.load_model(tmp_path / "model")


def test_command_writes_nothing_on_refusal(model, tmp_path):
    model.save(tmp_path / "model")
    NEW.assign(temperature=91).to_csv(tmp_path / "new.csv", index=False)
    process = run_cli("predict", "model", "new.csv", "-o", "out.csv", cwd=tmp_path, expected_status=2)
    assert "'temperature'" in process.stderr
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(("name", "subject"), [("trials", 7), ("intervals", 2), ("windows", 7)])
def test_extreme_real_subject_is_accepted(name, subject):
    frame = pd.read_csv(get_shared_path(f"data/physio/case/{name}.csv"))
    model = train_quickly(frame[frame["subject"] != subject])
    assert model.predict(frame[frame["subject"] == subject])["y_pred"].notna().all()
