"""Chooses the reader of a recording, and returns its signals by type."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from emorun import limits
from emorun.config.recordings import RecordingSettings
from emorun.errors import InputError
from emorun.readers.recordings.bids import list_bids_sidecars, read_bids
from emorun.readers.recordings.binary import list_wfdb_files, read_acq, read_edf, read_wfdb
from emorun.readers.recordings.delimited import read_text_signals
from emorun.readers.recordings.empatica import read_empatica
from emorun.readers.recordings.signal import Signal

_READERS = {".acq": read_acq, ".edf": read_edf, ".bdf": read_edf, ".hea": read_wfdb, ".gz": read_bids}


def find_recording(path: Path) -> Path | None:
    """Return the file to read. A WFDB record can be named by its signal file, or without a suffix."""
    header = path.with_suffix(".hea") if path.suffix == ".dat" else Path(f"{path}.hea")
    return next((candidate for candidate in (header, path) if candidate.exists()), None)


def list_recording_files(path: Path) -> list[Path]:
    """Return the files whose content the recording at `path` consists of."""
    if path.is_dir():
        return sorted(path.glob("*.[cC][sS][vV]"))
    if path.suffix == ".hea":
        return list_wfdb_files(path)
    return [path, *(list_bids_sidecars(path) if path.suffix == ".gz" else [])]


def read_recording(path: Path, settings: RecordingSettings) -> dict[str, Signal]:
    """Read the channels of `settings` in one pass."""
    size = sum(item.stat().st_size for item in list_recording_files(path))
    limits.check_limit(
        size, limits.MAX_RECORDING_BYTES, f"{path}: the size in bytes", "Divide the recording."
    )
    names = [name for channel_names in settings.channels.values() for name in channel_names]
    reader = read_empatica if path.is_dir() else _READERS.get(path.suffix.lower())
    try:
        with warnings.catch_warnings(action="ignore"):
            signals = iter(
                reader(path, names) if reader else read_text_signals(path, names, settings.sampling_rate)
            )
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = " ".join(str(error).split())
        raise InputError(
            f"{path}: cannot be read ({type(error).__name__}: {reason}). Export it again."
        ) from error

    by_type: dict[str, Signal] = {}
    for signal_type, channel_names in settings.channels.items():
        signal, *axes = (next(signals) for _ in channel_names)
        if not signal.sampling_rate > 0:
            raise InputError(
                f"{path}: channel {channel_names[0]!r} has no valid sampling rate. Export it again."
            )
        if signal.values.ndim > 1 and signal_type != "activity":
            raise InputError(f"{path}: channel {channel_names[0]!r} has several axes. Use it as `activity`.")
        if any(len(axis.values) != len(signal.values) for axis in axes):
            raise InputError(
                f"{path}: the `activity` channels differ in length. List the axes of one sensor."
            )
        values = np.column_stack([signal.values, *(axis.values for axis in axes)]) if axes else signal.values
        by_type[signal_type] = replace(
            signal,
            values=values,
            unit=settings.units.get(signal_type, signal.unit),
            is_rectified=settings.rectified_emg,
        )
    return by_type
