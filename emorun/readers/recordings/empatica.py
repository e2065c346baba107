"""Empatica E4: one CSV file for each sensor, which starts with the time of its first sample."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emorun.core.errors import InputError
from emorun.readers.recordings.clock import Clock, find_unix_scale, parse_clock
from emorun.readers.recordings.heart_periods import make_period_signal
from emorun.readers.recordings.signal import Signal, find_channel
from emorun.readers.recordings.text_file import Head, Layout, parse_samples, read_cells
from emorun.readers.tables.cells import parse_number

# The unit of each sensor, and the factor that converts its values to it.
_SENSORS = {
    "ACC": ("g", 1 / 64),
    "BVP": ("", 1.0),
    "EDA": ("µS", 1.0),
    "IBI": ("s", 1.0),
    "TEMP": ("°C", 1.0),
}


def find_sensor(head: Head) -> str | None:
    """Return the sensor of an E4 file, whose name may have a prefix, as in `S02_EDA.csv`; otherwise None."""
    sensor = next((name for name in _SENSORS if head.path.stem.upper().endswith(name)), None)
    # The device leaves IBI.csv empty if it finds no beat.
    return sensor if _read_start(head) or (sensor == "IBI" and not head.text.strip()) else None


def read_empatica(heads: Sequence[Head], names: Sequence[str], path: Path) -> list[Signal]:
    """Read sensors from the files `heads` of the session at `path`. Time 0 is the earliest start."""
    sensors = [find_sensor(head) or "" for head in heads]
    starts = [start.seconds for start in map(_read_start, heads) if start]
    clock = Clock(min(starts), True) if starts else None
    signals = []
    for name in names:
        index = find_channel(name, sensors, path)
        start = _read_start(heads[index])
        signal = _read_sensor(heads[index], sensors[index])
        signals.append(
            replace(signal.shift_times(start.seconds - min(starts) if start else 0.0), clock=clock)
        )
    return signals


def _split_first_line(head: Head) -> tuple[list[str], str]:
    line = head.text.partition("\n")[0]
    delimiter = ";" if ";" in line else ","
    return [cell.strip('" ') for cell in line.split(delimiter)], delimiter


def _read_start(head: Head) -> Clock | None:
    """The start is a Unix time, or a date in UTC."""
    cells, _ = _split_first_line(head)
    if any(cell not in (cells[0], "IBI", "") for cell in cells):
        return None
    number = parse_number(cells[0])
    if number is None or not np.isfinite(number):
        return parse_clock(cells[0], "UTC")
    # Anonymised sessions have shifted or zeroed starts.
    is_start = find_unix_scale(number) == 1 or (head.path.stem.upper() in _SENSORS and _has_rate(head, cells))
    return Clock(number, True) if is_start else None


def _has_rate(head: Head, first_cells: list[str]) -> bool:
    second_line = head.text.split("\n", 2)[1:2] or [""]
    return "IBI" in first_cells or parse_number(second_line[0].split(",")[0].strip()) in (4, 32, 64)


def _read_sensor(head: Head, sensor: str) -> Signal:
    first_cells, delimiter = _split_first_line(head)
    if sensor == "IBI" and not head.text.partition("\n")[2].strip():
        return make_period_signal(np.zeros(0), np.zeros(0))
    column_count = 2 if sensor == "IBI" else sum(map(bool, first_cells))
    layout = Layout(head.path, 1, delimiter, encoding=head.encoding)
    cells = read_cells(layout, range(column_count))
    table = np.column_stack([parse_samples(cells[index], sensor, layout) for index in cells])
    if sensor == "IBI":
        end_times, periods = table[~np.isnan(table).any(axis=1)].T
        if (np.diff(end_times) < 0).any():
            row = int(np.argmax(np.diff(end_times) < 0)) + 1
            raise InputError(f"{layout.locate_row(row)}: the time goes back. Save each session on its own.")
        return make_period_signal(periods, end_times, 0.0)
    unit, factor = _SENSORS[sensor]
    return Signal(factor * (table[1:] if column_count > 1 else table[1:, 0]), float(table[0, 0]), unit)
