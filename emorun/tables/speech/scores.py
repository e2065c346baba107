"""The predictions of each speaker and key, pooled from the stored frame probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emorun.datasets.speech.units import LEVELS, find_first_frames
from emorun.evaluation.speech_results import SpeechResults
from emorun.statistics.rejection import pool_log_probabilities


@dataclass(frozen=True)
class LevelPredictions:
    """One candidate's predictions of every unit of one level."""

    candidate_index: int
    key: dict[str, object]  # by SPEECH_KEY_COLUMNS
    first_frames: np.ndarray  # of each unit
    speakers: np.ndarray
    y_true: np.ndarray
    true_labels: np.ndarray | None
    y_pred: np.ndarray
    confidence: np.ndarray


def iterate_predictions(results: SpeechResults) -> Iterator[LevelPredictions]:
    dataset, frames = results.dataset, results.dataset.frames
    offsets = dataset.frame_onsets - dataset.segment_onsets[frames.trials]
    units = {level: find_first_frames(level, frames.trials, offsets) for level in LEVELS}
    for index, candidate in enumerate(results.candidates):
        for level, first_frames in units.items():
            probabilities = pool_log_probabilities(results.log_probabilities[index], first_frames)
            true_labels = dataset.segment_true_labels
            yield LevelPredictions(
                index,
                {**vars(candidate), "level": level},
                first_frames,
                frames.subjects[first_frames],
                frames.y[first_frames],
                None if true_labels is None else true_labels[frames.trials[first_frames]],
                probabilities.argmax(axis=1),
                probabilities.max(axis=1),
            )
