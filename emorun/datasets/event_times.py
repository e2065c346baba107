"""The times of an event table, and how they refer to the clock of a recording."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import IntEnum

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import DATE_PATTERN, find_unix_scale, parse_clock
from emorun.readers.recordings.signal import Signal
from emorun.readers.tables.cells import parse_number
from emorun.readers.tables.table import Table

TOLERANCE_SECONDS = 0.05

_TIME_REMEDY = "Give it in seconds, as a Unix time, or as an ISO date such as 2024-03-01T14:05:00Z."
_DATE_SPACE_PATTERN = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?) +(?=\d\d?:)")
_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)([-/. ]) ?(\d\d?|[A-Za-z]{3,9})[-/. ]+\d{4},? +\d\d?:\d\d")
_MIN_ZONE_OFFSET_SECONDS = 3600


class TimeForm(IntEnum):
    ELAPSED = 0  # seconds on the recording's own time axis
    UTC = 1  # seconds since 1970
    LOCAL = 2  # the same, of a date in an unknown zone


@dataclass(frozen=True)
class EventTimes:
    seconds: np.ndarray  # NaN for an empty cell
    forms: np.ndarray  # a TimeForm for each


def read_time_column(table: Table, name: str, time_zone: str | None) -> EventTimes:
    texts = _convert_year_last_dates(table, name)
    is_date = np.array([bool(DATE_PATTERN.match(text)) for text in texts])
    seconds, forms = np.full(table.n_rows, np.nan), np.zeros(table.n_rows, np.int64)
    numbers = table.select_rows(~is_date).get_numbers(name, remedy=_TIME_REMEDY)
    for index, number in zip(np.flatnonzero(~is_date).tolist(), numbers, strict=True):
        seconds[index], forms[index] = _interpret_number(number)
    for index, text in zip(np.flatnonzero(is_date).tolist(), texts[is_date], strict=True):
        seconds[index], forms[index] = _parse_time(text, time_zone, f"{table.locate_row(index)}: {name}")
    return EventTimes(seconds, forms)


def read_time_lists(table: Table, name: str, time_zone: str | None) -> list[EventTimes]:
    """Return the times in each cell of the optional column `name`, which spaces or semicolons separate."""
    lists = []
    for index, cell in enumerate(table.get_text(name) if table.find_column(name) else [""] * table.n_rows):
        texts = filter(None, re.split(r",?[\s;]+", _DATE_SPACE_PATTERN.sub(r"\1T", cell)))
        times = [_parse_time(text, time_zone, f"{table.locate_row(index)}: {name}") for text in texts]
        lists.append(EventTimes(*np.array(times, np.float64).reshape(-1, 2).T))
    return lists


def _convert_year_last_dates(table: Table, name: str) -> np.ndarray:
    """Return the cells of the column `name`, with dates as a spreadsheet saves them in ISO form."""
    texts = table.get_text(name).astype(object)
    matches = {index: match for index, text in enumerate(texts) if (match := _YEAR_LAST_PATTERN.match(text))}
    pairs = [(int(match[1]), int(match[3])) for match in matches.values() if match[3].isdigit()]
    is_day_first = any(match[2] == "." for match in matches.values()) or any(pair[0] > 12 for pair in pairs)
    if not is_day_first and all(max(pair) <= 12 for pair in pairs) and any(a != b for a, b in pairs):
        index = next(iter(matches))
        raise InputError(
            f"{table.locate_row(index)}: {name} {texts[index]!r} can start with the day or with the month. "
            f"{_TIME_REMEDY}"
        )
    for index in matches:
        date = pd.to_datetime(texts[index], format="mixed", dayfirst=is_day_first, errors="coerce")
        if pd.notna(date):
            texts[index] = date.isoformat()
    return texts


def _interpret_number(number: float) -> tuple[float, TimeForm]:
    scale = find_unix_scale(number)
    return (number / round(1 / scale), TimeForm.UTC) if scale else (number, TimeForm.ELAPSED)


def _parse_time(text: str, time_zone: str | None, location: str) -> tuple[float, TimeForm]:
    if (number := parse_number(text)) is not None and np.isfinite(number):
        return _interpret_number(number)
    if clock := parse_clock(text, time_zone):
        return clock.seconds, TimeForm.UTC if clock.is_utc else TimeForm.LOCAL
    raise InputError(
        f"{location} {text!r} is not a valid time, or is ambiguous at a change of summer time. "
        f"{_TIME_REMEDY} Separate several times by spaces."
    )


def format_span(start: float, end: float, form: TimeForm) -> str:
    if form == TimeForm.ELAPSED:
        return f"{start:.7g} to {end:.7g} s"
    first, last = (
        f"{datetime.fromtimestamp(min(time, 2e11), UTC):%Y-%m-%d %H:%M:%S}" for time in (start, end)
    )
    return f"{first} to {last}{' UTC' if form == TimeForm.UTC else ''}"


def align_signals(
    signals: dict[str, Signal], form: TimeForm, span: tuple[float, float], settings: RecordingSettings
) -> dict[str, Signal]:
    """Return `signals` on the clock of events that have `form` and cover `span`."""
    first = min(signal.start_time for signal in signals.values())
    clock = next((signal.clock for signal in signals.values() if signal.clock), None)
    note = ""
    if form == TimeForm.ELAPSED:
        shift = -first if settings.onset_origin == "first-sample" else 0.0
        if abs(first + shift) > TOLERANCE_SECONDS:
            note = f"the first sample is at {first:.7g} s, not at 0; see recordings.onset_origin"
    elif clock is None:
        if not any(len(signal.values) for signal in signals.values()):
            return signals
        raise InputError(
            "the onset is a date or Unix time, but the recording has no date that starts with the year. "
            "Give the onsets in seconds."
        )
    else:
        shift = clock.seconds
        if clock.is_utc != (form == TimeForm.UTC):
            last = max(signal.end_time for signal in signals.values())
            _check_zone_is_utc(span, (first + shift, last + shift), form)
            note = "dates without a zone fit only as UTC, which is assumed; see recordings.time_zone"
    return {
        signal_type: replace(signal.shift_times(shift), note="; ".join(filter(None, [signal.note, note])))
        for signal_type, signal in signals.items()
    }


def _check_zone_is_utc(events: tuple[float, float], recording: tuple[float, float], form: TimeForm) -> None:
    """Refuse local dates beside UTC times, unless no other zone puts the events within the recording."""
    margins = np.array([events[0] - recording[0], recording[1] - events[1]]) + TOLERANCE_SECONDS
    if margins.min() < 0 or margins.max() >= _MIN_ZONE_OFFSET_SECONDS:
        other_form = TimeForm.LOCAL if form == TimeForm.UTC else TimeForm.UTC
        raise InputError(
            f"the events span {format_span(*events, form)}, and the recording "
            f"{format_span(*recording, other_form)}. Only one of them states a time zone. "
            "Set recordings.time_zone to that of the other."
        )
