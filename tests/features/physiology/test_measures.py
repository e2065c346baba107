"""Each measure on synthetic signals with known values, and on defective ones."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.factories.extraction import measure_signals
from tests.factories.signals import (
    Q_ONSET_SECONDS,
    make_beat_times,
    make_ecg,
    make_eda,
    make_sensor_noise,
    make_times,
    repeat_waveform,
)

WINDOW = [(5, 125)]
TIMES = make_times(130, 500)
BEATS = make_beat_times(130)
ALL_TYPES = ["ecg", "ppg", "bp", "eda", "resp", "co2", "temperature", "activity", "startle", "corrugator"]


@settings(max_examples=8)
@given(st.integers(45, 150), st.sampled_from([100, 256, 1000]), st.sampled_from([1e-3, -1, 500]))
def test_heart_rate_ignores_polarity_scale_and_sampling_rate(heart_rate, rate, gain):
    ecg = gain * make_ecg(make_times(40, rate), make_beat_times(40, heart_rate))
    assert measure_signals([(2, 38)], ecg=(ecg, rate))[0]["HR"] == pytest.approx([heart_rate], abs=0.1)


def test_a_missed_beat_does_not_lower_the_heart_rate():
    values, _ = measure_signals(WINDOW, ecg=(make_ecg(TIMES, np.delete(BEATS, [30, 70])), 500))
    assert values["HR"] == pytest.approx([72], abs=0.05)


def test_rsa_is_the_variance_of_the_respiratory_swing():
    values, problems = measure_signals(
        [*WINDOW, (5, 25)], ecg=(make_ecg(TIMES, make_beat_times(130, 72, 0.04)), 500)
    )
    assert values["RSA"][0] == pytest.approx(40**2 / 2, rel=0.05)
    assert problems["RSA"][1] == "shorter than 30 s"


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("pep", [0.08, 0.13])
def test_pep_runs_from_the_q_wave_to_the_start_of_the_upstroke(pep, polarity):
    b_point = pep - Q_ONSET_SECONDS
    icg = repeat_waveform(TIMES, BEATS, np.add(b_point, [0, 0.06, 0.15, 0.25, 0.33]), [0, 1.5, 0, -0.5, 0])
    values, _ = measure_signals(
        WINDOW,
        ecg=(make_ecg(TIMES, BEATS), 500),
        icg=(polarity * icg + make_sensor_noise(len(icg), 0.01), 500),
    )
    assert values["PEP"] == pytest.approx([1000 * pep], abs=12)


def test_pulse_waves_give_heart_rate_and_systolic_pressure():
    knots, shape = [0, 0.1, 0.14, 0.18, 0.33, 0.38, 0.8], [80, 122, 125, 122, 95, 102, 80]
    pressure = repeat_waveform(TIMES, BEATS, knots, shape) + make_sensor_noise(len(TIMES), 0.2)
    values, _ = measure_signals(WINDOW, ppg=(pressure, 500), bp=(pressure / 7.50062, 500, "kPa"))
    assert values["HR"] == pytest.approx([72], abs=0.1)
    assert values["SBP"] == pytest.approx([125], abs=1)


@pytest.mark.parametrize("rate", [4, 100])
def test_eda_gives_its_level_and_counts_its_responses(rate):
    eda = make_eda(make_times(130, rate), [10, 30, 36, 70, 100, 110])
    values, _ = measure_signals(WINDOW, eda=(eda * 1e-6, rate, "S"))
    assert values["SRR"] == pytest.approx([3])
    assert values["SCL"] == pytest.approx([eda[5 * rate : 125 * rate].mean()])


@given(st.integers(0, 999), st.sampled_from([4, 32, 1000]), st.sampled_from([0.001, 0.01, 0.05]))
def test_a_minute_of_flat_noisy_eda_has_no_responses(seed, rate, noise):
    values, _ = measure_signals([(0, 60)], eda=(5 + make_sensor_noise(60 * rate, noise, seed), rate, "uS"))
    assert values["SRR"] == [0]


@pytest.mark.parametrize(("rate", "breaths_per_minute"), [(3.90625, 15), (100, 6), (1000, 30)])
def test_respiration_gives_rate_and_depth(rate, breaths_per_minute):
    times = make_times(130, rate)
    volume = (
        0.25 * np.sin(2 * np.pi * breaths_per_minute / 60 * times)
        + 0.002 * times
        + make_sensor_noise(len(times), 0.005)
    )
    values, _ = measure_signals(WINDOW, resp=(volume, rate, "L"))
    assert values["RR"] == pytest.approx([breaths_per_minute], abs=0.1)
    assert values["Vt"] == pytest.approx([500], rel=0.03)


def test_pco2_is_the_end_of_the_plateau():
    co2 = repeat_waveform(TIMES, np.arange(0, 130, 4.0), [0, 0.3, 2.2, 2.4], [0, 4.8, 5, 0])
    assert measure_signals(WINDOW, co2=(co2, 500, "%"))[0]["pCO2"] == pytest.approx([38], abs=0.2)


def test_temperature_and_activity_take_the_units_of_the_paper():
    acceleration = np.column_stack([0.981 * np.sin(2 * np.pi * 3 * TIMES), 0 * TIMES, 9.81 + 0 * TIMES])
    values, _ = measure_signals(
        WINDOW, temperature=(86 + (TIMES - 65) / 50, 500, "°F"), activity=(acceleration, 500, "m/s²")
    )
    assert values["FT"] == pytest.approx([30], abs=1e-3)
    assert values["ACT"] == pytest.approx([0.2 / np.pi], rel=0.01)


@pytest.mark.parametrize("offset", [0, 500])
def test_emg_is_the_mean_rectified_amplitude_whether_raw_or_rectified(offset):
    raw = 20 * np.sin(2 * np.pi * 97 * TIMES)
    values, _ = measure_signals(
        WINDOW,
        corrugator=(raw + offset, 500, "µV"),
        zygomaticus=(np.abs(make_sensor_noise(len(raw), 1e-5)), 500, "Volts"),
    )
    assert values["CS"] == pytest.approx([0.04 / np.pi], rel=0.01)
    assert values["ZM"] == pytest.approx([0.01 * np.sqrt(2 / np.pi)], rel=0.02)


def test_mains_hum_does_not_count_as_muscle_activity():
    emg = make_sensor_noise(len(TIMES), 0.01)
    clean, humming = (
        measure_signals(WINDOW, corrugator=(emg + amplitude * np.sin(2 * np.pi * 50 * TIMES), 500))[0]["CS"]
        for amplitude in (0, 0.1)
    )
    assert humming == pytest.approx(clean, rel=0.01)


def test_emg_on_a_drifting_offset_is_ambiguous_until_the_config_decides():
    emg = 1 + TIMES / 100 + 0.02 * np.sin(2 * np.pi * 97 * TIMES)
    assert "set recordings.rectified_emg" in measure_signals(WINDOW, corrugator=(emg, 500))[1]["CS"][0]
    values, _ = measure_signals(WINDOW, corrugator=(emg, 500, "mV", 0.0, False))
    assert values["CS"] == pytest.approx([0.04 / np.pi], rel=0.01)


def test_startle_magnitude_is_the_mean_blink_of_the_probes_in_a_window():
    times, probes = make_times(30, 2000), np.array([5.0, 10.0])
    envelope = 0.01 + repeat_waveform(times, probes, [0.03, 0.06, 0.09, 0.12], [0, 0.2, 0.2, 0]) * np.where(
        times < 8, 1, 2
    )
    values, problems = measure_signals(
        [(0, 15), (15, 30)], probes, startle=(envelope * np.sin(2 * np.pi * 173 * times), 2000)
    )
    assert values["SM"][0] == pytest.approx(0.3 * 2 / np.pi, rel=0.05)
    assert problems["SM"][1] == "no startle probe with a recorded response in the window"


@pytest.mark.parametrize("signal_type", ALL_TYPES)
@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (np.full(len(TIMES), 3.0), "flat"),
        (np.full(len(TIMES), np.nan), "missing"),
        (np.minimum(100 + make_sensor_noise(len(TIMES), 1), 99), "saturated"),
        (make_sensor_noise(900, 1), "short|fewer|few"),
        (np.zeros(0), "too short"),
    ],
    ids=["flat", "missing", "saturated", "short", "empty"],
)
def test_a_defective_channel_gives_a_missing_value_and_a_reason(signal_type, values, reason):
    unit = (
        "a.u." if signal_type in ("temperature", "activity") else ""
    )  # their level would be a second defect
    measured, problems = measure_signals(WINDOW, [20], **{signal_type: (values, 500, unit)})
    for name, [value] in measured.items():
        assert np.isnan(value)
        assert any(word in problems[name][0] for word in reason.split("|"))


@pytest.mark.parametrize("signal_type", ["ecg", "ppg", "resp", "bp", "co2"])
@pytest.mark.parametrize("rate", [64, 500])
def test_noise_gives_no_cyclic_measure(signal_type, rate):
    values, _ = measure_signals(
        [(5, 45), (45, 125)], **{signal_type: (make_sensor_noise(130 * rate, 20), rate)}
    )
    assert np.isnan(list(values.values())).all()


def test_a_gap_spoils_only_its_own_window():
    ecg = np.where((TIMES > 70) & (TIMES < 100), np.nan, make_ecg(TIMES, BEATS))
    values, problems = measure_signals([(5, 65), (65, 125)], ecg=(ecg, 500))
    assert values["HR"][0] == pytest.approx(72, abs=0.1)
    assert problems["HR"].tolist() == ["", "missing in 50% of the window"]
