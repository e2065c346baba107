"""Instance selection (Meudt and Schwenker, 2012): which training frames to keep."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class FrameRanking:
    """What out-of-fold predictions say of each training frame's label."""

    y: np.ndarray
    is_correct: np.ndarray
    log_odds: np.ndarray  # of the frame's own label
    margins: np.ndarray  # the decision values for that label, which break ties

    @property
    def confidence(self) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(self.log_odds / 2)

    @cached_property
    def eligible_order(self) -> np.ndarray:
        """The correct frames, and all frames of a class without any, by falling log-odds."""
        is_eligible = self.is_correct | np.isin(self.y, self.list_unmatched_classes())
        order = np.lexsort((-self.margins, -self.log_odds))
        return order[is_eligible[order]]

    def list_unmatched_classes(self) -> np.ndarray:
        """Return the classes without a correctly classified frame."""
        return np.setdiff1d(self.y, self.y[self.is_correct])


def rank_frames(y: np.ndarray, log_probabilities: np.ndarray, decisions: np.ndarray) -> FrameRanking:
    """`decisions` (n_pairs, n_rows) cover the pairs of the classes in `y`, and favour the first of each."""
    is_own = y[:, None] == np.arange(log_probabilities.shape[1])
    log_odds = log_probabilities[is_own] - np.logaddexp.reduce(
        np.where(is_own, -np.inf, log_probabilities), axis=1
    )
    classes = np.unique(y)
    first, second = (classes[indices, None] for indices in np.triu_indices(len(classes), 1))
    margins = (decisions * (y == first) - decisions * (y == second)).sum(axis=0)
    return FrameRanking(y, log_probabilities.argmax(axis=1) == y, log_odds, margins)


def select_instances(
    ranking: FrameRanking, method: str, reduction_rate: float, groups: np.ndarray, seed: int
) -> np.ndarray:
    """Return the ascending indices of the frames to keep, in equal numbers from each class.

    `confidence` takes the correct frames of highest log-odds, `segment-confidence` those whose `groups` have
    the highest mean log-odds, and `random` as many of any frames. A class with too few correct frames sets
    the number for all; one without any offers all its frames.
    """
    y = ranking.y
    eligible_counts = np.bincount(y[ranking.eligible_order])
    classes = np.flatnonzero(eligible_counts)
    requested_count = max(1, round((1 - reduction_rate) * len(y) / len(classes)))
    count = min(requested_count, eligible_counts[classes].min())
    order = np.random.default_rng(seed).permutation(len(y)) if method == "random" else ranking.eligible_order
    if method == "segment-confidence":
        codes = np.unique(groups, return_inverse=True)[1]
        means = np.bincount(codes, ranking.log_odds) / np.bincount(codes)
        order = order[np.argsort(-means[codes[order]], kind="stable")]
    return np.sort(np.concatenate([order[y[order] == label][:count] for label in classes]))
