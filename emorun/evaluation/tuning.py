"""Chooses candidates from stored fold results. Nothing is fitted here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emorun.config.table import BEST, VOTED_SUBSETS, TableConfig
from emorun.core.dataset import Dataset
from emorun.core.scoring import ClassWeights, compute_class_weights, compute_score
from emorun.evaluation.results import Candidate, FoldResults, ResultKey, SchemeResults
from emorun.models.registry import COMPILED_MODELS


@dataclass(frozen=True)
class KeyResult:
    """The outer predictions of one key: in each split, those of the candidate chosen for it."""

    key: ResultKey
    folds: FoldResults  # gives the candidates, and the row and split of each prediction
    candidate_indices: np.ndarray  # (n_splits,)
    selection_bias: bool

    @property
    def y_pred(self) -> np.ndarray:
        return self._take_predictions(self.folds.y_pred)

    @property
    def confidence(self) -> np.ndarray:
        return self._take_predictions(self.folds.confidence)

    @property
    def feature_masks(self) -> np.ndarray:
        return _take_columns(self.folds.feature_masks, self.candidate_indices)

    @property
    def train_accuracy(self) -> np.ndarray:
        return _take_columns(self.folds.train_accuracy, self.candidate_indices)

    @property
    def modal_candidate(self) -> Candidate:
        """The candidate chosen in most splits."""
        return self.folds.candidates[np.bincount(self.candidate_indices).argmax()]

    def compute_score(self, y: np.ndarray, weights: ClassWeights) -> float:
        """Return the score against `y`, the labels of the whole dataset."""
        return float(compute_score(y[self.folds.row_indices], self.y_pred, weights))

    def _take_predictions(self, values: np.ndarray) -> np.ndarray:
        return _take_columns(values, self.candidate_indices[self.folds.split_indices])


def rank_candidates(results: FoldResults, y: np.ndarray, weights: ClassWeights) -> np.ndarray:
    """Return each candidate's rank, from 0. Failed candidates are last.

    Equal scores go to fewer features, then to fewer nodes, and never by the order of the config.
    """
    scores = compute_score(y[results.row_indices], results.y_pred, weights).tolist()
    feature_counts = results.feature_masks.sum(axis=(1, 2)).tolist()
    has_failed = results.has_failed.tolist()

    def get_sort_key(index: int) -> tuple:
        candidate = results.candidates[index]
        simplicity = (candidate.params.get("nodes", 0), candidate.model not in COMPILED_MODELS)
        name = (candidate.feature_selection != "none", candidate.model, candidate.feature_selection)
        params = repr(sorted(candidate.params.items()))
        return (has_failed[index], -scores[index], feature_counts[index], *simplicity, *name, params)

    return np.argsort(sorted(range(len(scores)), key=get_sort_key))


def select_candidate(ranks: np.ndarray, indices: Sequence[int]) -> int:
    """Return the best of the candidates `indices`."""
    return min(indices, key=ranks.__getitem__)


def resolve_keys(scheme: SchemeResults, dataset: Dataset, config: TableConfig) -> list[KeyResult]:
    """Return the result of each key of `scheme`, except those whose candidates all failed."""
    weights = compute_class_weights(dataset.y, dataset.n_classes, config.scoring)
    results = []
    for tuning in config.tuning:
        is_nested = tuning == "nested"
        for folds in [scheme.outer, *([scheme.voted] if scheme.voted and not is_nested else [])]:
            if is_nested and scheme.inner:
                rankings, groups = scheme.inner, scheme.group_indices
            else:
                rankings, groups = [folds], np.zeros(len(folds.folds), np.int64)
            ranks = [rank_candidates(ranking, dataset.y, weights) for ranking in rankings]
            for names, indices in _group_candidates(folds, has_best=folds is scheme.outer).items():
                chosen = np.array([select_candidate(group_ranks, indices) for group_ranks in ranks])[groups]
                is_biased = not is_nested and (len(indices) > 1 or names[1] in VOTED_SUBSETS)
                results.append(KeyResult(ResultKey(scheme.name, tuning, *names), folds, chosen, is_biased))
    order = [*config.models, BEST]
    tunings: list[str] = list(config.tuning)
    return sorted(
        results, key=lambda result: (tunings.index(result.key.tuning), order.index(result.key.model))
    )


def vote_subsets(
    schemes: Sequence[SchemeResults], dataset: Dataset, config: TableConfig
) -> dict[tuple[str, str], dict[str, tuple[int, ...]]]:
    """Return the `majority` and `intersection` features of each scheme and model. Either can be empty."""
    weights = compute_class_weights(dataset.y, dataset.n_classes, config.scoring)
    majorities = {}
    for scheme in schemes:
        folds = scheme.outer
        ranks = rank_candidates(folds, dataset.y, weights)
        by_model: dict[str, list[int]] = {}
        for (model, feature_selection), indices in _group_candidates(folds, has_best=False).items():
            if feature_selection not in config.feature_subsets:
                by_model.setdefault(model, []).extend(indices)
        for model, indices in by_model.items():
            counts = folds.feature_masks[select_candidate(ranks, indices)].sum(axis=0)
            majorities[scheme.name, model] = tuple(np.flatnonzero(2 * counts > len(folds.folds)).tolist())
    non_empty = [set(subset) for subset in majorities.values() if subset]
    intersection = tuple(sorted(set.intersection(*non_empty))) if non_empty else ()
    return {key: {"majority": subset, "intersection": intersection} for key, subset in majorities.items()}


def _group_candidates(folds: FoldResults, *, has_best: bool) -> dict[tuple[str, str], list[int]]:
    """Return the candidates that compete for each model and feature selection, without failed ones."""
    groups: dict[tuple[str, str], list[int]] = {}
    for index in np.flatnonzero(~folds.has_failed).tolist():
        candidate = folds.candidates[index]
        groups.setdefault((candidate.model, candidate.feature_selection), []).append(index)
        if has_best:
            groups.setdefault((BEST, BEST), []).append(index)
    return groups


def _take_columns(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return `values[rows[i], i]` for each i."""
    return values[rows, np.arange(len(rows))]
