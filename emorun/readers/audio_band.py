"""Recognises speech that was sampled at 8 kHz and saved at a higher rate, as telephone calls often are."""

from collections.abc import Iterable

import numpy as np

TELEPHONE_SAMPLING_RATE = 8000
# In Hz. The stop bands lie between the transition band of a resampler and its images of the lowest harmonics.
PASS_BAND = (2400, 3200)
STOP_BANDS = ((4800, 5400), (5400, 6100), (6100, 6800))
MIN_ATTENUATION_DB = 40

_FRAMES_PER_SECOND = 32
_MAX_FRAME_COUNT = 128  # of each block
# The level of a band is this quantile over frames, so that neither pauses nor clipped frames set it.
_LEVEL_QUANTILE = 0.9


def has_telephone_band(blocks: Iterable[np.ndarray], sampling_rate: int) -> bool:
    """Whether all STOP_BANDS of the mono `blocks` lie MIN_ATTENUATION_DB below their PASS_BAND."""
    if sampling_rate < 2 * STOP_BANDS[-1][1]:
        return False
    powers = [_compute_band_powers(block, sampling_rate) for block in blocks]
    if not any(map(len, powers)):
        return False
    pass_level, *stop_levels = np.quantile(np.concatenate(powers), _LEVEL_QUANTILE, axis=0)
    return bool(pass_level > 10 ** (MIN_ATTENUATION_DB / 10) * max(stop_levels))


def _compute_band_powers(block: np.ndarray, sampling_rate: int) -> np.ndarray:
    """Return (n_frames, n_bands): the mean power in each band of evenly spaced frames, except silent ones."""
    from scipy.fft import next_fast_len, rfft

    length = next_fast_len(sampling_rate // _FRAMES_PER_SECOND, real=True)
    frames = block[: len(block) // length * length].reshape(-1, length)
    frames = frames[:: len(frames) // _MAX_FRAME_COUNT + 1]
    spectra = rfft(frames[frames.any(axis=1)] * np.hanning(length).astype(np.float32))
    bounds = np.array([PASS_BAND, *STOP_BANDS]) * length // sampling_rate
    return np.column_stack([(np.abs(spectra[:, start:stop]) ** 2).mean(axis=1) for start, stop in bounds])
