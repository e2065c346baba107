"""Simulated speech frames whose features carry no information on the label."""

import numpy as np
import pandas as pd

from emorun.config.loader import build_config
from emorun.core.dataset import Dataset
from emorun.datasets.speech.loader import SpeechDataset
from emorun.engine.executor import Engine
from emorun.evaluation.speech_results import SpeechResults
from emorun.features.mfcc import MFCC_NAMES
from emorun.tables.speech.tables import build_tables
from emorun.workflows.run.speech import plan_speech_experiment

# The labels of the segments of each speaker.
NULL_DESIGNS = {
    "every class for every speaker": [[0, 0, 1, 1]] * 10,
    "one label per speaker": [[speaker % 2] * 4 for speaker in range(12)],
    "one label per speaker, unequal groups": [[int(speaker < 4)] * 4 for speaker in range(13)],
    "one label for most speakers": [[speaker % 2] * 4 for speaker in range(12)] + [[0, 0, 1, 1]] * 2,
    "two of four classes per speaker": [[speaker % 4, (speaker + 1) % 4] * 2 for speaker in range(12)],
}


def make_noise_dataset(
    seed: int, speaker_labels: list[list[int]], frames_per_segment: int = 6
) -> SpeechDataset:
    """Return frames whose features depend on the speaker and the segment, but not on the label.

    `speaker_labels` lists the labels of each speaker's segments, which are files.
    """
    rng = np.random.default_rng(seed)
    speakers = np.repeat(np.arange(len(speaker_labels)), list(map(len, speaker_labels)))
    labels, files = np.concatenate(speaker_labels), np.arange(len(speakers))
    trials = files.repeat(frames_per_segment)
    means = rng.normal(0, 2, (len(speaker_labels), 20))[speakers] + rng.normal(size=(len(files), 20))
    frames = Dataset(
        X=means[trials] + rng.normal(size=(len(trials), 20)),
        y=labels[trials],
        subjects=speakers[trials],
        stimuli=np.zeros_like(trials),
        trials=trials,
        feature_names=MFCC_NAMES,
        class_names=tuple(f"c{code}" for code in range(labels.max() + 1)),
        subject_names=tuple(f"s{code}" for code in range(len(speaker_labels))),
        stimulus_names=(),
        row_numbers=trials + 1,
        has_missing=np.zeros(len(trials), bool),
    )
    onsets = 0.02 * np.tile(np.arange(frames_per_segment), len(files))
    zeros = np.zeros(len(files))
    return SpeechDataset(frames, onsets, files, zeros, zeros + 1, None, tuple(map(str, files)))


def evaluate_speakers(dataset: SpeechDataset, **settings: object) -> SpeechResults:
    """Return the results of a speaker-independent run on `dataset`."""
    config = build_config({"audio": {"path": "unused"}, "evaluation": "speaker-independent", **settings})
    return plan_speech_experiment(config, dataset).evaluate(Engine())


def evaluate_noise(design: str, dataset_count: int, frames_per_segment: int = 6) -> pd.DataFrame:
    """Return the frame row of summary.csv for each of `dataset_count` datasets of a null design."""
    datasets = (
        make_noise_dataset(seed, NULL_DESIGNS[design], frames_per_segment) for seed in range(dataset_count)
    )
    runs = (evaluate_speakers(dataset, instance_selection="none") for dataset in datasets)
    return pd.DataFrame([build_tables(results)["summary"].iloc[0] for results in runs])
