"""Selects and labels the rows of result tables, for the report's tables and figures."""

from typing import Any

import pandas as pd

from emorun.config.table import BEST
from emorun.evaluation.results import KEY_COLUMNS, TableResults
from emorun.report.blocks import select_rows


def select_key_rows(table: pd.DataFrame, row: Any) -> pd.DataFrame:
    """Return the rows of `table` that have the key of `row`."""
    return select_rows(table, **{name: getattr(row, name) for name in KEY_COLUMNS})


def drop_redundant_rows(table: pd.DataFrame, results: TableResults, keep_best: bool = False) -> pd.DataFrame:
    """Drop `best` if it has one key to choose from, and non-nested rows that repeat the nested ones."""
    names = table.loc[table["model"] != BEST, ["model", "feature_selection"]]
    if not keep_best and len(names.drop_duplicates()) == 1:
        table = table[table["model"] != BEST]
    if "nested" in results.config.tuning:
        table = table[(table["tuning"] == "nested") | table["selection_bias"]]
    return table


def format_key_name(model: str, feature_selection: str) -> str:
    """Return `lda sfs`, or the model alone where it has all features."""
    return model if feature_selection in ("none", BEST) else f"{model} {feature_selection}"
