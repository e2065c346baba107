"""Time stamps to an even sampling grid: the rate, the gaps, and the position of each row.

A sensor samples evenly, but its stamps may be rounded, repeated within a packet, or delayed in transmission.
A delay passes, while lost samples shift every later stamp; only such a lasting shift is a gap.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

_WINDOW_STAMPS = 32  # the least number of stamps that can tell a gap from a delay
_WINDOW_SECONDS = 20.0  # a receiver can take this long to catch up
_BLOCK_SECONDS = 5.0  # over which the drift of a clock is constant
_MAX_STEP_STAMPS = 50_000  # suffice to estimate the step
_JITTER_FACTOR = 4.0
_SPANS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)  # stamps
_DRIFT_TOLERANCE_SECONDS = 0.05
_LATENCY_QUANTILE = 0.1  # the least delayed stamps are nearest to the time of sampling


@dataclass(frozen=True)
class Grid:
    sampling_rate: float
    start_time: float
    indices: np.ndarray | None = None  # of each row on the grid; None if the rows fill it

    def arrange_samples(self, values: np.ndarray) -> np.ndarray:
        """Return the `values` of the rows at their grid indices, with NaN in the gaps."""
        if self.indices is None:
            return values
        samples = np.full(self.indices.max() + 1, np.nan)
        samples[self.indices] = values
        return samples


def estimate_step(stamps: np.ndarray) -> float:
    """Return the typical advance of `stamps` in one row. NaN marks a row without a stamp of its own."""
    rows, times = (values[:_MAX_STEP_STAMPS] for values in find_packets(stamps))
    return _find_gaps(rows, times, np.inf)[0] if len(rows) > 1 else 0.0


def find_packets(stamps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each run of rows that share a stamp, and that stamp."""
    rows = np.flatnonzero(~np.isnan(stamps))
    rows = rows[np.diff(stamps[rows], prepend=np.nan) != 0]
    return rows, stamps[rows]


def fit_grid(stamps: np.ndarray) -> Grid:
    """Return the grid of rows whose `stamps`, in s, have at least two distinct values."""
    rows, times = find_packets(stamps)
    counts = np.diff(rows)
    if len(rows) > 2 and counts[0] < np.median(counts):  # the recording starts within a tick of its clock
        rows, times = rows[1:], times[1:]
    step = (times[-1] - times[0]) / (rows[-1] - rows[0])
    if np.abs(times - times[0] - step * (rows - rows[0])).max() < step / 4:
        return Grid(float(1 / step), float(times[0] - step * rows[0]))

    step, is_gap = _find_gaps(rows, times, _WINDOW_SECONDS)
    all_rows = np.arange(len(stamps))
    residuals = _remove_stalls(times - step * rows, _get_window_size(rows, step, _WINDOW_SECONDS), step)[0]
    offsets = estimate_offsets(rows, residuals, is_gap, _BLOCK_SECONDS / step, all_rows, step)
    indices = all_rows + np.rint((offsets - offsets[0]) / step).astype(np.int64)
    start_time = offsets[0] + step * indices.min()
    first_time = times[0] - step * rows[0]
    if abs(start_time - first_time) < min(2 * step, _DRIFT_TOLERANCE_SECONDS):
        start_time = first_time
    return Grid(float(1 / step), float(start_time), indices - indices.min())


def find_lasting_shifts(residuals: np.ndarray, window_size: int, min_shift: float) -> np.ndarray:
    """Mark each step of `residuals` after which they stay higher for `window_size` values."""
    minima = pd.Series(residuals[::-1]).rolling(window_size, min_periods=1).min().to_numpy()[::-1]
    return np.diff(minima) > min_shift


def estimate_offsets(
    rows: np.ndarray,
    residuals: np.ndarray,
    is_gap: np.ndarray,
    block_rows: float,
    all_rows: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Return the level of `residuals` at `all_rows`: constant between gaps, unless the clocks drift apart."""
    segments = np.concatenate([[0], is_gap.cumsum()])
    firsts = np.flatnonzero(np.diff(segments, prepend=-1))
    sizes = np.diff(firsts, append=len(rows))
    block_size = max(_WINDOW_STAMPS, round(block_rows * len(rows) / len(all_rows)))
    block_counts = np.maximum(sizes // block_size, 1)
    positions = np.arange(len(rows)) - firsts[segments]
    first_blocks = block_counts.cumsum() - block_counts
    blocks = first_blocks[segments] + positions * block_counts[segments] // sizes[segments]
    levels = pd.Series(residuals).groupby(blocks).quantile(_LATENCY_QUANTILE).to_numpy()
    block_segments = np.repeat(np.arange(len(firsts)), block_counts)
    medians = pd.Series(levels).groupby(block_segments).transform("median").to_numpy()
    if np.abs(levels - medians).max() <= max(tolerance, _DRIFT_TOLERANCE_SECONDS):
        levels = medians
    # Knots: the middle of each block, and both ends of each segment, so that no ramp crosses a gap.
    starts = rows[firsts] - 0.25
    ends = np.append(starts[1:] - 0.5, len(all_rows))
    knots = np.concatenate([np.bincount(blocks, rows) / np.bincount(blocks), starts, ends])
    knot_levels = np.concatenate([levels, levels[first_blocks], levels[first_blocks + block_counts - 1]])
    order = np.argsort(knots)
    return np.interp(all_rows, knots[order], knot_levels[order])


def _find_gaps(rows: np.ndarray, times: np.ndarray, window_seconds: float) -> tuple[float, np.ndarray]:
    """Return the time per row, and the mask of the intervals between `times` that contain a gap."""
    counts, intervals = np.diff(rows), np.diff(times)
    step = float(np.median(intervals / counts))
    has_equal_packets = np.mean(counts == np.median(counts)) > 0.95
    if step > 0 and has_equal_packets and _are_exact(surplus := intervals / step - counts):
        is_gap = (surplus > 0.5) | (surplus < -8)
        return _fit_step(rows, times, is_gap) or step, is_gap

    step = _estimate_jittered_step(rows, times)
    is_gap = np.zeros(len(intervals), bool)
    if not step > 0:
        return 0.0, is_gap
    # An error in the step hides gaps, the more so in a long window, and a hidden gap lengthens the step.
    for seconds in (window_seconds / 4, window_seconds / 4, window_seconds, window_seconds):
        window_size = _get_window_size(rows, step, seconds)
        jitter = float(np.median(np.abs(intervals - step * counts)))
        is_gap = find_lasting_shifts(
            times - step * rows, window_size, max(1.5 * step, _JITTER_FACTOR * jitter)
        )
        is_timely = _remove_stalls(times - step * rows, window_size, step)[1]
        segments = np.concatenate([[0], is_gap.cumsum()])[is_timely]
        step = _fit_step(rows[is_timely], times[is_timely], np.diff(segments) > 0) or step
    return step, is_gap


def _get_window_size(rows: np.ndarray, step: float, seconds: float) -> int:
    """Return the number of stamps in `seconds`."""
    seconds_per_stamp = step * (rows[-1] - rows[0]) / (len(rows) - 1)
    return max(_WINDOW_STAMPS, round(min(seconds / seconds_per_stamp, len(rows) / 3)))


def _remove_stalls(residuals: np.ndarray, window_size: int, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Return `residuals` without delays that pass within `window_size`, and the mask of the others."""
    padded = np.pad(residuals, window_size, mode="edge")  # keeps the level after a last gap
    floor = ndimage.grey_opening(padded, window_size)[window_size:-window_size]
    delays = residuals - floor
    is_timely = delays <= max(step, _JITTER_FACTOR * np.median(delays))
    return np.where(is_timely, residuals, floor), is_timely


def _estimate_jittered_step(rows: np.ndarray, times: np.ndarray) -> float:
    """Return the median slope over the steadiest span. A shorter one jitters, and a longer one has gaps."""
    quantiles = []
    for span in (span for span in _SPANS if span <= max(1, len(rows) // 8)):
        stride = 1 + len(rows) // _MAX_STEP_STAMPS
        slopes = (times[span:] - times[:-span])[::stride] / (rows[span:] - rows[:-span])[::stride]
        quantiles.append(np.quantile(slopes, [0.2, 0.5, 0.7]))
    # Within a burst of arrivals, the slope is steady but far too small.
    candidates = [item for item in quantiles if item[1] > 0.3 * quantiles[-1][1] > 0]
    return float(min(candidates, key=lambda item: (item[2] - item[0]) / item[1])[1]) if candidates else 0.0


def _are_exact(surplus: np.ndarray) -> bool:
    """Whether the `surplus` of each interval, in samples, is a number of lost samples and no rounding."""
    lost_counts = np.maximum(np.rint(surplus), 0)
    is_whole = (np.abs(surplus - lost_counts) < 0.4) | (surplus > 8)
    if is_whole.mean() < 0.99:
        return False
    # Rows that arrive in bursts have pauses between them that far outlast the bursts.
    gap_sizes = lost_counts[lost_counts > 0]
    run_length = len(surplus) / max(len(gap_sizes), 1)
    if len(gap_sizes) > 8 and run_length < 256 and np.median(gap_sizes) > 3 * run_length:
        return False
    # A coarse clock adds ticks at regular distances, so the count per block hardly varies. Losses do vary.
    ticks = np.where(lost_counts <= 3, lost_counts, 0)
    if np.count_nonzero(ticks) < max(8, 0.02 * len(ticks)):
        return True
    size = max(1, min(64, len(surplus) // 4))
    changes = np.convolve(ticks, np.repeat([1.0, -1.0], size), "valid")
    variance = min(np.mean(changes**2), 2 * np.median(changes**2))
    return bool(variance > 0.3 * size * ticks.var())


def _fit_step(rows: np.ndarray, times: np.ndarray, is_gap: np.ndarray) -> float:
    """Return the common slope of `times` over `rows` between the gaps, or 0 if there is none."""
    segments = np.concatenate([[0], is_gap.cumsum()])
    for _ in range(2):
        sizes = np.maximum(np.bincount(segments), 1)
        x, y = (values - (np.bincount(segments, values) / sizes)[segments] for values in (rows, times))
        if not x.any():
            return 0.0
        slope = float(x @ y / (x @ x))
        # The second pass leaves out outlying stamps.
        errors = np.abs(y - slope * x)
        is_kept = errors <= max(_JITTER_FACTOR * np.median(errors), slope)
        if is_kept.all():
            break
        rows, times, segments = rows[is_kept], times[is_kept], segments[is_kept]
    return max(slope, 0.0)
