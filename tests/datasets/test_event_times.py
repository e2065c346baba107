"""Onsets in seconds, Unix times and dates, on the clock of each recording."""

import datetime

import edfio
import numpy as np
import pandas as pd
import pytest

from emorun.core.errors import InputError
from tests.factories.extraction import extract_events, make_event
from tests.factories.paths import get_shared_path
from tests.factories.signals import make_sensor_noise, make_times

START = pd.Timestamp("2024-07-01 12:00:00")
TIMES = make_times(60, 200)
EDA = 1 + TIMES / 10  # so that a level tells its time
CHANNELS = {"eda": "EDA"}
FORMS = {
    "seconds": lambda time: time,
    "unix": lambda time: START.timestamp() + time,
    "unix ms": lambda time: int(1e3 * (START.timestamp() + time)),
    "unix ns": lambda time: int(1e9 * (START.timestamp() + time)),
    "utc": lambda time: f"{START + pd.Timedelta(seconds=time):%Y-%m-%dT%H:%M:%S.%fZ}",
    "offset": lambda time: f"{START + pd.Timedelta(seconds=time + 7200):%Y-%m-%d %H:%M:%S}+02:00",
    "no zone": lambda time: str(START + pd.Timedelta(seconds=time)),
}


def write_recording(tmp_path, stamps):
    emg = make_sensor_noise(len(TIMES), 0.01) * np.where(np.abs(TIMES - 25.08) < 0.05, 20, 1)
    pd.DataFrame({"time": stamps, "EDA": EDA, "EMG": emg}).to_csv(tmp_path / "a.csv", index=False)


def measure_level(tmp_path, onset, file="a.csv", **settings):
    tables = extract_events(tmp_path, [make_event(file, onset, 10)], CHANNELS, n_intervals=1, **settings)
    return tables["trials.csv"]["SCL"].item(), " ".join(tables["quality.csv"]["problem"])


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_time_names_the_same_samples(tmp_path, form):
    write_recording(tmp_path, START.timestamp() + TIMES)
    format_time = FORMS[form]
    columns = {"baseline_onset": format_time(0), "baseline_duration": 10}
    events = [
        make_event("a.csv", format_time(20), 10, probe_times=f"{format_time(5)} {format_time(25)}", **columns)
    ]
    intervals = extract_events(tmp_path, events, CHANNELS | {"startle": "EMG"}, n_intervals=1)[
        "intervals.csv"
    ]
    np.testing.assert_allclose(intervals["SCL"], [1.5, 3.5], atol=1e-3)
    assert intervals["SM"][1] > 5 * intervals["SM"][0]


def test_local_dates_need_their_zone_beside_unix_times(tmp_path):
    write_recording(tmp_path, START.timestamp() + TIMES)
    with pytest.raises(InputError, match=r"row 2: the events span 2024-07-01 14:00:20.*recordings.time_zone"):
        measure_level(tmp_path, "2024-07-01 14:00:20")
    level, _ = measure_level(tmp_path, "2024-07-01 14:00:20", time_zone="Europe/Berlin")
    assert level == pytest.approx(3.5, abs=1e-3)


def test_utc_is_not_assumed_where_another_zone_fits_too(tmp_path):
    signal = edfio.EdfSignal(np.linspace(1, 9, 8000), 1, label="EDA", physical_dimension="uS")
    recording = edfio.Recording(startdate=START.date())
    edfio.Edf([signal], recording=recording, starttime=datetime.time(12)).write(tmp_path / "a.edf")
    assert measure_level(tmp_path, "2024-07-01T13:06:35", "a.edf")[0] == pytest.approx(5, abs=0.01)
    with pytest.raises(InputError, match=r"Set recordings\.time_zone"):
        measure_level(tmp_path, "2024-07-01T13:06:35Z", "a.edf")


@pytest.mark.parametrize(
    "date_format", ["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S", "%d %b %Y %H:%M:%S"]
)
@pytest.mark.parametrize("day", [1, 14])
def test_onsets_as_a_spreadsheet_saves_them(tmp_path, date_format, day):
    start = START.replace(day=day, hour=15)
    write_recording(tmp_path, start.timestamp() + TIMES)
    onset = (start + pd.Timedelta(seconds=20)).strftime(date_format)
    if day == 1 and "/" in date_format:
        with pytest.raises(InputError, match="can start with the day or with the month"):
            measure_level(tmp_path, onset)
    else:
        assert measure_level(tmp_path, onset)[0] == pytest.approx(3.5, abs=1e-3)


def test_an_event_may_pass_the_end_of_its_recording_slightly(tmp_path):
    write_recording(tmp_path, TIMES)
    assert measure_level(tmp_path, 50.09)[0] == pytest.approx(6.5, abs=0.01)
    with pytest.raises(InputError, match="lies outside"):
        measure_level(tmp_path, 50.2)


def test_seconds_refer_to_the_time_column_or_to_the_first_sample(tmp_path):
    write_recording(tmp_path, TIMES + 100)
    level, notes = measure_level(tmp_path, 120)
    assert level == pytest.approx(3.5, abs=1e-3)
    assert "the first sample is at 100 s" in notes
    with pytest.raises(InputError, match=r"20 to 30 s lies outside a.csv \(100 to 160 s\).\n.*onset_origin"):
        measure_level(tmp_path, 20)
    assert measure_level(tmp_path, 20, onset_origin="first-sample")[0] == pytest.approx(3.5, abs=1e-3)


@pytest.mark.parametrize(
    ("stamps", "event", "message"),
    [
        (TIMES, {"onset": FORMS["unix"](20)}, "the recording has no date"),
        (START.timestamp() + TIMES, {"onset": FORMS["utc"](90)}, "12:01:30 to .* UTC lies outside a.csv"),
        (TIMES, {"onset": FORMS["unix"](20), "baseline_onset": 0, "baseline_duration": 5}, "row 2: .* mix"),
        (TIMES, {"onset": "01/02/2024 12:00:00"}, "row 2.*ISO date"),
        (TIMES, {"onset": "2024-13-01 12:00:00"}, "row 2: onset .* is not a valid time"),
    ],
)
def test_times_that_fit_no_clock_name_their_cause(tmp_path, stamps, event, message):
    write_recording(tmp_path, stamps)
    with pytest.raises(InputError, match=message):
        extract_events(tmp_path, [make_event("a.csv", 0, 10) | event], CHANNELS)


def test_trials_after_the_last_heart_period_are_missing(tmp_path):
    (tmp_path / "a.txt").write_text("800\n" * 75)
    events = [make_event("a.txt", 0, 50), make_event("a.txt", 100, 50)]
    rates = extract_events(tmp_path, events, {"ibi": "RR"}, n_intervals=1)["trials.csv"]["HR"]
    np.testing.assert_allclose(rates, [75, np.nan])
    with pytest.raises(InputError, match="lies outside"):
        extract_events(tmp_path, events[1:], {"ibi": "RR"})


def test_the_unix_onsets_of_stress_predict_give_the_same_table(tmp_path):
    directory = get_shared_path("data/physio/raw/stress_predict")
    tables = []
    for name in ("events.csv", "events_unix.csv"):
        events = pd.read_csv(directory / name).query("file == 'S02'").assign(file=str(directory / "S02"))
        channels = {"ppg": "BVP", "eda": "EDA", "temperature": "TEMP", "activity": "ACC"}
        tables.append(extract_events(tmp_path, events, channels)["intervals.csv"])
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)


def test_trial_ids_may_differ_in_padding_between_subjects_only(tmp_path):
    pd.DataFrame({"time": np.arange(80) / 4, "EDA": 2 + np.arange(80) / 80}).to_csv(tmp_path / "a.csv")

    def extract_trials(second_subject):
        events = [
            make_event("a.csv", 0, 10, trial="1"),
            make_event("a.csv", 10, 10, trial="01", subject=second_subject),
        ]
        return extract_events(tmp_path, events, {"eda": "EDA"})["trials.csv"]

    assert extract_trials("02")["trial"].tolist() == ["1", "01"]
    with pytest.raises(InputError, match="column 'trial' has both"):
        extract_trials("01")
