"""The units in which speech frames are scored: frames, 1 s windows and segments."""

import numpy as np

from emorun.features.mfcc import HOP_SECONDS

LEVELS = ("frame", "window", "segment")
WINDOW_SECONDS = 1.0


def find_first_frames(level: str, segments: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the first frame of each unit. `offsets` are the frames' onsets in their `segments`, in s."""
    if level == "frame":
        return np.arange(len(segments))
    is_first = np.diff(segments, prepend=-1) != 0
    if level == "window":
        is_first |= np.diff(compute_window_indices(offsets), prepend=-1) != 0
    return np.flatnonzero(is_first)


def compute_window_indices(offsets: np.ndarray) -> np.ndarray:
    """Return the window of each frame within its segment."""
    return ((offsets + HOP_SECONDS / 2) // WINDOW_SECONDS).astype(np.int64)
