"""What the measures share: their result type, filters, and window helpers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy import signal as scipy_signal

from emorun.readers.recordings.signal import Signal

_GAP_MARGIN_SECONDS = 1.0

# Takes the start and end of a window in s.
WindowMeasure = Callable[[float, float], float]


class QualityError(Exception):
    """A measure has no trustworthy value. The message is the reason, for quality.csv."""


@dataclass(frozen=True)
class Analysis:
    """A processed signal: its measures by name, and the events that were detected in it."""

    measures: dict[str, WindowMeasure]
    event_name: str = ""
    event_times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    note: str = ""
    rejected_times: np.ndarray = field(default_factory=lambda: np.zeros(0))  # detected, but not measured


def require_quality(condition: object, reason: str) -> None:
    if not condition:
        raise QualityError(reason)


def require_sampling_rate(signal: Signal, minimum: float) -> None:
    require_quality(
        signal.sampling_rate >= 0.999 * minimum,
        f"sampled at {signal.sampling_rate:g} Hz, below {minimum:g} Hz",
    )


def filter_band(
    values: np.ndarray, sampling_rate: float, low: float = 0.0, high: float = np.inf, order: int = 2
) -> np.ndarray:
    """Zero-phase Butterworth filter along the first axis. An edge at 0, or near or above Nyquist, is open."""
    sections = [
        _design_filter(order, edge, kind, sampling_rate)
        for edge, kind in ((low, "highpass"), (high, "lowpass"))
        if 0 < edge < 0.45 * sampling_rate
    ]
    if not sections:
        return values
    pad_length = min(len(values) - 1, round(3 * sampling_rate / (low or high)))
    return scipy_signal.sosfiltfilt(np.vstack(sections), values, axis=0, padtype="even", padlen=pad_length)


@lru_cache
def _design_filter(order: int, edge: float, kind: str, sampling_rate: float) -> np.ndarray:
    return scipy_signal.butter(order, edge, kind, fs=sampling_rate, output="sos")


def reduce_rate(signal: Signal, minimum_rate: float) -> Signal:
    """Average blocks of samples, down to at least `minimum_rate`."""
    size = max(1, min(int(signal.sampling_rate // minimum_rate), len(signal.values)))
    means = signal.values[: len(signal.values) // size * size].reshape(-1, size).mean(axis=1)
    return Signal(
        means,
        signal.sampling_rate / size,
        signal.unit,
        signal.start_time + (size - 1) / 2 / signal.sampling_rate,
    )


def select_events(times: np.ndarray, start: float, end: float) -> slice:
    """Return the positions of the ascending `times` that lie in a window."""
    return slice(*np.searchsorted(times, [start, end]))


def detect_gaps(
    signal: Signal, is_missing: np.ndarray, starts: np.ndarray, ends: np.ndarray, min_seconds: float
) -> np.ndarray:
    """Mark the spans at a gap of `min_seconds`, which can hide an event or leave a false peak beside it."""
    size = max(2, round(min_seconds * signal.sampling_rate))
    gap_times = signal.convert_to_times(np.flatnonzero(ndimage.minimum_filter1d(is_missing, size)))
    margin = _GAP_MARGIN_SECONDS
    return np.searchsorted(gap_times, ends + margin) > np.searchsorted(gap_times, starts - margin)


def make_mean_measure(signal: Signal, values: np.ndarray) -> WindowMeasure:
    """Return the measure that averages `values`, which are sampled like `signal`."""
    return lambda start, end: float(values[signal.get_slice(start, end)].mean())


def describe_inversion(signal_name: str, is_inverted: bool) -> str:
    return f"{signal_name} is inverted, and was negated" if is_inverted else ""


def require_smoothness(values: np.ndarray, smoothed: np.ndarray, min_share: float) -> None:
    require_quality(
        smoothed.var() >= min_share * values.var(), "noise: most of the variance is at high frequencies"
    )


def compute_log_steps(values: np.ndarray) -> np.ndarray:
    """Return |ln(value / previous value)| of positive `values`. The first repeats the second."""
    return np.abs(np.diff(np.log(np.pad(values, (1, 0), mode="reflect"))))
