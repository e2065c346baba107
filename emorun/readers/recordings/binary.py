"""BIOPAC, EDF and WFDB files, through their libraries."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError, import_extra
from emorun.readers.recordings.clock import Clock, parse_clock
from emorun.readers.recordings.signal import Signal, find_channel
from emorun.readers.recordings.size import check_sample_count


def read_acq(path: Path, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    bioread = import_extra("bioread", "physio")
    headers = bioread.read_headers(str(path))
    if headers is None:
        raise InputError(f"{path}: not a readable AcqKnowledge file. Save it again.")
    indices = [find_channel(name, [channel.name for channel in headers.channels], path) for name in names]
    check_sample_count(max(headers.channels[index].point_count for index in indices), path)
    recording = bioread.read_file(str(path), sorted(set(indices)))
    # Each start of the acquisition leaves a dated marker. The file omits the pauses between several.
    dates = [item.date_created_utc for item in recording.event_markers or [] if item.type_code == "apnd"]
    clock = Clock(dates[0].timestamp(), True) if len(dates) == 1 and dates[0] else None
    return [
        Signal(np.asarray(item.data, np.float64), item.samples_per_second, item.units, clock=clock)
        for item in (recording.channels[index] for index in indices)
    ]


def read_edf(path: Path, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    edfio = import_extra("edfio", "physio")
    read_file = edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf
    recording = read_file(path, header_encoding="latin-1")
    if not recording.is_continuous:
        raise InputError(f"{path}: the recording is discontinuous (EDF+D). Export each part as its own file.")
    try:
        clock = parse_clock(f"{recording.startdate} {recording.starttime}", settings.time_zone)
    except ValueError:  # an anonymised or invalid date
        clock = None
    channels = [recording.signals[find_channel(name, recording.labels, path)] for name in names]
    return [
        Signal(np.array(item.data, np.float64), item.sampling_frequency, item.physical_dimension, clock=clock)
        for item in channels
    ]


def read_wfdb(path: Path, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    """`path` is the record's header. Each channel keeps its own sampling rate."""
    wfdb = import_extra("wfdb", "physio")
    record_path = path.resolve().with_suffix("")
    check_sample_count(wfdb.read_header(record_path).n_frames or 0, path)  # the signals can be FLAC
    record = wfdb.read_record(record_path, layout="expanded")
    channels = record.metadata.signals
    indices = [find_channel(name, [channel.name or "" for channel in channels], path) for name in names]
    return [
        Signal(
            np.asarray(record.signals.values[index], np.float64),
            record.metadata.fs * record.signals.samples_per_frame[index],
            channels[index].units or "",
            clock=parse_clock(f"{record.metadata.base_date} {record.metadata.base_time}", settings.time_zone),
        )
        for index in indices
    ]


def list_wfdb_files(path: Path) -> list[Path]:
    """Return the header at `path`, the signal files and segment headers that it names, and theirs."""
    files = [path]
    for file in files:  # grows as segment headers are found
        lines = file.read_text("latin-1").splitlines() if file.suffix == ".hea" else []
        names = [fields[0] for fields in map(str.split, lines) if fields and not fields[0].startswith("#")]
        candidates = [path.parent / f"{name}{suffix}" for name in names[1:] for suffix in ("", ".hea")]
        # Unlike Path.is_file, this accepts the overlong names of a damaged header.
        files += [item for item in dict.fromkeys(candidates) if item not in files and os.path.isfile(item)]  # noqa: PTH113
    return files
