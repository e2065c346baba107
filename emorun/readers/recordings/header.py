"""The header of a delimited recording, which may have a title above it and units below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emorun.core.errors import InputError
from emorun.readers.recordings.clock import TIME_OF_DAY_PATTERN
from emorun.readers.recordings.signal import match_channels, split_unit
from emorun.readers.recordings.text_file import Head, Layout
from emorun.readers.tables.cells import detect_decimal, is_na_text, parse_number
from emorun.readers.tables.delimited import detect_delimiter, read_first_rows

_SEPARATOR_LINE_PATTERN = re.compile(r'"?sep=(.)"?\n')
_MAX_UNIT_LENGTH = 12


@dataclass(frozen=True)
class Header:
    names: list[str]  # empty for a single column without a header
    units: list[str]
    layout: Layout
    first_rows: list[list[str]]  # of samples


def read_header(head: Head, channel_names: Sequence[str]) -> Header:
    """Return the header, which is the last row above the samples that has one of `channel_names`."""
    match = _SEPARATOR_LINE_PATTERN.match(head.text)
    delimiter = match[1] if match and match[1] in head.text[match.end() :] else detect_delimiter(head.text)
    rows, _ = read_first_rows(head.text, delimiter, str(head.path))
    rows = [[cell.strip() for cell in row] for row in rows]
    decimal = detect_decimal(cell for row in rows for cell in row) or "."
    width = max(map(len, rows), default=0)
    if any(map(any, rows)) and width == 1 and all(_is_sample(row[0]) for row in rows if row):
        return Header([], [""], Layout(head.path, 0, delimiter, decimal, head.encoding, True), rows)
    positions = [f"column {index + 1}" for index in range(width)]
    if all(match_channels(name, positions) for name in channel_names) and _lacks_header(rows):
        return Header(positions, [""] * width, Layout(head.path, 0, delimiter, decimal, head.encoding), rows)

    named_rows = [
        index
        for index, row in enumerate(rows)
        if any(map(str.isalpha, "".join(row))) and any(match_channels(name, row) for name in channel_names)
    ]
    names, units, first_row = _split_rows(rows, named_rows, head)
    if len(rows[first_row]) == len(names) + 1 and rows[first_row][-1]:  # row names, as R writes them
        names, units = ["", *names], ["", *units]
    layout = Layout(head.path, first_row, delimiter, decimal, head.encoding, len(names) == 1)
    return Header(names, units, layout, rows[first_row:])


def _split_rows(rows: list[list[str]], named_rows: list[int], head: Head) -> tuple[list[str], list[str], int]:
    """Return the column names, their units, and the index of the first row of samples."""
    number_counts = [sum(parse_number(cell) is not None for cell in row) for row in rows]
    data_count = int(np.median([count for count in number_counts[len(rows) // 2 :] if count] or [0]))
    start = named_rows[0] + 1 if named_rows else 1
    first_row = next((index for index in range(start, len(rows)) if 2 * number_counts[index] > data_count), 0)
    # The recording can start with missing or damaged samples.
    while named_rows and first_row > start and _continues_samples(rows[first_row - 1], len(rows[first_row])):
        first_row -= 1
    labels = [
        index for index, row in enumerate(rows[:first_row]) if sum(map(bool, row)) >= max(data_count - 1, 1)
    ]
    named_labels = [index for index in named_rows if index < first_row]
    if not named_labels and (not labels or (number_counts[0] >= max(data_count, 1) and len(labels) == 1)):
        raise InputError(
            f"{head.path}: found no header above rows of numbers. Name each channel in the first row, or "
            "give positions such as `column 2` in recordings.channels and, for time stamps, in "
            "recordings.time_column."
        )
    # Without any of the channels, the header only serves to list the columns in the error message.
    has_short_labels = len(labels) > 1 and np.median(list(map(len, rows[labels[-1]]))) <= _MAX_UNIT_LENGTH
    is_unit_row = (
        has_short_labels and len(rows[labels[-2]]) == len(rows[labels[-1]]) and all(rows[labels[-2]][1:2])
    )
    header_index = named_labels[-1] if named_labels else labels[-2 if is_unit_row else -1]
    names = rows[header_index]
    units = [split_unit(name)[1] for name in names]
    unit_rows = [row for row in rows[header_index + 1 : first_row] if any(row)]
    for index, cell in enumerate(unit_rows[-1][: len(names)] if unit_rows else []):
        units[index] = re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell).strip("-") or units[index]
    return names, units, first_row


def _lacks_header(rows: list[list[str]]) -> bool:
    first_row = next(filter(any, rows), [])
    return any(parse_number(cell) is not None for cell in first_row)


def _is_sample(cell: str) -> bool:
    return is_na_text(cell) or parse_number(cell) is not None


def _continues_samples(cells: list[str], column_count: int) -> bool:
    """Whether a row above the first complete samples is neither a title nor a row of units."""
    has_value = any(
        TIME_OF_DAY_PATTERN.search(cell) or parse_number(cell) not in (None, 1)  # 1 is also a unit
        for cell in cells
    )
    return len(cells) == column_count and (has_value or all(map(_is_sample, cells)))
