"""Muscle activity, startle magnitude, body movement and skin temperature."""

import numpy as np
from scipy import signal as scipy_signal

from emorun.features.physiology.base import (
    Analysis,
    filter_band,
    make_mean_measure,
    require_quality,
    require_sampling_rate,
    select_events,
)
from emorun.readers.recordings.signal import Signal

STARTLE_WINDOW = (0.02, 0.15)  # s after the probe
_STARTLE_BASELINE_SECONDS = 0.05
_MAINS_FREQUENCIES = (50, 60)
_NOTCH_QUALITY = 30
_RECTIFIED_NOTE = "the EMG is already rectified, and was not filtered"


def analyze_emg(signal: Signal, name: str, is_dropout: np.ndarray) -> Analysis:
    """Average the rectified EMG, without the `is_dropout` samples, which would count as a relaxed muscle."""
    rectified, was_rectified = _rectify_emg(signal)

    def measure_mean(start: float, end: float) -> float:
        window = signal.get_slice(start, end)
        return float(rectified[window].mean(where=~is_dropout[window]))

    return Analysis({name: measure_mean}, note=_RECTIFIED_NOTE if was_rectified else "")


def analyze_startle(signal: Signal, probe_times: np.ndarray, is_dropout: np.ndarray) -> Analysis:
    """A blink's magnitude is the peak of the EMG envelope after the probe, above its level just before."""
    require_sampling_rate(signal, 100)
    rectified, was_rectified = _rectify_emg(signal)
    envelope = filter_band(rectified, signal.sampling_rate, high=40)
    first, last = signal.start_time + _STARTLE_BASELINE_SECONDS, signal.end_time - STARTLE_WINDOW[1]
    all_times, probe_times = probe_times, probe_times[select_events(probe_times, first, last)]
    spans = (
        signal.get_slice(time - _STARTLE_BASELINE_SECONDS, time + STARTLE_WINDOW[1]) for time in probe_times
    )
    probe_times = probe_times[[not is_dropout[span].any() for span in spans]]

    def measure_blink(time: float) -> float:
        peak = envelope[signal.get_slice(time + STARTLE_WINDOW[0], time + STARTLE_WINDOW[1])].max()
        return max(0.0, peak - envelope[signal.get_slice(time - _STARTLE_BASELINE_SECONDS, time)].mean())

    def measure_magnitude(start: float, end: float) -> float:
        times = probe_times[select_events(probe_times, start, end)]
        require_quality(len(times), "no startle probe with a recorded response in the window")
        return float(np.mean(list(map(measure_blink, times))))

    note = _RECTIFIED_NOTE if was_rectified else ""
    return Analysis(
        {"SM": measure_magnitude}, "probes", probe_times, note, np.setdiff1d(all_times, probe_times)
    )


def analyze_activity(signal: Signal) -> Analysis:
    """Activity is the magnitude of the acceleration above 0.5 Hz, which leaves out gravity and posture."""
    require_sampling_rate(signal, 3)
    movement = filter_band(signal.values, signal.sampling_rate, low=0.5).reshape(len(signal.values), -1)
    return Analysis({"ACT": make_mean_measure(signal, np.linalg.norm(movement, axis=1))})


def analyze_temperature(signal: Signal) -> Analysis:
    return Analysis({"FT": make_mean_measure(signal, signal.values)})


def _rectify_emg(signal: Signal) -> tuple[np.ndarray, bool]:
    """Return the rectified EMG from 20 to 500 Hz without mains hum, and whether it was rectified already."""
    if signal.is_rectified or (signal.is_rectified is None and _detect_rectification(signal)):
        return signal.values, True
    require_sampling_rate(signal, 100)
    rate = signal.sampling_rate
    values = filter_band(signal.values, rate, 20, 500, order=4)
    for frequency in _MAINS_FREQUENCIES:
        if frequency < 0.45 * rate:
            notch = scipy_signal.iirnotch(frequency, _NOTCH_QUALITY, rate)
            values = scipy_signal.filtfilt(*notch, values, padlen=0)
    return np.abs(values), False


def _detect_rectification(signal: Signal) -> bool:
    """Raw EMG is symmetric about its offset and changes quickly; a rectified one is positive and skewed."""
    values = signal.values
    if np.count_nonzero(values < -0.1 * values.std()) >= 0.01 * len(values):
        return False
    centered, lag = values - values.mean(), max(1, round(0.01 * signal.sampling_rate))
    if np.mean(centered**2 * centered) > 0.5 * centered.std() ** 3:
        return True
    change = max(np.var(centered[step:] - centered[:-step]) for step in (1, lag))
    require_quality(
        change >= 0.5 * centered.var(),
        "either an envelope, or raw EMG on a drifting offset; set recordings.rectified_emg",
    )
    return False
