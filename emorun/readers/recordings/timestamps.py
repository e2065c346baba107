"""The time stamps of a text recording's rows, and the signals that they give."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from emorun.core import limits
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import Clock
from emorun.readers.recordings.sampling import Grid, find_packets, fit_grid
from emorun.readers.recordings.signal import Signal

# Stamps that are taken on arrival can be this far out of order.
_MAX_REVERSAL_SECONDS = 0.5


@dataclass(frozen=True)
class Timestamps:
    seconds: np.ndarray  # NaN in a row without a stamp
    locate_row: Callable[[int], str]
    clock: Clock | None = None  # at 0 `seconds`
    is_elapsed: bool = True  # otherwise `seconds` are calendar times, and time 0 is the first sample
    note: str = ""

    def check_order(self) -> None:
        rows, times = find_packets(self.seconds)
        steps = np.diff(times)
        if len(steps) and steps.min() < -_MAX_REVERSAL_SECONDS:
            index = int(np.argmax(steps < -_MAX_REVERSAL_SECONDS))
            raise InputError(
                f"{self.locate_row(rows[index + 1])}: the time goes back by {-steps[index]:g} s. Save each "
                "recording as its own file, or name the column of time stamps in recordings.time_column."
            )

    def apply_clock(self, signal: Signal) -> Signal:
        """Return `signal`, which is timed in `seconds`, with its clock and its time 0."""
        signal = replace(signal, clock=self.clock, note=self.note)
        return signal if self.is_elapsed else signal.shift_times(-signal.start_time)


def build_signals(stamps: Timestamps, columns: list[tuple[np.ndarray, str]]) -> list[Signal]:
    """Return an evenly sampled signal for each of `columns`: its value in each row, and its unit."""
    stamps.check_order()
    grid = fit_grid(stamps.seconds)
    check_gaps(grid, stamps.locate_row)
    return [
        stamps.apply_clock(Signal(grid.arrange_samples(values), grid.sampling_rate, unit, grid.start_time))
        for values, unit in columns
    ]


def refine_times(times: np.ndarray, step: float) -> np.ndarray:
    """Return `times` without their rounding to six digits, if they advance by `step` in every row."""
    exact_times = times[0] + step * np.arange(len(times))
    tolerance = step / 2 + 1e-5 * np.abs(exact_times[[0, -1]]).max()
    return exact_times if np.nanmax(np.abs(times - exact_times)) <= tolerance else times


def check_gaps(grid: Grid, locate_row: Callable[[int], str]) -> None:
    """Refuse gaps that would fill the memory with missing samples."""
    if grid.indices is not None and len(grid.indices) > 1:
        row = int(np.diff(grid.indices).argmax()) + 1
        limits.check_limit(
            grid.indices.max() - len(grid.indices),
            limits.MAX_MISSING_SAMPLES,
            f"{locate_row(row)}: the time jumps, and the number of missing samples",
            "Correct the time stamp, or divide the recording there.",
        )
