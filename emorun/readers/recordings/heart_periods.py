"""Series of heart periods: their unit, and the time of the beat that ends each."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from emorun.core.errors import InputError
from emorun.readers.recordings.clock import Clock, find_time_scale, find_unix_scale
from emorun.readers.recordings.sampling import estimate_offsets, find_lasting_shifts
from emorun.readers.recordings.signal import Signal

_MEDIAN_RANGE = (0.2, 3.0)  # s
_EXACT_TOLERANCE_SECONDS = 0.005
_WINDOW_BEATS = 24
_MIN_BEATS = 8
_BLOCK_BEATS = 120


def convert_periods(values: np.ndarray, unit: str, path: Path) -> np.ndarray:
    """Return `values` in s, with NaN where a device writes 0 or -1. Without a `unit`, their size tells it."""
    periods = np.where(np.isfinite(values) & (values > 0), values, np.nan)
    if np.isnan(periods).all():
        return periods
    if np.nanmin(periods) >= 1 and 200 < np.nanmax(periods) < 1000:
        # In a series of 812 and 1.012, the point is a thousands separator.
        periods = np.where(periods < _MEDIAN_RANGE[1], 1000 * periods, periods)
    median = np.nanmedian(periods)
    scale = find_time_scale(unit) if unit else (1e-3 if median > 200 else 1.0)
    if scale is None or not _MEDIAN_RANGE[0] <= median * scale <= _MEDIAN_RANGE[1]:
        raise InputError(
            f"{path}: the `ibi` channel has a median of {f'{median:g} {unit}'.strip()}, which is not a heart "
            "period. Name the channel of the intervals between beats, or set recordings.units.ibi to s or ms."
        )
    return periods * scale


def make_period_signal(periods: np.ndarray, end_times: np.ndarray, start_time: float | None = None) -> Signal:
    """By default, the series starts with the beat before the first period."""
    if start_time is None:
        start_time = float(end_times[0] - periods[0]) if len(periods) else 0.0
    rate = 1 / float(np.median(periods)) if len(periods) else 1.0
    return Signal(periods, rate, "s", start_time, sample_times=end_times)


def convert_beat_times(values: np.ndarray) -> Signal | None:
    """Return the periods between `values` if they are the Unix times of beats, as EmbracePlus saves them."""
    values = values[~np.isnan(values)]
    if not len(values) or not (scale := find_unix_scale(values[0])):
        return None
    times = (np.unique(values) - values.min()) * scale
    is_period = np.diff(times) <= _MEDIAN_RANGE[1]
    signal = make_period_signal(np.diff(times)[is_period], times[1:][is_period], 0.0)
    return replace(signal, clock=Clock(float(values.min() * scale), True))


def convert_sampled_periods(signal: Signal, path: Path) -> Signal:
    """Return the series in an evenly sampled channel, which repeats each period or is empty between beats."""
    periods = convert_periods(signal.values, signal.unit, path)
    series = time_periods(periods, signal.convert_to_times(np.arange(len(periods))), path)
    return replace(series, start_time=signal.start_time, clock=signal.clock, note=signal.note)


def time_periods(periods: np.ndarray, stamps: np.ndarray, path: Path) -> Signal:
    """Return the series of the rows that have one of `periods`, with the beats near their `stamps`, in s."""
    is_period = ~np.isnan(periods) & ~np.isnan(stamps)
    periods, stamps = periods[is_period], stamps[is_period]
    if _exceed_duration(periods, stamps):  # a sampled channel holds each period until the next beat
        is_new = np.diff(periods, prepend=periods[0]) != 0
        periods, stamps = periods[is_new], stamps[is_new]
    if _exceed_duration(periods, stamps):
        raise InputError(
            f"{path}: the `ibi` channel changes more often than the heart beats, as if interpolated. "
            "Export one value for each beat."
        )
    return make_period_signal(periods, _estimate_end_times(periods, stamps) if len(periods) > 1 else stamps)


def _exceed_duration(periods: np.ndarray, stamps: np.ndarray) -> bool:
    return len(periods) > _MIN_BEATS and periods[1:].sum() > 1.5 * (stamps[-1] - stamps[0])


def _estimate_end_times(periods: np.ndarray, stamps: np.ndarray) -> np.ndarray:
    """Stamps can mark the end of each period, its start, or the arrival of a packet of periods."""
    end_error, start_error = (
        np.quantile(np.abs(np.diff(stamps) - item), [0.25, 0.5]) for item in (periods[1:], periods[:-1])
    )
    if min(end_error[1], start_error[1]) <= _EXACT_TOLERANCE_SECONDS:
        return np.maximum.accumulate(stamps + periods if start_error.sum() < end_error.sum() else stamps)
    rows, sums = np.arange(len(periods)), periods.cumsum()
    is_gap = find_lasting_shifts(stamps - sums, _WINDOW_BEATS, 0.7 * float(np.median(periods)))
    offsets = estimate_offsets(rows, stamps - sums, is_gap, _BLOCK_BEATS, rows, 0.5)
    return np.maximum.accumulate(sums + offsets)
