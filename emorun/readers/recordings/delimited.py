"""Signals in text: delimited columns and BIOPAC's text export."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorun.errors import InputError
from emorun.readers.recordings.columns import read_columns
from emorun.readers.recordings.signal import Signal, find_channel, split_unit
from emorun.readers.tables.cells import detect_decimal, fold_column_name, is_na_text, parse_number
from emorun.readers.tables.delimited import detect_delimiter, read_first_rows
from emorun.readers.text import detect_encoding

_HEAD_BYTES = 65_536
_BIOPAC_PATTERN = re.compile(r".*\n([\d.,]+) (m?sec)/sample\s*\n(\d+) channels?\s*\n")
_TIME_NAMES = ("time", "t", "seconds", "times", "timesec", "timems")
_SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0}
# A longer step in a time column without a unit suggests milliseconds or a sample counter.
_MAX_UNITLESS_STEP = 0.26
_RATE_TOLERANCE = 0.1  # relative, between a time column and the configured sampling rate


def read_text_signals(path: Path, names: Sequence[str], sampling_rate: float | None) -> list[Signal]:
    """Read a BIOPAC export, or columns under a header that may have a title above and units below it."""
    text, encoding = _read_head(path)
    delimiter = detect_delimiter(text)
    rows, _ = read_first_rows(text, delimiter, str(path))
    options = {
        "sep": delimiter,
        "encoding": encoding,
        "decimal": detect_decimal(cell for row in rows for cell in row) or ".",
    }
    if match := _BIOPAC_PATTERN.match(text):
        return _read_biopac_export(path, names, text.split("\n"), match, options)

    header, units, first_row = _find_signal_header(rows, path)
    indices = [find_channel(name, header, path) for name in names]
    is_time = [fold_column_name(split_unit(name)[0]) in _TIME_NAMES for name in header]
    time_index = is_time.index(True) if any(is_time) else None
    columns = read_columns(path, indices, header, first_row, options, time_index)
    start_time = 0.0
    if time_index in columns:
        unit = units[time_index] or "ms" * fold_column_name(header[time_index]).endswith("ms")
        sampling_rate, start_time = _interpret_times(
            path, columns[time_index], unit, sampling_rate, first_row
        )
    if sampling_rate is None:
        raise InputError(
            f"{path}: the sampling rate is unknown. Set recordings.sampling_rate, or add a `time` "
            "column in seconds."
        )
    return [Signal(columns[index], sampling_rate, units[index], start_time) for index in indices]


def _read_head(path: Path) -> tuple[str, str]:
    """Return the complete lines in the first _HEAD_BYTES of `path`, and its encoding."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    encoding = detect_encoding(head)
    text = re.sub(r"\r\n?", "\n", head.decode(encoding, "replace"))
    if len(head) == _HEAD_BYTES:
        text = text[: text.rfind("\n") + 1]
    if "\0" in text or not text.strip():
        raise InputError(
            f"{path}: empty, or not a supported recording. Use text, .acq, .edf, WFDB, BIDS or E4."
        )
    return text, encoding


def _read_biopac_export(
    path: Path, names: Sequence[str], lines: list[str], match: re.Match[str], options: dict[str, Any]
) -> list[Signal]:
    """The header gives the sample period, a name and a unit for each channel, and two rows of bookkeeping."""
    channel_count = int(match[3])
    header_end = 3 + 2 * channel_count
    header, units = ([line.strip() for line in lines[start:header_end:2]] for start in (3, 4))
    has_time_column = not lines[header_end].startswith("CH")
    indices = [find_channel(name, header, path) + has_time_column for name in names]
    options["sep"] = "\t" if "\t" in lines[header_end] else options["sep"]
    columns = read_columns(path, indices, [""] * has_time_column + header, header_end + 2, options)
    rate = 1 / (float(match[1].replace(",", ".")) * _SECONDS_PER_UNIT[match[2]])
    return [Signal(columns[index], rate, units[index - has_time_column]) for index in indices]


def _find_signal_header(rows: list[list[str]], path: Path) -> tuple[list[str], list[str], int]:
    """Return the channel names, their units, and the index of the first row of samples."""
    cells = [[cell.strip() for cell in row] for row in rows]
    number_counts = [sum(parse_number(cell) is not None for cell in row) for row in cells]
    data_count = int(np.median(number_counts[len(rows) // 2 :]))
    first_row = next(
        (index for index, count in enumerate(number_counts) if 2 * count > data_count and index), 0
    )
    while first_row > 1 and _is_sample_row(cells[first_row - 1], len(cells[first_row])):
        first_row -= 1  # the recording starts with missing samples
    labels = [row for row in cells[:first_row] if sum(map(bool, row)) >= data_count - 1 and any(row)]
    if not labels or (number_counts[0] >= max(data_count, 1) and len(labels) == 1):
        raise InputError(
            f"{path}: found no header above rows of numbers. Name each channel in the first row."
        )
    has_units = (
        len(labels) > 1
        and len(labels[-2]) == len(labels[-1])
        and all(labels[-2][1:data_count])
        and max(map(len, labels[-1])) <= 12
        and data_count > 1
    )
    header = labels[-1 - has_units]
    units = [split_unit(name)[1] for name in header]
    if has_units:
        units = [cell.strip("()[]-") or unit for cell, unit in zip(labels[-1], units, strict=True)]
    if len(cells[first_row]) == len(header) + 1 and cells[first_row][-1]:  # row names, as R writes them
        header, units = ["", *header], ["", *units]
    return header, units, first_row


def _is_sample_row(cells: list[str], column_count: int) -> bool:
    return len(cells) == column_count and all(
        is_na_text(cell) or parse_number(cell) is not None for cell in cells
    )


def _infer_time_scale(path: Path, step: float, sampling_rate: float | None) -> float:
    """Return the seconds per unit of a time column that has no unit and advances by `step` a row."""
    if sampling_rate is None:
        if step <= _MAX_UNITLESS_STEP:
            return 1.0
        raise InputError(
            f"{path}: the time column advances by {step:g} a row, in an unknown unit. Name it `time (s)` or "
            "`time (ms)`, or set recordings.sampling_rate."
        )
    if step == 1:  # a sample counter
        return 1 / sampling_rate
    for scale in (*_SECONDS_PER_UNIT.values(), 1e-6, 1e-9):
        if abs(step * scale * sampling_rate - 1) < _RATE_TOLERANCE:
            return scale
    raise InputError(
        f"{path}: the time column advances by {step:g} a row, which contradicts recordings.sampling_rate "
        f"({sampling_rate:g} Hz). Correct the rate, or name the column `time (s)` or `time (ms)`."
    )


def _interpret_times(
    path: Path, times: np.ndarray, unit: str, sampling_rate: float | None, first_row: int
) -> tuple[float | None, float]:
    """Return the sampling rate and start time."""
    for row in np.flatnonzero(np.isinf(times))[:1]:
        raise InputError(f"{path}, row {first_row + 1 + row}: the time is infinite. Correct it.")
    step = (times[-1] - times[0]) / max(len(times) - 1, 1)
    if not step > 0:
        return sampling_rate, 0.0
    scale = _SECONDS_PER_UNIT.get(unit.lower()) or _infer_time_scale(path, step, sampling_rate)
    deviations = np.abs(times - times[0] - step * np.arange(len(times)))
    if deviations.max() > max(2 * step, 0.02 / scale):
        row = first_row + 2 + int(np.abs(np.diff(times) - step).argmax())
        raise InputError(
            f"{path}, row {row}: the time column jumps, so the samples are not evenly spaced. "
            "Fill the gap with rows that have only a time."
        )
    return 1 / (step * scale), float(times[0] * scale)
