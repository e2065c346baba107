"""The fundamental frequency of each frame, by YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np

from emorun.features.mfcc import FRAME_LENGTH, map_frames
from emorun.readers.audio import SAMPLING_RATE

MIN_F0 = 60  # Hz
MAX_F0 = 600
# The period is the first trough of the normalised difference within this margin of the deepest one.
TROUGH_MARGIN = 0.1
MAX_VOICED_DIFFERENCE = 0.3

_MIN_LAG = SAMPLING_RATE // MAX_F0
_N_LAGS = SAMPLING_RATE // MIN_F0 + 3  # from 0, with a neighbour beyond the longest period
_WINDOW_LENGTH = FRAME_LENGTH - _N_LAGS + 1


def estimate_f0(signal: np.ndarray) -> np.ndarray:
    """Return the F0 of each frame in Hz, and NaN where it is unvoiced."""
    return map_frames(_estimate_frame_f0, signal)


def _compute_differences(frames: np.ndarray) -> np.ndarray:
    """Return (n_frames, _N_LAGS): the squared difference between a window and its copy at each lag."""
    frames = frames - frames.mean(axis=1, keepdims=True, dtype=np.float64)
    spectra = np.fft.rfft(frames) * np.fft.rfft(frames[:, :_WINDOW_LENGTH], FRAME_LENGTH).conj()
    cumulative_energies = np.cumulative_sum(frames**2, axis=1, include_initial=True)
    energies = cumulative_energies[:, _WINDOW_LENGTH:] - cumulative_energies[:, :_N_LAGS]
    return energies[:, :1] + energies - 2 * np.fft.irfft(spectra)[:, :_N_LAGS]


def _estimate_frame_f0(frames: np.ndarray) -> np.ndarray:
    differences = _compute_differences(frames)
    running_means = np.cumsum(differences, axis=1) / np.maximum(np.arange(_N_LAGS), 1)
    normalized = np.divide(differences, running_means, np.ones_like(differences), where=running_means > 1e-12)
    inner = normalized[:, _MIN_LAG:-1]
    is_trough = (inner < normalized[:, _MIN_LAG - 1 : -2]) & (inner <= normalized[:, _MIN_LAG + 1 :])
    depths = np.where(is_trough, inner, np.inf)
    lowest = depths.min(axis=1)
    lags = _MIN_LAG + np.argmax(depths <= lowest[:, None] + TROUGH_MARGIN, axis=1)

    # The vertex of a parabola through the trough gives the fraction of a sample.
    left, centre, right = (differences[np.arange(len(lags)), lags + shift] for shift in (-1, 0, 1))
    fractions = np.clip((left - right) / np.maximum(2 * (left - 2 * centre + right), 1e-20), -1, 1)
    return np.where(lowest < MAX_VOICED_DIFFERENCE, SAMPLING_RATE / (lags + fractions), np.nan)
