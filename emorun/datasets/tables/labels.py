"""Row filters, and labels to classes."""

from collections.abc import Sequence

import numpy as np

from emorun.config.table import DataSettings
from emorun.core.dataset import Exclusion
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.readers.tables.cells import normalize_text, parse_number
from emorun.readers.tables.table import Table


def match_values(value: str, names: Sequence[str]) -> list[int]:
    """Return the indices of the `names` that spell `value` or, if none does, that are the same number."""
    normalized, number = normalize_text(value), parse_number(value.strip())
    indices = [index for index, name in enumerate(names) if normalize_text(name) == normalized]
    if indices or number is None:
        return indices
    return [index for index, name in enumerate(names) if parse_number(name) == number]


def require_values(table: Table, column: str, values: Sequence[str], key: str) -> np.ndarray:
    """Return the mask of the rows that have one of `values`, each of which must occur in `column`."""
    codes, names = table.get_categories(column)
    is_listed = np.zeros(len(names), bool)
    for value in values:
        if not (indices := match_values(value, names)):
            raise InputError(
                f"{table.source}: {key}: no row has {value!r} in column {column!r}. "
                f"{suggest_name(value, names)}"
            )
        is_listed[indices] = True
    return is_listed[codes]


def filter_rows(table: Table, settings: DataSettings) -> tuple[np.ndarray, list[Exclusion], list[str]]:
    """Return the mask of the rows that pass `include` and `exclude`, with exclusions and notes."""
    is_kept = np.ones(table.n_rows, bool)
    exclusions, notes = [], []
    for key, filters in (("include", settings.include), ("exclude", settings.exclude)):
        for name, values in filters.items():
            column = table.require_column(name, f"Correct data.{key}.")
            passes = require_values(table, column, values, f"data.{key}") == (key == "include")
            count = np.count_nonzero(is_kept & ~passes)
            is_kept &= passes
            condition = f"{column} is {'not ' if key == 'include' else ''}{' or '.join(values)}"
            if count:
                exclusions.append(Exclusion("row", f"{count} in all", f"{condition} (data.{key})"))
                notes.append(f"Rows in which {condition} were left out (n = {count}).")
    if not is_kept.any():
        raise InputError(f"{table.source}: no row passes data.include and data.exclude. Relax the filters.")
    return is_kept, exclusions, notes


def find_labelled_rows(table: Table, column: str, settings: DataSettings) -> np.ndarray:
    """Return the mask of the rows that have a label. `NA` is a label unless `na_values` lists it."""
    if settings.label_bins:
        remedy = "data.label_bins needs a numeric label. Correct the cell, or use data.label_map."
        return ~np.isnan(table.get_numbers(column, settings.na_values, remedy))
    codes, names = table.get_categories(column)
    return ~np.isin(
        codes, [index for value in ("", *settings.na_values) for index in match_values(value, names)]
    )


def check_label_map(table: Table, column: str, label_map: dict[str, list[str]]) -> None:
    """Refuse a listed label that no row has, or that two classes list."""
    is_mapped = np.zeros(table.n_rows, bool)
    for class_name, labels in label_map.items():
        is_listed = require_values(table, column, labels, f"data.label_map.{class_name}")
        if (repeated := is_mapped & is_listed).any():
            label = table.get_text(column)[repeated.argmax()]
            raise InputError(f"{table.source}: data.label_map lists {label!r} for two classes. List it once.")
        is_mapped |= is_listed


def read_classes(table: Table, column: str, settings: DataSettings) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each row's class after `label_map` or `label_bins`, and the class names, in no defined order."""
    if settings.label_bins:
        return _bin_labels(table, column, settings.label_bins)
    codes, labels = table.get_categories(column)
    new_labels = list(labels)
    for class_name, values in settings.label_map.items():
        for value in values:
            for index in match_values(value, labels):
                new_labels[index] = class_name
    names = {normalize_text(name): name for name in (*new_labels, *settings.label_map)}
    indices = {key: index for index, key in enumerate(names)}
    return np.array([indices[normalize_text(name)] for name in new_labels])[codes], tuple(names.values())


def describe_classes(column: str, settings: DataSettings) -> list[str]:
    """Return the sentences that say how labels became classes."""
    if settings.label_bins:
        bounds = ", ".join(f"{name} from {bound:g}" for name, bound in settings.label_bins.items())
        return [f"Classes were formed by binning {column} at lower bounds: {bounds}."]
    return [
        f"The class {name} comprised {format_names(labels)}." for name, labels in settings.label_map.items()
    ]


def _bin_labels(table: Table, column: str, bounds: dict[str, float]) -> tuple[np.ndarray, tuple[str, ...]]:
    names = tuple(sorted(bounds, key=bounds.__getitem__))
    values = table.get_numbers(column)
    codes = np.searchsorted([bounds[name] for name in names], values, side="right") - 1
    if codes.min() < 0:
        index = int(codes.argmin())
        raise InputError(
            f"{table.locate_row(index)}, column {column!r}: {values[index]:g} is below the lowest bound of "
            f"data.label_bins ({bounds[names[0]]:g}). Lower that bound, or list the value in data.na_values."
        )
    for name, count in zip(names, np.bincount(codes, minlength=len(names)), strict=True):
        if not count:
            raise InputError(
                f"{table.source}: data.label_bins.{name}: no row falls in this bin; {column!r} ranges from "
                f"{values.min():g} to {values.max():g}. Give each class its own lower bound in that range."
            )
    return codes, names
