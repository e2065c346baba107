"""Measures against the annotations and published values of real recordings."""

import numpy as np
import pandas as pd
import pytest
import wfdb
from scipy.signal import find_peaks

from tests.factories.extraction import analyze_signal, extract_events, make_event, measure_signals
from tests.factories.paths import get_shared_path
from tests.factories.signals import make_period_series


def get_raw_path(name):
    return get_shared_path(f"data/physio/raw/{name}")


def test_heart_rate_follows_the_annotations_of_mit_bih_record_100(tmp_path):
    path = get_raw_path("wfdb/100.hea")
    annotations = wfdb.read_annotations(path.with_suffix(".atr"))
    times, is_normal = annotations.sample / 360, np.array(annotations.symbol) == "N"
    is_measured = is_normal[:-1] & is_normal[1:] & (times[:-1] // 180 == times[1:] // 180)
    expected = [60 / np.diff(times)[is_measured & (times[1:] // 180 == index)].mean() for index in range(10)]
    actual = extract_events(tmp_path, [make_event(path, 0, 1800)], {"ecg": "MLII"}, n_intervals=10)[
        "intervals.csv"
    ]["HR"]
    np.testing.assert_allclose(actual, expected, atol=0.05)


def test_the_accepted_beats_of_mit_bih_record_100_are_its_normal_beats():
    path = get_raw_path("wfdb/100.hea")
    annotations = wfdb.read_annotations(path.with_suffix(".atr"))
    times, symbols = annotations.sample / 360, np.array(annotations.symbol)
    ecg = wfdb.read_record(path.with_suffix(""), layout="expanded").signals.values[0]
    accepted_times = analyze_signal("ecg", ecg, 360).event_times
    is_match = np.abs(times[:, None] - accepted_times) < 0.02
    assert is_match.any(axis=0).all()
    assert is_match[symbols == "N"].any(axis=1).mean() > 0.995
    assert is_match[np.isin(symbols, ["A", "V"])].any(axis=1).mean() < 0.15


def test_a_noisy_ecg_with_deep_sinus_arrhythmia_keeps_exactly_its_beats():
    ecg = pd.read_csv(get_raw_path("neurokit/bad_500.csv"), header=None)[1].to_numpy()
    assert len(analyze_signal("ecg", ecg, 500).event_times) == 55
    assert measure_signals([(0, 60)], ecg=(ecg, 500))[0]["HR"] == pytest.approx([55.5], abs=0.1)


def compare_wrist_windows(directory):
    """Return, for each minute of an E4 session, the HR from BVP and from IBI, and the device's own values."""
    bvp = pd.read_csv(directory / "BVP.csv", skiprows=2, header=None)[0].to_numpy()
    times, periods = pd.read_csv(directory / "IBI.csv", skiprows=1, header=None).to_numpy().T
    windows = [(start, start + 60) for start in range(0, len(bvp) // 64 - 59, 60)]
    listed = pd.Series(periods).groupby((times // 60).astype(int))
    return pd.DataFrame(
        {
            "ppg": measure_signals(windows, ppg=(bvp, 64))[0]["HR"],
            "ibi": measure_signals(windows, ibi=make_period_series(times, periods))[0]["HR"],
        }
    ).assign(device=60 / listed.mean(), coverage=listed.sum() / 60)


@pytest.mark.parametrize("subjects", [range(2, 14, 2), range(3, 14, 2)], ids=["development", "held-out"])
def test_wrist_heart_rate_follows_the_heart_periods_of_the_device(subjects):
    table = pd.concat(
        compare_wrist_windows(get_raw_path(f"stress_predict/S{number:02}")) for number in subjects
    )
    covered = table[table["coverage"] > 0.8]
    assert len(covered) > 40
    for channel in ("ppg", "ibi"):
        assert covered[channel].notna().mean() >= 0.95
        assert (covered[channel] - covered["device"]).abs().mean() < 1
    # The wrist moves in the other windows, and the device lists only some of their beats.
    disturbed = table[table["coverage"].between(0.2, 0.8)]
    assert (disturbed["ppg"] - disturbed["device"]).abs().max() < 6


def test_a_wrist_in_constant_movement_gives_no_heart_rate():
    assert compare_wrist_windows(get_raw_path("empatica/long"))["ppg"].isna().tolist() == [True, True]


def test_a_raw_ppg_gives_a_heart_rate_only_once_the_sensor_is_attached():
    ppg = pd.read_csv(get_raw_path("heartpy/data2.csv"))["hr"].to_numpy(float)
    rates = measure_signals([(0, 15), (26, 41), (82, 102)], ppg=(ppg, 116.99))[0]["HR"]
    peaks, _ = find_peaks(ppg[round(82 * 116.99) : round(102 * 116.99)], prominence=80)
    np.testing.assert_allclose(rates, [np.nan, np.nan, 60 * 116.99 / np.diff(peaks).mean()], atol=0.3)


def test_pep_follows_the_labels_of_pepbench(tmp_path):
    expected = pd.read_csv(get_raw_path("pepbench/beats.csv")).groupby("subject")["pep_ms"].mean()
    events = [
        make_event(get_raw_path(f"pepbench/subject_{number}.csv"), 0, 60, subject=number) for number in (1, 2)
    ]
    actual = extract_events(tmp_path, events, {"ecg": "ecg", "icg": "icg_der"}, n_intervals=1)["trials.csv"][
        "PEP"
    ]
    np.testing.assert_allclose(actual, expected, atol=3)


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
