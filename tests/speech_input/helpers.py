"""Small recordings, manifests and annotation files for the tests."""

import numpy as np
import soundfile

from emorun.config.audio import AudioSettings
from emorun.datasets.speech.loader import load_speech_dataset


def make_voice(f0=150.0, seconds=1.0, sampling_rate=16_000):
    """Return a harmonic tone that is the same band-limited function of time at every sampling rate."""
    time = np.arange(round(seconds * sampling_rate)) / sampling_rate
    orders = np.arange(1, int(7000 / f0) + 1)
    return 0.1 * sum(np.sin(2 * np.pi * order * f0 * time + order) / order for order in orders)


def make_noise(seconds=1.0, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(round(seconds * 16_000))


def write_audio(path, signal, sampling_rate=16_000, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, signal, sampling_rate, subtype)
    return path


def write_noise_files(directory, names, seconds=1.0):
    for seed, name in enumerate(names):
        write_audio(directory / name, make_noise(seconds, seed))


def write_manifest(directory, *lines):
    path = directory / "manifest.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


def write_textgrid(path, intervals, tier="emotion", encoding="utf-8"):
    """Write (start, end, label) intervals in Praat's short format."""
    end = intervals[-1][1]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, end, "<exists>", 1]
    lines += ['"IntervalTier"', f'"{tier}"', 0, end, len(intervals)]
    for start, stop, label in intervals:
        lines += [start, stop, f'"{label}"']
    path.write_text("\n".join(map(str, lines)) + "\n", encoding)
    return path


def load_dataset(path, **settings):
    return load_speech_dataset(AudioSettings(path=path, **settings))


def describe_segments(dataset):
    """Return the file, speaker and label of each segment."""
    frames = dataset.frames
    return [
        (
            dataset.file_names[file],
            frames.subject_names[frames.subjects[row]],
            frames.class_names[frames.y[row]],
        )
        for file, row in zip(dataset.segment_files, dataset.segment_first_frames, strict=True)
    ]


def get_reasons(dataset):
    return {exclusion.name: exclusion.reason for exclusion in dataset.frames.exclusions}
