"""Heart rate and respiratory sinus arrhythmia from ECG or PPG, and the pre-ejection period."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import interpolate, ndimage
from scipy import signal as scipy_signal

from emorun.errors import import_extra
from emorun.features.physiology.base import (
    Analysis,
    QualityError,
    correlate_neighbors,
    filter_band,
    make_offsets,
    require_quality,
    require_sampling_rate,
    select_events,
)
from emorun.readers.recordings.signal import Signal

RSA_BAND = (0.15, 0.4)  # Hz

_MIN_SIGNAL_SECONDS = 3.0
_MIN_RSA_SECONDS = 30.0
_INTERVAL_RANGE = (0.25, 2.4)  # s
_MIN_SIMILARITY = 0.7  # median correlation of consecutive beats
_RSA_RATE = 4.0
_PEP_RANGE = (30.0, 300.0)  # ms


@dataclass(frozen=True)
class Beats:
    signal: Signal  # cleaned, with upright peaks
    peaks: np.ndarray  # sample indices
    times: np.ndarray
    intervals: np.ndarray  # s from each beat to the next
    ratios: np.ndarray  # of each interval to the median of its neighbourhood
    similarities: np.ndarray  # of each beat to the next
    is_inverted: bool = False

    def select_intervals(self, start: float, end: float, min_ratio: float, max_ratio: float) -> np.ndarray:
        """Return the indices of the plausible intervals in a window, if its beats can be trusted."""
        indices = np.arange(len(self.times))[select_events(self.times, start, end)][:-1]
        require_quality(len(indices), "fewer than two beats")
        require_quality(
            np.median(self.similarities[indices]) >= _MIN_SIMILARITY,
            "noise: the detected beats do not resemble each other",
        )
        intervals, ratios = self.intervals[indices], self.ratios[indices]
        is_plausible = (intervals > _INTERVAL_RANGE[0]) & (intervals < _INTERVAL_RANGE[1])
        indices = indices[is_plausible & (ratios > min_ratio) & (ratios < max_ratio)]
        # A window loses up to one interval at each end.
        covered = self.intervals[indices].sum() + np.median(intervals[is_plausible]) if len(indices) else 0
        require_quality(covered >= (end - start) / 2, "plausible beats cover less than half of the window")
        return indices


def detect_ecg_beats(signal: Signal) -> Beats:
    """Find the R peaks. The larger deflection of the QRS complex is made the upward one."""
    neurokit = import_extra("neurokit2", "physio")
    require_sampling_rate(signal, 50)
    _require_duration(signal)
    rate = signal.sampling_rate
    cleaned = neurokit.ecg_clean(signal.values, sampling_rate=round(rate))
    size = round(2 * rate)
    blocks = filter_band(cleaned, rate, low=3)[: len(cleaned) // size * size].reshape(-1, size)
    is_inverted = bool(np.median(blocks.max(axis=1) + blocks.min(axis=1)) < 0)
    cleaned = -cleaned if is_inverted else cleaned
    peaks = neurokit.ecg_findpeaks(cleaned, sampling_rate=round(rate), mindelay=_INTERVAL_RANGE[0])[
        "ECG_R_Peaks"
    ]
    return replace(_describe_beats(replace(signal, values=cleaned), peaks, 0.3), is_inverted=is_inverted)


def detect_ppg_beats(signal: Signal) -> Beats:
    neurokit = import_extra("neurokit2", "physio")
    require_sampling_rate(signal, 20)
    _require_duration(signal)
    rate = round(signal.sampling_rate)
    cleaned = neurokit.ppg_clean(signal.values, sampling_rate=rate)
    try:
        peaks = neurokit.ppg_findpeaks(cleaned, sampling_rate=rate)["PPG_Peaks"]
    except IndexError as error:  # neurokit2's reaction to a signal without any pulse
        raise QualityError("fewer than two beats") from error
    return _describe_beats(replace(signal, values=cleaned), peaks, 0.6)


def analyze_beats(beats: Beats) -> Analysis:
    measures = {"HR": partial(measure_heart_rate, beats), "RSA": partial(measure_rsa, beats)}
    return Analysis(
        dict(measures), "beats", beats.times, "the ECG is inverted, and was turned over" * beats.is_inverted
    )


def measure_heart_rate(beats: Beats, start: float, end: float) -> float:
    """Return 60 / the mean interval, without the intervals of missed and false beats."""
    return float(60 / beats.intervals[beats.select_intervals(start, end, 0.55, 1.7)].mean())


def measure_rsa(beats: Beats, start: float, end: float) -> float:
    """Return the power in ms² of the heart period in RSA_BAND. Ectopic intervals are interpolated."""
    require_quality(end - start >= _MIN_RSA_SECONDS - 1e-6, f"shorter than {_MIN_RSA_SECONDS:g} s")
    indices = beats.select_intervals(start, end, 0.75, 1.3)
    times, intervals = beats.times[indices + 1], 1000 * beats.intervals[indices]
    require_quality(
        intervals.sum() >= 800 * (times[-1] - times[0]), "over a fifth of the beats are irregular"
    )
    periods = interpolate.CubicSpline(times, intervals)(np.arange(times[0], times[-1], 1 / _RSA_RATE))
    periods = np.clip(periods, 2 * intervals.min() - intervals.mean(), 2 * intervals.max() - intervals.mean())
    frequencies, density = scipy_signal.welch(
        periods, _RSA_RATE, nperseg=min(len(periods), 240), nfft=2048, detrend="linear"
    )
    return float(density[(frequencies >= RSA_BAND[0]) & (frequencies <= RSA_BAND[1])].sum() * frequencies[1])


def analyze_icg(signal: Signal, beats: Beats) -> Analysis:
    """PEP runs from the Q onset (Forouzanfar et al., 2018) to the B point of dZ/dt (Drost et al., 2022)."""
    require_sampling_rate(signal, 200)
    require_sampling_rate(beats.signal, 200)
    rate = signal.sampling_rate
    derivative = filter_band(signal.values, rate, 0.5, 25, order=4)
    r_peaks = ((beats.times - signal.start_time) * rate).round().astype(np.int64)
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
    periods = 1000 * (b_times - _find_q_onsets(beats))
    similarities = correlate_neighbors(derivative, r_peaks, make_offsets(signal, 0, 0.5))

    def measure_pep(start: float, end: float) -> float:
        indices = beats.select_intervals(start, end, 0.55, 1.7)
        require_quality(np.median(similarities[indices]) >= 0.5, "noise: dZ/dt does not follow the beats")
        is_plausible = (periods[indices] > _PEP_RANGE[0]) & (periods[indices] < _PEP_RANGE[1])
        require_quality(is_plausible.mean() >= 0.5, "most beats have no plausible B point")
        return float(periods[indices][is_plausible].mean())

    return Analysis(
        {"PEP": measure_pep}, "B points", b_times, "dZ/dt is inverted, and was turned over" * is_inverted
    )


def _find_q_onsets(beats: Beats) -> np.ndarray:
    """Return the last time before each R peak at which the ECG is below −1.2 · R / sampling rate."""
    ecg = beats.signal
    offsets = np.arange(1, round(0.1 * ecg.sampling_rate))
    thresholds = -1.2 * ecg.values[beats.peaks] / ecg.sampling_rate
    is_below = ecg.values.take(beats.peaks[:, None] - offsets, mode="clip") < thresholds[:, None]
    return np.where(
        is_below.any(axis=1), ecg.convert_to_times(beats.peaks - offsets[is_below.argmax(axis=1)]), np.nan
    )


def _require_duration(signal: Signal) -> None:
    require_quality(
        signal.end_time - signal.start_time >= _MIN_SIGNAL_SECONDS, f"shorter than {_MIN_SIGNAL_SECONDS:g} s"
    )


def _describe_beats(signal: Signal, peaks: np.ndarray, half_width: float) -> Beats:
    peaks = np.asarray(peaks, np.int64)
    peaks = peaks[(peaks > 0) & (peaks < len(signal.values) - 1)]
    require_quality(len(peaks) > 1, "fewer than two beats")
    # A parabola places each peak between samples, so that a low sampling rate adds no variability.
    before, top, after = (signal.values[peaks + offset] for offset in (-1, 0, 1))
    shifts = np.clip(0.5 * (before - after) / np.minimum(before - 2 * top + after, -1e-300), -0.5, 0.5)
    times = signal.convert_to_times(peaks + shifts)
    intervals = np.diff(times)
    ratios = intervals / ndimage.median_filter(intervals, 11, mode="reflect")
    similarities = correlate_neighbors(signal.values, peaks, make_offsets(signal, -half_width, half_width))
    return Beats(signal, peaks, times, intervals, ratios, similarities)
