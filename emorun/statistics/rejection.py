"""Pooled predictions, and risk against coverage when predictions of low confidence are rejected."""

import numpy as np


def pool_log_probabilities(log_probabilities: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
    """Return the normalised geometric mean probabilities of the runs of rows that start at `first_rows`."""
    sizes = np.diff(first_rows, append=len(log_probabilities))
    means = np.add.reduceat(log_probabilities, first_rows, dtype=np.float64) / sizes[:, None]
    scores = np.exp(means - means.max(axis=1, keepdims=True))
    return scores / scores.sum(axis=1, keepdims=True)


def compute_risks(confidence: np.ndarray, is_error: np.ndarray) -> np.ndarray:
    """Return the error rate of the i most confident predictions, for i from 1; its mean is the AURC.

    Predictions of equal confidence each count their mean error, so that their order cannot matter.
    """
    _, groups, sizes = np.unique(-confidence, return_inverse=True, return_counts=True)
    mean_errors = np.bincount(groups, is_error) / sizes
    return np.cumsum(np.repeat(mean_errors, sizes)) / np.arange(1, len(confidence) + 1)


def count_accepted(
    confidence: np.ndarray, cells: np.ndarray, n_cells: int, thresholds: np.ndarray
) -> np.ndarray:
    """Count (n_thresholds, n_cells) the predictions at or above each of the ascending `thresholds`."""
    passed_counts = np.searchsorted(thresholds, confidence, side="right")
    counts = np.bincount(passed_counts * n_cells + cells, minlength=(len(thresholds) + 1) * n_cells)
    return counts.reshape(-1, n_cells)[::-1].cumsum(axis=0)[::-1][1:]


def compute_timeline_confidence(confidence: np.ndarray, has_successor: np.ndarray) -> np.ndarray:
    """Return for each hop of speech the highest confidence of the frames that cover it.

    A frame spans two hops. `has_successor` marks the frames whose second hop starts the next frame.
    """
    is_continued = np.roll(has_successor, 1)
    first_hops = np.where(is_continued, np.maximum(confidence, np.roll(confidence, 1)), confidence)
    return np.concatenate([first_hops, confidence[~has_successor]])
