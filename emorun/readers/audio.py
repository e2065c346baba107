"""Audio files to mono signals at 16 kHz."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from emorun.errors import InputError
from emorun.limits import MAX_AUDIO_SAMPLING_RATE, MAX_AUDIO_SECONDS, check_limit

SAMPLING_RATE = 16_000
# The last line cannot be decoded; it is listed so that such a file is reported instead of overlooked.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"),
    *(".m4a", ".aac", ".wma"),
)

_BLOCK_SECONDS = 30


def read_duration(path: Path) -> float:
    """Return the duration in seconds that the header states. A file of 0 bytes is empty."""
    if _is_empty(path):
        return 0.0
    with _open_audio(path) as file:
        return file.frames / file.samplerate


def read_audio(path: Path) -> np.ndarray:
    """Return the mean of the channels at SAMPLING_RATE, as float32. Only that signal is held whole."""
    blocks = [np.empty(0, np.float32)]
    if not _is_empty(path):
        with _open_audio(path) as file:
            blocks.extend(_resample_blocks(_read_blocks(file, path), file.samplerate))
    return np.concatenate(blocks)


def _is_empty(path: Path) -> bool:
    if not path.is_file():
        raise InputError(f"{path}: audio file not found. Correct the path.")
    return path.stat().st_size == 0


@contextmanager
def _open_audio(path: Path) -> Iterator[soundfile.SoundFile]:
    remedy = "Convert it to WAV, FLAC, OGG or MP3."
    try:
        with soundfile.SoundFile(path) as file:
            check_limit(
                file.samplerate, MAX_AUDIO_SAMPLING_RATE, f"{path}: the sampling rate", "Resample it."
            )
            description = f"{path}: the duration in seconds"
            check_limit(file.frames / file.samplerate, MAX_AUDIO_SECONDS, description, "Split the file.")
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be decoded ({error.error_string.rstrip('.')}). {remedy}") from error


def _read_blocks(file: soundfile.SoundFile, path: Path) -> Iterator[np.ndarray]:
    weights = np.full(file.channels, 1 / file.channels, np.float32)
    while len(block := file.read(_BLOCK_SECONDS * file.samplerate, "float32", always_2d=True)):
        if not np.isfinite(block).all():
            raise InputError(f"{path}: holds NaN or infinite samples. Export the recording again.")
        yield block[:, 0] if file.channels == 1 else block @ weights


def _resample_blocks(blocks: Iterator[np.ndarray], sampling_rate: int) -> Iterator[np.ndarray]:
    """Resample each block with a second of context on both sides, which equals resampling the whole."""
    if sampling_rate == SAMPLING_RATE:
        yield from blocks
        return

    import librosa

    empty = before = np.empty(0, np.float32)
    block = next(blocks, empty)
    while len(block):
        following = next(blocks, empty)
        extended = np.concatenate([before, block, following[:sampling_rate]])
        resampled = librosa.resample(extended, orig_sr=sampling_rate, target_sr=SAMPLING_RATE)
        yield resampled[SAMPLING_RATE if len(before) else 0 :][: _BLOCK_SECONDS * SAMPLING_RATE]
        before, block = block[-sampling_rate:], following
