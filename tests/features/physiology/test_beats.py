"""False beats are kept out of HR, RSA and PEP, and true ones are kept in."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emorun.features.physiology.base import filter_band
from emorun.features.physiology.measures import map_measures
from tests.factories.extraction import analyze_signal, measure_signals
from tests.factories.signals import (
    make_beat_times,
    make_ecg,
    make_period_series,
    make_sensor_noise,
    make_times,
    repeat_waveform,
    sum_gaussians,
)

RATE = 250
TIMES = make_times(64, RATE)
WINDOW = [(2, 62)]
BEATS = make_beat_times(64, 60, 0.03)
QRS_WAVES = [(-0.03, 0.008, -0.1), (0, 0.01, 1.0), (0.03, 0.008, -0.2)]
SOURCES = ["ecg", "ppg", "ibi"]


def make_source(signal_type, beat_times):
    """Return the arguments of a Signal with beats at `beat_times`."""
    if signal_type == "ibi":
        return make_period_series(beat_times[1:], np.diff(beat_times))
    if signal_type == "ecg":
        return sum_gaussians(TIMES, beat_times, QRS_WAVES), RATE
    scale = min(1, np.median(np.diff(beat_times))) ** 0.6
    return sum_gaussians(TIMES, beat_times, [(0, 0.07 * scale, 1), (0.2 * scale, 0.12 * scale, 0.4)]), RATE


def measure_source(signal_type, beat_times):
    return measure_signals(WINDOW, **{signal_type: make_source(signal_type, beat_times)})[0]


def compute_heart_rate(beat_times):
    return 60 / np.diff(beat_times[(beat_times >= 2) & (beat_times < 62)]).mean()


@pytest.mark.parametrize("delay", [-0.2, -0.06, 0.04, 0.12, 0.5])
@pytest.mark.parametrize("amplitude", [5, -10, 50])
def test_impulses_change_neither_heart_rate_nor_rsa(delay, amplitude):
    ecg = make_ecg(TIMES, BEATS)
    expected = measure_signals(WINDOW, ecg=(ecg, RATE))[0]
    ecg[np.round((BEATS[[10, 31, 45]] + delay) * RATE).astype(int)] += amplitude
    actual = measure_signals(WINDOW, ecg=(ecg, RATE))[0]
    assert actual["HR"] == pytest.approx(expected["HR"], abs=0.2)
    assert actual["RSA"] == pytest.approx(expected["RSA"], rel=0.15)


def test_a_misshapen_beat_with_normal_timing_is_rejected():
    ecg = sum_gaussians(TIMES, np.delete(BEATS, 20), QRS_WAVES)
    ecg += sum_gaussians(TIMES, BEATS[[20]], [(0, 0.01, 0.8), (0.05, 0.01, -0.9)])
    analysis = analyze_signal("ecg", ecg, RATE)
    np.testing.assert_allclose(analysis.event_times, np.delete(BEATS, 20), atol=0.002)
    np.testing.assert_allclose(analysis.rejected_times, BEATS[[20]], atol=0.1)


@pytest.mark.parametrize("signal_type", SOURCES)
@pytest.mark.parametrize("fault", ["premature", "extra", "missed"])
def test_a_beat_with_false_timing_is_left_out(signal_type, fault):
    faulty_beats = {
        "premature": BEATS - 0.3 * (np.arange(len(BEATS)) == 30),
        "extra": np.insert(BEATS, 30, BEATS[30] - 0.45),
        "missed": np.delete(BEATS, 30),
    }[fault]
    expected, actual = (measure_source(signal_type, beats) for beats in (BEATS, faulty_beats))
    assert actual["HR"] == pytest.approx(expected["HR"], abs=0.1)
    if signal_type != "ppg":
        assert actual["RSA"] == pytest.approx(expected["RSA"], rel=0.1)
        analysis = analyze_signal(signal_type, *make_source(signal_type, faulty_beats))
        np.testing.assert_allclose(analysis.rejected_times, np.setdiff1d(faulty_beats, BEATS), atol=0.002)


def test_frequent_ectopic_beats_give_no_rsa():
    values = measure_source("ibi", BEATS - 0.3 * (np.arange(len(BEATS)) % 5 == 2))
    assert values["HR"] == pytest.approx([60], abs=0.5)
    assert np.isnan(values["RSA"])


def test_ventricular_bigeminy_does_not_halve_the_heart_rate():
    ecg = sum_gaussians(TIMES, make_beat_times(64, 40), [*QRS_WAVES, (0.48, 0.025, 1.5)])
    assert np.isnan(measure_signals(WINDOW, ecg=(ecg, RATE))[0]["HR"])


def test_pep_leaves_out_ectopic_beats():
    is_ectopic = np.arange(len(BEATS)) % 10 == 5
    beat_times = BEATS - 0.3 * is_ectopic
    signals = {"ecg": (make_ecg(TIMES, beat_times), RATE)}
    periods = []
    for b_points in (beat_times + 0.06, beat_times + 0.06 + 0.08 * is_ectopic):
        icg = repeat_waveform(TIMES, b_points, [0, 0.06, 0.15, 0.25, 0.33], [0, 1.5, 0, -0.5, 0])
        signals["icg"] = (icg + make_sensor_noise(len(icg), 0.01), RATE)
        periods.append(measure_signals(WINDOW, **signals)[0]["PEP"])
    assert periods[1] == pytest.approx(periods[0], abs=0.5)


@pytest.mark.parametrize("t_wave", [(0.28, 0.04, 0.8), (0.25, 0.03, 1.2), (0.3, 0.05, 2), (0.3, 0.06, -2.5)])
@pytest.mark.parametrize("heart_rate", [45, 100])
def test_a_tall_t_wave_is_no_beat(t_wave, heart_rate):
    beat_times = make_beat_times(63.5, heart_rate, 0.03)
    analysis = analyze_signal("ecg", sum_gaussians(TIMES, beat_times, [*QRS_WAVES, t_wave]), RATE)
    np.testing.assert_allclose(analysis.event_times, beat_times, atol=0.002)
    assert analysis.note == ""


@settings(max_examples=20)
@given(
    st.integers(40, 110), st.floats(0, 0.8), st.sampled_from([1e-3, -1, 500]), st.sampled_from([25, 64, 500])
)
def test_pulse_rate_ignores_polarity_and_the_diastolic_peak(heart_rate, diastolic_amplitude, gain, rate):
    beat_times, scale = make_beat_times(64, heart_rate, 0.03), min(1, 60 / heart_rate) ** 0.6
    waves = [(0, 0.07 * scale, 1), (0.33 * scale, 0.09 * scale, diastolic_amplitude)]
    ppg = gain * sum_gaussians(make_times(64, rate), beat_times, waves)
    actual = measure_signals(WINDOW, ppg=(ppg, rate))[0]["HR"]
    assert actual == pytest.approx([compute_heart_rate(beat_times)], abs=0.3)


def test_only_an_inverted_ppg_is_noted():
    ppg, _ = make_source("ppg", BEATS)
    notes = [analyze_signal("ppg", sign * ppg, RATE).note for sign in (1, -1)]
    assert notes == ["", "the PPG is inverted, and was negated"]


@pytest.mark.parametrize("signal_type", SOURCES)
@pytest.mark.parametrize("heart_rate", [30, 150, 210, 260])
def test_slow_and_fast_rates_are_measured(signal_type, heart_rate):
    values = measure_source(signal_type, make_beat_times(64, heart_rate, 0.003))
    assert values["HR"] == pytest.approx([heart_rate], abs=0.3)


@pytest.mark.parametrize("signal_type", SOURCES)
@pytest.mark.parametrize(("amplitude", "frequency"), [(0.2, 0.25), (0.3, 0.1)])
def test_deep_sinus_arrhythmia_is_not_rejected(signal_type, amplitude, frequency):
    beat_times = [0.5]
    while beat_times[-1] < 62:
        beat_times.append(beat_times[-1] + 1 + amplitude * np.sin(2 * np.pi * frequency * beat_times[-1]))
    analysis = analyze_signal(signal_type, *make_source(signal_type, np.array(beat_times)))
    assert len(analysis.event_times) == pytest.approx(len(beat_times), abs=1)


@pytest.mark.parametrize("signal_type", SOURCES)
def test_a_sudden_change_of_rate_is_not_rejected(signal_type):
    beat_times = np.concatenate([np.arange(0.5, 30), np.arange(30.5, 64, 0.6)])
    assert measure_source(signal_type, beat_times)["HR"] == pytest.approx(
        [compute_heart_rate(beat_times)], abs=0.5
    )


@pytest.mark.parametrize("signal_type", ["ecg", "ppg"])
@pytest.mark.parametrize("band", [(0, 0.5), (0, 2), (1, 2), (0.5, 8), (5, 15), (10, 40)])
def test_band_limited_noise_gives_no_heart_rate(signal_type, band):
    noise = filter_band(make_sensor_noise(600 * 100, 1), 100, *band, order=4)
    windows = [(start, start + 30) for start in range(0, 600, 30)]
    assert np.isnan(measure_signals(windows, **{signal_type: (noise, 100)})[0]["HR"]).all()


@pytest.mark.parametrize("signal_type", ["ecg", "ppg"])
def test_a_burst_of_movement_is_left_out(signal_type):
    movement = filter_band(make_sensor_noise(len(TIMES), 10), RATE, 0.5, 10) * (np.abs(TIMES - 30) < 8)
    values = make_source(signal_type, BEATS)[0] + movement
    actual = measure_signals([*WINDOW, (22, 38)], **{signal_type: (values, RATE)})[0]["HR"]
    np.testing.assert_allclose(actual, [60, np.nan], atol=0.3)


def test_heart_periods_give_the_measures_of_their_ecg():
    expected, actual = (measure_source(signal_type, BEATS) for signal_type in ("ecg", "ibi"))
    assert actual["HR"] == pytest.approx(expected["HR"], abs=0.01)
    assert actual["RSA"] == pytest.approx(expected["RSA"], rel=0.02)


@pytest.mark.parametrize("is_listed", [True, False], ids=["NaN", "omitted"])
@pytest.mark.parametrize(("gap_seconds", "value_count"), [(8, 2), (20, 1), (36, 0)])
def test_a_gap_in_heart_periods_biases_no_measure(gap_seconds, value_count, is_listed):
    times, periods = BEATS[1:], np.diff(BEATS)
    is_given = np.abs(times - 32) > gap_seconds / 2
    arguments = (
        (times, np.where(is_given, periods, np.nan)) if is_listed else (times[is_given], periods[is_given])
    )
    values, problems = measure_signals(WINDOW, ibi=make_period_series(*arguments))
    expected = measure_source("ibi", BEATS)
    for name, tolerance in [("HR", 0.005), ("RSA", 0.1)][:value_count]:
        assert values[name] == pytest.approx(expected[name], rel=tolerance)
    for name in ["HR", "RSA"][value_count:]:
        assert "cover less than" in problems[name][0]


@pytest.mark.parametrize("period_range", [(0.25, 2.4), (600, 1000), (0.01, 0.02)])
def test_random_or_impossible_heart_periods_give_no_value(period_range):
    periods = np.random.default_rng(0).uniform(*period_range, 100)
    values, _ = measure_signals(WINDOW, ibi=make_period_series(periods.cumsum(), periods))
    assert np.isnan(list(values.values())).all()


@given(st.lists(st.tuples(st.sampled_from([0, 0.1, 1, 2, 30]), st.sampled_from([-1, 0, 0.3, 1, 2, np.nan]))))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_list_of_heart_periods_gives_a_value_or_a_reason(rows):
    steps, periods = np.reshape(np.array(rows, float), (-1, 2)).T
    values, problems = measure_signals([(0, 4), (0, 30)], ibi=(periods, 1, "s", 0, None, steps.cumsum()))
    assert all((np.isfinite(values[name]) == (problems[name] == "")).all() for name in values)


def test_the_precedence_of_cardiac_channels():
    assert map_measures(SOURCES) == {"HR": "ecg", "RSA": "ecg"}
    assert map_measures(["ibi", "ppg"]) == {"HR": "ppg", "RSA": "ibi"}
    assert map_measures(["ibi"]) == {"HR": "ibi", "RSA": "ibi"}
    assert map_measures(["ppg"]) == {"HR": "ppg"}
