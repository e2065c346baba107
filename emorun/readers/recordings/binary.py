"""BIOPAC, EDF and WFDB files, through their libraries."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emorun.errors import InputError, import_extra
from emorun.readers.recordings.signal import Signal, find_channel


def read_acq(path: Path, names: Sequence[str]) -> list[Signal]:
    recording = import_extra("bioread", "physio").read_file(str(path))
    if recording is None:
        raise InputError(f"{path}: not a readable AcqKnowledge file. Save it again.")
    channel_names = [channel.name for channel in recording.channels]
    channels = [recording.channels[find_channel(name, channel_names, path)] for name in names]
    return [
        Signal(np.asarray(item.data, np.float64), item.samples_per_second, item.units) for item in channels
    ]


def read_edf(path: Path, names: Sequence[str]) -> list[Signal]:
    edfio = import_extra("edfio", "physio")
    recording = (
        edfio.read_bdf(path)
        if path.suffix.lower() == ".bdf"
        else edfio.read_edf(path, header_encoding="latin-1")
    )
    if not recording.is_continuous:
        raise InputError(f"{path}: the recording is discontinuous (EDF+D). Export each part as its own file.")
    channels = [recording.signals[find_channel(name, recording.labels, path)] for name in names]
    return [
        Signal(np.array(item.data, np.float64), item.sampling_frequency, item.physical_dimension)
        for item in channels
    ]


def read_wfdb(path: Path, names: Sequence[str]) -> list[Signal]:
    """`path` is the record's header. Each channel keeps its own sampling rate."""
    record = import_extra("wfdb", "physio").read_record(path.resolve().with_suffix(""), layout="expanded")
    channels = record.metadata.signals
    indices = [find_channel(name, [channel.name or "" for channel in channels], path) for name in names]
    return [
        Signal(
            np.asarray(record.signals.values[index], np.float64),
            record.metadata.fs * record.signals.samples_per_frame[index],
            channels[index].units or "",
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
