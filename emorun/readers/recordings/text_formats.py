"""Chooses the reader of a text file by its header, and joins the files of a session's directory."""

from collections.abc import Sequence
from pathlib import Path

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.readers.recordings import biopac_text, labchart, opensignals
from emorun.readers.recordings.delimited import read_delimited_signals
from emorun.readers.recordings.empatica import find_sensor, read_empatica
from emorun.readers.recordings.header import read_header
from emorun.readers.recordings.signal import Signal, match_channels
from emorun.readers.recordings.text_file import Head, read_head
from emorun.readers.recordings.unsupported import SUPPORTED_FORMATS, refuse_unsupported_format

_READERS = (
    (opensignals.HEADER_PATTERN, opensignals.read_opensignals),
    (labchart.HEADER_PATTERN, labchart.read_labchart),
    (biopac_text.HEADER_PATTERN, biopac_text.read_biopac_text),
)


def read_text_file(path: Path, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    refuse_unsupported_format(path)
    head = read_head(path)
    if "\0" in head.text or not head.text.strip():
        raise InputError(f"{path}: empty, or not a supported recording. Use {SUPPORTED_FORMATS}.")
    if find_sensor(head):
        return read_empatica([head], names, path)
    reader = next((item for pattern, item in _READERS if pattern.search(head.text)), read_delimited_signals)
    return reader(head, names, settings)


def list_session_files(directory: Path) -> list[Path]:
    paths = (path for path in directory.iterdir() if path.suffix.lower() in (".csv", ".tsv", ".txt"))
    # A session's directory can also hold the tables that were extracted from it.
    prefixes = (".", "intervals.", "trials.", "quality.") if (directory / ".emorun").is_dir() else "."
    return sorted(path for path in paths if path.is_file() and not path.name.startswith(prefixes))


def read_session(directory: Path, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    """Read each channel from the one file of `directory` that has it. Time 0 is the earliest sample."""
    heads = [read_head(path) for path in list_session_files(directory)]
    if sensor_heads := [head for head in heads if find_sensor(head)]:
        return read_empatica(sensor_heads, names, directory)
    columns = {head: _list_columns(head, names) for head in heads}
    if not any(columns.values()):
        raise InputError(
            f"{directory}: a directory must hold one session, with a CSV file for each sensor. Name a file."
        )
    sources = {name: _find_source(name, columns, directory) for name in names}
    signals: dict[str, Signal] = {}
    for head in dict.fromkeys(sources.values()):
        own_names = [name for name, source in sources.items() if source is head]
        signals |= zip(own_names, read_delimited_signals(head, own_names, settings), strict=True)
    if len(set(sources.values())) > 1:
        signals = _align_clocks(signals, directory)
    return [signals[name] for name in names]


def _list_columns(head: Head, names: Sequence[str]) -> list[str]:
    try:
        return read_header(head, names).names
    except InputError:  # a session also holds notes and markers
        return []


def _find_source(name: str, columns: dict[Head, list[str]], directory: Path) -> Head:
    heads = [head for head, titles in columns.items() if match_channels(name, titles)]
    if not heads:
        available = list(dict.fromkeys(title for titles in columns.values() for title in titles))
        raise InputError(
            f"{directory}: no channel {name!r}. {suggest_name(name, available)} Correct recordings.channels."
        )
    if len(heads) > 1:
        raise InputError(
            f"{directory}: the channel {name!r} is in {format_names(head.path.name for head in heads)}. "
            "Keep one of these files in the directory, or name a file."
        )
    return heads[0]


def _align_clocks(signals: dict[str, Signal], directory: Path) -> dict[str, Signal]:
    """Give the signals of several files one time 0."""
    clocks = {name: signal.clock for name, signal in signals.items() if signal.clock}
    has_data = [name for name, signal in signals.items() if len(signal.values)]
    if not set(has_data) <= clocks.keys() or len({clock.is_utc for clock in clocks.values()}) > 1:
        raise InputError(
            f"{directory}: the files cannot be aligned. Give each Unix times or dates, and set "
            "recordings.time_zone if only some state a zone."
        )
    first = min((clock.seconds for clock in clocks.values()), default=0.0)
    return signals | {
        name: signals[name].shift_times(clock.seconds - first) for name, clock in clocks.items()
    }
