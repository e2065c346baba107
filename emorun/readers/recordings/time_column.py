"""Finds the time column of a delimited file by its name and content, and its unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings import clock
from emorun.readers.recordings.sampling import estimate_step, find_packets
from emorun.readers.recordings.signal import find_channel, split_unit
from emorun.readers.recordings.text_file import Layout, parse_samples
from emorun.readers.recordings.timestamps import Timestamps
from emorun.readers.tables.cells import is_na_text, normalize_column_name, parse_number

# These names always mean the time of the sample. The others may, as `daqtime` does and `trial_time` does not.
_CERTAIN_NAME_PATTERN = re.compile(r"(?!ts$)(t|seconds|time(stamp)?s?)(sec|[mun]?s)?")
_POSSIBLE_NAME_PATTERN = re.compile(r"time|stamp|unix|clock|elapsed|zeit|temps\b|tiempo|tijd|^(t|date)\b")
_WORD_PATTERN = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+")
_SCALES = (1.0, 1e-3, 1e-6, 1e-9, 60.0, clock.SECONDS_PER_DAY)  # seconds per unit
_MAX_PACKET_SECONDS = 5.0
_RATE_TOLERANCE = 0.1  # relative, between a time column and the configured sampling rate
# By seconds per unit: the steps at which no other unit gives a usual sampling rate.
_UNAMBIGUOUS_STEPS = {1.0: (1e-5, 0.26), 1e-3: (1.5, 50.0)}


@dataclass(frozen=True)
class TimeColumn:
    index: int
    name: str
    scale: float | None  # the seconds per unit that the header states
    unix_scale: float | None  # the same, if the values have the size of Unix times
    kind: Literal["number", "date", "time of day"]
    first_cell: str
    is_certain: bool  # otherwise a column that does not run like a clock is ignored
    has_time_name: bool  # otherwise only its values, or a name such as `ms` or `ts`, suggest a time


def list_time_columns(
    header: Sequence[str],
    units: Sequence[str],
    rows: Sequence[Sequence[str]],
    layout: Layout,
    settings: RecordingSettings,
) -> list[TimeColumn]:
    """Return the columns that can hold time stamps, judged by the first `rows`, the most likely first."""
    if settings.ignores_timestamps:
        return []
    chosen_index = None
    if settings.time_column:
        chosen_index = find_channel(settings.time_column, header, layout.path, "time_column")
    columns = []
    for index, (title, unit) in enumerate(zip(header, units, strict=True)):
        cells = [row[index] if index < len(row) else "" for row in rows]
        if column := _describe_column(index, title, unit, cells, chosen_index, layout):
            columns.append(column)
    # A sensor's own counter is steadier than the date at which a computer received the sample.
    return sorted(
        columns,
        key=lambda item: (
            item.index != chosen_index,
            item.kind != "number",
            not item.is_certain,
            item.is_certain and "stamp" in item.name.lower(),  # onsets refer to `time` if a file has both
            not item.unix_scale,
        ),
    )


def _describe_column(
    index: int, title: str, unit: str, cells: list[str], chosen_index: int | None, layout: Layout
) -> TimeColumn | None:
    """Return None for a column whose name and first `cells` show that it is not a time."""
    name = split_unit(title)[0]
    words = _WORD_PATTERN.findall(name) or [""]
    is_certain = bool(_CERTAIN_NAME_PATTERN.fullmatch(normalize_column_name(name)))
    has_time_name = (
        is_certain or index == chosen_index or bool(_POSSIBLE_NAME_PATTERN.search(" ".join(words).lower()))
    )
    is_certain = is_certain if chosen_index is None else index == chosen_index
    spellings = (unit, words[-1], re.sub("^times?(tamps?)?", "", name.lower()))
    scale = next(filter(None, map(clock.find_time_scale, spellings)), None)
    texts = [cell for cell in cells if not is_na_text(cell)] or [""]
    example = texts[len(texts) // 2]
    number = parse_number(example, layout.decimal)
    unix_scale = clock.find_unix_scale(number or 0)
    column = TimeColumn(index, title, scale, unix_scale, "number", cells[0], is_certain, has_time_name)
    if clock.DATE_PATTERN.match(example) or clock.COMPACT_DATE_PATTERN.match(example):
        return replace(column, kind="date")
    if clock.TIME_OF_DAY_PATTERN.search(example) or clock.MINUTES_PATTERN.match(example):
        return replace(column, kind="time of day")
    if number is not None:
        has_short_name = clock.find_time_scale(name) or words[0].lower() == "ts"
        return column if has_time_name or has_short_name or unix_scale else None
    if index == chosen_index or (is_certain and re.match(r"\d+:\d", example)):
        raise InputError(
            f"{layout.path}, column {title!r}: {example!r} is not a time stamp. Use numbers, ISO dates or "
            "h:mm:ss, or set recordings.time_column to `none` and recordings.sampling_rate."
        )
    return None


def read_timestamps(
    column: TimeColumn,
    cells: pd.Series,
    other_columns: Sequence[TimeColumn],
    layout: Layout,
    settings: RecordingSettings,
    has_beat_rows: bool,
) -> Timestamps | None:
    """Return the stamps in `cells`, or None if they do not advance. `other_columns` can give the clock.

    With `has_beat_rows`, a row is a heart beat instead of a sample.
    """

    def locate_row(index: int) -> str:
        return layout.locate_row(cells.index[index])

    values, is_utc = _parse_stamps(column, cells, layout, settings.time_zone)
    if np.isinf(values).any():
        raise InputError(f"{locate_row(int(np.isinf(values).argmax()))}: the time is infinite. Correct it.")
    rows, times = find_packets(values)
    if len(rows) < 2 or _is_other_time(column, rows, times, settings.sampling_rate):
        return None
    if not (column.has_time_name or has_beat_rows or _fits_rate(column, values, settings.sampling_rate)):
        return None
    scale, note = 1.0, ""
    if column.kind == "number":
        scale, note = _infer_scale(column, values, layout, settings, has_beat_rows)
    # The date of each trial's start is no stamp of a sample.
    if np.median(np.diff(rows)) > 1 and np.median(np.diff(times)) * scale > _MAX_PACKET_SECONDS:
        return None

    first_time = float(times[0] * scale)
    is_calendar = first_time >= clock.MIN_UNIX_SECONDS
    is_elapsed = column.kind == "number" and not is_calendar
    # Spreadsheets and MATLAB count days from epochs of their own.
    first_clock = clock.Clock(first_time, is_utc) if is_calendar and scale != clock.SECONDS_PER_DAY else None
    # Polar's sensors count from 2000, so a date beside such a stamp is the better clock.
    if column.kind != "date" and first_time < 1e9:
        clocks = (_read_first_clock(item, settings.time_zone) for item in other_columns)
        first_clock = next(filter(None, clocks), first_clock)
    if is_elapsed:
        return Timestamps(
            values * scale, locate_row, first_clock and first_clock.advance(-first_time), note=note
        )
    return Timestamps((values - times[0]) * scale, locate_row, first_clock, is_elapsed=False, note=note)


def _is_other_time(
    column: TimeColumn, rows: np.ndarray, times: np.ndarray, sampling_rate: float | None
) -> bool:
    """Whether a doubtful column starts again or stands still, like `trial_time` or `reaction_time`."""
    is_named_clock = column.has_time_name and column.kind != "number"
    if column.is_certain or is_named_clock or column.kind == "date" or "stamp" in column.name.lower():
        return False
    steps = np.diff(times)
    starts_again = steps.min() < -10 * np.median(np.abs(steps)) or np.mean(steps < 0) > 0.25
    return bool(starts_again or np.median(np.diff(rows)) > _MAX_PACKET_SECONDS * (sampling_rate or np.inf))


def _fits_rate(column: TimeColumn, values: np.ndarray, sampling_rate: float | None) -> bool:
    """Whether `values` advance at about `sampling_rate`, if it is set, in a unit that `column` can have."""
    if sampling_rate is None or column.kind != "number":
        return True
    step = estimate_step(values)
    if column.unix_scale:  # steady Unix times are better evidence than the configured rate
        return _is_unix_step(step * column.unix_scale)
    ratios = step * sampling_rate * np.array([column.scale] if column.scale else _SCALES)
    return bool((np.abs(ratios - 1) < _RATE_TOLERANCE).any())


def _is_unix_step(seconds: float) -> bool:
    return 1e-5 <= seconds <= _MAX_PACKET_SECONDS


def _parse_stamps(
    column: TimeColumn, cells: pd.Series, layout: Layout, time_zone: str | None
) -> tuple[np.ndarray, bool]:
    """Return the stamps as numbers, and whether calendar times among them are in UTC."""
    if column.kind == "number":
        return parse_samples(cells, column.name, layout), True
    if column.kind == "date":
        values, is_utc = clock.parse_dates(cells, time_zone)
    else:
        values, is_utc = clock.parse_times_of_day(cells), False
    for row, text in cells[np.isnan(values)].dropna().items():
        if not is_na_text(str(text).strip()):
            raise InputError(
                f"{layout.locate_row(row)}, column {column.name!r}: {text!r} is not a {column.kind}. "
                "Correct it."
            )
    return values, is_utc


def _read_first_clock(column: TimeColumn, time_zone: str | None) -> clock.Clock | None:
    if column.unix_scale:
        seconds = (parse_number(column.first_cell) or 0) * column.unix_scale
        return clock.Clock(seconds, True) if seconds >= 1e9 else None
    return clock.parse_clock(column.first_cell, time_zone)


def _infer_scale(
    column: TimeColumn, values: np.ndarray, layout: Layout, settings: RecordingSettings, has_beat_rows: bool
) -> tuple[float, str]:
    """Return the seconds per unit of a numeric time column, with a note if that is an assumption."""
    time_unit, expected_rate = settings.time_unit, settings.sampling_rate
    if time_unit == "sample" and expected_rate:
        return 1 / expected_rate, ""
    if scale := clock.find_time_scale(time_unit or "") or column.scale:
        return scale, ""
    if has_beat_rows and (scale := column.unix_scale):
        return scale, ""
    step = estimate_step(values)
    if not step:  # the stamps go back, in any unit
        return 1.0, ""
    if (scale := column.unix_scale) and _is_unix_step(step * scale):
        return scale, ""
    prefix = f"{layout.path}: the time column {column.name!r} advances by {step:g} a row"
    remedy = "Set recordings.time_unit, or name the column `time (s)` or `time (ms)`"
    if has_beat_rows:
        for scale in (1.0, 1e-3, 1e-6, 1e-9):
            if 0.2 <= step * scale <= 20:
                return scale, ""
    elif expected_rate:
        if abs(step - 1) < 1e-9:  # a sample counter
            return 1 / expected_rate, ""
        for scale in _SCALES:
            if abs(step * scale * expected_rate - 1) < _RATE_TOLERANCE:
                return scale, ""
        raise InputError(
            f"{prefix}, which contradicts recordings.sampling_rate ({expected_rate:g} Hz). "
            f"{remedy}, or correct the rate."
        )
    for scale, (lower, upper) in _UNAMBIGUOUS_STEPS.items():
        if lower <= step <= upper:
            note = f"{column.name} has no unit, so ms is assumed; see recordings.time_unit"
            return scale, "" if scale == 1 else note
    if column.name.lower() == "daqtime" and round(step) == 1:  # the CASE dataset, at 1 kHz
        return 1e-3, ""
    raise InputError(f"{prefix}, in an unknown unit. {remedy}, or set recordings.sampling_rate.")
