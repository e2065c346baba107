"""The timing judgement of beats from any source, and the measures of the heart periods that pass it."""

from dataclasses import dataclass

import numpy as np
from scipy import interpolate, ndimage
from scipy import signal as scipy_signal

from emorun.features.physiology.base import (
    Analysis,
    QualityError,
    compute_log_steps,
    filter_band,
    require_quality,
    select_events,
)
from emorun.readers.recordings.signal import Signal

RSA_BAND = (0.15, 0.4)  # Hz
PERIOD_RANGE = (0.2, 2.4)  # s

# Deviations are natural logarithms of the ratio of two periods.
_MIN_TOLERANCE = 0.18
_MAX_DEVIATION = 0.5  # a missed beat gives 0.69
_MAX_TYPICAL_STEP = 0.3  # the local median deviation of successive periods
# Both percentiles lie among the normal periods even if every fourth beat is ectopic.
_DEVIATION_PERCENTILE, _DEVIATION_FACTOR = 40, 6.0  # 3.1 SDs of a normal distribution
_STEP_PERCENTILE, _STEP_FACTOR = 20, 4.0  # with four beats per breath, half of the deviations can be 0
_MEDIAN_SIZE = 11  # periods
_SPREAD_SIZE = 31
_MIN_RSA_SECONDS = 30.0
_MIN_RSA_COVERAGE = 0.8
_RSA_RATE = 4.0  # Hz
_RSA_SEGMENT_SIZE = 240


@dataclass(frozen=True)
class HeartPeriods:
    """Period `i` runs from beat `i` to beat `i + 1`."""

    beat_times: np.ndarray
    periods: np.ndarray  # s; NaN unless accepted
    is_accepted: np.ndarray  # of each beat
    misshapen_times: np.ndarray  # of the detections that were rejected for their shape

    def select_periods(self, start: float, end: float) -> np.ndarray:
        """Return the indices of the accepted periods in a window, which must cover half of it."""
        window = select_events(self.beat_times, start, end)
        indices = np.arange(window.start, window.stop - 1)
        indices = indices[~np.isnan(self.periods[indices])]
        periods = self.periods[indices]
        # A window loses one period on average at its two ends.
        if not len(periods) or periods.sum() + periods.mean() < (end - start) / 2:
            beat_count = window.stop - window.start
            misshapen_count = len(self.misshapen_times[select_events(self.misshapen_times, start, end)])
            require_quality(beat_count + misshapen_count > 1, "fewer than two beats")
            require_quality(
                misshapen_count < beat_count, "noise: the detected beats do not resemble each other"
            )
            raise QualityError("accepted heart periods cover less than half of the window")
        return indices

    def measure_heart_rate(self, start: float, end: float) -> float:
        return float(60 / self.periods[self.select_periods(start, end)].mean())

    def measure_rsa(self, start: float, end: float) -> float:
        """Return the power in ms² of the heart period in RSA_BAND, over the time that periods cover."""
        require_quality(end - start >= _MIN_RSA_SECONDS - 1e-6, f"shorter than {_MIN_RSA_SECONDS:g} s")
        indices = self.select_periods(start, end)
        times, periods = self.beat_times[indices + 1], 1000 * self.periods[indices]
        require_quality(
            (periods.sum() + periods.mean()) / 1000 >= _MIN_RSA_COVERAGE * (end - start),
            f"accepted heart periods cover less than {_MIN_RSA_COVERAGE:.0%} of the window",
        )
        grid = np.arange(times[0], times[-1], 1 / _RSA_RATE)
        limits = 2 * periods.min() - periods.mean(), 2 * periods.max() - periods.mean()
        series = np.clip(interpolate.CubicSpline(times, periods)(grid), *limits)
        is_covered = np.diff(indices)[np.searchsorted(times[1:-1], grid, side="right")] == 1
        return _compute_band_power(series, is_covered)


def analyze_heart_periods(heart_periods: HeartPeriods, note: str = "") -> Analysis:
    times, is_accepted = heart_periods.beat_times, heart_periods.is_accepted
    return Analysis(
        {"HR": heart_periods.measure_heart_rate, "RSA": heart_periods.measure_rsa},
        "beats",
        times[is_accepted],
        note,
        np.union1d(times[~is_accepted], heart_periods.misshapen_times),
    )


def judge_detections(times: np.ndarray, has_beat_shape: np.ndarray) -> HeartPeriods:
    """Return the heart periods between the detections at `times` that have the shape of a beat."""
    indices = np.flatnonzero(has_beat_shape)
    return _judge_timing(
        times[indices], np.diff(times[indices]), np.diff(indices) > 1, times[~has_beat_shape]
    )


def judge_period_series(signal: Signal) -> HeartPeriods:
    """Return the heart periods that a device has listed. A gap in the list is a period of NaN."""
    assert signal.sample_times is not None
    is_given = (signal.values > 0) & np.isfinite(signal.values)
    is_given &= np.diff(signal.sample_times, prepend=-np.inf) > 0
    end_times, periods = signal.sample_times[is_given], signal.values[is_given]
    require_quality(len(periods), "fewer than two beats")
    gaps = np.flatnonzero(np.diff(end_times, prepend=-np.inf) > periods + PERIOD_RANGE[0])
    times = np.insert(end_times, gaps, (end_times - periods)[gaps])
    periods = np.insert(periods, gaps, np.nan)[1:]
    return _judge_timing(times, periods, np.isnan(periods), np.zeros(0))


def _judge_timing(
    times: np.ndarray, periods: np.ndarray, is_interrupted: np.ndarray, misshapen_times: np.ndarray
) -> HeartPeriods:
    """Reject the periods that depart abruptly from their neighbours, and the beats that cause them.

    A period that `is_interrupted` by a misshapen detection or a gap can hide a beat. It is judged against
    the other periods, but is no reference for them.
    """
    is_in_range = (periods > PERIOD_RANGE[0]) & (periods < PERIOD_RANGE[1])
    references = np.flatnonzero(is_in_range & ~is_interrupted)
    if not len(references):
        return HeartPeriods(times, np.full(len(periods), np.nan), np.zeros(len(times), bool), misshapen_times)

    def filter_percentile(values: np.ndarray, percentile: float, size: int) -> np.ndarray:
        """Return the running percentile of the `values` of the references, at every period."""
        filtered = ndimage.percentile_filter(values, percentile, size, mode="mirror")
        return np.interp(times[1:], times[references + 1], filtered)

    logarithms = np.log(np.where(periods > 0, periods, np.nan))
    deviations = logarithms - filter_percentile(logarithms[references], 50, _MEDIAN_SIZE)
    distances = np.nan_to_num(np.abs(deviations), nan=np.inf)
    # The tolerance follows the subject's own variability, so that deep sinus arrhythmia passes.
    reference_steps = compute_log_steps(periods[references])
    spreads = np.maximum(
        _DEVIATION_FACTOR * filter_percentile(distances[references], _DEVIATION_PERCENTILE, _SPREAD_SIZE),
        _STEP_FACTOR * filter_percentile(reference_steps, _STEP_PERCENTILE, _SPREAD_SIZE),
    )
    tolerances = np.where(is_interrupted, 0, spreads).clip(_MIN_TOLERANCE)
    steps = np.pad(np.nan_to_num(np.abs(np.diff(logarithms)), nan=np.inf), 1)
    is_abrupt = np.maximum(steps[:-1], steps[1:]) > tolerances
    is_outlier = ~is_in_range | (distances > _MAX_DEVIATION) | (is_abrupt & (distances > tolerances))
    is_outlier |= filter_percentile(reference_steps, 50, _SPREAD_SIZE) > _MAX_TYPICAL_STEP

    # A missed beat or a gap leaves both ends of its period intact. Any other outlier has a false or
    # ectopic beat, at the end whose adjacent period deviates more.
    has_false_beat = is_outlier & ~is_interrupted & (deviations <= _MAX_DEVIATION)
    padded = np.pad(distances, 1, constant_values=np.inf)
    is_accepted = np.ones(len(times), bool)
    is_accepted[np.flatnonzero(has_false_beat) + (padded[2:] >= padded[:-2])[has_false_beat]] = False
    is_measured = ~is_outlier & is_accepted[:-1] & is_accepted[1:]
    is_accepted &= np.append(is_measured, False) | np.insert(is_measured, 0, False)
    return HeartPeriods(times, np.where(is_measured, periods, np.nan), is_accepted, misshapen_times)


def _compute_band_power(series: np.ndarray, is_covered: np.ndarray) -> float:
    """Return Welch's power of `series` in RSA_BAND, scaled to that of the `is_covered` samples."""
    size = min(len(series), _RSA_SEGMENT_SIZE)
    frequencies, density = scipy_signal.welch(series, _RSA_RATE, nperseg=size, nfft=2048, detrend="linear")
    power = density[(frequencies >= RSA_BAND[0]) & (frequencies <= RSA_BAND[1])].sum() * frequencies[1]
    if is_covered.all():
        return float(power)
    # Interpolation across a gap has too little power. Each sample has the weight that Welch's windows give.
    weights = np.zeros(len(series))
    for first in range(0, len(series) - size + 1, size - size // 2):
        weights[first : first + size] += scipy_signal.get_window("hann", size) ** 2
    squares = filter_band(series - series.mean(), _RSA_RATE, *RSA_BAND, order=4) ** 2 + 1e-300
    return float(
        power * np.average(squares, weights=weights * is_covered) / np.average(squares, weights=weights)
    )
