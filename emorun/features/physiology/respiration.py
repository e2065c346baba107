"""Respiratory rate and tidal volume."""

import numpy as np
from scipy import ndimage
from scipy import signal as scipy_signal

from emorun.features.physiology.base import (
    Analysis,
    compute_log_steps,
    detect_gaps,
    filter_band,
    reduce_rate,
    require_quality,
    require_sampling_rate,
    require_smoothness,
    select_events,
)
from emorun.readers.recordings.signal import Signal

_BREATH_RANGE = (1.0, 20.0)  # s
_MIN_BREATH_SHARE = 0.3  # of the local median depth
_MIN_DEPTH_STEPS = 1.5  # of the converter; quantised drift gives cycles of one step
_FLOW_CUTOFF = 0.7  # Hz, below the pulse
_MIN_INSPIRATION_SHARE = 0.5  # of the largest peak of the flow in a cycle
_MIN_GAP_SECONDS = 0.5  # interpolation restores a shorter one
# The next limits apply to this number of neighbouring cycles.
_NEIGHBOR_COUNT = 15
_MAX_REGULAR_STEP = 0.65  # the sum of the logarithmic steps of period and depth
_MAX_REGULAR_PERIOD = 16.0  # s
_MAX_IRREGULAR_PERIOD = 9.0  # s
_MAX_IRREGULAR_PATH_RATIO = 1.08
_MAX_DRIFT_SHARE = 0.4  # of their duration


def analyze_respiration(signal: Signal, is_missing: np.ndarray) -> Analysis:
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
    is_drift = _detect_wander(smoothed, peaks, periods, depths) | (
        _count_inspirations(smoothed, peaks, rate) > 1
    )
    is_drift |= depths < _MIN_DEPTH_STEPS * _find_resolution(signal)
    is_drift |= ndimage.uniform_filter1d(periods * is_drift, _NEIGHBOR_COUNT, mode="mirror") > (
        _MAX_DRIFT_SHARE * ndimage.uniform_filter1d(periods, _NEIGHBOR_COUNT, mode="mirror")
    )
    is_breath = ~is_drift & (periods >= _BREATH_RANGE[0]) & (periods <= _BREATH_RANGE[1])
    is_breath &= ~detect_gaps(signal, is_missing, times[:-1], times[1:], _MIN_GAP_SECONDS)

    def select_breaths(start: float, end: float) -> np.ndarray:
        indices = np.arange(len(times))[select_events(times, start, end)][:-1]
        require_quality(len(indices), "fewer than two breaths")
        require_smoothness(
            detrended[reduced.get_slice(start, end)], smoothed[reduced.get_slice(start, end)], 0.75
        )
        require_quality(not is_drift[indices].all(), "drift: the cycles do not have the shape of breaths")
        indices = indices[is_breath[indices]]
        require_quality(
            len(indices) and periods[indices].sum() + 2 * periods[indices].mean() >= (end - start) / 2,
            "breaths cover less than half of the window",
        )
        return indices

    measures = {
        "RR": lambda start, end: float(60 / periods[select_breaths(start, end)].mean()),
        "Vt": lambda start, end: float(depths[select_breaths(start, end)].mean()),
    }
    is_accepted = np.append(is_breath, False) | np.insert(is_breath, 0, False)
    return Analysis(measures, "breaths", times[is_accepted], rejected_times=times[~is_accepted])


def _count_inspirations(volume: np.ndarray, peaks: np.ndarray, sampling_rate: float) -> np.ndarray:
    """Count the large peaks of the flow in each cycle. Steep drift merges breaths into one cycle."""
    flow = np.gradient(filter_band(volume, sampling_rate, high=_FLOW_CUTOFF, order=4))
    flow_peaks, properties = scipy_signal.find_peaks(
        flow, prominence=0, wlen=round(_BREATH_RANGE[1] * sampling_rate)
    )
    cycles, heights = np.searchsorted(peaks, flow_peaks), properties["prominences"]
    maxima = np.zeros(len(peaks) + 1)
    np.maximum.at(maxima, cycles, heights)
    is_inspiration = heights >= _MIN_INSPIRATION_SHARE * maxima[cycles]
    return np.bincount(cycles[is_inspiration], minlength=len(maxima))[1:-1]


def _detect_wander(
    volume: np.ndarray, peaks: np.ndarray, periods: np.ndarray, depths: np.ndarray
) -> np.ndarray:
    """Return where cycles are too slow for breaths, or are irregular and either slow or rough."""

    def filter_median(values: np.ndarray) -> np.ndarray:
        return ndimage.median_filter(values, _NEIGHBOR_COUNT, mode="mirror")

    # A single fall and rise has a path ratio of 1.
    falls = depths - np.diff(volume[peaks])
    path_ratios = np.add.reduceat(np.abs(np.diff(volume)), peaks)[:-1] / (falls + depths)
    is_rough = filter_median(path_ratios) > _MAX_IRREGULAR_PATH_RATIO
    is_irregular = filter_median(compute_log_steps(periods) + compute_log_steps(depths)) > _MAX_REGULAR_STEP
    max_periods = np.where(is_irregular, _MAX_IRREGULAR_PERIOD, _MAX_REGULAR_PERIOD)
    return (filter_median(periods) > max_periods) | (is_irregular & is_rough)


def _find_resolution(signal: Signal) -> float:
    """Return the smallest change between successive samples."""
    changes = np.abs(np.diff(signal.values))
    return float(changes.min(where=changes > 0, initial=np.inf))
