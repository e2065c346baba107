"""Audio files to mono signals at 16 kHz."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from emorun.core.errors import InputError
from emorun.readers.audio_band import STOP_BANDS, TELEPHONE_SAMPLING_RATE, has_telephone_band
from emorun.readers.audio_decoders import CONTAINER_SUFFIXES, SOUNDFILE_SUFFIXES, open_stream

SAMPLING_RATE = 16_000
MAX_FREQUENCY = SAMPLING_RATE / 2  # Hz
AUDIO_SUFFIXES = (*SOUNDFILE_SUFFIXES, *CONTAINER_SUFFIXES)

_BLOCK_SECONDS = 30
_INSPECTED_BLOCK_COUNT = 4  # at the start of a file, for its band
# Recorders and resamplers each attenuate the top tenth of the band differently.
_PASSBAND_SHARE = 0.9
_LOW_PASS_LENGTH = 513  # samples; with the Kaiser window below, 100 dB within 200 Hz
_KAISER_BETA = 10.0
# A channel whose correlation with the loudest one is lower has the opposite polarity.
_INVERTED_CORRELATION = -0.5


@dataclass(frozen=True)
class AudioInfo:
    duration: float  # s
    sampling_rate: int
    is_upsampled: bool = False  # from TELEPHONE_SAMPLING_RATE, by its spectrum

    @property
    def max_frequency(self) -> float:
        """The upper edge, in Hz, of the band that can be analysed."""
        sampling_rate = TELEPHONE_SAMPLING_RATE if self.is_upsampled else self.sampling_rate
        if sampling_rate >= SAMPLING_RATE:
            return MAX_FREQUENCY
        return float(round(_PASSBAND_SHARE * sampling_rate / 2))

    def format_sampling_rate(self) -> str:
        if self.is_upsampled:
            return (
                f"{TELEPHONE_SAMPLING_RATE:,} Hz before upsampling (no sound above {STOP_BANDS[0][0]:,} Hz)"
            )
        return f"{self.sampling_rate:,} Hz"


def read_audio_info(path: Path) -> AudioInfo:
    """Return the duration and band. All of a file is decoded only if its header has no reliable length."""
    if _is_empty(path):
        return AudioInfo(0.0, SAMPLING_RATE)
    status = path.stat()
    return _inspect_file(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns))


def read_audio(path: Path, max_frequency: float = MAX_FREQUENCY) -> np.ndarray:
    """Return the mean of the channels at SAMPLING_RATE, without the frequencies above `max_frequency`.

    The signal is float32, and is the only array that is held whole.
    """
    blocks = [np.empty(0, np.float32)]
    if not _is_empty(path):
        with open_stream(path) as stream:
            regular_blocks = _regroup_blocks(stream.blocks, _BLOCK_SECONDS * stream.sampling_rate)
            mono_blocks = (_mix_channels(block, path) for block in regular_blocks)
            blocks.extend(_convert_blocks(mono_blocks, stream.sampling_rate, max_frequency))
    return np.concatenate(blocks)


def _is_empty(path: Path) -> bool:
    if not path.is_file():
        raise InputError(f"{path}: audio file not found. Correct the path.")
    return path.stat().st_size == 0


@lru_cache(maxsize=100_000)
def _inspect_file(path: Path, version: tuple[int, ...]) -> AudioInfo:
    """Read the file once for each `version` of it: a command lists its recordings several times."""
    with open_stream(path) as stream:
        sampling_rate, n_samples = stream.sampling_rate, stream.n_samples
        blocks = _regroup_blocks(stream.blocks, _BLOCK_SECONDS * sampling_rate)
        first_blocks = [_mix_channels(block, path) for block in islice(blocks, _INSPECTED_BLOCK_COUNT)]
        if n_samples is None:
            n_samples = sum(map(len, chain(first_blocks, blocks)))
    if not n_samples:
        return AudioInfo(0.0, SAMPLING_RATE)
    return AudioInfo(
        n_samples / sampling_rate, sampling_rate, has_telephone_band(first_blocks, sampling_rate)
    )


def _regroup_blocks(blocks: Iterator[np.ndarray], length: int) -> Iterator[np.ndarray]:
    """Yield the same samples in blocks of `length`, of which the last may be shorter."""
    pending: list[np.ndarray] = []
    count = 0
    for block in blocks:
        pending.append(block)
        count += len(block)
        while count >= length:
            joined = np.concatenate(pending)
            yield joined[:length]
            pending, count = [joined[length:]], count - length
    if count:
        yield np.concatenate(pending)


def _mix_channels(block: np.ndarray, path: Path) -> np.ndarray:
    """Return the mean of the channels, after inverting those that would cancel the loudest."""
    if not np.isfinite(block).all():
        raise InputError(f"{path}: holds NaN or infinite samples. Export the recording again.")
    n_channels = block.shape[1]
    if n_channels == 1:
        return block[:, 0]
    centred = np.ascontiguousarray(block.T)
    centred = centred - centred.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    is_inverted = centred @ centred[norms.argmax()] < _INVERTED_CORRELATION * norms * norms.max()
    # The first channel keeps its sign, whichever is the loudest in this block.
    return block @ (np.where(is_inverted == is_inverted[0], 1, -1) / n_channels).astype(np.float32)


def _convert_blocks(
    blocks: Iterator[np.ndarray], sampling_rate: int, max_frequency: float
) -> Iterator[np.ndarray]:
    """Convert each block with a second of context on both sides, which equals converting the whole."""
    if sampling_rate == SAMPLING_RATE and max_frequency == MAX_FREQUENCY:
        yield from blocks
        return
    empty = before = np.empty(0, np.float32)
    block = next(blocks, empty)
    while len(block):
        following = next(blocks, empty)
        extended = np.concatenate([before, block, following[:sampling_rate]])
        converted = _convert_signal(extended, sampling_rate, max_frequency)
        yield converted[SAMPLING_RATE if len(before) else 0 :][: _BLOCK_SECONDS * SAMPLING_RATE]
        before, block = block[-sampling_rate:], following


def _convert_signal(signal: np.ndarray, sampling_rate: int, max_frequency: float) -> np.ndarray:
    if sampling_rate != SAMPLING_RATE:
        import librosa

        signal = librosa.resample(signal, orig_sr=sampling_rate, target_sr=SAMPLING_RATE)
    if max_frequency == MAX_FREQUENCY:
        return signal

    from scipy.signal import firwin, oaconvolve

    taps = firwin(_LOW_PASS_LENGTH, max_frequency, window=("kaiser", _KAISER_BETA), fs=SAMPLING_RATE)
    return oaconvolve(signal, taps, mode="same").astype(np.float32)
