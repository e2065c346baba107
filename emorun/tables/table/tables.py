"""The result tables of a table experiment, derived from its fold results."""

import math
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd

from emorun.config.table import BEST, VOTED_SUBSETS
from emorun.core.dataset import Dataset
from emorun.evaluation.results import KEY_COLUMNS, ResultKey, TableResults
from emorun.statistics import metrics
from emorun.statistics.stability import compute_stability
from emorun.tables.table.candidate_tables import build_cv_results, build_failures, list_outer_results
from emorun.tables.table.inference_tables import build_comparisons, build_significance
from emorun.tables.table.key_scores import KeyScores, score_keys

TABLE_NAMES = (
    "cv_results",
    "accuracy",
    "per_class",
    "predictions",
    "selected_features",
    "significance",
    "comparisons",
    "confusion_matrix",
    "per_subject",
    "exclusions",
    "failures",
    "permutation_scores",
)


def build_tables(results: TableResults) -> dict[str, pd.DataFrame]:
    """Return the tables of TABLE_NAMES; `permutation_scores` only if permutations ran."""
    dataset = results.dataset
    keys = list(score_keys(results))
    tables = {
        "cv_results": build_cv_results(results),
        "accuracy": _build_accuracy(keys, results),
        "per_class": _build_per_class(keys, dataset),
        "predictions": _build_predictions(keys, dataset),
        "selected_features": _build_selected_features(keys, dataset),
        "significance": build_significance(keys, results),
        "comparisons": build_comparisons(keys),
        "confusion_matrix": _build_confusion_matrix(keys, dataset),
        "per_subject": _build_per_subject(keys, dataset),
        "exclusions": pd.DataFrame(map(astuple, dataset.exclusions), columns=["kind", "name", "reason"]),
        "failures": build_failures(results),
    }
    if results.null_scores:
        tables["permutation_scores"] = _stack_keys(
            [item.key for item in results.null_scores],
            [
                {"permutation": np.arange(len(item.scores)), "score": item.scores}
                for item in results.null_scores
            ],
        )
    return tables


def _build_accuracy(keys: list[KeyScores], results: TableResults) -> pd.DataFrame:
    by_key = {item.key: _describe_key(item) for item in keys}
    failed = {"chance_score": keys[0].chance_score, "selection_bias": False}
    rows = [dict(zip(KEY_COLUMNS, key, strict=True)) | by_key.get(key, failed) for key in _list_keys(results)]
    return pd.DataFrame(rows, columns=[*KEY_COLUMNS, *by_key[keys[0].key]])


def _list_keys(results: TableResults) -> list[ResultKey]:
    """Return every key in the order of the config, including those whose candidates all failed."""
    config = results.config
    names = {scheme.name: {(BEST, BEST): None} for scheme in results.schemes}
    for scheme_name, folds in list_outer_results(results):
        names[scheme_name] |= dict.fromkeys((item.model, item.feature_selection) for item in folds.candidates)
    models = [*config.models, BEST]
    return [
        ResultKey(scheme_name, tuning, model, selection)
        for scheme_name, pairs in names.items()
        for tuning in config.tuning
        for model, selection in sorted(pairs, key=lambda pair: models.index(pair[0]))
        if not (tuning == "nested" and selection in VOTED_SUBSETS)
    ]


def _describe_key(item: KeyScores) -> dict[str, object]:
    result, feature_masks = item.result, item.result.feature_masks
    subject_accuracies = item.unweighted.correct / item.unweighted.totals
    ci_lower, ci_upper = item.estimate.compute_interval()
    return {
        "selected_candidate": result.modal_candidate.format_name(),
        "n_features": feature_masks.sum(axis=1).mean(),
        "train_accuracy": result.train_accuracy.mean(dtype=float),
        "accuracy": metrics.compute_accuracy(item.confusion),
        "accuracy_std": subject_accuracies.std(ddof=1) if len(subject_accuracies) > 1 else math.nan,
        "balanced_accuracy": metrics.compute_balanced_accuracy(item.confusion),
        "f1_macro": metrics.compute_macro_f1(item.confusion),
        "score": item.weighted.pooled_score,
        "chance_score": item.chance_score,
        "ci_lower": ci_lower,
        "ci_upper": ci_upper,
        "null_score": item.null_score,
        "selection_stability": compute_stability(feature_masks),
        "selection_bias": result.selection_bias,
    }


def _build_per_class(keys: list[KeyScores], dataset: Dataset) -> pd.DataFrame:
    support = np.bincount(dataset.y, minlength=dataset.n_classes)
    parts = [
        {
            "class": np.arange(dataset.n_classes),
            "support": support,
            "recall": metrics.compute_recall(item.confusion),
            "precision": metrics.compute_precision(item.confusion),
            "f1": metrics.compute_f1(item.confusion),
        }
        for item in keys
    ]
    return _stack_keys([item.key for item in keys], parts, {"class": dataset.class_names})


def _build_confusion_matrix(keys: list[KeyScores], dataset: Dataset) -> pd.DataFrame:
    y_true, y_pred = np.indices((dataset.n_classes, dataset.n_classes)).reshape(2, -1)
    parts = []
    for item in keys:
        counts = item.confusion if item.n_repeats == 1 else item.confusion / item.n_repeats
        parts.append({"y_true": y_true, "y_pred": y_pred, "count": counts.ravel()})
    names = dict.fromkeys(("y_true", "y_pred"), dataset.class_names)
    return _stack_keys([item.key for item in keys], parts, names)


def _build_per_subject(keys: list[KeyScores], dataset: Dataset) -> pd.DataFrame:
    row_counts = np.bincount(dataset.subjects)
    parts = [
        {
            "subject": np.arange(len(row_counts)),
            "n_rows": row_counts,
            "accuracy": item.unweighted.correct / item.unweighted.totals,
            "score": item.weighted.correct / item.weighted.totals,
        }
        for item in keys
    ]
    return _stack_keys([item.key for item in keys], parts, {"subject": dataset.subject_names})


def _build_selected_features(keys: list[KeyScores], dataset: Dataset) -> pd.DataFrame:
    features = np.arange(len(dataset.feature_names))
    parts = [
        {"feature": features, "selection_frequency": item.result.feature_masks.mean(axis=0)} for item in keys
    ]
    return _stack_keys([item.key for item in keys], parts, {"feature": dataset.feature_names})


def _build_predictions(keys: list[KeyScores], dataset: Dataset) -> pd.DataFrame:
    parts = []
    for item in keys:
        folds = item.result.folds
        repeats = folds.repeats[folds.split_indices]
        order = np.lexsort((folds.row_indices, dataset.row_numbers[folds.row_indices], repeats))
        rows = folds.row_indices[order]
        part = {
            "repeat": repeats[order],
            "fold": folds.folds[folds.split_indices[order]],
            "row_number": dataset.row_numbers[rows],
            "subject": dataset.subjects[rows],
            "stimulus": dataset.stimuli[rows],
            "y_true": dataset.y[rows],
            "y_pred": item.result.y_pred[order],
            "confidence": item.result.confidence[order],
        }
        parts.append(part)
    names = {"subject": dataset.subject_names, "stimulus": dataset.stimulus_names or ("",)}
    names |= dict.fromkeys(("y_true", "y_pred"), dataset.class_names)
    return _stack_keys([item.key for item in keys], parts, names)


def _stack_keys(
    keys: list[ResultKey], parts: list[dict[str, np.ndarray]], names: dict[str, tuple[str, ...]] | None = None
) -> pd.DataFrame:
    """Join the columns of each key in long format. The columns in `names` hold codes, and become text."""
    key_indices = np.repeat(np.arange(len(keys)), [len(next(iter(part.values()))) for part in parts])
    columns = {
        column: _decode_values(key_indices, values)
        for column, values in zip(KEY_COLUMNS, zip(*keys, strict=True), strict=True)
    }
    for column in parts[0]:
        values = np.concatenate([part[column] for part in parts])
        columns[column] = _decode_values(values, names[column]) if names and column in names else values
    return pd.DataFrame(columns, copy=False)


def _decode_values(codes: np.ndarray, names: Sequence[str]) -> object:
    return pd.Series(names).array.take(codes)
