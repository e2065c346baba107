"""The pre-ejection period, from the ECG and the impedance cardiogram."""

import numpy as np

from emorun.features.physiology.base import (
    Analysis,
    describe_inversion,
    filter_band,
    require_quality,
    require_sampling_rate,
)
from emorun.features.physiology.beats import Beats, clean_ecg
from emorun.readers.recordings.signal import Signal

_PEP_RANGE = (30.0, 300.0)  # ms
_MIN_CORRELATION = 0.5  # the median over successive systoles


def analyze_icg(signal: Signal, ecg: Signal, beats: Beats) -> Analysis:
    """PEP runs from the Q peak (Forouzanfar et al., 2018) to the B point of dZ/dt (Drost et al., 2022)."""
    require_sampling_rate(signal, 200)
    require_sampling_rate(ecg, 200)
    require_quality(beats.heart_periods.is_accepted.any(), "noise: no beat of the ECG was accepted")
    rate = signal.sampling_rate
    derivative = filter_band(signal.values, rate, 0.5, 25, order=4)
    heart_periods = beats.heart_periods
    r_peaks = _convert_to_indices(signal, heart_periods.beat_times)
    search_offsets = np.arange(round(0.04 * rate), round(0.25 * rate))
    systoles = derivative.take(r_peaks[:, None] + search_offsets, mode="clip")
    is_inverted = bool(np.median(systoles.max(axis=1) + systoles.min(axis=1)) < 0)
    if is_inverted:
        derivative, systoles = -derivative, -systoles
    c_points = r_peaks + search_offsets[systoles.argmax(axis=1)]
    # B lies farthest below the chord over the 150 ms before C.
    chord_offsets = np.arange(-round(0.15 * rate), 1)
    upstrokes = derivative.take(c_points[:, None] + chord_offsets, mode="clip")
    chords = np.linspace(upstrokes[:, 0], upstrokes[:, -1], len(chord_offsets), axis=1)
    b_times = signal.convert_to_times(c_points + chord_offsets[(chords - upstrokes).argmax(axis=1)])
    periods = 1000 * (b_times - _find_q_peaks(ecg, beats))
    is_plausible = (periods > _PEP_RANGE[0]) & (periods < _PEP_RANGE[1])
    correlations = _correlate_systoles(derivative, r_peaks, rate)

    def measure_pep(start: float, end: float) -> float:
        indices = heart_periods.select_periods(start, end)
        require_quality(
            np.median(correlations[indices]) >= _MIN_CORRELATION, "noise: dZ/dt does not follow the beats"
        )
        require_quality(is_plausible[indices].mean() >= 0.5, "most beats have no plausible B point")
        return float(periods[indices][is_plausible[indices]].mean())

    is_accepted = is_plausible & np.append(~np.isnan(heart_periods.periods), heart_periods.is_accepted[-1])
    note = describe_inversion("dZ/dt", is_inverted)
    return Analysis(
        {"PEP": measure_pep}, "B points", np.sort(b_times[is_accepted]), note, np.sort(b_times[~is_accepted])
    )


def _convert_to_indices(signal: Signal, times: np.ndarray) -> np.ndarray:
    return ((times - signal.start_time) * signal.sampling_rate).round().astype(np.int64)


def _find_q_peaks(ecg: Signal, beats: Beats) -> np.ndarray:
    """Return the last time before each R peak at which the ECG is below −1.2 · R / sampling rate."""
    cleaned = clean_ecg(ecg).values
    values = -cleaned if beats.is_inverted else cleaned
    r_peaks = _convert_to_indices(ecg, beats.heart_periods.beat_times)
    offsets = np.arange(1, round(0.1 * ecg.sampling_rate))
    thresholds = -1.2 * values.take(r_peaks, mode="clip") / ecg.sampling_rate
    is_below = values.take(r_peaks[:, None] - offsets, mode="clip") < thresholds[:, None]
    return np.where(
        is_below.any(axis=1), ecg.convert_to_times(r_peaks - offsets[is_below.argmax(axis=1)]), np.nan
    )


def _correlate_systoles(derivative: np.ndarray, r_peaks: np.ndarray, sampling_rate: float) -> np.ndarray:
    """Return the correlation of the 0.5 s of `derivative` after each R peak with those after the next."""
    offsets = np.linspace(0, 0.5 * sampling_rate, 60).round().astype(np.int64)
    waveforms = derivative.take(r_peaks[:, None] + offsets, mode="clip")
    waveforms -= waveforms.mean(axis=1, keepdims=True)
    waveforms /= np.maximum(np.linalg.norm(waveforms, axis=1, keepdims=True), 1e-300)
    return np.einsum("ij,ij->i", waveforms[:-1], waveforms[1:])
