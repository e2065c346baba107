"""One channel of a recording, and how a config's name finds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emorun.core.errors import InputError, format_names, suggest_name
from emorun.readers.recordings.clock import Clock
from emorun.readers.tables.cells import normalize_column_name

ADC_COUNTS = "ADC counts"  # the unit of a converter's raw output

_UNIT_PATTERN = re.compile(r"(.+?)\s*[(\[（]((?:[^()\[\]]|\([^()]*\))*)[)\]）]")


@dataclass(frozen=True)
class Signal:
    """Evenly spaced samples or, with `sample_times`, a series of heart periods in s."""

    values: np.ndarray  # float64 (n_samples,), or (n_samples, n_axes); NaN marks a gap
    sampling_rate: float  # of heart periods: 1 / their median
    unit: str = ""  # empty if unknown
    start_time: float = 0.0  # s, on the clock of the event table
    is_rectified: bool | None = None  # of an EMG; None if unknown
    # The ascending time of the beat that ends each heart period. Periods need not be contiguous.
    sample_times: np.ndarray | None = None
    clock: Clock | None = None  # None if the recording has no date
    note: str = ""  # an assumption of the reader

    @property
    def end_time(self) -> float:
        if self.sample_times is not None:
            return float(self.sample_times.max(initial=self.start_time))
        return self.start_time + len(self.values) / self.sampling_rate

    def get_slice(self, start: float, end: float) -> slice:
        """Return the samples from `start` up to `end`, in s; of heart periods, those that end there."""
        if self.sample_times is not None:
            return slice(*np.searchsorted(self.sample_times, [start, end]).tolist())
        first, last = (max(0, round((time - self.start_time) * self.sampling_rate)) for time in (start, end))
        return slice(first, last)

    def convert_to_times(self, indices: np.ndarray) -> np.ndarray:
        if self.sample_times is not None:
            return self.sample_times[indices]
        return self.start_time + indices / self.sampling_rate

    def shift_times(self, seconds: float) -> "Signal":
        """Return the signal with `seconds` added to its times. Each sample keeps its date."""
        return replace(
            self,
            start_time=self.start_time + seconds,
            sample_times=None if self.sample_times is None else self.sample_times + seconds,
            clock=self.clock and self.clock.advance(-seconds),
        )


def split_unit(header: str) -> tuple[str, str]:
    """Return the name and unit of a header such as `EDA (µS)`."""
    match = _UNIT_PATTERN.fullmatch(header.strip())
    return (match[1], match[2].strip()) if match else (header.strip(), "")


def match_channels(name: str, channel_names: Sequence[str]) -> list[int]:
    """Return the indices of the channels `name`: exactly, or else ignoring letter case, spaces and a unit."""
    normalized = normalize_column_name(name)
    # Shimmer puts the name of the device, which differs between subjects, before that of the channel.
    shimmer_pattern = re.compile(rf".+_{re.escape(name.removesuffix('_CAL'))}_CAL", re.IGNORECASE)
    for is_match in (
        lambda channel: channel == name,
        lambda channel: normalize_column_name(channel) == normalized,
        lambda channel: normalize_column_name(split_unit(channel)[0]) == normalized,
        shimmer_pattern.fullmatch,
    ):
        if indices := [index for index, channel in enumerate(channel_names) if is_match(channel)]:
            return indices
    return []


def find_channel(name: str, channel_names: Sequence[str], path: Path, key: str = "channels") -> int:
    """Return the index of the one channel that `name`, from the setting `key`, matches."""
    indices = match_channels(name, channel_names)
    if len(indices) > 1:
        numbers = format_names(index + 1 for index in indices)
        raise InputError(f"{path}: {name!r} names the channels {numbers}. Rename all but one.")
    if not indices:
        raise InputError(
            f"{path}: no channel {name!r}. {suggest_name(name, channel_names)} Correct recordings.{key}."
        )
    return indices[0]
