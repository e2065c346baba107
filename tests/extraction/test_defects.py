"""A defect in part of a window gives the value of the intact signal, or a missing value."""

import numpy as np
import pytest

from tests.extraction.helpers import (
    make_beat_times,
    make_ecg,
    make_eda,
    make_noise,
    make_times,
    measure_signals,
)

RATE = 250
TIMES = make_times(90, RATE)
SIGNALS = {
    "corrugator": make_noise(len(TIMES), 0.01),
    "eda": make_eda(TIMES, [10, 75]),
    "temperature": 32 + TIMES / 100,
    "resp": np.sin(TIMES * np.pi / 2) + make_noise(len(TIMES), 0.01),
    "bp": 100 + 20 * np.sin(7 * TIMES) + make_noise(len(TIMES), 0.1),
}


def measure_with_defect(signal_type, seconds, value):
    """Measure 30 to 60 s, with `seconds` of `value` from 40 s."""
    values = np.where((TIMES >= 40) & (40 + seconds > TIMES), value, SIGNALS[signal_type])
    return np.concatenate(list(measure_signals([(30, 60)], **{signal_type: (values, RATE)})[0].values()))


@pytest.mark.parametrize(
    ("signal_type", "value"),
    [
        ("corrugator", 0),
        ("corrugator", np.nan),
        ("eda", 0),
        ("eda", 25),
        ("temperature", 0),
        ("temperature", 99),
        ("bp", 300),
    ],
)
def test_a_short_defect_does_not_bias_the_value(signal_type, value):
    expected = measure_with_defect(signal_type, 0, value)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(measure_with_defect(signal_type, 2.5, value), expected, rtol=0.01)


@pytest.mark.parametrize("signal_type", ["corrugator", "eda", "temperature", "resp"])
def test_a_dropout_in_a_third_of_the_window_gives_a_missing_value(signal_type):
    assert np.isnan(measure_with_defect(signal_type, 9, 0)).all()


def test_a_probe_in_a_gap_is_excluded():
    values = np.where((TIMES > 39.5) & (TIMES < 40.5), np.nan, SIGNALS["corrugator"])
    with_gap, expected = (
        measure_signals([(30, 60)], probe_times, startle=(values, RATE))[0]["SM"]
        for probe_times in ([35, 40], [35])
    )
    assert with_gap == expected > 0


def test_a_quantised_temperature_is_not_flat_in_a_short_window():
    values, _ = measure_signals([(41, 43)], temperature=(SIGNALS["temperature"].round(1), RATE))
    assert values["FT"] == pytest.approx([32.4])


def test_a_heart_rate_above_200_is_not_halved():
    values, _ = measure_signals([(0, 30)], ecg=(make_ecg(TIMES, make_beat_times(90, 210)), RATE))
    assert values["HR"] == pytest.approx([210], abs=0.5)


@pytest.mark.parametrize(
    ("signal_type", "values", "reason"),
    [
        (
            "eda",
            np.where(abs(TIMES - 45) < 15, abs(SIGNALS["corrugator"]) / 10, SIGNALS["eda"]),
            "no skin contact",
        ),
        ("eda", np.where(abs(TIMES - 45) < 35, 5.05, SIGNALS["eda"]), "flat"),
        ("resp", np.maximum(0, 100 + 400 * SIGNALS["resp"]), "saturated"),
        ("bp", SIGNALS["bp"] - 300, "implausible"),
        ("co2", 400 + 20 * SIGNALS["resp"], "implausible"),
    ],
)
def test_a_sensor_fault_gives_a_missing_value_and_its_reason(signal_type, values, reason):
    measured, problems = measure_signals([(5, 85)], **{signal_type: (values, RATE)})
    assert np.isnan(list(measured.values())).all()
    assert all(reason in problem for [problem] in problems.values())
