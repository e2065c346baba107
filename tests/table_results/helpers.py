"""Simulated tables, and runs on them."""

import numpy as np
import pandas as pd

from emorun.config.loader import build_config
from emorun.engine.executor import Engine
from emorun.experiment.table import prepare_table_experiment
from emorun.results import KEY_COLUMNS

KEY = list(KEY_COLUMNS)


def simulate_table(seed=0, n_subjects=12, n_sets=2, labels=(0, 1, 2), n_features=4, effect=0.0):
    """Return a row for each subject, stimulus set and entry of `labels`. Only x0 and x1 carry `effect`."""
    rng = np.random.default_rng(seed)
    subjects, sets, trials = np.indices((n_subjects, n_sets, len(labels))).reshape(3, -1)
    y = np.array(labels)[trials]
    X = rng.normal(size=(len(y), n_features)) + rng.normal(0, 0.5, (n_subjects, n_features))[subjects]
    X[:, :2] += effect * y[:, None]
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(
            subject=[f"s{code}" for code in subjects],
            stimulus_set=[f"set{code}" for code in sets],
            emotion=[f"class{code}" for code in y],
        )
    )


def evaluate_table(frame, **settings):
    """Return the fold results of an experiment on `frame`."""
    config = build_config(settings, replacements={("data", "path"): "DataFrame"})
    return prepare_table_experiment(config, frame).evaluate(Engine())


def get_best_row(table, **values):
    """Return the one `best` row of `table` that has `values`."""
    values = {"model": "best", **values}
    [index] = table.index[(table[list(values)] == list(values.values())).all(axis=1)]
    return table.loc[index]


def get_p_value(tables, test, **values):
    return get_best_row(tables["significance"], test=test, **values)["p_value"]
