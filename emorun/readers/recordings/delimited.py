"""Signals in delimited columns, as Shimmer, Polar, EmbracePlus and most scripts save them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings import heart_periods
from emorun.readers.recordings.header import Header, read_header
from emorun.readers.recordings.signal import Signal, find_channel
from emorun.readers.recordings.text_file import Head, Layout, parse_samples, read_cells
from emorun.readers.recordings.time_column import TimeColumn, list_time_columns, read_timestamps
from emorun.readers.recordings.timestamps import Timestamps, build_signals

_RATE_REMEDY = "Set recordings.sampling_rate, or name the column of time stamps in recordings.time_column."


def read_delimited_signals(head: Head, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    header = read_header(head, names)
    layout = header.layout
    if not header.names and len(names) > 1:
        raise InputError(
            f"{head.path}: one column without a header cannot hold {len(names)} channels. Name one."
        )
    titles = header.names or names
    indices = [find_channel(name, titles, head.path) for name in names]
    time_columns = _list_time_columns(header, indices, settings)
    # Dates are slow to read, so the other columns are read only if the first is not the time.
    cells = read_cells(layout, [*indices, *(column.index for column in time_columns[:1])])
    if time_columns:
        cells = _drop_empty_rows(cells)
    columns = [(parse_samples(cells[index], titles[index], layout), header.units[index]) for index in indices]

    period_name = next(iter(settings.channels.get("ibi", [])), None)
    if list(names) != [period_name]:
        stamps = _choose_timestamps(time_columns, cells, layout, settings, False)
        return (
            build_signals(stamps, columns) if stamps else _apply_sampling_rate(columns, head.path, settings)
        )
    values, unit = columns[0]
    if signal := heart_periods.convert_beat_times(values):
        return [signal]
    periods = heart_periods.convert_periods(values, settings.units.get("ibi", unit), head.path)
    return [_read_period_series(periods, time_columns, cells, layout, settings)]


def _list_time_columns(header: Header, indices: list[int], settings: RecordingSettings) -> list[TimeColumn]:
    if not header.names:
        return []
    columns = list_time_columns(header.names, header.units, header.first_rows, header.layout, settings)
    return [column for column in columns if column.index not in indices]


def _drop_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows with neither a time nor a value."""
    is_empty = cells.isna().all(axis=1)
    return cells[~is_empty] if is_empty.any() else cells


def _choose_timestamps(
    columns: list[TimeColumn],
    cells: pd.DataFrame,
    layout: Layout,
    settings: RecordingSettings,
    has_beat_rows: bool,
) -> Timestamps | None:
    """Return the stamps of the first of `columns` that runs like a clock."""
    errors = []
    has_certain_error = False
    for column in columns:
        if has_certain_error and not column.is_certain:
            continue
        source = cells if column.index in cells else read_cells(layout, [column.index]).loc[cells.index]
        others = [item for item in columns if item is not column]
        try:
            stamps = read_timestamps(column, source[column.index], others, layout, settings, has_beat_rows)
            if stamps:
                stamps.check_order()
                return stamps
        except InputError as error:
            if settings.time_column:
                raise
            errors.append(error)
            has_certain_error |= column.is_certain
        if settings.time_column:
            raise InputError(
                f"{layout.path}: the column {column.name!r} does not advance like a clock. "
                "Correct recordings.time_column."
            )
    # Counting rows instead would shift every trial after a gap, so the user has to ask for that.
    if errors:
        raise InputError(f"{errors[0]} If the file has no time stamps, set recordings.time_column to `none`.")
    return None


def _apply_sampling_rate(
    columns: list[tuple[np.ndarray, str]], path: Path, settings: RecordingSettings
) -> list[Signal]:
    if settings.sampling_rate is None:
        raise InputError(f"{path}: the sampling rate is unknown. {_RATE_REMEDY}")
    return [Signal(values, settings.sampling_rate, unit) for values, unit in columns]


def _read_period_series(
    periods: np.ndarray,
    time_columns: list[TimeColumn],
    cells: pd.DataFrame,
    layout: Layout,
    settings: RecordingSettings,
) -> Signal:
    """Return heart periods at their time stamps. Without stamps, each begins where the previous one ends."""
    is_period = ~np.isnan(periods)
    if not is_period.any():
        return heart_periods.make_period_signal(periods[:0], periods[:0])
    # The rows of a sampled channel are mostly empty, or repeat the period.
    is_sampled = 0 < np.count_nonzero(np.diff(periods[is_period])) < 0.1 * len(periods)
    if stamps := _choose_timestamps(time_columns, cells, layout, settings, not is_sampled):
        seconds = pd.Series(stamps.seconds).ffill().to_numpy()
        series = heart_periods.time_periods(periods, seconds, layout.path)
        return stamps.apply_clock(replace(series, start_time=np.nanmin(seconds)) if is_sampled else series)
    if is_sampled and (rate := settings.sampling_rate):
        return heart_periods.convert_sampled_periods(Signal(periods, rate, "s"), layout.path)
    periods = periods[is_period.argmax() : len(periods) - is_period[::-1].argmax()]
    if np.isnan(periods).any():
        row = cells.index[is_period.argmax() + np.isnan(periods).argmax()]
        raise InputError(
            f"{layout.locate_row(row)}: a heart period is missing, so the times of the later beats are "
            "unknown. Remove the row if no beat was lost, or add a time column."
        )
    return heart_periods.make_period_signal(periods, periods.cumsum())
