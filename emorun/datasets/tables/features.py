"""The choice of a table's feature columns, and their values."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from emorun.config.table import DataSettings
from emorun.core.dataset import Exclusion
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.core.patterns import match_names
from emorun.datasets.tables.roles import Roles
from emorun.readers.tables.cells import is_ambiguous_number
from emorun.readers.tables.table import UNNAMED_PATTERN, Table

# A sum of the squares of a million such values still fits in float64.
MAX_MAGNITUDE = 1e150

DesignRule = Callable[[dict[str, np.ndarray]], dict[str, str]]


def select_feature_columns(
    table: Table, roles: Roles, settings: DataSettings, find_design_columns: DesignRule
) -> tuple[list[str], list[Exclusion]]:
    """Return the features in table order, and the reason for each other column without a role."""
    columns = [name for name in table.column_names if not roles.get_role(name)]
    ignored = _expand_patterns(table, settings.ignore_columns, table.column_names, "ignore_columns")
    reasons = dict.fromkeys(ignored, "listed in data.ignore_columns")
    if settings.feature_columns is None:
        filter_columns = [table.require_column(name) for name in (*settings.include, *settings.exclude)]
        reasons = dict.fromkeys(filter_columns, "used to filter rows") | reasons
        candidates = [name for name in columns if name not in reasons]
        reasons |= _find_non_features(table, candidates, settings.na_values, find_design_columns)
    else:
        _check_no_role(table, roles, settings.feature_columns)
        listed = _expand_patterns(table, settings.feature_columns, columns, "feature_columns")
        reasons = {name: "not in data.feature_columns" for name in columns if name not in listed} | reasons
    exclusions = [Exclusion("column", name, reasons[name]) for name in columns if name in reasons]
    features = [name for name in columns if name not in reasons]
    if not features:
        excluded = format_names(f"{item.name} ({item.reason})" for item in exclusions) or "none"
        raise InputError(
            f"{table.source}: no feature column is left. Excluded columns: {excluded}. "
            "Add numeric columns, or list the features in data.feature_columns."
        )
    return features, exclusions


def read_features(
    table: Table, names: Sequence[str], na_values: Sequence[str], remedy: str = ""
) -> np.ndarray:
    """Return the (n_rows, n_features) values of the columns `names`. `remedy` is for a cell of text."""
    remedy = remedy or "Correct it, list it in data.na_values, or list the column in data.ignore_columns."
    X = np.array([table.get_numbers(name, na_values, remedy) for name in names]).T.copy()
    if len(invalid_cells := np.argwhere(np.abs(X) > MAX_MAGNITUDE)):
        row, column = invalid_cells[0]
        raise InputError(
            f"{table.locate_row(row)}, column {names[column]!r}: {X[row, column]:g} is too large to square "
            f"(limit {MAX_MAGNITUDE:g}). Rescale the column, or list the value in data.na_values."
        )
    return X


def _expand_patterns(table: Table, patterns: Sequence[str], columns: list[str], key: str) -> set[str]:
    selected: set[str] = set()
    available = set(columns)
    for pattern in patterns:
        if not (matches := [pattern] if pattern in available else match_names(pattern, columns)):
            raise InputError(
                f"{table.source}: data.{key}: no column matches {pattern!r}. {suggest_name(pattern, columns)}"
            )
        selected.update(matches)
    return selected


def _check_no_role(table: Table, roles: Roles, names: Sequence[str]) -> None:
    for column in filter(None, map(table.find_column, names)):
        if role := roles.get_role(column):
            raise InputError(
                f"{table.source}: {column!r} is the {role} column, so it cannot be a feature. "
                "Remove it from data.feature_columns."
            )


def _find_non_features(
    table: Table, columns: list[str], na_values: Sequence[str], find_design_columns: DesignRule
) -> dict[str, str]:
    reasons, numeric_columns = {}, {}
    for name in columns:
        numbers, is_text = table.parse_numbers(name, na_values)
        if UNNAMED_PATTERN.fullmatch(name):
            reasons[name] = "has no name (row names)"
        elif is_text.any() and not _is_mostly_numeric(table.get_cells(name)[is_text], numbers):
            reasons[name] = "text"
        elif not is_text.any() and np.isnan(numbers).all():
            reasons[name] = "has no values"
        elif not is_text.any():
            numeric_columns[name] = numbers
    # A numeric column with stray text stays a feature, so that reading it names the cell.
    return reasons | find_design_columns(numeric_columns)


def _is_mostly_numeric(text_cells: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether numbers outweigh text, by cells or by distinct values (one word for many missing values)."""
    observed = numbers[~np.isnan(numbers)]
    texts = pd.unique(text_cells)
    return (
        len(observed) >= len(text_cells)
        or len(np.unique(observed)) > len(texts)
        or all(is_ambiguous_number(str(text).strip()) for text in texts)
    )
