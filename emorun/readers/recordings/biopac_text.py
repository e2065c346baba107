"""The text export of BIOPAC's AcqKnowledge and Student Lab."""

import re
from collections.abc import Sequence

import numpy as np

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.clock import find_time_scale, parse_clock
from emorun.readers.recordings.signal import Signal, find_channel
from emorun.readers.recordings.text_file import Head, Layout, parse_samples, read_cells
from emorun.readers.recordings.timestamps import Timestamps, build_signals, refine_times
from emorun.readers.tables.cells import detect_decimal

# A spreadsheet pads the lines with delimiters.
HEADER_PATTERN = re.compile(r"^([\d.,eE+-]+) (\w+)/sample[\t ,;]*\n(\d+) channels?[\t ,;]*\n", re.MULTILINE)


def read_biopac_text(head: Head, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    """The header has the sample period, two lines for each channel, column titles and sample counts."""
    match = HEADER_PATTERN.search(head.text)
    assert match
    title, lines = head.text[: match.start()], head.text[match.end() :].split("\n")
    channel_count = int(match[3])
    channels, units = (
        [line.strip('\t ,;"') for line in lines[start : 2 * channel_count : 2]] for start in (0, 1)
    )
    column_line, *body = lines[2 * channel_count :]
    delimiter = next((item for item in "\t;, " if item in column_line), "\t")
    time_scale = find_time_scale(column_line.split(delimiter)[0])
    first_cells = body[0].rstrip().split(delimiter)
    # Older versions put spaces between the titles and counts, whatever separates the samples.
    if delimiter == " " and " " not in (last_line := "".join(body[-2:]).strip()):
        delimiter = next((item for item in "\t;," if item in last_line), delimiter)
    step_scale = find_time_scale(match[2])
    if step_scale is None or not (time_scale or column_line.startswith("CH")):
        raise InputError(
            f"{head.path}: the horizontal axis of this BIOPAC export is not time. Export it again."
        )
    offset = 1 if time_scale else 0
    has_counts = not time_scale or len(first_cells) <= channel_count or not first_cells[0]
    layout = Layout(
        head.path,
        title.count("\n") + 2 * channel_count + (4 if has_counts else 3),
        delimiter,
        detect_decimal(cell for line in body for cell in line.split(delimiter)) or ".",
        head.encoding,
    )
    indices = [find_channel(name, channels, head.path) for name in names]
    cells = read_cells(layout, [*range(offset), *(index + offset for index in indices)])
    columns = [
        (parse_samples(cells[index + offset], channels[index], layout), units[index]) for index in indices
    ]

    step = float(match[1].replace(",", ".")) * step_scale
    times = step * np.arange(len(cells))
    if time_scale and not settings.ignores_timestamps:
        stamps = parse_samples(cells[0], "time", layout)
        # The sample period is more reliable than the title of the column.
        mean_step = (stamps[-1] - stamps[0]) / max(len(stamps) - 1, 1)
        scales = (scale for scale in (1e-3, 1.0, 60.0) if np.isclose(mean_step * scale, step, rtol=1e-3))
        times = refine_times(stamps * next(scales, time_scale), step)
    date = re.search(r"^Recording on: *(.*?)[\t ,;]*$", title, re.MULTILINE)
    clock = parse_clock(date[1], settings.time_zone) if date else None
    return build_signals(Timestamps(times, layout.locate_row, clock), columns)
