"""From recordings to a result in two commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emorun import InputError, run_experiment
from tests.factories.cli import run_cli
from tests.factories.corpora import write_corpus
from tests.factories.extraction import CHANNELS, extract_events, list_events, make_event, write_recording


def test_extract_and_run_lead_from_signals_to_a_result(tmp_path):
    for subject in range(4):
        write_recording(tmp_path / f"<i>{subject}.csv", subject)
    events = pd.DataFrame(
        [event for subject in range(4) for event in list_events(f"<i>{subject}.csv", f"0{subject}")]
    )
    events.sample(frac=1, random_state=0).to_csv(tmp_path / "events.csv", index=False)
    (tmp_path / "lab.yaml").write_text("recordings:\n  path: events.csv\n  channels: {ecg: ECG, eda: EDA}\n")
    stdout = run_cli("extract", "lab.yaml", "-o", "features", cwd=tmp_path).stdout
    assert "RSA is missing in every window; the most frequent problem: shorter than 30 s." in stdout
    directory = tmp_path / "features"

    intervals = pd.read_csv(directory / "intervals.csv", dtype={"subject": str})
    assert list(intervals.columns) == [
        "subject",
        "stimulus_set",
        "emotion",
        "interval",
        "HR",
        "RSA",
        "SCL",
        "SRR",
    ]
    is_aroused = (intervals["emotion"] == "fear") & (intervals["interval"] != "baseline")
    np.testing.assert_allclose(intervals["HR"], 65 + 12 * is_aroused, atol=2.5)
    quality = pd.read_csv(directory / "quality.csv")
    assert quality["feature"].value_counts().to_dict() == {"RSA": 64}
    assert f"Signals: {Path('features/quality.html')}" in stdout
    assert "<i>" not in (directory / "quality.html").read_text("utf-8")

    tables = run_experiment(directory / "config.yaml", jobs=1)
    assert set(tables["accuracy"]["cv"]) == {"subject", "subject-stimulus"}
    assert tables["accuracy"]["accuracy"].min() > 0.85
    from_trials = run_experiment(
        {"data": {"path": directory / "trials.csv", "ignore_columns": "RSA"}}, models=["lda"], jobs=1
    )
    np.testing.assert_allclose(
        from_trials["predictions"]["confidence"], tables["predictions"]["confidence"], atol=1e-6
    )


def test_repeated_conditions_get_a_trial_column(tmp_path):
    write_recording(tmp_path / "a.csv")
    tables = extract_events(tmp_path, [make_event("a.csv", onset, 30) for onset in (10, 50)], CHANNELS)
    assert tables["trials.csv"]["trial"].tolist() == [1, 2]
    np.testing.assert_allclose(tables["trials.csv"]["HR"], [77, 65], atol=1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"onset": 150}, r"events.csv, row 3: 150 to 180 s lies outside a.csv \(0 to 162 s\)"),
        ({"file": "b.csv"}, r"events.csv, row 3: recording 'b.csv' not found"),
        ({"duration": 0}, r"row 3: duration must be above 0"),
        ({"onset": "1:30"}, r"row 3, column 'onset'.*seconds"),
        ({"onset": 10}, r"row 3: overlaps another trial"),
        ({"onset": 30}, r"row 3: overlaps another trial"),
        ({"subject": ""}, r"row 3: subject is empty"),
        ({"probe_times": "soon"}, r"row 3: probe_times 'soon'"),
    ],
)
def test_an_invalid_event_names_its_row(tmp_path, changes, message):
    write_recording(tmp_path / "a.csv")
    with pytest.raises(InputError, match=message):
        extract_events(
            tmp_path, [make_event("a.csv", 10, 30), make_event("a.csv", 50, 30) | changes], CHANNELS
        )
    assert not (tmp_path / "output").exists()


def test_probe_times_relative_to_the_onset_are_refused(tmp_path):
    write_recording(tmp_path / "a.csv")
    events = [make_event("a.csv", onset, 30, probe_times="12 20") for onset in (10, 50)]
    with pytest.raises(InputError, match=r"row 3: the probe at 12 s lies outside .* \(50 to 80 s\)"):
        extract_events(tmp_path, events, {"startle": "ECG"})


def test_speech_functionals_lead_to_a_result(tmp_path):
    write_corpus(tmp_path, n_files=4)
    (tmp_path / "voices.yaml").write_text("audio: {path: manifest.csv, features: functionals}")
    assert "24 segments" in run_cli("extract", "voices.yaml", "-o", "features", cwd=tmp_path).stdout
    assert run_experiment(tmp_path / "features/config.yaml", jobs=1)["accuracy"]["accuracy"].min() > 0.9


def test_an_extraction_into_its_session_directory_can_be_repeated(tmp_path):
    directory = tmp_path / "output"
    directory.mkdir()
    (directory / "EDA.csv").write_text("1700000000\n4\n" + "".join(f"{2 + n / 1000}\n" for n in range(80)))
    events = [make_event("output", 0, 15)]
    first, second = (extract_events(tmp_path, events, {"eda": "EDA"})["trials.csv"] for _ in range(2))
    assert first["SCL"].item() == second["SCL"].item() == pytest.approx(2.0295)
