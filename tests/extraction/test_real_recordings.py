"""Measures against the annotations and published values of real recordings."""

import numpy as np
import pandas as pd
import pytest
import wfdb

from tests.extraction.helpers import extract_events, make_event
from tests.helpers import get_shared_path


def get_raw_path(name):
    return get_shared_path(f"data/physio/raw/{name}")


def test_heart_rate_follows_the_annotations_of_mit_bih_record_100(tmp_path):
    path = get_raw_path("wfdb/100.hea")
    annotations = wfdb.read_annotations(path.with_suffix(".atr"))
    beats = annotations.sample[np.array(annotations.symbol) != "+"] / 360
    expected = [60 / np.diff(beats[beats // 180 == index]).mean() for index in range(10)]
    actual = extract_events(tmp_path, [make_event(path, 0, 1800)], {"ecg": "MLII"}, n_intervals=10)[
        "intervals.csv"
    ]["HR"]
    np.testing.assert_allclose(actual, expected, atol=0.5)


def test_pep_follows_the_labels_of_pepbench(tmp_path):
    expected = pd.read_csv(get_raw_path("pepbench/beats.csv")).groupby("subject")["pep_ms"].mean()
    events = [
        make_event(get_raw_path(f"pepbench/subject_{number}.csv"), 0, 60, subject=number) for number in (1, 2)
    ]
    actual = extract_events(tmp_path, events, {"ecg": "ecg", "icg": "icg_der"}, n_intervals=1)["trials.csv"][
        "PEP"
    ]
    np.testing.assert_allclose(actual, expected, atol=12)


def test_facial_emg_follows_the_published_oxazepam_responses(tmp_path):
    published = pd.read_csv(get_raw_path("oxazepam/events.csv"))
    events = [
        make_event(
            get_raw_path(f"oxazepam/subject_{row.subject:02}.csv"),
            row.onset + 1.9,
            2,
            baseline_onset=row.onset - 2,
            baseline_duration=1.9,
        )
        for row in published.itertuples()
    ]
    channels = {"corrugator": "corrugator_rect", "zygomaticus": "zygomatic_rect"}
    intervals = extract_events(tmp_path, events, channels, n_intervals=1)["intervals.csv"]
    for name, column in [("CS", "corrugator"), ("ZM", "zygomatic")]:
        correlation = np.corrcoef(np.diff(np.log(intervals[name]))[::2], published[column])[0, 1]
        assert correlation > 0.95


@pytest.mark.parametrize(
    ("name", "duration", "channels", "expected_ranges"),
    [
        (
            "biopac/physio-5.0.1.acq",
            61.8,
            {"eda": "EDA - GSR100C", "ecg": "EKG - ERS100C", "resp": "RESP - RSP100C"},
            {"SCL": (3.71, 3.73), "HR": (50, 100), "RR": (6, 25)},
        ),
        ("biopac/physio-5.0.1-c.acq", 61.8, {"eda": "EDA - GSR100C"}, {"SCL": (3.71, 3.73)}),
        ("edf/supine_1min.edf", 60, {"ecg": "ECG"}, {"HR": (50, 100)}),
        (
            "wfdb/03700181.dat",
            600,
            {"ecg": "MCL1", "bp": "ABP", "resp": "RESP"},
            {"HR": (110, 130), "SBP": (35, 60), "RR": (10, 25)},
        ),
        ("wfdb/041s.hea", 16, {"ppg": "PLETH", "bp": "ABP"}, {"HR": (85, 105), "SBP": (70, 95)}),
        (
            "bids/sub-01/func/sub-01_task-cuedSGT_run-01_physio.tsv.gz",
            500,
            {"ppg": "cardiac", "resp": "respiratory"},
            {"HR": (50, 100), "RR": (8, 25)},
        ),
        (
            "empatica/long",
            300,
            {"eda": "EDA", "temperature": "TEMP", "activity": "ACC"},
            {"SCL": (0.01, 20), "FT": (20, 40), "ACT": (0, 1)},
        ),
        (
            "facial_emg/biopac_export.txt",
            13,
            {"corrugator": "Corr Raw", "zygomaticus": "Zyg Raw"},
            {"CS": (1e-3, 0.05), "ZM": (5e-4, 0.05)},
        ),
        (
            "neurokit/bio_resting_8min_100hz.csv",
            500,
            {"ecg": "ECG", "eda": "EDA", "resp": "RSP"},
            {"HR": (50, 100), "SRR": (0.5, 4), "RR": (5, 25)},
        ),
    ],
)
def test_each_format_gives_plausible_values(tmp_path, name, duration, channels, expected_ranges):
    tables = extract_events(
        tmp_path, [make_event(get_raw_path(name), 0, duration)], channels, n_intervals=1, sampling_rate=100
    )
    for measure, (lower, upper) in expected_ranges.items():
        assert lower <= tables["trials.csv"][measure].item() <= upper


def test_ecg_and_ppg_give_the_same_heart_rate(tmp_path):
    events = [make_event(get_raw_path("neurokit/bio_resting_5min_100hz.csv"), 0, 300)]
    rates = [
        extract_events(tmp_path, events, {name: name}, sampling_rate=100)["intervals.csv"]["HR"]
        for name in ("ecg", "ppg")
    ]
    np.testing.assert_allclose(*rates, atol=0.5)


def test_a_saturated_recording_gives_no_value(tmp_path):
    tables = extract_events(
        tmp_path, [make_event(get_raw_path("edf/eda_slow_signal.edf"), 0, 28)], {"eda": "EDA"}
    )
    assert tables["intervals.csv"][["SCL", "SRR"]].isna().all(axis=None)
    assert tables["quality.csv"]["problem"].str.contains("saturated|flat").all()
