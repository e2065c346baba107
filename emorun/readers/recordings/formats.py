"""Chooses the reader of a recording, and returns its signals by type."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.readers.recordings.bids import is_bids_file, list_bids_sidecars, read_bids
from emorun.readers.recordings.binary import list_wfdb_files, read_acq, read_edf, read_wfdb
from emorun.readers.recordings.heart_periods import convert_sampled_periods
from emorun.readers.recordings.signal import Signal
from emorun.readers.recordings.size import check_byte_count
from emorun.readers.recordings.text_formats import list_session_files, read_session, read_text_file

_READERS = {".acq": read_acq, ".edf": read_edf, ".bdf": read_edf, ".hea": read_wfdb}
_MIN_PADDED_SAMPLES = 10


def find_recording(path: Path) -> Path | None:
    """Return the file to read. A WFDB record can be named by its signal file, or without a suffix."""
    header = path.with_suffix(".hea") if path.suffix == ".dat" else Path(f"{path}.hea")
    return next((candidate for candidate in (header, path) if candidate.exists()), None)


def list_recording_files(path: Path) -> list[Path]:
    """Return the files whose content the recording at `path` consists of."""
    if path.is_dir():
        return list_session_files(path)
    if path.suffix == ".hea":
        return list_wfdb_files(path)
    return [path, *(list_bids_sidecars(path) if is_bids_file(path) else [])]


def read_recording(path: Path, settings: RecordingSettings) -> dict[str, Signal]:
    """Read the channels of `settings` in one pass. They share their time 0."""
    check_byte_count(sum(item.stat().st_size for item in list_recording_files(path)), path)
    signals = iter(
        _read_channels(path, [name for names in settings.channels.values() for name in names], settings)
    )
    by_type: dict[str, Signal] = {}
    for signal_type, names in settings.channels.items():
        signal = _join_axes([next(signals) for _ in names], signal_type, f"{path}: channel {names[0]!r}")
        if signal.sample_times is None:
            unit = settings.units.get(signal_type, signal.unit)
            signal = replace(signal, unit=unit, is_rectified=settings.rectified_emg)
            signal = (
                convert_sampled_periods(signal, path) if signal_type == "ibi" else _remove_padding(signal)
            )
        by_type[signal_type] = signal
    return by_type


def _read_channels(path: Path, names: Sequence[str], settings: RecordingSettings) -> list[Signal]:
    try:
        with warnings.catch_warnings(action="ignore"):
            if path.is_dir():
                return read_session(path, names, settings)
            if is_bids_file(path):
                return read_bids(path, names)
            return _READERS.get(path.suffix.lower(), read_text_file)(path, names, settings)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = " ".join(str(error).split())
        raise InputError(
            f"{path}: cannot be read ({type(error).__name__}: {reason}). Export it again."
        ) from error


def _join_axes(channels: list[Signal], signal_type: str, location: str) -> Signal:
    signal, *axes = channels
    if not signal.sampling_rate > 0:
        raise InputError(f"{location} has no valid sampling rate. Export it again.")
    if signal.values.ndim > 1 and signal_type != "activity":
        raise InputError(f"{location} has several axes. Use it as `activity`.")
    if signal.sample_times is not None and signal_type != "ibi":
        raise InputError(f"{location} is a series of heart periods. Use it as `ibi`.")
    if any((len(axis.values), axis.unit) != (len(signal.values), signal.unit) for axis in axes):
        raise InputError(
            f"{location} differs from another axis in length or unit. List the axes of one sensor."
        )
    return replace(signal, values=np.column_stack([item.values for item in channels])) if axes else signal


def _remove_padding(signal: Signal) -> Signal:
    """Return a channel at its own rate if it fills only every nth row of a file with faster channels."""
    is_missing = np.isnan(signal.values if signal.values.ndim == 1 else signal.values[:, 0])
    if not is_missing[:2].any():
        return signal
    indices = np.flatnonzero(~is_missing)
    if len(indices) < _MIN_PADDED_SAMPLES or (stride := int(np.gcd.reduce(np.diff(indices)))) == 1:
        return signal
    first = int(indices[0] % stride)
    return replace(
        signal,
        values=signal.values[first::stride].copy(),
        sampling_rate=signal.sampling_rate / stride,
        start_time=signal.start_time + first / signal.sampling_rate,
    )
