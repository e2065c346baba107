"""Prediction on tables: column matching, preprocessing, ids and rejection."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from emorun import InputError
from tests.factories.experiments import train_quickly
from tests.factories.tables import FEATURES, make_trial_intervals, make_trials

NEW = make_trials(4, seed=1)
RESULT_COLUMNS = ["y_pred", "confidence"]


@pytest.fixture(scope="module")
def model():
    return train_quickly(make_trials(30, effect=3), feature_selection="sfs", max_features=2)


def convert_to_wide(frame, fields):
    wide = frame.pivot(index="subject", columns=fields, values=FEATURES)
    return wide.set_axis(["-".join(name) for name in wide], axis=1)


def test_only_the_selected_features_are_needed_in_any_order_and_case(model):
    expected = model.predict(NEW)
    assert model.feature_names == ("HR", "SCL")
    assert list(expected) == [
        "row_number",
        "subject",
        "stimulus",
        "n_imputed",
        "out_of_range",
        *RESULT_COLUMNS,
        "rejected",
    ]
    assert list(expected["subject"]) == list(NEW["subject"])
    changed = pd.DataFrame({"note": "text", " scl": NEW["SCL"], "Hr": NEW["HR"]})
    assert_frame_equal(model.predict(changed), expected.drop(columns=["subject", "stimulus"]))


@given(st.lists(st.integers(0, len(NEW) - 1), min_size=1, max_size=8), st.floats(0, 1))
def test_a_prediction_depends_on_its_row_and_the_threshold_alone(model, rows, threshold):
    expected = model.predict(NEW).iloc[rows].reset_index()
    actual = model.predict(NEW.iloc[rows].assign(emotion="other"), threshold=threshold)
    assert list(actual["confidence"]) == pytest.approx(list(expected["confidence"]))
    assert list(actual["rejected"]) == list(actual["confidence"] < threshold)
    assert actual["y_pred"].equals(expected["y_pred"].mask(actual["rejected"]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (NEW.drop(columns="HR"), {}, "no column 'HR'"),
        (NEW.assign(HR=["high", *NEW["HR"][1:]]), {}, "row 1, column 'HR': 'high' is not a number"),
        (NEW.assign(HR=[70, 1e40, *NEW["HR"][2:]]), {}, "row 2, column 'HR': 1e.40 is more than"),
        (NEW.assign(HR=np.nan, SCL=np.nan), {}, "no value in any row"),
        (NEW[FEATURES].to_numpy(), {}, "Pass a DataFrame"),
        ("speech.wav", {}, "trained on a table"),
        (".", {}, "trained on a table"),
        (NEW, {"threshold": 90}, "from 0 to 1"),
        (NEW, {"threshold": np.nan}, "from 0 to 1"),
        (NEW, {"level": "frame"}, "speech models only"),
        (NEW, {"overrides": ["preprocessing.standardization=subject"]}, "the model fixes this setting"),
        (make_trial_intervals(), {}, "trained on a table without them"),
    ],
)
def test_invalid_input_is_refused(model, data, options, message):
    with pytest.raises(InputError, match=message):
        model.predict(data, **options)


def test_overrides_describe_the_new_table(model):
    renamed = NEW.rename(columns={"subject": "id"}).assign(HR=[-99, *NEW["HR"][1:]])
    actual = model.predict(renamed, overrides=["data.subject_column=id", "data.na_values=[-99]"])
    assert_frame_equal(actual, model.predict(NEW.assign(HR=[np.nan, *NEW["HR"][1:]])))


def test_the_sheet_of_the_training_file_does_not_apply_to_a_csv_file(tmp_path):
    make_trials().to_excel(tmp_path / "study.xlsx", sheet_name="Trials", index=False)
    NEW.to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    model = train_quickly({"data": {"path": tmp_path / "study.xlsx", "sheet": "Trials"}})
    assert_frame_equal(model.predict(tmp_path / "new.csv"), model.predict(NEW))


def test_subject_standardization_removes_offsets_and_needs_enough_rows():
    model = train_quickly(make_trials(), preprocessing={"standardization": "subject"})
    shifted = NEW.assign(HR=2 * NEW["HR"] + 100 * NEW["subject"].astype(int))
    assert_frame_equal(model.predict(shifted), model.predict(NEW))
    assert len(model.predict(NEW[:9])) == 9
    with pytest.raises(InputError, match=r"at least 3 rows .* '001' \(2\)"):
        model.predict(NEW[:8])
    with pytest.raises(InputError, match="no column 'subject'"):
        model.predict(NEW[FEATURES])


def test_interval_rows_are_reduced_as_in_training():
    frame = make_trial_intervals()
    model = train_quickly(frame, models={"knn": {"nodes": 1}})
    predictions = model.predict(frame.drop(columns="emotion"))
    assert list(predictions["row_number"]) == list(range(1, len(frame), 3))
    assert list(predictions["y_pred"]) == list(frame["emotion"][::3])
    with pytest.raises(InputError, match="trained on baseline and interval rows"):
        model.predict(NEW)
    with pytest.raises(InputError, match="per trial is one, but was several"):
        model.predict(make_trial_intervals(names=("baseline", "1")))


def test_intervals_that_training_filtered_out_are_refused():
    frame = make_trial_intervals(names=("baseline", "1", "2", "recovery"))
    model = train_quickly(frame, data={"exclude": {"interval": "recovery"}})
    assert len(model.predict(make_trial_intervals())) == 60
    with pytest.raises(InputError, match="trained without the intervals recovery"):
        model.predict(frame)


@pytest.mark.parametrize("frame", [make_trials(), make_trial_intervals()])
def test_wide_rows_are_told_apart_by_their_ids(frame):
    fields = ["emotion", "stimulus_set", *frame.columns.intersection(["interval"])]
    wide_format = "{feature}-{label}-{stimulus}" + "-{interval}" * ("interval" in frame)
    wide = convert_to_wide(frame, fields)
    model = train_quickly(wide, data={"wide_format": wide_format}, models={"knn": {"nodes": 1}})
    predictions = model.predict(wide)
    assert len(predictions.drop_duplicates(["subject", "stimulus", "label"])) == len(predictions) == 60
    assert list(predictions["y_pred"]) == list(predictions["label"])


def test_aggregated_trials_have_one_prediction():
    frame = make_trial_intervals().drop(columns="interval").assign(trial=np.arange(180) // 3 % 6)
    settings = {"preprocessing": {"aggregation": "mean"}, "data": {"trial_column": "trial"}}
    predictions = train_quickly(frame, models={"knn": {"nodes": 1}}, **settings).predict(frame)
    assert list(predictions["y_pred"]) == list(frame["emotion"][::3])
    assert list(predictions["trial"]) == list(frame["trial"][::3].astype(str))


def test_row_of_missing_values_does_not_shift_later_predictions(model, tmp_path):
    frame = NEW[["HR", "SCL"]].copy()
    frame.iloc[1] = np.nan
    frame.to_csv(tmp_path / "new.csv", index=False, na_rep="NA")
    expected = model.predict(NEW)[["row_number", *RESULT_COLUMNS]].drop(index=1)
    for data in (frame, tmp_path / "new.csv"):
        predictions = model.predict(data)
        assert predictions["n_imputed"][1] == 2
        assert_frame_equal(predictions[list(expected)].drop(index=1), expected)


def test_all_missing_features_are_named(model):
    with pytest.raises(InputError, match=r"no column 'HR'.*Also missing: SCL"):
        model.predict(NEW.drop(columns=["HR", "SCL"]))


def test_single_override_may_be_a_string(model):
    predictions = model.predict(NEW.rename(columns={"subject": "id"}), overrides="data.subject_column=id")
    assert_frame_equal(predictions, model.predict(NEW))


def test_labelled_intervals_are_predicted_in_any_row_order():
    frame = make_trial_intervals()
    model = train_quickly(frame)
    expected = model.predict(frame.drop(columns="emotion"))
    predictions = model.predict(frame.sort_values("interval", kind="stable"))
    assert_frame_equal(predictions.drop(columns="row_number"), expected.drop(columns="row_number"))


@pytest.mark.parametrize("data", [{}, {"block_column": "run"}])
def test_block_ids_are_copied_and_never_needed(data):
    column = data.get("block_column", "trial_block")
    model = train_quickly(make_trials().assign(**{column: np.arange(60) // 3}), data=data)
    assert list(model.feature_names) == FEATURES
    predictions = model.predict(NEW.assign(**{column: ["", *["a"] * 23]}))
    assert list(predictions["block"]) == ["", *["a"] * 23]
    assert_frame_equal(predictions.drop(columns="block"), model.predict(NEW))


def test_padded_ids_matter_only_where_rows_are_grouped(model):
    new = NEW.assign(subject=["0", *NEW["subject"][1:]])
    assert list(model.predict(new)["subject"][:2]) == ["0", "000"]
    with pytest.raises(InputError, match="both '0' and '000'"):
        train_quickly(make_trials(), preprocessing={"standardization": "subject"}).predict(new)
