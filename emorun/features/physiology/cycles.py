"""The maxima of cyclic pressures: capnography and blood pressure."""

import numpy as np
from scipy import ndimage
from scipy import signal as scipy_signal

from emorun.features.physiology.base import (
    Analysis,
    require_quality,
    require_sampling_rate,
    require_smoothness,
    select_events,
)
from emorun.readers.recordings.signal import Signal

_MIN_CYCLE_HEIGHT = 10.0  # mmHg
_PRESSURE_RANGES = {"SBP": (20.0, 300.0), "pCO2": (10.0, 100.0)}  # mmHg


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
    detected_peaks = peaks
    if len(peaks):  # a dicrotic wave, or a notch in a plateau, is far less prominent than its neighbours
        heights = properties["prominences"]
        peaks = peaks[heights >= 0.4 * ndimage.percentile_filter(heights, 75, 9)]
    times = signal.convert_to_times(peaks)

    def measure_maximum(start: float, end: float) -> float:
        window = signal.get_slice(start, end)
        maxima = smoothed[peaks[select_events(times, start, end)]]
        require_quality(len(maxima) >= max(1, (end - start) / max_period / 2), f"too few {event_name}")
        require_smoothness(signal.values[window], ndimage.uniform_filter1d(signal.values[window], 3), 0.5)
        mean, (lower, upper) = float(maxima.mean()), _PRESSURE_RANGES[name]
        require_quality(lower <= mean <= upper, f"implausible: outside {lower:g} to {upper:g} mmHg")
        return mean

    rejected_times = signal.convert_to_times(np.setdiff1d(detected_peaks, peaks))
    return Analysis({name: measure_maximum}, event_name, times, rejected_times=rejected_times)
