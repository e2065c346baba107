"""The text format of PLUX's OpenSignals, for BITalino and biosignalsplux devices."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import parse_clock
from emorun.readers.recordings.sampling import Grid
from emorun.readers.recordings.signal import ADC_COUNTS, Signal, find_channel, match_channels
from emorun.readers.recordings.text_file import Head, Layout, parse_samples, read_cells
from emorun.readers.recordings.timestamps import check_gaps
from emorun.readers.tables.cells import detect_decimal
from emorun.readers.tables.delimited import detect_delimiter

HEADER_PATTERN = re.compile(r"\A# OpenSignals Text File Format.*\n# *(\{.*\})\s*\n# *EndOfHeader.*\n")

_UNITS = {"ECG": "mV", "EDA": "µS", "EMG": "mV", "TEMP": "°C"}
_PLUX_DEVICES = ("bioplux", "biosignalsplux", "channeller", "rachimeter", "swifter")
_STEINHART_HART_COEFFICIENTS = (1.12764514e-3, 2.34282709e-4, 0.0, 8.77303013e-8)


@dataclass(frozen=True)
class _Channel:
    column: int
    label: str
    sensor: str
    bit_count: int
    counter_column: int
    device_number: int
    device: dict[str, Any]


def read_opensignals(head: Head, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    """A name is a channel's label, such as `A1` or `2:A1` for the second device, or its sensor."""
    match = HEADER_PATTERN.match(head.text)
    assert match
    devices = list(json.loads(match[1]).values())
    channels = _list_channels(devices)
    chosen = [_find_channel(name, channels, head) for name in names]
    body = head.text[match.end() :]
    delimiter = detect_delimiter(body)
    decimal = detect_decimal(body.replace(delimiter, " ").split()) or "."
    layout = Layout(head.path, match[0].count("\n"), delimiter, decimal, head.encoding)
    cells = read_cells(layout, [index for item in chosen for index in (item.column, item.counter_column)])
    signals = []
    for channel in chosen:
        device = channel.device
        counters = parse_samples(cells[channel.counter_column], "nSeq", layout)
        is_filled = np.isfinite(counters)  # a slower device fills only some rows
        rows, counters = cells[is_filled], counters[is_filled]
        grid = Grid(float(device["sampling rate"]), 0.0)
        if not settings.ignores_timestamps:
            grid = replace(grid, indices=_unwrap_counter(counters, device, head))
        check_gaps(grid, layout.locate_row)
        values, unit = _convert_counts(parse_samples(rows[channel.column], channel.label, layout), channel)
        clock = parse_clock(f"{devices[0].get('date')} {devices[0].get('time')}", settings.time_zone)
        signals.append(Signal(grid.arrange_samples(values), grid.sampling_rate, unit, clock=clock))
    return signals


def _list_channels(devices: list[dict[str, Any]]) -> list[_Channel]:
    """The columns of several devices stand side by side; each device's analog channels are its last."""
    channels, offset = [], 0
    for number, device in enumerate(sorted(devices, key=lambda item: item.get("position", 0)), 1):
        labels = device["label"]
        first_column = offset + len(device["column"]) - len(labels)
        details = zip(labels, device["sensor"], device["resolution"][-len(labels) :], strict=False)
        channels += [
            _Channel(first_column + index, *item, offset, number, device)
            for index, item in enumerate(details)
        ]
        offset += len(device["column"])
    return channels


def _find_channel(name: str, channels: list[_Channel], head: Head) -> _Channel:
    labels = [channel.label for channel in channels]
    sensors = [channel.sensor.removesuffix("REV").removesuffix("BIT") for channel in channels]
    qualified_labels = [f"{channel.device_number}:{channel.label}" for channel in channels]
    for candidates in (labels, sensors, qualified_labels):
        if len(indices := match_channels(name, candidates)) == 1:
            return channels[indices[0]]
    return channels[
        find_channel(name, qualified_labels if channels[-1].device_number > 1 else labels, head.path)
    ]


def _unwrap_counter(counters: np.ndarray, device: dict[str, Any], head: Head) -> np.ndarray | None:
    """Return the index of each row by its sequence number, which skips the samples that were lost."""
    steps = np.diff(counters)
    if device.get("device") == "android" and np.median(steps) > 1:
        raise InputError(
            f"{head.path}: the Android sensors of OpenSignals are unevenly sampled, and are not supported. "
            "Export them as CSV with a time column."
        )
    if not len(steps) or np.mean(steps == 1) < 0.5:  # no counter, as in a file that a script has rewritten
        return None
    period = 2 ** (4 if np.max(counters) < 16 else 16 if np.max(counters) < 2**16 else 32)
    steps = np.maximum(steps % period, 1)
    return np.concatenate([[0], steps.cumsum()]).astype(np.int64)


def _convert_counts(values: np.ndarray, channel: _Channel) -> tuple[np.ndarray, str]:
    """Apply the maker's transfer function of the sensor, if it has one that needs no calibration."""
    sensor = channel.sensor.upper().removesuffix("REV").removesuffix("BIT").replace("TMP", "TEMP")
    device = str(channel.device.get("device", ""))
    if channel.device.get("convertedValues") or np.any(values % 1 > 0):
        return values, _UNITS.get(sensor, "")
    is_bitalino = device.startswith("bitalino")
    if sensor not in _UNITS or not (is_bitalino or device.startswith(_PLUX_DEVICES)):
        return values, ADC_COUNTS
    shares = values / 2**channel.bit_count  # of the supply voltage
    volts = 3.3 if is_bitalino else 3.0
    with np.errstate(all="ignore"):
        if sensor == "EDA":
            converted = 1 / (1 - shares) if device == "bitalino" else 25 * shares
        elif sensor == "TEMP" and is_bitalino:
            converted = 100 * (volts * shares - 0.5)
        elif sensor == "TEMP":
            log_resistances = np.log(1e4 * shares / (1 - shares))
            converted = (
                1 / np.polynomial.polynomial.polyval(log_resistances, _STEINHART_HART_COEFFICIENTS) - 273.15
            )
        else:
            gain = {"ECG": (1.019, 1.1), "EMG": (1.0, 1.009)}[sensor][is_bitalino]  # V per mV
            converted = volts * (shares - 0.5) / gain
    return converted, _UNITS[sensor]
