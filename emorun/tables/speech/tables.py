"""The CSV tables of a speech experiment."""

from collections import defaultdict
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd

from emorun.core.scoring import compute_chance_score
from emorun.evaluation.speech_results import SPEECH_KEY_COLUMNS, SelectedFrames, SpeechResults
from emorun.features.mfcc import HOP_SECONDS
from emorun.statistics import metrics
from emorun.statistics.rejection import compute_risks, compute_timeline_confidence, count_accepted
from emorun.statistics.significance import UnitScores
from emorun.statistics.uncertainty import combine_factors, count_independent_units
from emorun.tables.speech.comparisons import build_comparisons
from emorun.tables.speech.pooling import compute_contributions, estimate_pooled_interval
from emorun.tables.speech.scores import LevelPredictions, iterate_predictions
from emorun.tables.types import Tables

TABLE_NAMES = (
    "accuracy",
    "summary",
    "risk_coverage",
    "risk_coverage_summary",
    "equal_coverage",
    "equal_coverage_summary",
    "comparisons",
    "per_class",
    "confusion_matrix",
    "predictions",
    "exclusions",
    "selected_frames",
)
COVERAGES = np.arange(1, 11) / 10
# The table that summarises each table of speakers.
_SUMMARY_NAMES = {
    "accuracy": "summary",
    "equal_coverage": "equal_coverage_summary",
    "risk_coverage": "risk_coverage_summary",
}

Columns = dict[str, Any]  # arrays of one length, or scalars


def build_tables(results: SpeechResults) -> Tables:
    parts: dict[str, list[Columns]] = defaultdict(list)
    frames, is_pooled = results.dataset.frames, results.is_pooled
    speaker_splits = np.unique(frames.subjects * len(results.folds) + results.split_indices)
    splits_by_speaker = _split_by_speaker(*np.divmod(speaker_splits, len(results.folds)))
    for predictions in iterate_predictions(results):
        all_rows = np.arange(len(predictions.speakers))
        unit_rows = _split_by_speaker(predictions.speakers, all_rows)
        timelines = _compute_timelines(results, predictions)
        for speaker, rows, splits, timeline in zip(
            frames.subject_names, unit_rows, splits_by_speaker, timelines, strict=True
        ):
            for name, columns in _score_units(results, predictions, rows, splits, timeline).items():
                parts[name].append({"speaker": speaker, **predictions.key, **columns})
        if is_pooled:
            all_splits, timeline = np.arange(len(results.folds)), np.concatenate(timelines)
            for name, columns in _score_units(results, predictions, all_rows, all_splits, timeline).items():
                parts[_SUMMARY_NAMES[name]].append(predictions.key | columns)
            parts["summary"][-1] |= estimate_pooled_interval(results, predictions)
            parts["contributions"].append(predictions.key | compute_contributions(results, predictions))
        for name, columns in _describe_classes(results, predictions).items():
            parts[name].append(predictions.key | columns)
        if predictions.key["level"] == "segment":
            parts["predictions"].append(predictions.key | _describe_segments(results, predictions))
    tables = {name: _stack_columns(columns) for name, columns in parts.items()}
    if not is_pooled:
        tables |= _average_speakers(results, tables)
    tables["summary"] = _add_spread(tables["summary"], tables["accuracy"])
    speaker_scores = tables["contributions" if is_pooled else "accuracy"]
    tables["comparisons"] = build_comparisons(speaker_scores, results.config.scoring)
    tables["exclusions"] = pd.DataFrame(map(astuple, frames.exclusions), columns=["kind", "name", "reason"])
    if results.selected_frames:
        tables["selected_frames"] = _build_selected_frames(results, results.selected_frames)
    return {name: tables[name] for name in TABLE_NAMES if name in tables}


def _stack_columns(parts: list[Columns]) -> pd.DataFrame:
    sizes = [
        max(len(value) if isinstance(value, np.ndarray) else 1 for value in part.values()) for part in parts
    ]
    columns = {}
    for name, example in parts[0].items():
        values = [part[name] for part in parts]
        columns[name] = (
            np.concatenate(values) if isinstance(example, np.ndarray) else np.repeat(values, sizes)
        )
    return pd.DataFrame(columns)


def _split_by_speaker(speakers: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    return np.split(values[np.argsort(speakers, kind="stable")], np.cumsum(np.bincount(speakers))[:-1])


def _compute_timelines(results: SpeechResults, predictions: LevelPredictions) -> list[np.ndarray]:
    """Return for each speaker the confidence of the best decision that covers each hop of speech."""
    dataset, frames = results.dataset, results.dataset.frames
    confidence = np.repeat(predictions.confidence, np.diff(predictions.first_frames, append=len(frames.y)))
    has_successor = np.diff(frames.trials, append=-1) == 0
    has_successor[:-1] &= np.diff(dataset.frame_onsets) < 1.5 * HOP_SECONDS
    speakers = np.concatenate([frames.subjects, frames.subjects[~has_successor]])
    return _split_by_speaker(speakers, compute_timeline_confidence(confidence, has_successor))


def _score_units(
    results: SpeechResults,
    predictions: LevelPredictions,
    rows: np.ndarray,
    splits: np.ndarray,
    timeline: np.ndarray,
) -> dict[str, Columns]:
    """Return the rows of accuracy, equal_coverage and risk_coverage for the units `rows`."""
    y_true, y_pred, confidence = (
        predictions.y_true[rows],
        predictions.y_pred[rows],
        predictions.confidence[rows],
    )
    confusion = metrics.compute_confusion_matrix(y_true, y_pred, results.dataset.frames.n_classes)
    risks = compute_risks(confidence, y_pred != y_true)
    true_risks = np.full(len(rows), np.nan)
    if predictions.true_labels is not None:
        true_risks = compute_risks(confidence, y_pred != predictions.true_labels[rows])
    model_labels = predictions.y_true if results.is_pooled else y_true
    scores = {
        "accuracy": float(metrics.compute_accuracy(confusion)),
        "balanced_accuracy": float(metrics.compute_balanced_accuracy(confusion)),
        "f1_macro": float(metrics.compute_macro_f1(confusion)),
        "true_label_accuracy": 1 - true_risks[-1],
        "n_train": results.train_sizes[predictions.candidate_index, splits].mean(),
        "n_support_vectors": results.support_vector_counts[predictions.candidate_index, splits].mean(),
        "aurc": risks.mean(),
        "true_label_aurc": true_risks.mean(),
        "chance_score": compute_chance_score(
            model_labels, len(np.unique(model_labels)), results.config.scoring
        ),
        "n_test": len(rows),
    }
    last_rows = np.ceil((COVERAGES * len(rows)).round(6)).astype(np.int64) - 1
    by_coverage = {
        "coverage": COVERAGES,
        "accuracy": 1 - risks[last_rows],
        "true_label_accuracy": 1 - true_risks[last_rows],
    }
    by_threshold = _score_thresholds(results, predictions, rows, timeline)
    return {"accuracy": scores, "equal_coverage": by_coverage, "risk_coverage": by_threshold}


def _score_thresholds(
    results: SpeechResults, predictions: LevelPredictions, rows: np.ndarray, timeline: np.ndarray
) -> Columns:
    thresholds, n_classes = np.sort(results.config.thresholds), results.dataset.frames.n_classes

    def count_confusions(labels: np.ndarray) -> np.ndarray:
        cells = labels[rows] * n_classes + predictions.y_pred[rows]
        counts = count_accepted(predictions.confidence[rows], cells, n_classes**2, thresholds)
        return counts.reshape(-1, n_classes, n_classes)

    confusions = count_confusions(predictions.y_true)
    true_labels = predictions.true_labels
    true_confusions = np.zeros_like(confusions) if true_labels is None else count_confusions(true_labels)
    return {
        "threshold": thresholds,
        "coverage": confusions.sum(axis=(1, 2)) / len(rows),
        "timeline_coverage": 1 - np.searchsorted(np.sort(timeline), thresholds) / len(timeline),
        "accuracy": metrics.compute_accuracy(confusions),
        "f1_macro": metrics.compute_macro_f1(confusions),
        "true_label_accuracy": metrics.compute_accuracy(true_confusions),
    }


def _describe_classes(results: SpeechResults, predictions: LevelPredictions) -> dict[str, Columns]:
    """Return the rows of per_class and confusion_matrix, pooled over speakers."""
    names = np.array(results.dataset.frames.class_names, object)
    confusion = metrics.compute_confusion_matrix(predictions.y_true, predictions.y_pred, len(names))
    per_class = {
        "class": names,
        "support": confusion.sum(axis=1),
        "recall": metrics.compute_recall(confusion),
        "precision": metrics.compute_precision(confusion),
        "f1": metrics.compute_f1(confusion),
    }
    cells = {
        "y_true": names.repeat(len(names)),
        "y_pred": np.tile(names, len(names)),
        "count": confusion.ravel(),
    }
    return {"per_class": per_class, "confusion_matrix": cells}


def _describe_segments(results: SpeechResults, predictions: LevelPredictions) -> Columns:
    dataset, first_frames = results.dataset, predictions.first_frames
    names = np.array(dataset.frames.class_names, object)
    true_labels = predictions.true_labels
    return {
        "fold": results.folds[results.split_indices[first_frames]],
        "row_number": dataset.frames.row_numbers[first_frames],
        "speaker": np.array(dataset.frames.subject_names, object)[predictions.speakers],
        "file": np.array(dataset.file_names, object)[dataset.segment_files],
        "onset": dataset.segment_onsets.round(6),
        "duration": dataset.segment_durations.round(6),
        "y_true": names[predictions.y_true],
        "y_pred": names[predictions.y_pred],
        "confidence": predictions.confidence,
        "true_label": None if true_labels is None else names[true_labels],
    }


def _average_speakers(results: SpeechResults, tables: Tables) -> Tables:
    """Return the summary tables of a speaker-dependent run: the means over the speakers that have a value."""
    means = {}
    for name, steps in {
        "accuracy": [],
        "equal_coverage": ["coverage"],
        "risk_coverage": ["threshold"],
    }.items():
        groups = tables[name].drop(columns="speaker").groupby([*SPEECH_KEY_COLUMNS, *steps], sort=False)
        means[_SUMMARY_NAMES[name]] = groups.mean().reset_index()
    unit_count = count_independent_units(results.dataset.divide_blocks(results.split_indices))
    scores = tables["accuracy"].groupby(list(SPEECH_KEY_COLUMNS), sort=False)[results.config.scoring]
    means["summary"][["ci_lower", "ci_upper"]] = [
        combine_factors([UnitScores(values.to_numpy(), np.ones(len(values)))], unit_count).compute_interval()
        for _, values in scores
    ]
    return means


def _add_spread(summary: pd.DataFrame, accuracy: pd.DataFrame) -> pd.DataFrame:
    groups = accuracy.groupby(list(SPEECH_KEY_COLUMNS), sort=False)["accuracy"]
    spread = {"accuracy_std": groups.std().to_numpy(), "n_speakers": groups.size().to_numpy()}
    return summary.drop(columns=["n_test", "ci_lower", "ci_upper"]).assign(
        **spread, ci_lower=summary["ci_lower"], ci_upper=summary["ci_upper"]
    )


def _build_selected_frames(results: SpeechResults, selected: SelectedFrames) -> pd.DataFrame:
    dataset, frames, rows = results.dataset, results.dataset.frames, selected.rows
    candidates = pd.DataFrame(map(vars, results.candidates)).iloc[selected.candidate_indices]
    return candidates.reset_index(drop=True).assign(
        fold=results.folds[selected.split_indices],
        speaker=np.array(frames.subject_names, object)[frames.subjects[rows]],
        file=np.array(dataset.file_names, object)[dataset.frame_files[rows]],
        onset=dataset.frame_onsets[rows].round(6),
        label=np.array(frames.class_names, object)[frames.y[rows]],
        confidence=selected.confidence,
    )
