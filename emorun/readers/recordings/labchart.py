"""The text export of ADInstruments' LabChart: blocks of samples, each under its own header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import Clock, find_time_scale, parse_clock, parse_times_of_day
from emorun.readers.recordings.signal import Signal, find_channel
from emorun.readers.recordings.size import check_text_size, open_recording
from emorun.readers.recordings.text_file import Head, Layout, parse_samples, read_cells
from emorun.readers.recordings.timestamps import Timestamps, build_signals, refine_times
from emorun.readers.tables.cells import detect_decimal

HEADER_PATTERN = re.compile(r"^Interval=\t.*\n(\w+=.*\n)*ChannelTitle=\t.*\n(\w+=.*\n)*", re.MULTILINE)

_EXCEL_EPOCH = pd.Timestamp("1899-12-30")


@dataclass(frozen=True)
class _Block:
    layout: Layout
    step: float  # s
    times: np.ndarray  # s
    clock: Clock | None  # of the first sample
    columns: list[np.ndarray]
    units: list[str]


def read_labchart(head: Head, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    """Join the blocks. The pause between two of them is a gap."""
    check_text_size(head.path)
    with open_recording(head.path) as file:
        text = file.read().decode(head.encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
    starts = [match.start() for match in re.finditer("Interval=\t", text)]
    blocks, line_count = [], text.count("\n", 0, starts[0])
    for start, end in pairwise([*starts, len(text)]):
        blocks.append(_read_block(text[start:end], line_count, head, names, settings))
        line_count += text.count("\n", start, end)
    first = blocks[0]
    for block in blocks:
        if (block.step, block.units) != (first.step, first.units):
            raise InputError(
                f"{block.layout.locate_row(0)}: this block has another sampling rate or unit than the first. "
                "Export each block as its own file."
            )
    times, clock = _join_times(blocks)
    rows = np.concatenate([block.layout.first_row + 1 + np.arange(len(block.times)) for block in blocks])
    columns = [
        (np.concatenate([block.columns[index] for block in blocks]), unit)
        for index, unit in enumerate(first.units)
    ]
    return build_signals(Timestamps(times, lambda index: f"{head.path}, row {rows[index]}", clock), columns)


def _read_block(
    text: str, line_count: int, head: Head, names: Sequence[str], settings: RecordingSettings
) -> _Block:
    """`line_count` is the number of lines above the block."""
    match = HEADER_PATTERN.match(text)
    if not match or not text[match.end() :].strip():
        raise InputError(
            f"{head.path}, row {line_count + 1}: the LabChart block is incomplete. Export it again."
        )
    fields = {key: cells for key, *cells in (line.rstrip().split("\t") for line in match[0].splitlines())}
    channels = [cell.strip() for cell in fields["ChannelTitle="]]
    number, _, step_unit = fields["Interval="][0].partition(" ")
    step = float(number.replace(",", ".")) * (find_time_scale(step_unit) or 1.0)

    body = re.sub(r"\t#.*", "", text[match.end() :])  # comments follow the samples of their row
    first_rows = [line.rstrip().split("\t") for line in body[:10_000].split("\n")]
    # The time, and the date before it, are optional columns without a title.
    offset = max(0, max(map(len, first_rows)) - len(channels))
    decimal = detect_decimal(cell for row in first_rows for cell in row) or ("," if "," in number else ".")
    layout = Layout(head.path, line_count + match[0].count("\n"), "\t", decimal)
    indices = [find_channel(name, channels, head.path) for name in names]
    cells = read_cells(layout, [*range(offset)[-1:], *(index + offset for index in indices)], body)

    times = step * np.arange(len(cells))
    if offset and not settings.ignores_timestamps:
        stamps = cells[offset - 1]
        is_time_of_day = ":" in first_rows[0][offset - 1]
        times = refine_times(
            parse_times_of_day(stamps) if is_time_of_day else parse_samples(stamps, "time", layout), step
        )
    clock = None
    # Where a selection starts within its block, the header does not say to which of the two its date belongs.
    if fields.get("ExcelDateTime=") and times[0] == 0:
        date = _EXCEL_EPOCH + pd.Timedelta(days=float(fields["ExcelDateTime="][0].replace(",", ".")))
        clock = parse_clock(date.isoformat(), settings.time_zone)
    columns = [parse_samples(cells[index + offset], channels[index], layout) for index in indices]
    return _Block(layout, step, times, clock, columns, [_get_unit(fields, index) for index in indices])


def _get_unit(fields: dict[str, list[str]], index: int) -> str:
    """A channel without a unit conversion has `*` as its unit, and is in the unit of its range."""
    unit, input_range = (
        "".join(fields.get(key, [])[index : index + 1]).strip() for key in ("UnitName=", "Range=")
    )
    return unit if unit not in ("", "*") else input_range.partition(" ")[2]


def _join_times(blocks: list[_Block]) -> tuple[np.ndarray, Clock | None]:
    """Return the time of every row, and the clock. Blocks whose times start again follow their dates."""
    first_clock = blocks[0].clock
    if all(block.times[0] > previous.times[-1] for previous, block in pairwise(blocks)):
        # Times from the start of the file leave out the pauses, so they are on no clock.
        return np.concatenate([block.times for block in blocks]), first_clock if len(blocks) == 1 else None
    times = []
    for block in blocks:
        if not (first_clock and block.clock):
            raise InputError(
                f"{block.layout.locate_row(0)}: the start of this block is unknown. Export whole blocks with "
                "their dates, or each block as its own file."
            )
        times.append(block.times + (block.clock.seconds - first_clock.seconds))
    return np.concatenate(times), first_clock
