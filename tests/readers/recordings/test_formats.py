"""Each recording format, written here and read back."""

import gzip
import json
import sys

import edfio
import numpy as np
import pandas as pd
import pytest
import wfdb

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.formats import find_recording, read_recording

FRAME = pd.DataFrame(
    {
        "time": np.arange(200) / 100,
        "ECG": np.sin(np.arange(200)).round(3),
        "EDA": np.linspace(4, 5, 200).round(3),
    }
)


def read_eda(path, name="eda", **settings):
    return read_recording(
        find_recording(path), RecordingSettings(path="events.csv", channels={"eda": name}, **settings)
    )["eda"]


def assert_eda(signal, unit="", tolerance=1e-12):
    np.testing.assert_allclose(signal.values, FRAME["EDA"], atol=tolerance)
    assert (signal.sampling_rate, signal.unit) == (pytest.approx(100), unit)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "options", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "lineterminator": "\r\n"}]
)
@pytest.mark.parametrize("title", ["", "Session 3, left hand\n\n"])
def test_text_is_read_as_it_is_saved(tmp_path, encoding, options, title):
    text = FRAME.rename(columns={"EDA": "EDA (µS)"}).to_csv(index=False, **options)
    (tmp_path / "a.csv").write_bytes(f"{title}{text}\n".encode(encoding))
    assert_eda(read_eda(tmp_path / "a.csv"), "µS")


def test_a_row_of_units_is_read_and_scales_the_time(tmp_path):
    body = FRAME.assign(time=FRAME["time"] * 1000).to_csv(index=False, header=False)
    (tmp_path / "a.txt").write_text(f"Time,ECG,EDA\nms,mV,uS\n{body}")
    assert_eda(read_eda(tmp_path / "a.txt"), "uS")


def test_a_dash_in_the_row_of_units_keeps_the_unit_of_the_header(tmp_path):
    (tmp_path / "a.csv").write_text(f"time,ECG,EDA (nS)\ns,-,-\n{FRAME.to_csv(index=False, header=False)}")
    assert_eda(read_eda(tmp_path / "a.csv"), "nS")


@pytest.mark.parametrize("step", [0.01, 1, 10, 10_000])
def test_the_configured_rate_determines_the_time_unit(tmp_path, step):
    FRAME.assign(time=step * np.arange(200)).to_csv(tmp_path / "a.csv", index=False)
    assert_eda(read_eda(tmp_path / "a.csv", sampling_rate=100))


def test_a_rate_that_contradicts_the_time_column_is_refused(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=r"contradicts recordings.sampling_rate \(50 Hz\)"):
        read_eda(tmp_path / "a.csv", sampling_rate=50)


def test_a_constant_time_of_day_is_ignored(tmp_path):
    FRAME.assign(time="10:15:00").to_csv(tmp_path / "a.csv", index=False)
    assert_eda(read_eda(tmp_path / "a.csv", sampling_rate=100))


def test_an_empty_line_in_a_single_column_is_a_missing_sample(tmp_path):
    (tmp_path / "a.csv").write_text("EDA\n4.1\n4.2\n\n4.4\n4.5\n4.6\n")
    values = read_eda(tmp_path / "a.csv", sampling_rate=4).values
    np.testing.assert_array_equal(values, [4.1, 4.2, np.nan, 4.4, 4.5, 4.6])


def test_a_lone_column_takes_the_configured_rate_and_unit(tmp_path):
    FRAME[["EDA"]].to_csv(tmp_path / "a.csv", index=False)
    assert_eda(read_eda(tmp_path / "a.csv", sampling_rate=100, units={"eda": "nS"}), "nS")


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.drop(columns="EDA"), "no channel 'eda'.*Available: time, ECG"),
        (FRAME.drop(columns="time"), "sampling rate is unknown"),
        (FRAME.assign(time=np.arange(200)), "unknown unit"),
        (
            FRAME.assign(time=FRAME["time"].astype(object).mask(FRAME.index == 9, "x")),
            "row 11, channel 'time'",
        ),
        (FRAME.assign(time=FRAME["time"].mask(FRAME.index == 9, np.inf)), "row 11: the time is infinite"),
        (pd.concat([FRAME, FRAME]), "row 202: the time goes back by 1.99 s"),
        (FRAME.assign(time=FRAME["time"] + 1e7 * (FRAME.index >= 50)), "row 52: the time jumps.*limit"),
        (
            FRAME.assign(EDA=FRAME["EDA"].astype(object).mask(FRAME.index == 150, "off")),
            "row 152, channel 'EDA': 'off'",
        ),
    ],
)
def test_invalid_text_names_its_cause(tmp_path, frame, message):
    frame.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=message):
        read_eda(tmp_path / "a.csv")


@pytest.mark.parametrize("has_time", [False, True])
def test_biopac_export(tmp_path, has_time):
    body = (
        FRAME.iloc[:, 1 - has_time :]
        .to_csv(index=False, header=False, sep="\t", lineterminator="\n")
        .replace("\n", "\t\n")
    )
    header = (
        "s.acq\n10 msec/sample\n2 channels\nECG\nmV\nEDA\nmicrosiemens\n"
        + "min\t" * has_time
        + "CH1\tCH2\t\n"
        + "\t" * has_time
        + "200\t200\t\n"
    )
    (tmp_path / "a.txt").write_text(header + body)
    assert_eda(read_eda(tmp_path / "a.txt"), "microsiemens")


def test_edf_keeps_the_rate_of_each_channel(tmp_path):
    signals = [
        edfio.EdfSignal(np.arange(1000.0), 500, label="ECG"),
        edfio.EdfSignal(FRAME["EDA"].to_numpy(), 100, label="EDA", physical_dimension="uS"),
    ]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    assert_eda(read_eda(tmp_path / "a.edf"), "uS", 1e-4)


@pytest.mark.parametrize("name", ["a", "a.hea", "a.dat"])
def test_wfdb(tmp_path, name):
    wfdb.wrsamp(
        "a",
        100,
        ["mV", "uS"],
        ["ECG", "EDA"],
        FRAME[["ECG", "EDA"]].to_numpy(),
        fmt=["16", "16"],
        write_dir=str(tmp_path),
    )
    assert_eda(read_eda(tmp_path / name), "uS", 1e-4)


def test_bids_inherits_its_sidecars(tmp_path):
    (tmp_path / "sub-1").mkdir()
    (tmp_path / "task-a_physio.json").write_text(
        json.dumps(
            {"SamplingFrequency": 100, "StartTime": 0, "Columns": ["ecg", "eda"], "eda": {"Units": "uS"}}
        )
    )
    (tmp_path / "task-b_physio.json").write_text(json.dumps({"SamplingFrequency": 1}))
    (tmp_path / "sub-1/sub-1_task-a_physio.json").write_text(json.dumps({"StartTime": -1.5}))
    path = tmp_path / "sub-1/sub-1_task-a_physio.tsv.gz"
    path.write_bytes(
        gzip.compress(FRAME[["ECG", "EDA"]].to_csv(index=False, header=False, sep="\t").encode())
    )
    assert_eda(signal := read_eda(path), "uS")
    assert signal.start_time == -1.5


def test_empatica(tmp_path):
    np.savetxt(tmp_path / "EDA.csv", [1.5e9, 100, *FRAME["EDA"]])
    np.savetxt(tmp_path / "ACC.csv", [[1.5e9] * 3, [32] * 3, [0, 32, 64]], delimiter=",")
    signals = read_recording(
        tmp_path, RecordingSettings(path="events.csv", channels={"eda": "EDA", "activity": "ACC"})
    )
    assert_eda(signals["eda"], "µS")
    assert signals["activity"].values.tolist() == [[0, 0.5, 1]]


@pytest.mark.parametrize("name", ["a.acq", "a.edf", "a.hea", "a.csv", "a_physio.tsv.gz"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match=name):
        read_eda(tmp_path / name)


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "a.acq").touch()
    monkeypatch.setitem(sys.modules, "bioread", None)
    with pytest.raises(InputError, match=r'pip install "emorun\[physio\]"'):
        read_eda(tmp_path / "a.acq")


@pytest.mark.parametrize("missing_text", ["", "NaN"])
@pytest.mark.parametrize("columns", [["time", "ECG", "EDA"], ["ECG", "EDA"], ["EDA"]])
def test_leading_missing_samples_keep_their_times(tmp_path, columns, missing_text):
    frame = FRAME.copy()
    frame.loc[:4, ["ECG", "EDA"]] = np.nan
    frame[columns].to_csv(tmp_path / "a.csv", index=False, na_rep=missing_text)
    signal = read_eda(tmp_path / "a.csv", sampling_rate=100)
    np.testing.assert_array_equal(signal.values, frame["EDA"])
    assert (signal.start_time, signal.unit) == (0, "")
