"""Synthetic signals with known values, and event tables."""

import numpy as np
import pandas as pd

from emorun.config.loader import build_config
from emorun.engine.executor import Engine
from emorun.experiment.extraction.runner import execute_extraction
from emorun.features.physiology.measures import map_measures, measure_recording
from emorun.readers.recordings.signal import Signal

Q_ONSET_SECONDS = 0.03  # before R


def make_times(seconds, rate):
    return np.arange(round(seconds * rate)) / rate


def make_noise(size, scale, seed=0):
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
    return repeat_waveform(times, beat_times, knots, [0, 0, -0.2, 1, -0.25, 0, 0, 0.25, 0]) + make_noise(
        len(times), 0.005
    )


def sum_gaussians(times, beat_times, waves):
    """Return a noisy signal with `waves` at each beat. A wave is (delay in s, SD in s, amplitude)."""
    values = make_noise(len(times), 0.005)
    for beat_time in beat_times:
        span = slice(*np.searchsorted(times, [beat_time - 1, beat_time + 1]))
        for delay, width, amplitude in waves:
            values[span] += amplitude * np.exp(-0.5 * ((times[span] - beat_time - delay) / width) ** 2)
    return values


def make_eda(times, response_times, level=5.0, amplitude=0.2):
    delays = np.maximum(times - np.reshape(response_times, (-1, 1)), 0)
    responses = 2 * amplitude * (np.exp(-delays / 3) - np.exp(-delays / 0.75)).sum(axis=0)
    return level + responses + make_noise(len(times), 0.002)


def analyze_signal(signal_type, *arguments, probe_times=()):
    """Return the Analysis of the Signal with `arguments`."""
    signals = {signal_type: Signal(*arguments)}
    return measure_recording(signals, np.zeros((0, 2)), np.array(probe_times, float)).analyses[signal_type]


def make_period_series(end_times, periods):
    """Return the arguments of a Signal of heart periods."""
    return periods, 1 / np.nanmedian(periods), "s", end_times[0] - periods[0], None, end_times


def measure_signals(windows, probe_times=(), **signals):
    """Return the values and the problems by measure. A signal is (values, rate) or (values, rate, unit)."""
    signals = {name: Signal(*arguments) for name, arguments in signals.items()}
    measures = measure_recording(signals, np.array(windows, float), np.array(probe_times, float))
    names = list(map_measures(signals))
    return dict(zip(names, measures.values.T, strict=True)), dict(
        zip(names, measures.problems.T, strict=True)
    )


def extract_events(directory, events, channels, **settings):
    """Run an extraction of the event rows `events`, and return its tables."""
    pd.DataFrame(events).to_csv(directory / "events.csv", index=False)
    config = build_config(
        {"recordings": {"path": "events.csv", "channels": channels, **settings}}, directory=directory
    )
    return execute_extraction(config, "test", Engine(), directory / "output", overwrite=True)[0].tables


def make_event(file, onset, duration, **columns):
    return {
        "file": str(file),
        "subject": "01",
        "emotion": "calm",
        "onset": onset,
        "duration": duration,
        **columns,
    }
