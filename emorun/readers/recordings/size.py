"""Limits on a recording's size, which hold for its content after decompression."""

import gzip
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from emorun.core import limits
from emorun.core.errors import InputError

_CHUNK_BYTES = 1 << 20
_REMEDY = "Divide the recording."


def open_recording(path: Path) -> BufferedIOBase:
    """Open a text file for reading bytes, decompressed if it is a `.gz` file."""
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def check_byte_count(byte_count: int, path: Path) -> None:
    limits.check_limit(byte_count, limits.MAX_RECORDING_BYTES, f"{path}: the size in bytes", _REMEDY)


def check_sample_count(sample_count: int, path: Path) -> None:
    limits.check_limit(
        sample_count, limits.MAX_CHANNEL_SAMPLES, f"{path}: the number of samples in a channel", _REMEDY
    )


def check_text_size(path: Path) -> None:
    """Refuse too many bytes or rows, with one chunk in memory. Stops as soon as a limit is passed."""
    if path.suffix.lower() != ".gz" and path.stat().st_size <= limits.MAX_CHANNEL_SAMPLES:
        return
    byte_count, line_end_counts = 0, np.zeros(2, np.int64)
    with open_recording(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            byte_count += len(chunk)
            line_end_counts += [np.count_nonzero(np.frombuffer(chunk, np.uint8) == code) for code in b"\r\n"]
            for count, limit, noun in (
                (byte_count, limits.MAX_RECORDING_BYTES, "bytes"),
                (line_end_counts.max(), limits.MAX_CHANNEL_SAMPLES, "rows"),
            ):
                if count > limit:
                    raise InputError(f"{path}: the content exceeds the limit of {limit:,} {noun}. {_REMEDY}")
