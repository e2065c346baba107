"""Inference for speaker-independent scores, which pool the predictions of all speakers."""

import numpy as np

from emorun.core.scoring import compute_class_weights
from emorun.evaluation.speech_results import SpeechResults
from emorun.statistics.significance import sum_by_unit
from emorun.statistics.uncertainty import estimate_score
from emorun.tables.speech.scores import LevelPredictions


def estimate_pooled_interval(results: SpeechResults, predictions: LevelPredictions) -> dict[str, float]:
    """Return ci_lower and ci_upper of the pooled score, for new speakers."""
    estimate = estimate_score(
        results.dataset.frames,
        predictions.first_frames,
        predictions.y_pred == predictions.y_true,
        _compute_weights(results, predictions),
        has_new_stimuli=False,
    )
    return dict(zip(("ci_lower", "ci_upper"), estimate.compute_interval(), strict=True))


def compute_contributions(results: SpeechResults, predictions: LevelPredictions) -> dict[str, np.ndarray]:
    """Return each speaker's value of each compared metric, and as `<metric>_weight` its weight.

    The weighted mean over speakers is the pooled metric, so a test over speakers concerns that metric.
    """
    speakers, y_pred = predictions.speakers, predictions.y_pred
    scores = sum_by_unit(
        speakers, y_pred == predictions.y_true, _compute_weights(results, predictions)[predictions.y_true]
    )
    columns = {
        results.config.scoring: scores.correct / scores.totals,
        f"{results.config.scoring}_weight": scores.totals.astype(np.float64),
    }
    costs = _compute_error_costs(predictions.confidence)
    unit_values = {"aurc": costs * (y_pred != predictions.y_true)}
    if (true_labels := predictions.true_labels) is not None:
        unit_values["true_label_accuracy"] = y_pred == true_labels
        unit_values["true_label_aurc"] = costs * (y_pred != true_labels)
    counts = np.bincount(speakers)
    for metric, values in unit_values.items():
        columns |= {metric: np.bincount(speakers, values) / counts, f"{metric}_weight": counts}
    return columns


def _compute_weights(results: SpeechResults, predictions: LevelPredictions) -> np.ndarray:
    n_classes = results.dataset.frames.n_classes
    return compute_class_weights(predictions.y_true, n_classes, results.config.scoring).integers


def _compute_error_costs(confidence: np.ndarray) -> np.ndarray:
    """Return the weight of each prediction's error in the AURC, which is the mean of the weighted errors."""
    # An error at rank j enters the risk of every coverage i >= j with the weight 1 / i.
    rank_costs = np.cumsum(1 / np.arange(len(confidence), 0, -1))[::-1]
    _, groups, sizes = np.unique(-confidence, return_inverse=True, return_counts=True)
    return (np.add.reduceat(rank_costs, np.cumsum(sizes) - sizes) / sizes)[groups]
