"""A recording, a directory or a manifest, to the spans of audio that a trained model predicts."""

import math
from pathlib import Path

import numpy as np

from emorun.datasets.speech.directory import list_audio_files
from emorun.datasets.speech.manifest import _check_time_columns, _get_names, _get_seconds
from emorun.datasets.speech.recordings import _resolve_file, bound_segments
from emorun.datasets.speech.segments import Findings, Segment
from emorun.errors import InputError
from emorun.readers.audio import AUDIO_SUFFIXES, read_duration
from emorun.readers.tables.table import read_table


def list_unlabelled_segments(path: Path) -> dict[Path, list[Segment]]:
    """Return the segments of each file, or raise one error that lists every invalid row and file."""
    findings = Findings()
    directory, segments = _list_segments(path, findings)
    by_path: dict[Path, list[Segment]] = {}
    for segment in segments:
        by_path.setdefault(_resolve_file(directory, segment.file_name), []).append(segment)
    for file_path, file_segments in by_path.items():
        try:
            bound_segments(file_segments, read_duration(file_path), findings)
        except InputError as error:
            findings.errors.extend(segment.format_error(error) for segment in file_segments)
    findings.raise_errors()
    return by_path


def _list_segments(path: Path, findings: Findings) -> tuple[Path, list[Segment]]:
    """Return the directory that file names are relative to, and the segments."""
    if path.is_dir():
        if not (names := list_audio_files(path)):
            raise InputError(f"{path}: no WAV, FLAC, OGG or MP3 file found. Check the path.")
        return path, [Segment(name, "", "", row_number=number) for number, name in enumerate(names, 1)]
    if not path.exists():
        raise InputError(f"{path}: not found. Pass a recording, a directory of recordings or a manifest.")
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return path.parent, [Segment(path.name, "", "", row_number=1)]
    return path.parent, _read_manifest(path, findings)


def _read_manifest(path: Path, findings: Findings) -> list[Segment]:
    """Read a manifest that needs only the column `file`."""
    table = read_table(path, ("file", "speaker", "label"))
    table.require_column("file", "The model was trained on speech, so it needs a manifest of recordings.")
    _check_time_columns(table)
    onsets, durations = (np.array(_get_seconds(table, column)) for column in ("onset", "duration"))
    lacks_onset = np.isnan(onsets) & ~np.isnan(durations) & bool(table.find_column("onset"))
    starts = np.nan_to_num(onsets)
    ends = np.nan_to_num(np.round(starts + durations, 9), nan=math.inf)
    segments = []
    for index, (name, speaker) in enumerate(
        zip(table.get_text("file"), _get_names(table, "speaker"), strict=True)
    ):
        start, end, location = float(starts[index]), float(ends[index]), table.locate_row(index)
        if not name or lacks_onset[index]:
            findings.errors.append(f"{location}: {'onset' if name else 'file'} is empty. Fill it in.")
        elif not 0 <= start <= end:
            findings.errors.append(f"{location}: onset or duration is negative. Correct it.")
        else:
            segments.append(
                Segment(name, speaker, "", start=start, end=end, row_number=index + 1, location=location)
            )
    return segments
