"""Sequential feature selection, forward or backward, plain or floating (Pudil et al., 1994)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# Takes ascending feature indices (n_subsets, subset_size), and returns one score for each subset.
SubsetScorer = Callable[[np.ndarray], np.ndarray]

_FAILED_SCORE = -1


class _State(NamedTuple):
    mask: np.ndarray
    size: int
    score: float


class FailureTolerantScorer:
    """Gives a subset on which `score_subsets` raises `error_type` a score below every other."""

    def __init__(self, score_subsets: SubsetScorer, error_type: type[Exception]) -> None:
        self._score_subsets = score_subsets
        self._error_type = error_type
        self.first_error: Exception | None = None

    def __call__(self, subsets: np.ndarray) -> np.ndarray:
        try:
            return self._score_subsets(subsets)
        except self._error_type as error:
            self.first_error = self.first_error or error
        if len(subsets) == 1:
            return np.array([_FAILED_SCORE])
        return np.concatenate([self(subset[None]) for subset in subsets])


def select_features(
    score_subsets: SubsetScorer,
    n_features: int,
    method: str,
    min_features: int = 1,
    max_features: int | None = None,
    perfect_score: float = math.inf,
) -> tuple[int, ...]:
    """Return the features that `method` (sfs, sbs, sffs or sbfs) selects.

    A forward search adds on a strict gain, and a backward search drops while the score does not fall;
    outside the size bounds both step regardless. A floating search then undoes other steps while that beats
    the best subset of the resulting size. Of tied features the earliest is taken. No subset can exceed
    `perfect_score`, which only saves work.
    """
    is_forward, is_floating = method in ("sfs", "sffs"), method in ("sffs", "sbfs")
    max_size = min(max_features or n_features, n_features)
    min_size = min(min_features, max_size)
    if is_forward:
        state = _State(np.zeros(n_features, bool), 0, -math.inf)
    else:
        state = _State(np.ones(n_features, bool), n_features, score_subsets(np.arange(n_features)[None])[0])
    best_by_size = {state.size: state}

    while state.size != (max_size if is_forward else min_size):
        is_required = not min_size <= state.size <= max_size
        if is_forward and not is_required and state.score == perfect_score:
            break
        step = _find_best_step(score_subsets, state, state.mask != is_forward, perfect_score)
        if not (is_required or step.score > state.score or (step.score == state.score and not is_forward)):
            break
        is_stepped = step.mask != state.mask
        state = step
        if state.size not in best_by_size or state.score > best_by_size[state.size].score:
            best_by_size[state.size] = state
        while is_floating and (state.size if is_forward else n_features - state.size) > 2:
            previous_best = best_by_size[state.size + (-1 if is_forward else 1)].score
            if previous_best == perfect_score:
                break
            step = _find_best_step(
                score_subsets, state, (state.mask == is_forward) & ~is_stepped, perfect_score
            )
            if step.score <= previous_best:
                break
            state = best_by_size[step.size] = step

    allowed = [state for state in best_by_size.values() if min_size <= state.size <= max_size]
    best = max(allowed, key=lambda state: (state.score, -state.size))
    return tuple(best.mask.nonzero()[0].tolist())


def _find_best_step(
    score_subsets: SubsetScorer, state: _State, is_movable: np.ndarray, perfect_score: float
) -> _State:
    """Return the best subset that differs from `state` in one movable feature."""
    features = is_movable.nonzero()[0]
    masks = (np.arange(len(is_movable)) == features[:, None]) != state.mask
    subsets = np.ascontiguousarray(masks.nonzero()[1]).reshape(len(features), -1)
    if state.score == perfect_score:
        # An early subset is probably perfect too, and then wins: score batches of growing size.
        scores = score_subsets(subsets[:1])
        while len(scores) < len(subsets) and scores.max() < perfect_score:
            scores = np.concatenate([scores, score_subsets(subsets[len(scores) : 2 * len(scores)])])
    else:
        scores = score_subsets(subsets)
    index = scores.argmax()
    return _State(masks[index], subsets.shape[1], scores[index])
