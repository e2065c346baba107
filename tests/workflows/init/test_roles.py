"""`init` finds the role columns of real-world tables, or lists the candidates."""

import numpy as np
import pandas as pd
import pytest

from emorun.core.errors import InputError
from tests.factories.configs import initialize_config
from tests.factories.tables import (
    STUDY_FEATURES,
    make_noise_intervals,
    make_noise_table,
    make_study,
    make_wide_frame,
)


def get_roles(config):
    return tuple(config["data"].get(f"{role}_column") for role in ("subject", "stimulus", "label"))


@pytest.mark.parametrize(
    "names",
    [
        ("Participant", "Film", "Condition"),
        ("ID", "Video", "Label"),
        ("VP", "Reiz", "Bedingung"),
        ("subjectID", "clip_no", "emotion_label"),
        ("Participant Number", "Stimulus Set", "Target Emotion"),
        ("who", "picture", "what"),  # by their values
    ],
)
def test_roles_are_found(tmp_path, names):
    config, _ = initialize_config(tmp_path, make_study(names))
    assert get_roles(config) == names
    assert config["data"]["feature_columns"] == STUDY_FEATURES


def test_film_column_that_holds_emotions_is_the_label(tmp_path):
    config, _ = initialize_config(tmp_path, make_study(("VP", "Set", "Film")))
    assert get_roles(config) == ("VP", "Set", "Film")


def test_label_beside_its_code_is_not_ambiguous(tmp_path):
    frame = make_study(("VP", "Set", "Label"))
    frame.insert(0, "class", pd.factorize(frame["Label"])[0])
    config, _ = initialize_config(tmp_path, frame)
    assert (config["data"]["label_column"], config["data"]["feature_columns"]) == ("Label", STUDY_FEATURES)


@pytest.mark.parametrize(
    ("role", "first", "second"),
    [("subject", "Participant", "Speaker"), ("label", "Label", "Class"), ("stimulus", "Film", "Picture")],
)
def test_ambiguous_role_is_refused_until_an_option_settles_it(tmp_path, role, first, second):
    frame = make_study(("Participant", "Film", "Label"))
    frame[second] = np.random.default_rng(0).choice(["u", "v"], len(frame))
    with pytest.raises(InputError, match=rf"(?s)'{first}'.*'{second}'.*--{role} COLUMN"):
        initialize_config(tmp_path, frame)
    assert not (tmp_path / "data.yaml").exists()
    for options in ([f"--{role}", first.lower()], ["--set", f"data.{role}_column={first}"]):
        assert initialize_config(tmp_path, frame, *options)[0]["data"][f"{role}_column"] == first


def test_unknown_label_lists_the_candidates(tmp_path):
    frame = make_study(("VP", "Set", "Foo"), labels=("x", "y", "z"))
    with pytest.raises(InputError, match=r"(?s)which column is the label.*'Foo' \(3 values: x, y, z\)"):
        initialize_config(tmp_path, frame)


def test_row_id_is_not_taken_for_the_subject(tmp_path):
    frame = make_study().drop(columns="Participant").assign(ID=range(48))
    with pytest.raises(InputError, match="'ID' differs in every row"):
        initialize_config(tmp_path, frame)
    assert initialize_config(tmp_path, frame, "--subject", "ID")[0]["data"]["subject_column"] == "ID"


def test_optional_role_can_be_declined(tmp_path):
    config, text = initialize_config(tmp_path, make_study(), "--stimulus", "none")
    assert "stimulus_column" not in config["data"]
    assert list(config["cv"]) == ["subject"]
    assert "scores noise below chance" in text


def test_rating_is_split_at_its_median(tmp_path):
    frame = make_study().drop(columns="Condition").assign(Valence=np.resize([2, 7, 3, 6, 9, 4], 48))
    assert initialize_config(tmp_path, frame)[0]["data"]["label_bins"] == {"low": 2, "high": 6}
    frame["Arousal"] = np.random.default_rng(0).uniform(1, 9, 48)
    with pytest.raises(InputError, match=r"(?s)'Valence'.*'Arousal'"):
        initialize_config(tmp_path, frame)
    config, _ = initialize_config(tmp_path, frame, "--label", "Arousal")
    assert config["data"]["feature_columns"] == STUDY_FEATURES


def test_class_codes_are_not_binned(tmp_path):
    config, _ = initialize_config(tmp_path, make_study(labels=range(1, 7)))
    assert "label_bins" not in config["data"]


def test_trial_column_is_set_only_where_it_divides_trials(tmp_path):
    config, _ = initialize_config(tmp_path, make_study(n_rows=2).assign(Trial=[1, 2] * 48))
    assert config["data"]["trial_column"] == "Trial"
    config, _ = initialize_config(tmp_path, make_study(n_rows=2).assign(Trial=np.arange(96) // 2))
    assert ("trial_column" in config["data"], config["data"]["feature_columns"]) == (False, STUDY_FEATURES)


def test_baseline_rows_mark_the_interval_column(tmp_path):
    frame = make_noise_intervals().rename(columns={"interval": "Phase"})
    assert initialize_config(tmp_path, frame)[0]["data"]["interval_column"] == "Phase"


def test_baseline_class_is_not_an_interval(tmp_path):
    config, _ = initialize_config(tmp_path, make_study(labels=("baseline", "stress", "amusement")))
    assert "interval_column" not in config["data"]


def test_interval_column_without_baseline_is_ignored(tmp_path):
    config, text = initialize_config(tmp_path, make_study(n_rows=2).assign(interval=[1, 2] * 48))
    assert config["data"]["ignore_columns"] == ["interval"]
    assert "needs `baseline` rows" in text


@pytest.mark.parametrize(
    "pattern",
    [
        "{feature}_{label}_{stimulus}",
        "{stimulus}.{label}.{feature}",
        "{feature}_{label}_{stimulus}_{interval}",
    ],
)
def test_wide_format_is_found(tmp_path, pattern):
    make_long_frame = make_noise_intervals if "interval" in pattern else make_noise_table
    frame = make_wide_frame(make_long_frame(labels=("fear", "joy", "neutral")), pattern)
    config, _ = initialize_config(
        tmp_path, frame.rename(columns={"subject": "ID"}).assign(Group=list("uv") * 3)
    )
    assert config["data"]["wide_format"] == pattern
    assert config["data"]["feature_columns"] == ["HR", "SCL µS", "skin_temp"]


def test_wide_format_with_unknown_labels_needs_its_pattern(tmp_path):
    pattern = "{feature}_{label}_{stimulus}"
    frame = make_wide_frame(make_noise_table(labels=("u", "v")), pattern)
    with pytest.raises(InputError, match="--wide-format"):
        initialize_config(tmp_path, frame)
    assert initialize_config(tmp_path, frame, "--wide-format", pattern)[0]["data"]["wide_format"] == pattern


def test_block_column_keeps_its_role(tmp_path):
    frame = make_noise_table(n_rows_per_trial=4).assign(
        trial=[1, 2, 3, 4] * 36, trial_block=np.arange(144) // 2
    )
    config, text = initialize_config(tmp_path, frame)
    assert (config["data"]["trial_column"], config["data"]["block_column"]) == ("trial", "trial_block")
    assert config["data"]["feature_columns"] == ["HR", "SCL µS", "skin_temp"]
    assert "72 blocks" in text


def test_trial_column_divides_rated_recordings(tmp_path):
    frame = make_study().drop(columns=["Condition", "Film Set"]).assign(Trial=np.arange(48) % 6)
    config, _ = initialize_config(tmp_path, frame.assign(Valence=np.random.default_rng(0).uniform(1, 9, 48)))
    assert config["data"]["trial_column"] == "Trial"
