"""Small designs for the tests of the core."""

import numpy as np
import pandas as pd

from emorun.dataset import Dataset, encode_values


def make_frame(seed=0, n_subjects=12, n_sets=2, n_classes=3, n_features=5, effect=1.0):
    """Return one row for each subject, stimulus set and class; the first two features carry the effect."""
    rng = np.random.default_rng(seed)
    subjects, sets, y = np.indices((n_subjects, n_sets, n_classes)).reshape(3, -1)
    X = rng.normal(size=(len(y), n_features)) + 0.5 * rng.normal(size=(n_subjects, n_features))[subjects]
    X[:, 0] += effect * y
    X[:, 1] += effect * (y == 1) * 1.5
    design = {
        "subject": [f"s{code}" for code in subjects],
        "stimulus_set": sets,
        "emotion": [f"c{c}" for c in y],
    }
    return pd.DataFrame(design | {f"f{index}": column for index, column in enumerate(X.T)})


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


def select_key(table, **values):
    """Return the rows of a result table that have these values."""
    return table[np.logical_and.reduce([table[name] == value for name, value in values.items()])]
