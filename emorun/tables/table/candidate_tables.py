"""The result tables with one row per candidate: cv_results and failures."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from emorun.config.table import VOTED_SUBSETS
from emorun.core.scoring import compute_class_weights, compute_score
from emorun.evaluation.results import FAILED, WARNED, FoldResults, TableResults

_FAILURE_COLUMNS = ["cv", "model", "feature_selection", "candidate", "stage", "status"]
_FAILURE_COLUMNS += ["n_folds_affected", "n_folds", "message"]


def list_outer_results(results: TableResults) -> Iterator[tuple[str, FoldResults]]:
    """Yield each scheme's name with its outer results: those of step 1, then those of step 2."""
    for scheme in results.schemes:
        yield scheme.name, scheme.outer
        if scheme.voted:
            yield scheme.name, scheme.voted


def build_cv_results(results: TableResults) -> pd.DataFrame:
    outer_results = list(list_outer_results(results))
    rows = [(name, candidate) for name, folds in outer_results for candidate in folds.candidates]
    columns: dict[str, object] = {
        "cv": [name for name, _ in rows],
        "model": [candidate.model for _, candidate in rows],
        "feature_selection": [candidate.feature_selection for _, candidate in rows],
        "param_nodes": pd.array([None] * len(rows), dtype="Int64"),
    }
    for name in dict.fromkeys(name for _, candidate in rows for name in candidate.params):
        cells = [_format_param(item.params[name]) if name in item.params else None for _, item in rows]
        columns[f"param_{name}"] = pd.array(cells)
    scores = [_score_candidates(results, folds) for _, folds in outer_results]
    columns |= {name: np.concatenate([part[name] for part in scores]) for name in scores[0]}
    columns["selection_bias"] = [candidate.feature_selection in VOTED_SUBSETS for _, candidate in rows]
    return pd.DataFrame(columns)


def build_failures(results: TableResults) -> pd.DataFrame:
    """Return the candidates that failed or warned, in outer folds and in the inner folds of tuning."""
    rows = []
    for scheme in results.schemes:
        stages = [("outer", [scheme.outer]), ("outer", [scheme.voted] if scheme.voted else [])]
        for stage, parts in [*stages, ("inner", scheme.inner)]:
            if parts:
                rows += [(scheme.name, *row) for row in _list_failures(stage, parts)]
    return pd.DataFrame(rows, columns=_FAILURE_COLUMNS)


def _format_param(value: object) -> object:
    """Keep numbers and text; write null, booleans, lists and mappings as in a config."""
    return value if type(value) in (int, float, str) else json.dumps(value)


def _score_candidates(results: TableResults, folds: FoldResults) -> dict[str, np.ndarray]:
    dataset = results.dataset
    columns = {
        "n_features": folds.feature_masks.sum(axis=2).mean(axis=1),
        "train_accuracy": folds.train_accuracy.mean(axis=1, dtype=float),
    }
    for scoring in ("accuracy", "balanced_accuracy"):
        weights = compute_class_weights(dataset.y, dataset.n_classes, scoring)
        columns[scoring] = compute_score(dataset.y[folds.row_indices], folds.y_pred, weights)
    has_failed = folds.has_failed
    return {name: np.where(has_failed, np.nan, values) for name, values in columns.items()}


def _list_failures(stage: str, parts: list[FoldResults]) -> Iterator[tuple]:
    """Yield a row for each affected candidate. `parts` hold the same candidates on different splits."""
    statuses = np.hstack([part.statuses for part in parts])
    worst_statuses = statuses.max(axis=1)
    for index in np.flatnonzero(worst_statuses >= WARNED).tolist():
        candidate, status = parts[0].candidates[index], worst_statuses[index]
        message = next(part.messages[index] for part in parts if status in part.statuses[index])
        names = (candidate.model, candidate.feature_selection, candidate.format_name())
        counts = (np.count_nonzero(statuses[index] == status), statuses.shape[1])
        yield (*names, stage, "failed" if status == FAILED else "warned", *counts, message)
