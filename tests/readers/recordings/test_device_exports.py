"""Text exports in the layout of each device, and files that cannot be read."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from emorun.config.recordings import RecordingSettings
from emorun.core import limits
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import Clock
from emorun.readers.recordings.formats import read_recording
from tests.factories.paths import get_shared_path

START = 1_704_110_400  # 2024-01-01 12:00:00
TIMES = np.arange(400) / 100
VALUES = np.linspace(4, 5, 400).round(4)
PERIODS = (0.8 + 0.05 * np.random.default_rng(0).standard_normal(300)).round(3)
BEAT_TIMES = PERIODS.cumsum()


def format_rows(*columns, delimiter="\t"):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def read_signals(path, channels, **options):
    return read_recording(path, RecordingSettings(path="events.csv", channels=channels, **options))


def read_text(tmp_path, text, name="EDA", signal_type="eda", **options):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    return read_signals(tmp_path / "a.txt", {signal_type: name}, **options)[signal_type]


def assert_signal(signal, unit, start_time=0.0, values=VALUES):
    np.testing.assert_allclose(signal.values, values)
    assert (signal.sampling_rate, signal.start_time) == pytest.approx((100, start_time), abs=1e-3)
    assert signal.unit == unit


@pytest.mark.parametrize("delimiter", ["\t", ";", ","])
@pytest.mark.parametrize("name", ["Shimmer_1F_GSR_Skin_Conductance_CAL", "GSR_Skin_Conductance"])
def test_shimmer(tmp_path, delimiter, name):
    header = (
        '"sep=|"\nShimmer_1F_Timestamp_Unix_CAL|Shimmer_1F_GSR_Skin_Conductance_CAL|Shimmer_1F_Temperature_CAL|\n'
        "ms|uS|Degrees Celsius|\n"
    )
    body = format_rows(
        [f"{1e3 * (START + time):.12E}" for time in TIMES], VALUES, VALUES, [""] * 400, delimiter="|"
    )
    assert_signal(signal := read_text(tmp_path, (header + body).replace("|", delimiter), name), "uS")
    assert signal.clock == Clock(START, True)


def make_labchart_block(times, seconds=0, interval="0.01 s"):
    header = (
        f"Interval=\t{interval}\nExcelDateTime=\t{45292.5 + seconds / 86400:.16e}\t1/1/2024 12:00\n"
        "TimeFormat=\tStartOfBlock\nDateFormat=\t\nChannelTitle=\tECG\tEDA\nRange=\t10.000 mV\t2.000 V\n"
        "UnitName=\t*\tµS\nTopValue=\t*\t40\nBottomValue=\t*\t0\n"
    )
    body = format_rows(*([] if times is None else [times]), -VALUES, VALUES)
    return header + body.replace("\n", '\t#* "film 1\n', 1)


@pytest.mark.parametrize("decimal", [".", ","])
@pytest.mark.parametrize("times", [TIMES, None])
def test_labchart(tmp_path, times, decimal):
    text = make_labchart_block(times).replace(".", decimal)
    assert_signal(signal := read_text(tmp_path, text), "µS")
    assert signal.clock.seconds == pytest.approx(START, abs=1e-3)
    assert_signal(read_text(tmp_path, text, "ECG"), "mV", values=-VALUES)


def test_a_labchart_selection_keeps_its_times(tmp_path):
    assert_signal(read_text(tmp_path, make_labchart_block(TIMES + 1398)), "µS", 1398)


def test_the_pause_between_labchart_blocks_is_a_gap(tmp_path):
    signal = read_text(tmp_path, make_labchart_block(TIMES) + make_labchart_block(TIMES, 10))
    assert_signal(signal, "µS", values=np.concatenate([VALUES, np.full(600, np.nan), VALUES]))
    with pytest.raises(InputError, match="row 419: this block has another sampling rate"):
        read_text(tmp_path, make_labchart_block(TIMES) + make_labchart_block(2 * TIMES, 10, "20 ms"))


@pytest.mark.parametrize(("title", "factor"), [("sec", 1), ("min", 1 / 60), ("milliSec", 1000)])
def test_a_biopac_selection_with_date_lines_keeps_its_times(tmp_path, title, factor):
    header = (
        "s.acq\nGraph Created on: 2023-12-31 09:00:00.000\nRecording on: 2024-01-01 12:00:00.000\n"
        f"10 msec/sample\n1 channels\nEDA\nmicrosiemens\n{title},CH1,\n,400 samples,\n"
    )
    body = format_rows([f"{factor * (600 + time):.6g}" for time in TIMES], VALUES, [""] * 400, delimiter=",")
    assert_signal(signal := read_text(tmp_path, header + body), "microsiemens", 600)
    assert signal.clock == Clock(START, False)


@pytest.mark.parametrize("delimiter", [",", "\t", " "])
def test_an_older_biopac_export_has_spaces_in_its_header(tmp_path, delimiter):
    header = "s.txt\n10.000000 msec/sample\n2 channels\nEMG\nvolts\nEDA\nmicrosiemens\nms CH0 CH1\n400 400\n"
    body = format_rows(range(0, 4000, 10), -VALUES, VALUES, delimiter=delimiter)
    assert_signal(read_text(tmp_path, header + body), "microsiemens", 0)


def make_opensignals(devices, *columns):
    metadata = {
        str(position): {
            "device": device,
            "position": position,
            "sensor": [sensor],
            "label": ["A1"],
            "column": ["nSeq", "DI", "A1"],
            "resolution": [4, 1, bit_count],
            "sampling rate": 100,
            "date": "2024-1-1",
            "time": "12:0:0.0",
        }
        for position, (device, sensor, bit_count) in enumerate(devices)
    }
    return f"# OpenSignals Text File Format\n# {json.dumps(metadata)}\n# EndOfHeader\n{format_rows(*columns)}"


@pytest.mark.parametrize(
    ("device", "sensor", "bit_count", "count", "expected", "unit"),
    [
        ("bitalino_rev", "EDABITREV", 10, 512, 12.5, "µS"),
        ("bitalino", "EDA", 10, 768, 4, "µS"),
        ("biosignalsplux", "EDA", 16, 2**14, 6.25, "µS"),
        ("biosignalsplux", "EMG", 16, 3 * 2**14, 0.75, "mV"),
        ("biosignalsplux", "TEMP", 16, 2**15, 25, "°C"),  # a 10 kΩ thermistor is rated at 25 °C
        ("biosignalsplux", "RAW", 16, 13150, 13150, "ADC counts"),
    ],
)
def test_opensignals_counts_become_units(tmp_path, device, sensor, bit_count, count, expected, unit):
    text = make_opensignals([(device, sensor, bit_count)], range(9), [0] * 9, [count] * 9)
    signal = read_text(tmp_path, text, "A1")
    np.testing.assert_allclose(signal.values, expected, rtol=1e-3)
    assert (signal.unit, signal.sampling_rate, signal.clock) == (unit, 100, Clock(START, False))


@pytest.mark.parametrize("name", ["2:A1", "RAW"])
def test_opensignals_sequence_numbers_show_lost_samples(tmp_path, name):
    indices = np.delete(np.arange(60), range(14, 21))
    devices = [("bitalino_rev", "ECG", 10), ("bitalino_rev", "RAW", 10)]
    text = make_opensignals(devices, range(53), [0] * 53, [0] * 53, indices % 16, [0] * 53, indices)
    expected = np.where(np.isin(np.arange(60), indices), np.arange(60), np.nan)
    np.testing.assert_array_equal(read_text(tmp_path, text, name).values, expected)


@pytest.mark.parametrize("start", ["2024-01-01 12:00:00", f"{START}.000000"])
def test_empatica_with_heart_periods(tmp_path, start):
    (tmp_path / "EDA.csv").write_text(f"{start}\n100.0\n{format_rows(VALUES)}")
    (tmp_path / "ACC.csv").write_text(f"{start},{start},{start}\n32,32,32\n0,32,64\n")
    (tmp_path / "IBI.csv").write_text(f"{start}, IBI\n1.5,0.75\n2.3,0.8\n9.0,0.7\n")
    (tmp_path / "info.txt").write_text("The first row is the initial time.")
    signals = read_signals(tmp_path, {"eda": "EDA", "ibi": "IBI", "activity": "ACC"})
    assert_signal(signals["eda"], "µS")
    assert_signal(read_signals(tmp_path / "EDA.csv", {"eda": "EDA"})["eda"], "µS")
    periods = signals["ibi"]
    assert (periods.start_time, periods.end_time, periods.clock) == (0, 9, Clock(START, True))
    assert periods.values[periods.get_slice(2, 10)].tolist() == [0.8, 0.7]
    (tmp_path / "IBI.csv").write_text("")
    assert not len(read_signals(tmp_path, {"ibi": "IBI"})["ibi"].values)


def test_the_files_of_a_session_are_aligned_by_their_stamps(tmp_path):
    for name, delay in (("eda", 2), ("bvp", 0)):
        stamps = (1e6 * (START + delay + TIMES)).astype(np.int64)
        pd.DataFrame({"unix_timestamp": stamps, name: VALUES}).to_csv(tmp_path / f"{name}.csv", index=False)
    beats = START * 10**9 + (1e9 * (1 + BEAT_TIMES)).astype(np.int64)
    (tmp_path / "systolic_peaks.csv").write_text(f"systolic_peak_timestamp\n{format_rows(beats)}")
    signals = read_signals(tmp_path, {"eda": "eda", "ppg": "bvp", "ibi": "systolic_peak_timestamp"})
    assert_signal(signals["eda"], "", 2)
    assert_signal(signals["ppg"], "", 0)
    np.testing.assert_allclose(signals["ibi"].sample_times, 1 + BEAT_TIMES[1:], atol=1e-5)
    np.testing.assert_allclose(signals["ibi"].values, PERIODS[1:], atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        format_rows(PERIODS),
        format_rows((1000 * PERIODS).round().astype(int)) + "\n",
        "RR (ms)\n" + format_rows(1000 * PERIODS),
        "time\tRR\n" + format_rows(BEAT_TIMES, PERIODS),
        "time\tRR\n" + format_rows(1000 * (BEAT_TIMES - PERIODS), PERIODS),  # stamps at the first beat
    ],
    ids=["bare s", "bare ms", "header", "end times", "start times"],
)
def test_heart_periods_end_at_their_beats(tmp_path, text):
    signal = read_text(tmp_path, text, "RR", "ibi")
    np.testing.assert_allclose([signal.values, signal.sample_times], [PERIODS, BEAT_TIMES])
    assert (signal.start_time, signal.end_time) == pytest.approx((0, BEAT_TIMES[-1]))


@pytest.mark.parametrize("periods", [[950, 980, 990, 1012], [990, 1000, 1012, 1105]])
def test_heart_periods_with_thousands_separators(tmp_path, periods):
    text = "RR\n" + "".join(f"{period:,}\n".replace(",", ".") for period in periods)
    np.testing.assert_allclose(1000 * read_text(tmp_path, text, "RR", "ibi").values, periods)


def test_polar_periods_that_arrive_in_packets_are_contiguous_up_to_a_gap(tmp_path):
    is_received = (BEAT_TIMES < 100) | (BEAT_TIMES > 130)
    dates = pd.to_datetime(START + np.ceil(BEAT_TIMES[is_received]), unit="s").strftime(
        "%Y-%m-%dT%H:%M:%S.000"
    )
    body = format_rows(dates, (1000 * PERIODS[is_received]).round(), delimiter=";")
    signal = read_text(tmp_path, f"Phone timestamp;RR-interval [ms]\n{body}", "RR-interval", "ibi")
    np.testing.assert_allclose(
        signal.clock.seconds + signal.sample_times - START, BEAT_TIMES[is_received], atol=0.2
    )
    assert np.count_nonzero(np.abs(np.diff(signal.sample_times) - signal.values[1:]) > 1e-6) == 1


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("channels", [{}, {"eda": "EDA"}])
def test_heart_periods_in_a_sampled_channel(tmp_path, is_held, channels):
    column = pd.Series(np.nan, range(24_100))
    column[np.rint(100 * BEAT_TIMES[BEAT_TIMES < 240]).astype(int)] = 1000 * PERIODS[BEAT_TIMES < 240]
    column = (column.ffill() if is_held else column).fillna(-1)
    pd.DataFrame({"time": START + column.index / 100, "EDA": 4, "IBI": column}).to_csv(tmp_path / "a.csv")
    signal = read_signals(tmp_path / "a.csv", {"ibi": "IBI", **channels})["ibi"]
    indices = np.abs(signal.sample_times[:, None] - BEAT_TIMES).argmin(axis=1)
    np.testing.assert_allclose(
        [signal.values, signal.sample_times], [PERIODS[indices], BEAT_TIMES[indices]], atol=0.011
    )
    assert len(indices) > 290


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"RR\n{format_rows(60 / PERIODS)}", "median of 7.*not a heart period"),
        ("RR\n800\n810\nNaN\n790\n", "row 4: a heart period is missing"),
        (f"time (s)\tRR\n{format_rows(TIMES, VALUES / 5)}", "changes more often than the heart beats"),
    ],
    ids=["heart rate", "missing", "interpolated"],
)
def test_invalid_heart_periods_name_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, text, "RR", "ibi")


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.vhdr", b"EDA\n1\n2\n", "BrainVision"),
        ("a.xlsx", b"PK\x03\x04", "Excel"),
        ("a.csv", b"PK\x03\x04", "An archive"),
        ("a.txt", b"MATLAB 5.0 MAT-file", "MATLAB"),
        ("a.log", b'{"EDA": [\n1,\n2]}', "JSON"),
        ("a.avro", b"Obj\x01", "Avro"),
        ("a.xdf.gz", gzip.compress(b"XDF:", mtime=0), "XDF"),
    ],
)
def test_an_unsupported_format_is_named(tmp_path, name, content, format_name):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{format_name}.* is not a supported recording format"):
        read_signals(tmp_path / name, {"eda": "EDA"}, sampling_rate=4)


@pytest.mark.parametrize("name", ["a.csv.gz", "a_physio.tsv.gz"])
@pytest.mark.parametrize(
    ("limit_name", "noun"), [("MAX_CHANNEL_SAMPLES", "rows"), ("MAX_RECORDING_BYTES", "bytes")]
)
def test_the_limits_hold_after_decompression(tmp_path, monkeypatch, name, limit_name, noun):
    (tmp_path / "a_physio.json").write_text('{"Columns": ["EDA"], "SamplingFrequency": 4}')
    (tmp_path / name).write_bytes(gzip.compress(b"1\n" * 20_000))
    assert len(read_signals(tmp_path / name, {"eda": "EDA"}, sampling_rate=4)["eda"].values) == 20_000
    monkeypatch.setattr(limits, limit_name, 10_000)
    with pytest.raises(InputError, match=f"exceeds the limit of 10,000 {noun}"):
        read_signals(tmp_path / name, {"eda": "EDA"}, sampling_rate=4)


@pytest.mark.parametrize(
    ("name", "channel"), [("biopac/physio-5.0.1-c.acq", "EDA - GSR100C"), ("wfdb/100.hea", "MLII")]
)
def test_the_header_of_a_binary_file_is_checked_against_the_limit(monkeypatch, name, channel):
    monkeypatch.setattr(limits, "MAX_CHANNEL_SAMPLES", 10_000)
    with pytest.raises(InputError, match="above the limit of 10,000"):
        read_signals(get_shared_path(f"data/physio/raw/{name}"), {"eda": channel})


@pytest.mark.parametrize(
    ("name", "channel", "rate", "first_value", "date"),
    [
        ("shimmer/consensys_export.csv", "GSR_Skin_Conductance", 51.2, 2.49304, "2020-07-28 10:56:50"),
        ("labchart/rest_30s.txt", "CO2", 1000, 0.2949596, "2019-11-19 15:41:56.62"),
        ("heartpy/data2.csv", "hr", 117, 515, None),
    ],
)
def test_real_exports(name, channel, rate, first_value, date):
    signal = read_signals(get_shared_path(f"data/physio/raw/{name}"), {"eda": channel})["eda"]
    assert signal.sampling_rate == pytest.approx(rate, rel=0.005)
    assert signal.values[0] == pytest.approx(first_value)
    assert not np.isnan(signal.values).any()
    assert (signal.clock and signal.clock.seconds) == (
        date and pytest.approx(pd.Timestamp(date).timestamp(), abs=0.1)
    )
