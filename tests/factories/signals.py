"""Synthetic physiological signals with known values."""

import numpy as np

Q_ONSET_SECONDS = 0.03  # before R


def make_times(seconds, rate):
    return np.arange(round(seconds * rate)) / rate


def make_sensor_noise(size, scale, seed=0):
    return np.random.default_rng(seed).normal(0, scale, size)


def make_beat_times(seconds, heart_rate=72, rsa_amplitude=0.0):
    """Return beat times whose intervals swing by `rsa_amplitude` s at 0.25 Hz."""
    times = [0.5]
    while times[-1] < seconds:
        times.append(times[-1] + 60 / heart_rate + rsa_amplitude * np.sin(2 * np.pi * 0.25 * times[-1]))
    return np.array(times[:-1])


def repeat_waveform(times, event_times, knots, values):
    """Place a piecewise linear waveform at each event."""
    indices = np.clip(np.searchsorted(event_times + knots[0], times) - 1, 0, None)
    return np.interp(times - event_times[indices], knots, values)


def make_ecg(times, beat_times):
    knots = [-0.1, -Q_ONSET_SECONDS, -0.02, 0, 0.02, 0.04, 0.16, 0.24, 0.32]
    return repeat_waveform(
        times, beat_times, knots, [0, 0, -0.2, 1, -0.25, 0, 0, 0.25, 0]
    ) + make_sensor_noise(len(times), 0.005)


def sum_gaussians(times, beat_times, waves):
    """Return a noisy signal with `waves` at each beat. A wave is (delay in s, SD in s, amplitude)."""
    values = make_sensor_noise(len(times), 0.005)
    for beat_time in beat_times:
        span = slice(*np.searchsorted(times, [beat_time - 1, beat_time + 1]))
        for delay, width, amplitude in waves:
            values[span] += amplitude * np.exp(-0.5 * ((times[span] - beat_time - delay) / width) ** 2)
    return values


def make_eda(times, response_times, level=5.0, amplitude=0.2):
    delays = np.maximum(times - np.reshape(response_times, (-1, 1)), 0)
    responses = 2 * amplitude * (np.exp(-delays / 3) - np.exp(-delays / 0.75)).sum(axis=0)
    return level + responses + make_sensor_noise(len(times), 0.002)


def make_period_series(end_times, periods):
    """Return the arguments of a Signal of heart periods."""
    return periods, 1 / np.nanmedian(periods), "s", end_times[0] - periods[0], None, end_times
