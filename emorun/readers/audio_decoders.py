"""Audio files to blocks of samples, through libsndfile or, for other containers, PyAV (extra `video`)."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import soundfile

from emorun.core.errors import InputError, import_extra
from emorun.core.limits import MAX_AUDIO_SAMPLING_RATE, MAX_AUDIO_SECONDS, check_limit
from emorun.readers.audio_headers import RepairedFile, find_header_repair

# Lossless formats come first.
SOUNDFILE_SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".w64", ".rf64", ".flac", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph"),
    *(".ogg", ".oga", ".opus", ".mp3"),
)
CONTAINER_SUFFIXES = (
    *(".m4a", ".aac", ".wma", ".amr", ".mka", ".weba"),
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".3gp", ".mpg", ".mpeg", ".wmv", ".flv"),
)

# FFmpeg chooses the format by content. Playlists, which name other files and addresses, are not among these.
_CONTAINER_FORMATS = "mov,matroska,avi,asf,aac,amr,mpeg,flv,ogg,wav,mp3"
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's SF_COUNT_MAX
_MAX_HEADER_BYTES = 65_536
_READ_SECONDS = 10
# A smaller difference between a time stamp and the count of samples is rounding or jitter.
_MAX_JITTER_SECONDS = 0.05


@dataclass(frozen=True)
class AudioStream:
    sampling_rate: int
    n_samples: int | None  # None if only decoding tells
    blocks: Iterator[np.ndarray]  # float32 (n_samples, n_channels), of any length


class _SequentialFile(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which corrupts the following samples of an MP3."""

    def seekable(self) -> bool:
        return False


def open_stream(path: Path) -> AbstractContextManager[AudioStream]:
    return _open_container(path) if path.suffix.lower() in CONTAINER_SUFFIXES else _open_soundfile(path)


def check_decoder(path: Path) -> None:
    """Refuse a file whose format needs an extra that is not installed."""
    if path.suffix.lower() in CONTAINER_SUFFIXES:
        _import_av(path)


def _check_size(path: Path, sampling_rate: int, n_samples: float) -> None:
    check_limit(sampling_rate, MAX_AUDIO_SAMPLING_RATE, f"{path}: the sampling rate", "Resample it.")
    description = f"{path}: the duration in seconds"
    check_limit(n_samples / sampling_rate, MAX_AUDIO_SECONDS, description, "Split the file.")


def _make_decoding_error(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path}: cannot be decoded ({str(cause).rstrip('.')}). Convert it to WAV, FLAC, OGG or MP3."
    )


@contextmanager
def _open_soundfile(path: Path) -> Iterator[AudioStream]:
    try:
        with path.open("rb") as raw_file:
            repair = find_header_repair(raw_file, path)
            with _SequentialFile(RepairedFile(raw_file, repair) if repair else path) as file:
                if not file.frames and file.format != "WAV" and path.stat().st_size > _MAX_HEADER_BYTES:
                    raise _make_decoding_error(path, "its header is unfinished, and states no samples")
                n_added_samples = repair.n_added_samples if repair else 0
                n_samples = None if n_added_samples or file.frames == _UNKNOWN_LENGTH else file.frames
                _check_size(path, file.samplerate, n_samples or 0)
                file.read(n_added_samples)
                yield AudioStream(file.samplerate, n_samples, _read_soundfile(file, path, n_samples))
    except soundfile.LibsndfileError as error:
        raise _make_decoding_error(path, error.error_string) from error
    except PermissionError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error


def _read_soundfile(file: soundfile.SoundFile, path: Path, n_samples: int | None) -> Iterator[np.ndarray]:
    position, block_length = 0, min(_READ_SECONDS * file.samplerate, n_samples or _UNKNOWN_LENGTH)
    while len(block := file.read(block_length, "float32", always_2d=True)):
        position += len(block)
        _check_size(path, file.samplerate, position)
        yield block


def _import_av(path: Path) -> ModuleType:
    try:
        return import_extra("av", "video")
    except InputError as error:
        raise InputError(f"{path}: {path.suffix} files are read through PyAV, but {error}") from error


@contextmanager
def _open_container(path: Path) -> Iterator[AudioStream]:
    """Open the first audio track. A file without one has no samples."""
    av = _import_av(path)
    options = {"format_whitelist": _CONTAINER_FORMATS, "protocol_whitelist": "file"}
    try:
        with av.open(f"file:{path}", container_options=options) as container:
            frames = container.decode(audio=0) if container.streams.audio else iter(())
            if (first := next(frames, None)) is None:
                yield AudioStream(1, 0, iter(()))
                return
            rate = first.sample_rate
            _check_size(path, rate, rate * (container.duration or 0) / av.time_base)
            start_time = (container.start_time or 0) / av.time_base
            yield AudioStream(rate, None, _read_frames(av, path, first, frames, start_time))
    except av.FFmpegError as error:
        raise _make_decoding_error(path, error.strerror) from error


def _read_frames(
    av: ModuleType, path: Path, first: Any, frames: Iterator[Any], start_time: float
) -> Iterator[np.ndarray]:
    """Yield the samples, with silence where the track starts late or has a gap, as a player does."""
    converter, sampling_rate, position = av.AudioResampler("fltp"), first.sample_rate, 0
    for frame in chain([first], frames):
        if (frame.sample_rate, frame.layout.name) != (sampling_rate, first.layout.name):
            raise _make_decoding_error(path, "its sampling rate or its channels change")
        gap = 0 if frame.time is None else round((frame.time - start_time) * sampling_rate) - position
        gap = gap if gap > _MAX_JITTER_SECONDS * sampling_rate else 0
        position += gap + frame.samples
        _check_size(path, sampling_rate, position)
        for start in range(0, gap, sampling_rate):
            yield np.zeros((min(sampling_rate, gap - start), frame.layout.nb_channels), np.float32)
        for converted in converter.resample(frame):
            yield converted.to_ndarray().T
