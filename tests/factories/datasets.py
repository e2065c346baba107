"""Builds, loads and inspects datasets."""

import numpy as np

from emorun.config.audio import AudioSettings
from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset, encode_values
from emorun.datasets.speech.loader import load_speech_dataset
from emorun.datasets.tables.loader import load_table_dataset


def make_dataset(y, subjects, stimuli=None, trials=None):
    n_rows = len(y)
    codes = [
        encode_values(np.asarray(values))
        for values in (y, subjects, [0] * n_rows if stimuli is None else stimuli)
    ]
    names = [tuple(map(str, distinct)) for _, distinct in codes]
    return Dataset(
        np.zeros((n_rows, 1)),
        *(values for values, _ in codes),
        np.arange(n_rows) if trials is None else encode_values(np.asarray(trials))[0],
        ("f0",),
        names[0],
        names[1],
        () if stimuli is None else names[2],
        np.arange(n_rows) + 1,
        np.zeros(n_rows, bool),
    )


def make_config(path="unused.csv", preprocessing=None, **data):
    return TableConfig.model_validate({"data": {"path": path, **data}, "preprocessing": preprocessing})


def load_frame(frame, preprocessing=None, **data):
    return load_table_dataset(make_config(preprocessing=preprocessing, **data), frame)


def load_file(path, preprocessing=None, **data):
    return load_table_dataset(make_config(path, preprocessing, **data))


def get_excluded(dataset, kind):
    return {exclusion.name: exclusion.reason for exclusion in dataset.exclusions if exclusion.kind == kind}


def assert_same_dataset(actual, expected):
    for name in ("X", "y", "subjects", "stimuli", "trials", "feature_names", "class_names", "subject_names"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), err_msg=name)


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
