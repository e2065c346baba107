"""A defect in part of a window gives the value of the intact signal, or a missing value."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.features.physiology.base import filter_band
from tests.factories.extraction import analyze_signal, measure_signals
from tests.factories.signals import (
    make_beat_times,
    make_ecg,
    make_eda,
    make_sensor_noise,
    make_times,
    repeat_waveform,
)

RATE = 250
TIMES = make_times(90, RATE)
SIGNALS = {
    "corrugator": make_sensor_noise(len(TIMES), 0.01),
    "eda": make_eda(TIMES, [10, 75]),
    "temperature": 32 + TIMES / 100,
    "resp": np.sin(TIMES * np.pi / 2) + make_sensor_noise(len(TIMES), 0.01),
    "bp": 100 + 20 * np.sin(7 * TIMES) + make_sensor_noise(len(TIMES), 0.1),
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


BELT_TIMES = make_times(600, 25)
BELT_WINDOWS = [(start, start + 60) for start in range(0, 600, 60)]
BELT_NOISE = make_sensor_noise(len(BELT_TIMES), 1)
BELT_WANDER = filter_band(BELT_NOISE, 25, high=0.05)


@pytest.mark.parametrize(
    "values",
    [BELT_NOISE.cumsum(), BELT_WANDER, np.exp(-BELT_TIMES / 300).round(3)],
    ids=["random walk", "wander", "quantised decay"],
)
def test_the_drift_of_a_belt_is_not_breathing(values):
    measured, problems = measure_signals(BELT_WINDOWS, resp=(values, 25))
    assert np.isnan(list(measured.values())).all()
    assert any("drift" in problem for problem in problems["RR"])


def test_drift_that_hides_breaths_does_not_lower_the_respiratory_rate():
    belt = np.sin(np.pi / 2 * BELT_TIMES) + 3 * BELT_WANDER / BELT_WANDER.std()
    rates = measure_signals(BELT_WINDOWS, resp=(belt, 25))[0]["RR"]
    assert np.isfinite(rates).any()
    np.testing.assert_allclose(rates[np.isfinite(rates)], 15, atol=0.5)
    assert len(analyze_signal("resp", belt, 25).rejected_times) > 0


@pytest.mark.parametrize("period", [2, 4, 10])
def test_irregular_breathing_with_pauses_and_a_pulse_is_not_drift(period):
    onsets = np.cumsum(period * np.exp(make_sensor_noise(400, 0.25)))
    phases = np.interp(BELT_TIMES, onsets - onsets[0], np.arange(len(onsets)))
    belt = np.interp(phases % 1, [0, 0.3, 0.65, 1], [0, 1, 0, 0]) + 0.05 * np.sin(7 * BELT_TIMES)
    rates = measure_signals(BELT_WINDOWS, resp=(belt + 0.02 * BELT_NOISE, 25))[0]["RR"]
    assert rates.mean() == pytest.approx(phases[-1] / 10, rel=0.03)


def test_a_probe_without_a_recorded_response_is_listed_as_rejected():
    values = np.where((TIMES > 39.5) & (TIMES < 40.5), np.nan, SIGNALS["corrugator"])
    analysis = analyze_signal("startle", values, RATE, probe_times=[35, 40, 89.95])
    assert (analysis.event_times.tolist(), analysis.rejected_times.tolist()) == ([35], [40, 89.95])


def test_a_dicrotic_peak_is_listed_as_rejected():
    beat_times = make_beat_times(90, 60)
    pressure = repeat_waveform(TIMES, beat_times, [0, 0.1, 0.35, 0.45, 0.9], [70, 130, 85, 100, 70])
    analysis = analyze_signal("bp", pressure + make_sensor_noise(len(TIMES), 0.1), RATE)
    np.testing.assert_allclose(analysis.event_times, beat_times + 0.1, atol=0.02)
    np.testing.assert_allclose(analysis.rejected_times[:80], beat_times[:80] + 0.45, atol=0.03)


def test_the_end_of_a_fall_in_eda_is_listed_as_rejected():
    eda = make_eda(TIMES, [10]) + np.interp(TIMES, [40, 50], [1, 0])
    analysis = analyze_signal("eda", eda, RATE)
    assert ((analysis.rejected_times > 50) & (analysis.rejected_times < 65)).any()
    assert (analysis.event_times < 50).all()


@given(
    st.sampled_from([4, 20, 50, 250]),
    st.sampled_from([0.1, 1, 3, 4, 35]),
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from([-50.0, 1e-9, 1.0, 50.0, np.nan])), max_size=6),
    st.sampled_from(["impulses", "steps", "ramps"]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_degenerate_signal_gives_a_value_or_a_reason(rate, seconds, impulses, kind):
    values = np.zeros(round(rate * seconds) + 1)
    for position, amplitude in impulses:
        values[round(position * (len(values) - 1))] = amplitude
    for _ in range(["impulses", "steps", "ramps"].index(kind)):
        values = values.cumsum()
    for types in (["ecg", "icg", "bp", "eda", "resp", "co2", "activity", "startle", "corrugator"], ["ppg"]):
        signals = dict.fromkeys(types, (values, rate))
        measured, problems = measure_signals([(0, seconds)], [seconds / 2], **signals)
        assert all(np.isfinite(measured[name][0]) != bool(problems[name][0]) for name in measured)


@pytest.mark.parametrize("gap_start", [20, 21, 22, 23])
def test_a_gap_does_not_lengthen_a_breath(gap_start):
    times = make_times(60, 25)
    volume = np.where((times >= gap_start) & (times < gap_start + 5), np.nan, 250 * np.sin(np.pi / 2 * times))
    values, _ = measure_signals([(0, 60)], resp=(volume, 25, "ml"))
    assert values["RR"] == pytest.approx([15], abs=0.1)
    assert values["Vt"] == pytest.approx([500], rel=0.02)


@pytest.mark.parametrize("rate", [4, 100])
def test_the_edge_of_a_gap_is_no_response(rate):
    times = make_times(300, rate)
    values = 5 + np.sin(times / 15)
    assert not len(analyze_signal("eda", values, rate, "µS").event_times)
    values[(times > 95) & (times < 135)] = np.nan
    assert not len(analyze_signal("eda", values, rate, "µS").event_times)
