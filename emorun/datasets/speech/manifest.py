"""A manifest, one row per file or segment, to segments."""

import math
from collections.abc import Sequence
from pathlib import Path

from emorun.core.errors import InputError
from emorun.datasets.speech.segments import LoadDiagnostics, Segment
from emorun.readers.tables.table import Table, read_table

_REMEDY = "A manifest needs the columns file, speaker and label."
# Other tools' names for segment times. Ignoring such a column would label the whole file.
_FOREIGN_TIME_COLUMNS = ("start", "begin", "end", "stop", "offset", "start_time", "end_time", "onset (s)")


def read_manifest(
    path: Path, required_columns: Sequence[str], diagnostics: LoadDiagnostics, remedy: str = _REMEDY
) -> list[Segment]:
    """Return the segment of each valid row, and report the other rows in `diagnostics`.

    `remedy` ends the message for a missing column.
    """
    table = read_table(path, ("file", "speaker", "label"))
    for column in required_columns:
        table.require_column(column, remedy)
    _check_time_columns(table)
    file_names = table.get_text("file")
    speakers, labels, true_labels, stimuli, trials = (
        _get_names(table, column) for column in ("speaker", "label", "true_label", "stimulus", "trial")
    )
    onsets, durations = (_get_seconds(table, column) for column in ("onset", "duration"))

    segments = []
    for index, (onset, duration) in enumerate(zip(onsets, durations, strict=True)):
        start = 0.0 if math.isnan(onset) else onset
        segment = Segment(
            file_names[index],
            speakers[index],
            labels[index],
            true_labels[index],
            stimuli[index],
            trials[index],
            start=start,
            end=math.inf if math.isnan(duration) else round(start + duration, 9),
            is_whole_file=start == 0 and math.isnan(duration),
            row_number=index + 1,
            location=table.locate_row(index),
        )
        if not segment.file_name or ("speaker" in required_columns and not segment.speaker):
            problem = f"{'speaker' if segment.file_name else 'file'} is empty. Fill it in, or remove the row."
            diagnostics.errors.append(segment.format_error(problem))
        elif math.isnan(onset) and not math.isnan(duration) and table.find_column("onset"):
            diagnostics.errors.append(segment.format_error("onset is empty but duration is not. Fill it in."))
        elif start < 0 or duration < 0:
            name, value = ("onset", start) if start < 0 else ("duration", duration)
            diagnostics.errors.append(segment.format_error(f"{name}={value:g} is negative. Correct it."))
        else:
            segments.append(segment)
    return segments


def _check_time_columns(table: Table) -> None:
    if table.find_column("onset") and table.find_column("duration"):
        return
    for name in _FOREIGN_TIME_COLUMNS:
        if column := table.find_column(name):
            raise InputError(
                f"{table.source}: column {column!r} seems to hold segment times. "
                "Give them in columns named onset and duration, in seconds, or remove the column."
            )


def _get_names(table: Table, column: str) -> list[str]:
    if not table.find_column(column):
        return [""] * table.n_rows
    codes, names = table.get_categories(column)
    return [names[code] for code in codes]


def _get_seconds(table: Table, column: str) -> list[float]:
    if not table.find_column(column):
        return [math.nan] * table.n_rows
    return table.get_numbers(column, remedy="Give the time in seconds.").tolist()
