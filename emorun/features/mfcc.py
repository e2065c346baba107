"""The speech front end: frames, energy-based speech detection and MFCCs of a 16 kHz signal."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emorun.readers.audio import MAX_FREQUENCY, SAMPLING_RATE
from emorun.readers.audio_band import TELEPHONE_SAMPLING_RATE

FRAME_LENGTH = 640  # samples
HOP_LENGTH = 320
FRAME_SECONDS = FRAME_LENGTH / SAMPLING_RATE
HOP_SECONDS = HOP_LENGTH / SAMPLING_RATE
N_MFCC = 20
MFCC_NAMES = tuple(f"mfcc{index}" for index in range(N_MFCC))
SPEECH_RANGE_DB = 30
SILENCE_DBFS = -80
MIN_ENERGY = 1e-10

_FRAMES_PER_BLOCK = 256
_TELEPHONE_MIN_FREQUENCY = 300.0  # Hz
# The recording's level is that of its loudest frames after the top 1%, within these counts, so that
# neither a click nor a long silence shifts it.
_OUTLIER_FRAME_COUNTS = (4, 50)


def split_frames(signal: np.ndarray) -> np.ndarray:
    """Return a view (n_frames, FRAME_LENGTH) of the whole frames. Frame i starts at i * HOP_LENGTH."""
    if len(signal) < FRAME_LENGTH:
        return np.empty((0, FRAME_LENGTH), signal.dtype)
    return sliding_window_view(signal, FRAME_LENGTH)[::HOP_LENGTH]


def map_frames(function: Callable[[np.ndarray], np.ndarray], signal: np.ndarray) -> np.ndarray:
    """Apply `function` to blocks of frames, which bounds the memory of its temporary arrays."""
    frames = split_frames(signal)
    starts = range(0, max(len(frames), 1), _FRAMES_PER_BLOCK)
    return np.concatenate([function(frames[start : start + _FRAMES_PER_BLOCK]) for start in starts])


def compute_energies(signal: np.ndarray) -> np.ndarray:
    """Return the energy of each frame in dB relative to full scale, without its DC offset."""
    variances = map_frames(lambda frames: frames.var(axis=1), signal)
    return 10 * np.log10(np.maximum(variances, MIN_ENERGY), dtype=np.float64)


def detect_speech(signal: np.ndarray) -> np.ndarray:
    """Return whether each frame lies within SPEECH_RANGE_DB of the recording's level, and is not silent."""
    energies = compute_energies(signal)
    if not len(energies):
        return np.zeros(0, bool)
    outlier_count = min(np.clip(len(energies) // 100, *_OUTLIER_FRAME_COUNTS), len(energies) - 1)
    level = np.sort(energies)[-1 - outlier_count]
    return energies > max(level - SPEECH_RANGE_DB, SILENCE_DBFS)


def compute_mfccs(signal: np.ndarray, max_frequency: float = MAX_FREQUENCY) -> np.ndarray:
    """Return (n_frames, N_MFCC): the DCT of the natural logarithm of each frame's mel band energies."""
    return map_frames(partial(_transform_frames, max_frequency=max_frequency), signal)


def compute_speech_mfccs(signal: np.ndarray, is_speech: np.ndarray, max_frequency: float) -> np.ndarray:
    """Return the MFCCs of the frames that `is_speech` marks."""
    return compute_mfccs(signal, max_frequency)[is_speech]


def compute_log_band_energies(mfccs: np.ndarray) -> np.ndarray:
    """Invert the DCT of `compute_mfccs`."""
    return mfccs @ _make_transforms()[1].T


def get_min_frequency(max_frequency: float) -> float:
    """Return the lower edge, in Hz, of the mel bands that end at `max_frequency`.

    A narrowband file may have passed a telephone's high-pass filter, and a high voice does not show whether.
    """
    return _TELEPHONE_MIN_FREQUENCY if max_frequency < TELEPHONE_SAMPLING_RATE / 2 else 0.0


@cache
def make_mel_filters(max_frequency: float = MAX_FREQUENCY) -> np.ndarray:
    """Return librosa's default filterbank (N_MFCC, n_bins), whose own import costs a second."""
    # Slaney's mel scale is linear up to 1 kHz (15 mel) and logarithmic above.
    log_step = np.log(6.4) / 27
    first_mel = get_min_frequency(max_frequency) * 15 / 1000
    mels = np.linspace(first_mel, 15 + np.log(max_frequency / 1000) / log_step, N_MFCC + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))
    frequencies = np.fft.rfftfreq(FRAME_LENGTH, 1 / SAMPLING_RATE)
    triangles = np.array([np.interp(frequencies, band, [0, 1, 0]) for band in sliding_window_view(edges, 3)])
    return triangles * 2 / (edges[2:] - edges[:-2])[:, None]


@cache
def _make_transforms() -> tuple[np.ndarray, np.ndarray]:
    """Return the periodic Hann window and the orthonormal DCT-II matrix (band, coefficient)."""
    indices = np.arange(N_MFCC)
    dct = np.cos(np.pi / N_MFCC * np.outer(indices + 0.5, indices))
    return np.hanning(FRAME_LENGTH + 1)[:-1], dct / np.linalg.norm(dct, axis=0)


def _transform_frames(frames: np.ndarray, max_frequency: float) -> np.ndarray:
    window, dct = _make_transforms()
    spectra = np.fft.rfft(frames * window)
    band_energies = (spectra.real**2 + spectra.imag**2) @ make_mel_filters(max_frequency).T
    return np.log(np.maximum(band_energies, MIN_ENERGY)) @ dct
