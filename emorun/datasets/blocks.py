"""Blocks: trials that are too dependent to lie on both sides of a split."""

import numpy as np
import pandas as pd

from emorun.config.table import BLOCK_COLUMN
from emorun.core.dataset import encode_values

_ROLES = ["subject", "stimulus_set", "emotion"]


def add_trial_ids(
    roles: pd.DataFrame,
    recordings: np.ndarray,
    onsets: np.ndarray,
    given_ids: np.ndarray,
    has_baseline: np.ndarray,
) -> pd.DataFrame:
    """Return `roles` (subject, stimulus_set, emotion), with `trial` and the block column where needed.

    Each row is a trial. A block joins the rows of a subject and stimulus set that share one of `given_ids`
    ("" for none), and successive rows of a recording that share their roles and have no baseline.
    """
    table = roles.copy()
    given = table.assign(trial=given_ids)
    has_ids = bool((given_ids != "").all())
    if has_ids and not given.duplicated().any():
        table = given
    elif table.duplicated().any():
        table["trial"] = table.groupby(_ROLES, sort=False).cumcount() + 1
    id_groups = given.groupby(["subject", "stimulus_set", "trial"]).ngroup().to_numpy()
    id_groups = np.where(given_ids != "", id_groups, len(roles) + np.arange(len(roles)))
    blocks = merge_groups(id_groups, _find_runs(roles, recordings, onsets, has_baseline))
    if blocks.max() + 1 < len(blocks):
        table[BLOCK_COLUMN] = given.groupby(blocks)["trial"].transform("first") if has_ids else blocks + 1
    return table


def merge_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the codes of the smallest groups of rows that divide no group of `first` or of `second`."""
    from scipy.sparse import coo_array, csgraph

    offset = first.max() + 1
    graph = coo_array((np.ones(len(first)), (first, second + offset)), shape=(offset + second.max() + 1,) * 2)
    return encode_values(csgraph.connected_components(graph, directed=False)[1][first])[0]


def _find_runs(
    roles: pd.DataFrame, recordings: np.ndarray, onsets: np.ndarray, has_baseline: np.ndarray
) -> np.ndarray:
    """Return a code for each run of successive rows with equal roles and without baselines."""
    keys = roles.groupby([recordings, *_ROLES]).ngroup().to_numpy()
    # A recording can hold several subjects, each with a sequence of their own.
    order = np.lexsort((onsets, pd.factorize(roles["subject"])[0], pd.factorize(recordings)[0]))
    is_first = np.diff(keys[order], prepend=-1) != 0
    is_first |= has_baseline[order] | np.roll(has_baseline[order], 1)
    return is_first.cumsum()[np.argsort(order)]
