"""Detection of beats in an ECG or a PPG."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy import signal as scipy_signal

from emorun.core.errors import import_extra
from emorun.features.physiology.base import (
    filter_band,
    reduce_rate,
    require_quality,
    require_sampling_rate,
)
from emorun.features.physiology.beat_shapes import (
    MIN_ASYMMETRY,
    compute_asymmetries,
    judge_pulse_shapes,
    judge_qrs_shapes,
)
from emorun.features.physiology.heart_periods import PERIOD_RANGE, HeartPeriods, judge_detections
from emorun.readers.recordings.signal import Signal

_MIN_SIGNAL_SECONDS = 3.0
_QRS_BAND = (8.0, 30.0)  # Hz; a T wave lies below it
_PULSE_BAND = (0.5, 8.0)  # Hz
# The default threshold misses the beats of a fast heart, and a minimum delay would keep an artefact in
# preference to the beat that follows it.
_DETECTOR_OPTIONS = {"gradthreshweight": 1.1, "mindelay": 0}
_MIN_COVERAGE_GAIN = 1.1  # of the accepted time under one polarity to that under the other

_MIN_PEAK_SHARE = 0.25  # of the height of the surrounding beats
_MAX_T_WAVE_DELAY = 0.4  # s; a later peak can be an ectopic beat
_MAX_DIASTOLIC_DELAY = 0.5  # s
_SECONDARY_SHARE = 0.6  # of the height of a beat within that delay
_ALTERNATING_SHARE = 0.9  # the same, for a wave that accompanies every beat


@dataclass(frozen=True)
class Beats:
    heart_periods: HeartPeriods
    is_inverted: bool


def clean_ecg(signal: Signal) -> Signal:
    """Remove the drift of the baseline, and mains hum."""
    neurokit = import_extra("neurokit2", "physio")
    return replace(
        signal, values=neurokit.ecg_clean(signal.values, sampling_rate=round(signal.sampling_rate))
    )


def detect_ecg_beats(signal: Signal) -> Beats:
    """Find the R peaks. The larger deflection of the QRS complex is made the upward one."""
    neurokit = import_extra("neurokit2", "physio")
    _require_signal(signal, min_rate=50)
    reduced = clean_ecg(reduce_rate(signal, 200))
    rate = reduced.sampling_rate
    qrs = filter_band(reduced.values, rate, *_QRS_BAND)
    is_inverted = _measure_asymmetry(qrs, rate) < 0
    if is_inverted:
        qrs = -qrs
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the mean of no QRS complexes
        peaks = neurokit.ecg_findpeaks(qrs, sampling_rate=round(rate), **_DETECTOR_OPTIONS)["ECG_R_Peaks"]
    peaks = _remove_secondary_waves(qrs, np.asarray(peaks, np.int64), rate, _MAX_T_WAVE_DELAY)
    positions = _interpolate_peaks(qrs, peaks)
    has_beat_shape = judge_qrs_shapes(qrs, positions, qrs[peaks], rate)
    return Beats(judge_detections(reduced.convert_to_times(positions), has_beat_shape), is_inverted)


def detect_ppg_beats(signal: Signal) -> Beats:
    """Find the steepest point of each upstroke. The steeper edge of the pulse is made the rising one."""
    _require_signal(signal, min_rate=20)
    reduced = reduce_rate(signal, 100)
    pulse = replace(reduced, values=filter_band(reduced.values, reduced.sampling_rate, *_PULSE_BAND))
    edge_asymmetry = _measure_asymmetry(np.gradient(pulse.values), pulse.sampling_rate)
    if abs(edge_asymmetry) >= MIN_ASYMMETRY:
        return _detect_upstrokes(pulse, is_inverted=edge_asymmetry < 0)
    # The edges are equally steep. The narrower extreme is systole, unless the other gives clearly more beats.
    is_inverted = _measure_asymmetry(pulse.values, pulse.sampling_rate) < 0
    choices = [_detect_upstrokes(pulse, is_inverted=choice) for choice in (is_inverted, not is_inverted)]
    first_seconds, second_seconds = (np.nansum(beats.heart_periods.periods) for beats in choices)
    return choices[1] if second_seconds > _MIN_COVERAGE_GAIN * first_seconds else choices[0]


def _detect_upstrokes(pulse: Signal, *, is_inverted: bool) -> Beats:
    rate = pulse.sampling_rate
    slopes = np.gradient(-pulse.values if is_inverted else pulse.values)
    peaks, _ = scipy_signal.find_peaks(slopes, height=0, distance=int(PERIOD_RANGE[0] * rate))
    peaks = _remove_secondary_waves(slopes, peaks, rate, _MAX_DIASTOLIC_DELAY)
    positions = _interpolate_peaks(slopes, peaks)
    has_beat_shape = judge_pulse_shapes(slopes, positions, slopes[peaks])
    return Beats(judge_detections(pulse.convert_to_times(positions), has_beat_shape), is_inverted)


def _require_signal(signal: Signal, min_rate: float) -> None:
    require_sampling_rate(signal, min_rate)
    require_quality(
        signal.end_time - signal.start_time >= _MIN_SIGNAL_SECONDS, f"shorter than {_MIN_SIGNAL_SECONDS:g} s"
    )


def _measure_asymmetry(values: np.ndarray, sampling_rate: float) -> float:
    """Return the median asymmetry of blocks of 2 s."""
    size = round(2 * sampling_rate)
    return float(np.median(compute_asymmetries(values[: len(values) // size * size].reshape(-1, size))))


def _remove_secondary_waves(
    values: np.ndarray, peaks: np.ndarray, sampling_rate: float, max_delay: float
) -> np.ndarray:
    """Return `peaks` without the P, T and diastolic waves, and the ripples between beats."""
    heights = np.zeros(len(values))
    heights[peaks] = values[peaks]
    maxima = ndimage.maximum_filter1d(heights, round(PERIOD_RANGE[1] * sampling_rate))
    adjacent_maxima = ndimage.maximum_filter1d(heights, 2 * round(max_delay * sampling_rate) + 1)
    # The median over 8 s is the height of a beat, so that a large artefact does not hide its neighbours.
    grid = np.arange(0, len(values), round(sampling_rate / 2))
    levels = np.interp(peaks, grid, ndimage.median_filter(maxima[grid], 17, mode="mirror"))
    thresholds = np.maximum(
        _MIN_PEAK_SHARE * np.minimum(levels, maxima[peaks]),
        _SECONDARY_SHARE * np.minimum(levels, adjacent_maxima[peaks]),
    )
    peaks = peaks[heights[peaks] > thresholds]
    require_quality(len(peaks) > 1, "fewer than two beats")

    padded = np.pad(heights[peaks], 1, mode="reflect")
    delays = np.pad(np.diff(peaks), 1, mode="edge") / sampling_rate
    is_lower = padded[1:-1] < _ALTERNATING_SHARE * np.minimum(padded[:-2], padded[2:])
    is_lower &= np.minimum(delays[:-1], delays[1:]) < max_delay
    # Of every second peak around a secondary wave, at least four in five are lower too.
    lower_counts = ndimage.convolve1d(is_lower.astype(np.int64), [1, 0, 1, 0, 1, 0, 1, 0, 1], mode="mirror")
    peaks = peaks[~is_lower | (lower_counts < 4)]
    require_quality(len(peaks) > 1, "fewer than two beats")
    return peaks


def _interpolate_peaks(values: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Return the vertex of a parabola at each peak, so that a low sampling rate adds no variability."""
    before, top, after = (values.take(peaks + offset, mode="clip") for offset in (-1, 0, 1))
    return peaks + np.clip(0.5 * (before - after) / np.minimum(before - 2 * top + after, -1e-300), -0.5, 0.5)
