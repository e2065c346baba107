"""The spellings of units, the physiological ranges, and one unit for each column."""

import re

import numpy as np
import pandas as pd
import pytest

from emorun.core.errors import InputError
from emorun.features.physiology.units import check_common_units, convert_unit
from emorun.readers.recordings.signal import Signal
from tests.factories.extraction import extract_events, make_event, measure_signals
from tests.factories.signals import make_sensor_noise, make_times

TIMES = make_times(30, 200)
EDA = 2.5 + TIMES / 100
CELSIUS = 33 + TIMES / 100
EMG = make_sensor_noise(len(TIMES), 0.01)
ACCELERATION = 1 + EMG


def list_misreadings(unit):
    """Return `unit` as it appears after being saved in one encoding and read in another."""
    return [
        unit.encode(saved, "replace").decode(read, "replace")
        for saved in ("utf-8", "cp1252", "cp437", "mac_roman", "shift_jis", "gbk", "ascii")
        for read in ("cp1252", "latin-1")
    ] + [unit.encode("cp1252", "replace").decode("utf-8", "replace")]


@pytest.mark.parametrize(
    ("signal_type", "expected", "values", "units"),
    [
        (
            "eda",
            EDA,
            EDA,
            ["uS", "US", "μS", "𝜇S", "µSiemens", "micro Siemens", "micro-mhos", "µmho", "[uS]"],
        ),
        ("eda", EDA, EDA, [*list_misreadings("µS"), *list_misreadings("μS")]),
        ("eda", EDA, 1e3 / EDA, ["kOhms", "kΩ", "kΩ", "K Ohm", "kiloohm", *list_misreadings("kΩ")]),
        ("eda", EDA, 1e6 / EDA, ["Ohm", "Ω"]),
        ("eda", EDA, 1 / EDA, ["MΩ", "megaohms"]),
        ("eda", EDA, 1e-6 * EDA, ["S", "Siemens"]),
        ("corrugator", EMG, 1e3 * EMG, ["uV", "μV", "microVolts", "uVolt", *list_misreadings("µV")]),
        ("corrugator", EMG, EMG, ["mV", "mVolts", "millivolts"]),
        ("corrugator", EMG, EMG / 1e3, ["V", "Volts"]),
        ("temperature", CELSIUS, CELSIUS, ["C", "℃", "ºC", "˚C", "oC", "deg_C", "Deg. C", "Degrees Celsius"]),
        ("temperature", CELSIUS, CELSIUS, list_misreadings("°C")),
        ("temperature", CELSIUS, 1.8 * CELSIUS + 32, ["°F", "℉", "degrees Fahrenheit"]),
        ("temperature", CELSIUS, CELSIUS + 273.15, ["K", "Kelvin"]),
        ("activity", ACCELERATION, 9.80665 * ACCELERATION, ["m/(s^2)", "m/s²", "m/s/s", "m s^-2"]),
    ],
)
def test_every_spelling_is_converted(signal_type, expected, values, units):
    for unit in units:
        converted = convert_unit(Signal(values, 200, unit), signal_type)
        assert not converted.note, unit
        np.testing.assert_allclose(converted.signal.values, expected, err_msg=unit)


@pytest.mark.parametrize(
    ("signal_type", "values", "unit", "remedy"),
    [
        ("eda", 13_150 + 10 * TIMES, "", "13,300 µS is outside.*units.eda to nS or kOhm.*ADC counts"),
        ("eda", 1e3 / EDA, "uS", "kOhm"),
        ("eda", 1e-6 * EDA, "", "units.eda to S "),
        ("eda", EDA, "no_units", "the values are ADC counts"),
        ("temperature", 1.8 * CELSIUS + 32, "", "units.temperature to °F"),
        ("corrugator", 1e3 * EMG, "", "units.corrugator to µV"),
        ("corrugator", 5 + 10 * np.abs(EMG), "", "units.corrugator to µV"),
        ("bp", 1.2 + 0.2 * np.sin(7 * TIMES), "", "units.bp to a.u."),
        ("activity", 9.81 * ACCELERATION, "", "units.activity to m/s²"),
    ],
)
def test_a_level_outside_the_range_is_missing_and_names_the_unit(signal_type, values, unit, remedy):
    measures, problems = measure_signals([(0, 15), (15, 30)], **{signal_type: (values, 200, unit)})
    assert np.isnan(list(measures.values())).all()
    assert all(re.search(remedy, problem) for column in problems.values() for problem in column)


@pytest.mark.parametrize(
    ("signal_type", "name", "values", "detached"),
    [
        ("eda", "SCL", EDA, 5e-5 + EMG / 1e3),
        ("eda", "SCL", EDA, 200),
        ("temperature", "FT", CELSIUS, 382.18),
    ],
)
def test_a_sensor_that_is_mostly_detached_keeps_its_other_windows(signal_type, name, values, detached):
    signal = (np.where(TIMES < 20, detached, values), 200)
    measures, _ = measure_signals([(0, 15), (22, 30)], **{signal_type: signal})
    np.testing.assert_allclose(measures[name], [np.nan, values[TIMES >= 22].mean()])


def test_the_range_decides_whether_raw_values_are_counts():
    assert measure_signals([(0, 30)], eda=(EDA, 200, "raw"))[0]["SCL"] == pytest.approx([EDA.mean()])
    assert "ADC counts" in measure_signals([(0, 30)], eda=(5000 * EDA, 200, "raw"))[1]["SCL"][0]


@pytest.mark.filterwarnings("error")
def test_a_nearly_constant_emg_gives_no_warning():
    assert convert_unit(Signal(0.3 + 1e-14 * EMG, 200, "mV"), "corrugator").signal.unit == "mV"


def test_the_offset_of_a_raw_emg_is_no_wrong_level():
    np.testing.assert_array_equal(
        convert_unit(Signal(20 + EMG, 200, "mV"), "corrugator").signal.values, 20 + EMG
    )


def test_single_samples_outside_the_range_are_missing():
    converted = convert_unit(Signal(np.where(TIMES < 2, -273, CELSIUS), 200, "°C"), "temperature")
    np.testing.assert_array_equal(converted.signal.values, np.where(TIMES < 2, np.nan, CELSIUS))
    assert converted.note == "samples outside 5 to 50 °C count as missing"


def extract_levels(tmp_path, columns, **settings):
    for index, (name, values) in enumerate(columns):
        pd.DataFrame({"time": TIMES, name: values}).to_csv(tmp_path / f"{index}.csv", index=False)
    events = [make_event(f"{index}.csv", 0, 30, subject=index) for index in range(len(columns))]
    return extract_events(tmp_path, events, {"eda": "EDA"}, n_intervals=1, **settings)["trials.csv"]["SCL"]


def test_recordings_in_conductance_and_resistance_share_a_column(tmp_path):
    levels = extract_levels(tmp_path, [("EDA (uS)", EDA), ("EDA (kOhms)", 1e3 / EDA)])
    np.testing.assert_allclose(levels, EDA.mean())


@pytest.mark.parametrize("name", ["EDA (V)", "EDA"])
def test_an_extraction_refuses_to_mix_units(tmp_path, name):
    with pytest.raises(InputError, match=r"uS in 0\.csv; (V|no unit) in 1\.csv.*recordings\.units\.eda"):
        extract_levels(tmp_path, [("EDA (uS)", EDA), (name, EDA)])


def test_uncalibrated_values_are_kept_on_request(tmp_path):
    assert extract_levels(tmp_path, [("EDA", 5000 * EDA)]).isna().all()
    np.testing.assert_allclose(
        extract_levels(tmp_path, [("EDA", 5000 * EDA)], units={"eda": "a.u."}), 5000 * EDA.mean()
    )


@pytest.mark.parametrize(
    ("signal_type", "units"),
    [("eda", ["uS", "V"]), ("eda", ["kOhm", ""]), ("eda", ["V", "mV"]), ("resp", ["l", "V"])],
)
def test_units_that_cannot_share_a_column_are_refused(signal_type, units):
    with pytest.raises(InputError, match=f"{units[0]} in 0.csv; {units[1] or 'no unit'} in 1.csv"):
        check_common_units({f"{index}.csv": {signal_type: unit} for index, unit in enumerate(units)})
