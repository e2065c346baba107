"""Statistics of a segment's speech frames: MFCCs, energy, F0 and their deltas."""

import warnings

import numpy as np

from emorun.features.mfcc import MFCC_NAMES, compute_energies, compute_mfccs, compute_speech_mfccs
from emorun.features.pitch import estimate_f0
from emorun.readers.audio import MAX_FREQUENCY

DELTA_RADIUS = 2  # frames on each side
REFERENCE_F0 = 27.5  # Hz; F0 is given in semitones above it
PERCENTILES = (20, 50, 80)

_PROSODY_NAMES = ("energy", "f0")
_STATIC_NAMES = (*MFCC_NAMES, *_PROSODY_NAMES)
_CONTOUR_NAMES = (*_STATIC_NAMES, *(f"delta_{name}" for name in _STATIC_NAMES))
FUNCTIONAL_NAMES = (
    *(f"{name}_{statistic}" for statistic in ("mean", "sd") for name in _CONTOUR_NAMES),
    *(f"{name}_p{percentile}" for percentile in PERCENTILES for name in _PROSODY_NAMES),
    "voiced_fraction",
    "speech_fraction",
)
MFCC_MEAN_NAMES = tuple(f"{name}_mean" for name in MFCC_NAMES)


def compute_mfcc_means(signal: np.ndarray, is_speech: np.ndarray, max_frequency: float) -> np.ndarray:
    """Return the values of MFCC_MEAN_NAMES."""
    return compute_speech_mfccs(signal, is_speech, max_frequency).mean(axis=0)


def compute_functionals(
    signal: np.ndarray, is_speech: np.ndarray, max_frequency: float = MAX_FREQUENCY
) -> np.ndarray:
    """Return the values of FUNCTIONAL_NAMES. Those of F0 are NaN if no speech frame is voiced."""
    semitones = 12 * np.log2(np.where(is_speech, estimate_f0(signal), np.nan) / REFERENCE_F0)
    prosody = np.column_stack([compute_energies(signal), semitones])
    static = np.column_stack([compute_mfccs(signal, max_frequency), prosody])
    contours = np.column_stack([static, compute_deltas(static)])[is_speech]
    fractions = [np.isfinite(semitones[is_speech]).mean(), is_speech.mean()]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a contour without values
        percentiles = np.nanpercentile(prosody[is_speech], PERCENTILES, axis=0).ravel()
        return np.concatenate(
            [np.nanmean(contours, axis=0), np.nanstd(contours, axis=0), percentiles, fractions]
        )


def compute_deltas(values: np.ndarray) -> np.ndarray:
    """Return the least-squares slope per frame of each column, repeating the first and last row."""
    offsets = np.arange(-DELTA_RADIUS, DELTA_RADIUS + 1)
    padded = np.pad(values, [(DELTA_RADIUS, DELTA_RADIUS), (0, 0)], "edge")
    return (
        np.lib.stride_tricks.sliding_window_view(padded, len(offsets), axis=0) @ offsets / (offsets @ offsets)
    )
