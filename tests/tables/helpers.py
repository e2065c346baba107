"""Tables and assertions that the table tests share."""

import numpy as np
import pandas as pd

from emorun.config.table import TableConfig
from emorun.datasets.tables.loader import load_table_dataset


def make_frame(n_subjects=6, n_rows_per_trial=1, labels=("fear", "joy", "None"), seed=0):
    """Return a crossed design with the noise features HR, SCL µS and skin_temp."""
    levels = [[f"{index:03}" for index in range(n_subjects)], ["1", "2"], labels, range(n_rows_per_trial)]
    index = pd.MultiIndex.from_product(levels, names=["subject", "stimulus_set", "emotion", "repetition"])
    values = np.random.default_rng(seed).normal(size=(len(index), 3)).round(5)
    return pd.DataFrame(values, index, ["HR", "SCL µS", "skin_temp"]).reset_index().drop(columns="repetition")


def make_interval_frame(**options):
    frame = make_frame(n_rows_per_trial=4, **options)
    return frame.assign(interval=["baseline", "1", "2", "3"] * (len(frame) // 4))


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


def make_wide_frame(frame, pattern):
    rows = {}
    for row in frame.to_dict("records"):
        fields = {
            "label": row.pop("emotion"),
            "stimulus": row.pop("stimulus_set"),
            "interval": row.pop("interval", ""),
        }
        cells = rows.setdefault(row["subject"], {"subject": row.pop("subject")})
        cells |= {pattern.format(feature=name, **fields): value for name, value in row.items()}
    return pd.DataFrame(rows.values())
