"""Detection of beats in an ECG or a PPG, and the judgement of their shape."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy import signal as scipy_signal

from emorun.errors import import_extra
from emorun.features.physiology.base import (
    compute_log_steps,
    filter_band,
    reduce_rate,
    require_quality,
    require_sampling_rate,
)
from emorun.features.physiology.heart_periods import PERIOD_RANGE, HeartPeriods, judge_detections
from emorun.readers.recordings.signal import Signal

_MIN_SIGNAL_SECONDS = 3.0
_QRS_BAND = (8.0, 30.0)  # Hz; a T wave lies below it
_PULSE_BAND = (0.5, 8.0)  # Hz
# The default threshold misses the beats of a fast heart, and a minimum delay would keep an artefact in
# preference to the beat that follows it.
_DETECTOR_OPTIONS = {"gradthreshweight": 1.1, "mindelay": 0}
_QRS_HALF_WIDTH = 0.15  # s
_MIN_COVERAGE_GAIN = 1.1
_CYCLE_SPAN = (-0.4, 0.6)  # heart periods from a beat

_MIN_PEAK_SHARE = 0.25  # of the height of the surrounding beats
_MAX_T_WAVE_DELAY = 0.4  # s; a later peak can be an ectopic beat
_MAX_DIASTOLIC_DELAY = 0.5  # s
_SECONDARY_SHARE = 0.6  # of the height of a beat within that delay
_ALTERNATING_SHARE = 0.9  # the same, for a wave that accompanies every beat

# The correlation with its template that a beat needs: in a noisy signal, and in a clean one.
_QRS_CORRELATIONS = (0.8, 0.95)
_PULSE_CORRELATIONS = (0.8, 0.8)
_MISMATCH_FACTOR = 6.0  # of a beat's 1 − correlation to the median of its block
_MAX_AMPLITUDE_RATIO = 3.0  # of a beat to its template, or the reverse
_TEMPLATE_BEATS = 30
_WAVEFORM_SAMPLES = 48
_MAJORITY_SIZE = 9  # detections

_MEDIAN_SIZE = 31  # detections
_MIN_QRS_CONTRAST = 6.0  # of the peak to the median magnitude of its cycle
_MIN_ASYMMETRY = 0.11  # of the slopes: the rise is 1.25 times as steep as the fall
_MAX_HEIGHT_STEP = 0.13  # the natural logarithm of the ratio of successive values
_MAX_PERIOD_STEP = 0.07


@dataclass(frozen=True)
class Beats:
    signal: Signal  # filtered, with upright peaks
    heart_periods: HeartPeriods
    is_inverted: bool


def detect_ecg_beats(signal: Signal) -> Beats:
    """Find the R peaks. The larger deflection of the QRS complex is made the upward one."""
    neurokit = import_extra("neurokit2", "physio")
    _require_signal(signal, min_rate=50)
    ecg = replace(signal, values=neurokit.ecg_clean(signal.values, sampling_rate=round(signal.sampling_rate)))
    reduced = reduce_rate(ecg, 200)
    rate = reduced.sampling_rate
    qrs = filter_band(reduced.values, rate, *_QRS_BAND)
    is_inverted = _measure_asymmetry(qrs, rate) < 0
    if is_inverted:
        ecg, qrs = replace(ecg, values=-ecg.values), -qrs
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the mean of no QRS complexes
        peaks = neurokit.ecg_findpeaks(qrs, sampling_rate=round(rate), **_DETECTOR_OPTIONS)["ECG_R_Peaks"]
    peaks = _remove_secondary_waves(qrs, np.asarray(peaks, np.int64), rate, _MAX_T_WAVE_DELAY)
    positions = _interpolate_peaks(qrs, peaks)
    offsets = rate * np.linspace(-_QRS_HALF_WIDTH, _QRS_HALF_WIDTH, _WAVEFORM_SAMPLES)
    backgrounds = np.median(np.abs(_sample_cycles(qrs, positions)), axis=1)
    is_sharp = _filter_median(qrs[peaks] - _MIN_QRS_CONTRAST * backgrounds) > 0
    has_beat_shape = _match_templates(_sample_waveforms(qrs, positions, offsets), _QRS_CORRELATIONS)
    has_beat_shape &= is_sharp | _detect_steadiness(qrs[peaks], positions)
    return Beats(ecg, judge_detections(reduced.convert_to_times(positions), has_beat_shape), is_inverted)


def detect_ppg_beats(signal: Signal) -> Beats:
    """Find the steepest point of each upstroke. The steeper edge of the pulse is made the rising one."""
    _require_signal(signal, min_rate=20)
    reduced = reduce_rate(signal, 100)
    pulse = replace(reduced, values=filter_band(reduced.values, reduced.sampling_rate, *_PULSE_BAND))
    edge_asymmetry = _measure_asymmetry(np.gradient(pulse.values), pulse.sampling_rate)
    if abs(edge_asymmetry) >= _MIN_ASYMMETRY:
        return _detect_upstrokes(pulse, is_inverted=edge_asymmetry < 0)
    # The edges are equally steep. The narrower extreme is systole, unless the other gives clearly more beats.
    is_inverted = _measure_asymmetry(pulse.values, pulse.sampling_rate) < 0
    choices = [_detect_upstrokes(pulse, is_inverted=choice) for choice in (is_inverted, not is_inverted)]
    first_seconds, second_seconds = (np.nansum(beats.heart_periods.periods) for beats in choices)
    return choices[1] if second_seconds > _MIN_COVERAGE_GAIN * first_seconds else choices[0]


def _detect_upstrokes(pulse: Signal, *, is_inverted: bool) -> Beats:
    pulse, rate = replace(pulse, values=-pulse.values) if is_inverted else pulse, pulse.sampling_rate
    slopes = np.gradient(pulse.values)
    peaks, _ = scipy_signal.find_peaks(slopes, height=0, distance=int(PERIOD_RANGE[0] * rate))
    peaks = _remove_secondary_waves(slopes, peaks, rate, _MAX_DIASTOLIC_DELAY)
    positions = _interpolate_peaks(slopes, peaks)
    cycles = _sample_cycles(slopes, positions)
    is_asymmetric = _filter_median(_compute_asymmetries(cycles)) > _MIN_ASYMMETRY
    has_beat_shape = _match_templates(cycles, _PULSE_CORRELATIONS)
    has_beat_shape &= is_asymmetric | _detect_steadiness(slopes[peaks], positions)
    return Beats(pulse, judge_detections(pulse.convert_to_times(positions), has_beat_shape), is_inverted)


def _require_signal(signal: Signal, min_rate: float) -> None:
    require_sampling_rate(signal, min_rate)
    require_quality(
        signal.end_time - signal.start_time >= _MIN_SIGNAL_SECONDS, f"shorter than {_MIN_SIGNAL_SECONDS:g} s"
    )


def _measure_asymmetry(values: np.ndarray, sampling_rate: float) -> float:
    """Return the median asymmetry of blocks of 2 s."""
    size = round(2 * sampling_rate)
    return float(np.median(_compute_asymmetries(values[: len(values) // size * size].reshape(-1, size))))


def _compute_asymmetries(rows: np.ndarray) -> np.ndarray:
    """Return (maximum + minimum) / range of each row: above 0 if the positive extreme is the larger."""
    return (rows.max(axis=1) + rows.min(axis=1)) / np.maximum(np.ptp(rows, axis=1), 1e-300)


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


def _sample_waveforms(values: np.ndarray, positions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the centred waveforms (n_positions, n_offsets); both arguments are in fractional samples."""
    waveforms = np.interp(positions[:, None] + offsets, np.arange(len(values)), values)
    return waveforms - waveforms.mean(axis=1, keepdims=True)


def _sample_cycles(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return the waveform over one typical heart period at each position."""
    periods = _filter_median(_compute_periods(positions))
    return _sample_waveforms(
        values, positions, np.outer(periods, np.linspace(*_CYCLE_SPAN, _WAVEFORM_SAMPLES))
    )


def _match_templates(waveforms: np.ndarray, correlation_limits: tuple[float, float]) -> np.ndarray:
    """Return whether each waveform, and most of those around it, match the median of a nearby block."""
    amplitudes = np.maximum(np.linalg.norm(waveforms, axis=1), 1e-300)
    shapes = waveforms / amplitudes[:, None]
    blocks = np.array_split(np.arange(len(shapes)), max(1, len(shapes) // _TEMPLATE_BEATS))
    is_match = np.zeros(len(shapes), bool)
    for index, block in enumerate(blocks):
        template = np.median(shapes[block], axis=0)
        template /= max(float(np.linalg.norm(template)), 1e-300)
        mismatch = 1 - np.median(shapes[block] @ template)
        min_correlation = np.clip(1 - _MISMATCH_FACTOR * mismatch, *correlation_limits)
        # A template also judges the adjacent blocks, in case the shape changes within one.
        nearby = np.concatenate(blocks[max(0, index - 1) : index + 2])
        is_similar = shapes[nearby] @ template > min_correlation
        ratios = amplitudes[nearby] / np.median(amplitudes[block])
        is_match[nearby] |= is_similar & (np.maximum(ratios, 1 / ratios) < _MAX_AMPLITUDE_RATIO)
    return is_match & ndimage.median_filter(is_match, _MAJORITY_SIZE, mode="mirror")


def _detect_steadiness(heights: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return where successive peaks vary little in height or in period.

    Narrow-band noise, as from movement, has cycles that match a template. But they are not steady, nor sharp
    like a QRS complex, nor asymmetric like a pulse.
    """
    height_steps = _filter_median(compute_log_steps(heights))
    period_steps = _filter_median(compute_log_steps(_compute_periods(positions)))
    return (height_steps < _MAX_HEIGHT_STEP) | (period_steps < _MAX_PERIOD_STEP)


def _compute_periods(positions: np.ndarray) -> np.ndarray:
    return np.pad(np.diff(positions), (0, 1), mode="edge")


def _filter_median(values: np.ndarray) -> np.ndarray:
    return ndimage.median_filter(values, _MEDIAN_SIZE, mode="mirror")
