"""The judgement of each detected beat by its shape."""

import numpy as np
from scipy import ndimage

from emorun.features.physiology.base import compute_log_steps

_QRS_HALF_WIDTH = 0.15  # s
_CYCLE_SPAN = (-0.4, 0.6)  # heart periods from a beat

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
MIN_ASYMMETRY = 0.11  # of the slopes: the rise is 1.25 times as steep as the fall
_MAX_HEIGHT_STEP = 0.13  # the natural logarithm of the ratio of successive values
_MAX_PERIOD_STEP = 0.07


def judge_qrs_shapes(
    qrs: np.ndarray, positions: np.ndarray, heights: np.ndarray, sampling_rate: float
) -> np.ndarray:
    """Return whether the band-passed ECG has a QRS complex at each of `positions`, in fractional samples."""
    offsets = sampling_rate * np.linspace(-_QRS_HALF_WIDTH, _QRS_HALF_WIDTH, _WAVEFORM_SAMPLES)
    backgrounds = np.median(np.abs(_sample_cycles(qrs, positions)), axis=1)
    is_sharp = _filter_median(heights - _MIN_QRS_CONTRAST * backgrounds) > 0
    has_beat_shape = _match_templates(_sample_waveforms(qrs, positions, offsets), _QRS_CORRELATIONS)
    has_beat_shape &= is_sharp | _detect_steadiness(heights, positions)
    return has_beat_shape


def judge_pulse_shapes(slopes: np.ndarray, positions: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Return whether a PPG's derivative has an upstroke at each of `positions`, in fractional samples."""
    cycles = _sample_cycles(slopes, positions)
    is_asymmetric = _filter_median(compute_asymmetries(cycles)) > MIN_ASYMMETRY
    has_beat_shape = _match_templates(cycles, _PULSE_CORRELATIONS)
    has_beat_shape &= is_asymmetric | _detect_steadiness(heights, positions)
    return has_beat_shape


def compute_asymmetries(rows: np.ndarray) -> np.ndarray:
    """Return (maximum + minimum) / range of each row: above 0 if the positive extreme is the larger."""
    return (rows.max(axis=1) + rows.min(axis=1)) / np.maximum(np.ptp(rows, axis=1), 1e-300)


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
