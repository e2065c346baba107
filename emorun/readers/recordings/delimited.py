"""Signals in text: delimited columns, BIOPAC's text export, and BIDS physio files."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emorun.errors import InputError
from emorun.readers.recordings.signal import Signal, find_channel, split_unit
from emorun.readers.tables.cells import detect_decimal, fold_column_name, is_na_text, parse_number
from emorun.readers.tables.delimited import detect_delimiter, read_first_rows
from emorun.readers.text import decode_text, detect_encoding

_HEAD_BYTES = 65_536
_BIOPAC_PATTERN = re.compile(r".*\n([\d.,]+) (m?sec)/sample\s*\n(\d+) channels?\s*\n")
_TIME_NAMES = ("time", "t", "seconds", "times", "timesec", "timems")
_SECONDS_PER_UNIT = {"s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0}
# A longer step in a time column without a unit suggests milliseconds or a sample counter.
_MAX_UNITLESS_STEP = 0.26


def read_text_signals(path: Path, names: Sequence[str], sampling_rate: float | None) -> list[Signal]:
    """Read a BIOPAC export, or columns under a header that may have a title above and units below it."""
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
    time_indices = [
        index for index, name in enumerate(header) if fold_column_name(split_unit(name)[0]) in _TIME_NAMES
    ][:1]
    columns = _read_columns(path, indices, header, first_row, options, optional=time_indices)
    start_time = 0.0
    for index in columns.keys() & time_indices:
        unit = units[index] or "ms" * fold_column_name(header[index]).endswith("ms")
        sampling_rate, start_time = _interpret_times(path, columns[index], unit, sampling_rate, first_row)
    if sampling_rate is None:
        raise InputError(
            f"{path}: the sampling rate is unknown. Set recordings.sampling_rate, or add a `time` column."
        )
    return [Signal(columns[index], sampling_rate, units[index], start_time) for index in indices]


def read_bids(path: Path, names: Sequence[str]) -> list[Signal]:
    """Read a `_physio.tsv.gz` file, whose JSON sidecars name its columns."""
    metadata: dict[str, Any] = {}
    for sidecar in list_bids_sidecars(path):
        metadata |= json.loads(decode_text(sidecar.read_bytes(), str(sidecar)))
    if not {"Columns", "SamplingFrequency"} <= metadata.keys():
        raise InputError(
            f"{path}: the sampling rate is unknown. Add a JSON sidecar with Columns and SamplingFrequency."
        )
    header = metadata["Columns"]
    indices = [find_channel(name, header, path) for name in names]
    columns = _read_columns(path, indices, header, 0, {"sep": "\t"})
    rate, start_time = float(metadata["SamplingFrequency"]), float(metadata.get("StartTime", 0))
    return [
        Signal(columns[index], rate, metadata.get(header[index], {}).get("Units", ""), start_time)
        for index in indices
    ]


def list_bids_sidecars(path: Path) -> list[Path]:
    """Return the sidecars that apply to `path` by BIDS inheritance, the most specific last."""
    entities = set(path.name.partition(".")[0].split("_"))
    sidecars = []
    for directory in path.absolute().parents[:4]:
        matches = [item for item in directory.glob("*physio.json") if set(item.stem.split("_")) <= entities]
        sidecars += sorted(matches, key=lambda item: -len(item.name))
        if (directory / "dataset_description.json").exists():
            break
    return sidecars[::-1]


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
    columns = _read_columns(path, indices, [""] * has_time_column + header, header_end + 2, options)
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
    units = (
        [unit.strip("()[]") for unit in labels[-1]] if has_units else [split_unit(name)[1] for name in header]
    )
    if len(cells[first_row]) == len(header) + 1 and cells[first_row][-1]:  # row names, as R writes them
        header, units = ["", *header], ["", *units]
    return header, units, first_row


def _read_columns(
    path: Path,
    indices: list[int],
    header: Sequence[str],
    first_row: int,
    options: dict[str, Any],
    optional: Sequence[int] = (),
) -> dict[int, np.ndarray]:
    """Return columns as float64 by index. An `optional` column that holds text is left out."""
    frame = pd.read_csv(
        path,
        header=None,
        skiprows=first_row,
        usecols=sorted({*indices, *optional}),
        skipinitialspace=True,
        encoding_errors="replace",
        **options,
    )
    columns = {}
    for index in sorted({*indices, *optional}):
        values = frame.pop(index)
        if values.dtype.kind not in "fiu":
            codes, texts = pd.factorize(values.astype(str).str.strip(), use_na_sentinel=False)
            decimal = options.get("decimal", ".")
            numbers = [
                np.nan if pd.isna(text) or is_na_text(text) else parse_number(text, decimal) for text in texts
            ]
            if None in numbers and index not in indices:
                continue
            if None in numbers:
                code = numbers.index(None)
                location = (
                    f"{path}, row {first_row + 1 + np.argmax(codes == code)}, channel {header[index]!r}"
                )
                raise InputError(
                    f"{location}: {texts[code]!r} is not a number. Correct it, or leave the cell empty."
                )
            values = pd.Series(np.array(numbers)[codes])
        columns[index] = values.to_numpy(np.float64, copy=True)
    # A row without a time is an empty row, not a sample.
    for index in columns.keys() & optional:
        if (is_empty := np.isnan(columns[index])).any() and not is_empty.all():
            columns = {key: values[~is_empty] for key, values in columns.items()}
    return columns


def _interpret_times(
    path: Path, times: np.ndarray, unit: str, sampling_rate: float | None, first_row: int
) -> tuple[float | None, float]:
    """Return the sampling rate and start time. A column without a unit yields to a configured rate."""
    step = (times[-1] - times[0]) / max(len(times) - 1, 1)
    if not step > 0:
        return sampling_rate, 0.0
    if unit.lower() in _SECONDS_PER_UNIT:
        scale = _SECONDS_PER_UNIT[unit.lower()]
    elif sampling_rate is None and step > _MAX_UNITLESS_STEP:
        raise InputError(
            f"{path}: the time column advances by {step:g} a row, in an unknown unit. Name it `time (s)` or "
            "`time (ms)`, or set recordings.sampling_rate."
        )
    else:
        scale = (
            1.0
            if sampling_rate is None or abs(step * sampling_rate - 1) < 0.5
            else 1 / (step * sampling_rate)
        )
    deviations = np.abs(times - times[0] - step * np.arange(len(times)))
    if deviations.max() > max(2 * step, 0.02 / scale):
        row = first_row + 2 + int(np.abs(np.diff(times) - step).argmax())
        raise InputError(
            f"{path}, row {row}: the time column jumps, so the samples are not evenly spaced. "
            "Fill the gap with rows that have only a time."
        )
    return 1 / (step * scale), float(times[0] * scale)
