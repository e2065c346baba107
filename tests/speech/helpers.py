"""Small speech corpora for the tests."""

import numpy as np
import pandas as pd
import soundfile

from emorun.config.loader import build_config
from emorun.dataset import Dataset
from emorun.datasets.speech.loader import SpeechDataset
from emorun.engine.executor import Engine
from emorun.experiment.speech import plan_speech_experiment
from emorun.features.mfcc import MFCC_NAMES

SAMPLING_RATE = 16_000
# The labels of the segments of each speaker.
NULL_DESIGNS = {
    "every class for every speaker": [[0, 0, 1, 1]] * 10,
    "one label per speaker": [[speaker % 2] * 4 for speaker in range(12)],
    "one label per speaker, unequal groups": [[int(speaker < 4)] * 4 for speaker in range(13)],
    "one label for most speakers": [[speaker % 2] * 4 for speaker in range(12)] + [[0, 0, 1, 1]] * 2,
    "two of four classes per speaker": [[speaker % 4, (speaker + 1) % 4] * 2 for speaker in range(12)],
}


def synthesize_voice(rng, seconds, tilt):
    """Return a noisy harmonic sound whose pitch is random, and whose spectrum falls by `tilt`."""
    times = np.arange(int(seconds * SAMPLING_RATE)) / SAMPLING_RATE
    harmonics = np.arange(1, 21)[:, None]
    amplitudes = harmonics**-tilt * rng.lognormal(0, 0.3, harmonics.shape)
    signal = (amplitudes * np.sin(2 * np.pi * rng.uniform(110, 190) * harmonics * times)).sum(axis=0)
    return 0.05 * signal + 0.003 * rng.normal(size=len(times))


def write_corpus(directory, n_speakers=3, n_files=6, labels=("calm", "tense"), effect=1.0, seconds=0.8):
    """Write `n_files` recordings for each speaker and label, and return the path of their manifest."""
    rng = np.random.default_rng(0)
    rows = []
    for speaker, label, take in np.ndindex(n_speakers, len(labels), n_files):
        name = f"{speaker}-{label}-{take}.wav"
        soundfile.write(directory / name, synthesize_voice(rng, seconds, 0.5 + effect * label), SAMPLING_RATE)
        rows.append({"file": name, "speaker": f"0{speaker}", "label": labels[label]})
    return write_manifest(directory, pd.DataFrame(rows))


def write_manifest(directory, manifest, name="manifest.csv"):
    manifest.to_csv(directory / name, index=False)
    return directory / name


def make_noise_dataset(seed, speaker_labels, frames_per_segment=6):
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


def evaluate_speakers(dataset, **settings):
    """Return the results of a speaker-independent run on `dataset`."""
    config = build_config({"audio": {"path": "unused"}, "evaluation": "speaker-independent", **settings})
    return plan_speech_experiment(config, dataset).evaluate(Engine())
