"""Selects rows of result tables."""

import numpy as np

from emorun.evaluation.results import KEY_COLUMNS

KEY = list(KEY_COLUMNS)


def select_key(table, **values):
    """Return the rows of a result table that have these values."""
    return table[np.logical_and.reduce([table[name] == value for name, value in values.items()])]


def get_best_row(table, **values):
    """Return the one `best` row of `table` that has `values`."""
    [index] = select_key(table, **{"model": "best", **values}).index
    return table.loc[index]


def get_p_value(tables, test, **values):
    return get_best_row(tables["significance"], test=test, **values)["p_value"]
