"""Measures of cyclic signals: respiration, capnography and blood pressure."""

import numpy as np
from scipy import ndimage
from scipy import signal as scipy_signal

from emorun.features.physiology.base import (
    Analysis,
    filter_band,
    reduce_rate,
    require_quality,
    require_sampling_rate,
    select_events,
)
from emorun.readers.recordings.signal import Signal

_BREATH_RANGE = (1.0, 20.0)  # s
_MIN_BREATH_SHARE = 0.3  # of the local median depth
_MIN_CYCLE_HEIGHT = 10.0  # mmHg
_PRESSURE_RANGES = {"SBP": (20.0, 300.0), "pCO2": (10.0, 100.0)}  # mmHg


def analyze_respiration(signal: Signal) -> Analysis:
    """A breath runs from one inspiratory peak to the next; its depth is the rise to the second."""
    require_sampling_rate(signal, 3)
    reduced = reduce_rate(signal, 25)
    rate = reduced.sampling_rate
    detrended = filter_band(reduced.values, rate, low=0.03)
    smoothed = filter_band(detrended, rate, high=1.2, order=4)
    size = max(3, round(10 * rate))
    local_range = ndimage.maximum_filter1d(smoothed, size) - ndimage.minimum_filter1d(smoothed, size)
    # A sigh must not hide its neighbours, nor a pause promote the noise.
    thresholds = _MIN_BREATH_SHARE * np.clip(
        local_range, 0.5 * np.median(local_range), np.median(local_range)
    )
    peaks, _ = scipy_signal.find_peaks(smoothed, prominence=thresholds, distance=max(1, rate), wlen=3 * size)
    require_quality(len(peaks) > 1, "fewer than two breaths")
    times = reduced.convert_to_times(peaks)
    periods = np.diff(times)
    depths = smoothed[peaks[1:]] - np.minimum.reduceat(smoothed, peaks)[:-1]

    def select_breaths(start: float, end: float) -> np.ndarray:
        indices = np.arange(len(times))[select_events(times, start, end)][:-1]
        indices = indices[(periods[indices] >= _BREATH_RANGE[0]) & (periods[indices] <= _BREATH_RANGE[1])]
        require_quality(len(indices), "fewer than two breaths")
        _require_smoothness(
            detrended[reduced.get_slice(start, end)], smoothed[reduced.get_slice(start, end)], 0.75
        )
        require_quality(
            periods[indices].sum() + 2 * periods[indices].mean() >= (end - start) / 2,
            "breaths cover less than half of the window",
        )
        return indices

    measures = {
        "RR": lambda start, end: float(60 / periods[select_breaths(start, end)].mean()),
        "Vt": lambda start, end: float(depths[select_breaths(start, end)].mean()),
    }
    return Analysis(measures, "breaths", times)


def analyze_co2(signal: Signal) -> Analysis:
    require_sampling_rate(signal, 3)
    return _analyze_maxima(signal, "pCO2", "end-tidal peaks", smoothing=0.1, min_period=1.0, max_period=20.0)


def analyze_blood_pressure(signal: Signal) -> Analysis:
    require_sampling_rate(signal, 20)
    return _analyze_maxima(signal, "SBP", "systolic peaks", smoothing=0.02, min_period=0.3, max_period=2.4)


def _analyze_maxima(
    signal: Signal, name: str, event_name: str, *, smoothing: float, min_period: float, max_period: float
) -> Analysis:
    """Average the maximum of each cycle of a pressure, after a moving average of `smoothing` s."""
    require_quality(signal.unit == "mmHg", f"{name} is defined in mmHg, not in {signal.unit}")
    rate = signal.sampling_rate
    smoothed = ndimage.uniform_filter1d(signal.values, max(1, round(smoothing * rate)))
    peaks, properties = scipy_signal.find_peaks(
        smoothed,
        distance=max(1, min_period * rate),
        prominence=_MIN_CYCLE_HEIGHT,
        wlen=round(2 * max_period * rate),
    )
    if len(peaks):  # a dicrotic wave, or a notch in a plateau, is far less prominent than its neighbours
        heights = properties["prominences"]
        peaks = peaks[heights >= 0.4 * ndimage.percentile_filter(heights, 75, 9)]
    times = signal.convert_to_times(peaks)

    def measure_maximum(start: float, end: float) -> float:
        window = signal.get_slice(start, end)
        maxima = smoothed[peaks[select_events(times, start, end)]]
        require_quality(len(maxima) >= max(1, (end - start) / max_period / 2), f"too few {event_name}")
        _require_smoothness(signal.values[window], ndimage.uniform_filter1d(signal.values[window], 3), 0.5)
        mean, (lower, upper) = float(maxima.mean()), _PRESSURE_RANGES[name]
        require_quality(lower <= mean <= upper, f"implausible: outside {lower:g} to {upper:g} mmHg")
        return mean

    return Analysis({name: measure_maximum}, event_name, times)


def _require_smoothness(values: np.ndarray, smoothed: np.ndarray, min_share: float) -> None:
    require_quality(
        smoothed.var() >= min_share * values.var(), "noise: most of the variance is at high frequencies"
    )
