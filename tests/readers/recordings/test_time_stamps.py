"""Time columns: their names, units and forms, and the gaps and jitter in them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import Clock
from emorun.readers.recordings.formats import read_recording
from emorun.readers.recordings.sampling import fit_grid

START = 1_700_000_000  # 2023-11-14 22:13:20 UTC
ALL_TIMES = np.arange(6000) / 100
IS_RECEIVED = (ALL_TIMES < 20) | (ALL_TIMES >= 30)
TIMES = ALL_TIMES[IS_RECEIVED]
DATES = pd.to_datetime(START, unit="s") + pd.to_timedelta((TIMES * 1000).round(), unit="ms")


def read_columns(tmp_path, columns, **options):
    """Read a channel whose value is its true time."""
    pd.DataFrame({**columns, "EDA": TIMES}).to_csv(tmp_path / "a.csv", index=False)
    recording_settings = RecordingSettings(path="events.csv", channels={"eda": "EDA"}, **options)
    return read_recording(tmp_path / "a.csv", recording_settings)["eda"]


def assert_gap_is_missing(signal):
    assert (signal.sampling_rate, signal.start_time) == pytest.approx((100, 0), abs=1e-4)
    np.testing.assert_array_equal(signal.values, np.where(IS_RECEIVED, ALL_TIMES, np.nan))


@pytest.mark.parametrize(
    ("name", "stamps", "clock"),
    [
        ("time", TIMES, None),
        ("daqtime", TIMES * 1e3, None),
        ("Zeit [ms]", TIMES * 1e3, None),
        ("elapsedMicros", TIMES * 1e6, None),
        ("time_us", TIMES * 1e6, None),
        ("t (µs)", TIMES * 1e6, None),
        ("min", TIMES / 60, None),
        ("x", START + TIMES, Clock(START, True)),
        ("Shimmer_1_Timestamp_Unix_CAL", (START + TIMES) * 1e3, Clock(START, True)),
        ("unix_timestamp", ((START + TIMES) * 1e6).astype(np.int64), Clock(START, True)),
        ("timestamp", START * 10**9 + (TIMES * 1e9).astype(np.int64), Clock(START, True)),
        ("when", DATES.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), Clock(START, True)),
        ("when", DATES.strftime("%Y-%m-%d %H:%M:%S.%f+01:00"), Clock(START - 3600, True)),
        ("when", DATES.strftime("%Y/%m/%d %H:%M:%S,%f"), Clock(START, False)),
        ("when", DATES.strftime("%m/%d/%Y %I:%M:%S.%f %p"), None),
        ("timer", (DATES + pd.Timedelta("1h46min")).strftime("%H:%M:%S.%f"), None),  # passes midnight
    ],
)
@pytest.mark.parametrize("options", [{}, {"sampling_rate": 100}])
def test_a_gap_is_missing_samples_under_any_name_and_form(tmp_path, name, stamps, clock, options):
    assert_gap_is_missing(signal := read_columns(tmp_path, {name: stamps}, **options))
    assert signal.clock == clock


@pytest.mark.parametrize(("unit", "factor"), [("ns", 1e9), ("µs", 1e6), ("sample", 100)])
def test_the_settings_name_the_column_and_its_unit(tmp_path, unit, factor):
    columns = {"time": np.arange(len(TIMES)) / 7, "tick": (TIMES * factor).round()}
    assert_gap_is_missing(
        read_columns(tmp_path, columns, time_column="Tick", time_unit=unit, sampling_rate=100)
    )


def test_a_row_without_its_stamp_keeps_its_time(tmp_path):
    assert_gap_is_missing(read_columns(tmp_path, {"time": np.where(np.isin(TIMES, [0, 40]), np.nan, TIMES)}))


def test_stamps_can_be_ignored(tmp_path):
    signal = read_columns(tmp_path, {"time": TIMES[::-1]}, time_column="none", sampling_rate=100)
    np.testing.assert_array_equal(signal.values, TIMES)


@pytest.mark.parametrize("decoy", [TIMES % 10, TIMES // 10 * 10, np.zeros(len(TIMES))])
def test_a_column_that_does_not_run_like_a_clock_is_passed_over(tmp_path, decoy):
    assert_gap_is_missing(read_columns(tmp_path, {"trial_time_s": decoy, "device_time": TIMES}))


@pytest.mark.parametrize("values", [TIMES % 10, TIMES // 10 * 7, np.cos(TIMES // 2)])
def test_rows_are_counted_beside_a_time_within_the_trial(tmp_path, values):
    signal = read_columns(tmp_path, {"response_time": values}, sampling_rate=100)
    np.testing.assert_array_equal(signal.values, TIMES)


@pytest.mark.parametrize("first_value", ["", "NaN", "#DIV/0!"])
def test_a_first_row_with_only_a_date_is_a_sample(tmp_path, first_value):
    rows = "".join(f"2024-01-01 12:00:0{second},4\n" for second in range(1, 9))
    (tmp_path / "a.csv").write_text(f"date,EDA (uS),rr\n2024-01-01 12:00:00,{first_value}\n{rows}")
    signal = read_recording(tmp_path / "a.csv", RecordingSettings(path="e", channels={"eda": "EDA"}))["eda"]
    np.testing.assert_array_equal(signal.values, [np.nan] + [4] * 8)
    assert signal.unit == "uS"


def test_a_date_beside_a_sensor_counter_gives_the_clock(tmp_path):
    columns = {
        "Phone timestamp": DATES,
        "sensor timestamp [ns]": 599_616 * 10**12 + (TIMES * 1e9).astype(int),
    }
    assert_gap_is_missing(signal := read_columns(tmp_path, columns, time_zone="Europe/Berlin"))
    assert signal.clock == Clock(START - 3600, True)


def test_local_dates_run_through_the_end_of_summer_time(tmp_path):
    dates = (pd.Timestamp("2023-10-29 00:59:50Z") + (DATES - DATES[0])).tz_convert("Europe/Berlin")
    assert_gap_is_missing(
        read_columns(tmp_path, {"date": dates.tz_localize(None)}, time_zone="Europe/Berlin")
    )


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"time": TIMES}, {"time_column": "tick"}, "no channel 'tick'.*recordings.time_column"),
        ({"tick": 1}, {"time_column": "tick"}, "does not advance like a clock"),
        ({"time": "13:20"}, {"sampling_rate": 100}, "'13:20' is not a time stamp"),
        ({"device_timestamp": TIMES % 10}, {"sampling_rate": 100}, "goes back.*time_column to `none`"),
        ({"time": np.where(TIMES == 1, "noon", DATES.astype(str))}, {}, "row 102.*'noon' is not a date"),
    ],
)
def test_unusable_stamps_name_their_cause(tmp_path, columns, options, message):
    with pytest.raises(InputError, match=message):
        read_columns(tmp_path, columns, **options)


def test_a_slow_channel_between_empty_cells_keeps_its_own_rate(tmp_path):
    frame = pd.DataFrame({"time": ALL_TIMES, "EDA": np.where(np.arange(6000) % 25 == 3, ALL_TIMES, np.nan)})
    frame.to_csv(tmp_path / "a.csv", index=False)
    signal = read_recording(tmp_path / "a.csv", RecordingSettings(path="e", channels={"eda": "EDA"}))["eda"]
    assert signal.sampling_rate == pytest.approx(4)
    np.testing.assert_allclose(signal.values, signal.convert_to_times(np.arange(240)))


def stamp_bursts(times, rng):
    packets = np.arange(len(times)) // 20
    arrivals = times[packets * 20] + 19 * times[1] + rng.exponential(0.01, packets[-1] + 1)[packets]
    return np.maximum.accumulate(arrivals + 1e-5 * (np.arange(len(times)) % 20))


def stamp_stall(times, rng):
    """Two seconds arrive late, but none is lost."""
    return np.where((times > 5) & (times < 7), 7, times) + rng.uniform(0, 1e-4, len(times))


def stamp_backlog(times, rng):
    """After a stall of 3 s, the receiver works through its backlog at twice the sampling rate."""
    return np.where(times > 5, np.maximum(times, 8 + (times - 5) / 2), times) + rng.uniform(
        0, 5e-4, len(times)
    )


STAMPERS = {
    "exact": lambda times, _: times,
    "rounded to ms": lambda times, _: times.round(3),
    "a 64 Hz timer": lambda times, _: np.floor(times * 64) / 64,
    "jittered": lambda times, rng: np.maximum.accumulate(times + rng.exponential(0.004, len(times))),
    "one for each packet": lambda times, _: times[np.arange(len(times)) // 20 * 20],
    "only in a packet's first row": lambda times, _: np.where(np.arange(len(times)) % 20, np.nan, times),
    "bursts": stamp_bursts,
    "stall": stamp_stall,
    "backlog": stamp_backlog,
}


@pytest.mark.parametrize("form", STAMPERS)
@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    rate=st.sampled_from([51.2, 130, 256, 700]),
    gaps=st.lists(st.tuples(st.floats(0.2, 0.8), st.integers(3, 20)), max_size=3),
)
def test_every_row_lies_at_its_true_time(form, rate, gaps):
    times = np.arange(round(rate * 6) * 20) / rate
    is_received = np.ones(len(times) // 20, bool)
    for share, packet_count in gaps:
        first = int(share * len(is_received))
        is_received[first : first + packet_count] = False
    is_received = is_received.repeat(20)
    grid = fit_grid(STAMPERS[form](times, np.random.default_rng(0))[is_received])
    samples = grid.arrange_samples(times[is_received])
    assert grid.sampling_rate == pytest.approx(rate, rel=2e-3)
    assert np.isnan(samples).mean() == pytest.approx(1 - is_received.mean(), abs=0.005)
    errors = np.abs(samples - grid.start_time - np.arange(len(samples)) / grid.sampling_rate)
    assert np.nanquantile(errors, 0.99) < 0.06


def test_single_lost_samples_are_missing():
    is_received = np.random.default_rng(0).random(6000) > 0.1
    is_received[[0, -1]] = True
    samples = fit_grid(ALL_TIMES[is_received]).arrange_samples(ALL_TIMES[is_received])
    np.testing.assert_array_equal(samples, np.where(is_received, ALL_TIMES, np.nan))


def test_the_grid_follows_a_drifting_clock():
    stamps = np.arange(60_000) / 100 + 0.5 * np.sin(np.arange(60_000) / 10_000)
    grid = fit_grid(stamps)
    np.testing.assert_allclose(grid.start_time + grid.indices / grid.sampling_rate, stamps, atol=0.04)


@pytest.mark.parametrize(
    "columns",
    [
        {"S": np.arange(len(TIMES)) // 7},
        {"Ts": 33 + TIMES / 100},
        {"resistance": 1e9 + 1e6 * TIMES},
        {"video_position": [f"0:00:{time % 15:05.2f}" for time in TIMES]},
    ],
)
def test_a_column_without_a_time_name_must_fit_the_sampling_rate(tmp_path, columns):
    signal = read_columns(tmp_path, columns, sampling_rate=100)
    assert (signal.sampling_rate, signal.start_time) == (100, 0)
    np.testing.assert_array_equal(signal.values, TIMES)


@pytest.mark.parametrize(
    ("columns", "clock"),
    [
        ({"ts": TIMES}, None),
        ({"Timestamp": 45_000 + TIMES / 86_400}, None),
        ({"time": [f"{time // 60 % 60:02.0f}:{time % 60:05.2f}" for time in 3590 + TIMES]}, None),
        ({"stamp": DATES.strftime("%Y%m%d%H%M%S")}, Clock(START, False)),
        ({"timestamp": 300 + TIMES, "time": TIMES}, None),
        ({"timestamp": START + TIMES, "time": TIMES % 15}, Clock(START, True)),
    ],
)
def test_days_minutes_compact_dates_and_two_time_columns(tmp_path, columns, clock):
    signal = read_columns(tmp_path, columns, sampling_rate=100)
    assert_gap_is_missing(signal)
    assert signal.clock == clock


def test_unix_times_under_a_short_name_precede_the_sampling_rate(tmp_path):
    assert_gap_is_missing(read_columns(tmp_path, {"ts": START + TIMES}, sampling_rate=128))


def test_elapsed_time_precedes_a_unix_stamp_which_gives_the_date(tmp_path):
    signal = read_columns(tmp_path, {"timestamp": START + TIMES, "time": 5 + TIMES})
    assert (signal.start_time, signal.clock) == (5, Clock(START - 5, True))


def test_columns_without_a_header_are_named_by_position(tmp_path):
    np.savetxt(tmp_path / "a.csv", np.column_stack([TIMES, TIMES]), "%.2f", ",")

    def read_channel(name):
        options = RecordingSettings(path="events.csv", channels={"eda": name}, time_column="column 1")
        return read_recording(tmp_path / "a.csv", options)["eda"]

    with pytest.raises(InputError, match=r"no header.*`column 2`"):
        read_channel("EDA")
    assert_gap_is_missing(read_channel("column 2"))
