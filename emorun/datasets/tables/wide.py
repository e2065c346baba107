"""A table with one row per subject to one row per condition."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from emorun.config.table import DataSettings
from emorun.core.errors import InputError, format_names
from emorun.core.patterns import match_names
from emorun.datasets.tables.roles import get_role_names
from emorun.readers.tables.cells import normalize_text
from emorun.readers.tables.grid import check_shape
from emorun.readers.tables.table import Table

_FIELDS = ("feature", "label", "stimulus", "interval", "trial")
_FIELD_PATTERN = re.compile(r"\{([^{}]*)\}")

# The column of each feature, for each condition: the values of the other fields.
Layout = dict[tuple[str, ...], dict[str, str]]


def get_wide_fields(wide_format: str) -> list[str]:
    """Return the fields of `wide_format` that describe a condition, in order."""
    fields = _FIELD_PATTERN.findall(wide_format)
    is_valid = "feature" in fields and len(fields) > 1 and len(set(fields) & set(_FIELDS)) == len(fields)
    if not is_valid or "}{" in wide_format:
        raise InputError(
            f"data.wide_format: {wide_format!r} must contain {{feature}} and at least one of {{label}}, "
            '{stimulus}, {interval} and {trial}, once each and separated, as in "{feature}_{label}".'
        )
    return [field for field in fields if field != "feature"]


def reshape_wide(table: Table, settings: DataSettings, wide_format: str) -> tuple[Table, np.ndarray]:
    """Return the long table, and the row of `table` that each of its rows comes from.

    Columns outside the pattern are repeated. A condition in which a subject has no value has no row.
    """
    role_names = get_role_names(settings)
    field_names = [role_names[field] for field in get_wide_fields(wide_format)]
    reserved = {
        table.find_column(name) for name in (*role_names.values(), *settings.include, *settings.exclude)
    }
    ignored = {
        name for pattern in settings.ignore_columns for name in match_names(pattern, table.column_names)
    }
    layout = _find_layout(
        table, [name for name in table.column_names if name not in reserved], ignored, wide_format
    )
    matched = {name for columns in layout.values() for name in columns.values()}
    repeated = [name for name in table.column_names if name not in matched]
    features = list(next(iter(layout.values())))
    header = [*repeated, *field_names, *features]
    if duplicates := [
        name for name in repeated if normalize_text(name) in map(normalize_text, header[len(repeated) :])
    ]:
        raise InputError(
            f"{table.source}: column {duplicates[0]!r} is also made by data.wide_format. Rename or remove "
            "it; for a table in long format, use --set data.wide_format=null."
        )
    check_shape(table.source, table.n_rows * len(layout), len(header))

    source_rows = np.repeat(np.arange(table.n_rows), len(layout))
    columns = [
        (table.get_text if name in reserved else table.get_cells)(name)[source_rows] for name in repeated
    ]
    columns += [np.tile(np.array(values, dtype=object), table.n_rows) for values in zip(*layout, strict=True)]
    columns += [
        np.column_stack([table.get_cells(names[feature]) for names in layout.values()]).ravel()
        for feature in features
    ]
    row_numbers = [table.grid.row_numbers[index] for index in table.row_indices[source_rows]]
    grid = replace(table.grid, header=header, columns=columns, row_numbers=row_numbers, read_text=None)
    long_table = Table(
        grid, {name: index for index, name in enumerate(header)}, np.arange(len(source_rows)), table.decimal
    )
    has_value = np.zeros(len(source_rows), bool)
    for feature in features:
        numbers, is_text = long_table.parse_numbers(feature, settings.na_values)
        has_value |= is_text | ~np.isnan(numbers)
    if not has_value.any():
        raise InputError(f"{table.source}: the columns of data.wide_format are empty. Add their values.")
    return long_table.select_rows(has_value), source_rows[has_value]


def _find_layout(table: Table, columns: list[str], ignored: set[str], wide_format: str) -> Layout:
    """Parse the column names. One field may contain the separator: the first that crosses the design."""
    fields = sorted(_FIELD_PATTERN.findall(wide_format), key=_FIELDS.index)
    columns = [name for name in columns if name not in ignored]
    layouts = [_parse_names(columns, wide_format, field, table.source) for field in fields]
    for layout in layouts:
        values = dict(zip(get_wide_fields(wide_format), zip(*layout, strict=True), strict=False))
        has_one_label = len(set(values.get("label", ()))) == 1
        if layout and not has_one_label and not _find_absent_columns(layout, wide_format):
            return layout
    if not layouts[0]:
        raise InputError(
            f"{table.source}: no column matches data.wide_format {wide_format!r}. "
            f"Correct the pattern. Columns: {format_names(table.column_names)}."
        )
    if absent := _find_absent_columns(layouts[0], wide_format):
        raise InputError(
            f"{table.source}: data.wide_format needs every feature in every condition, but these columns "
            f"are absent: {format_names(absent, 5)}. Add or rename them, or list the incomplete feature's "
            "columns in data.ignore_columns."
        )
    return layouts[0]


def _parse_names(columns: list[str], wide_format: str, greedy_field: str, source: str) -> Layout:
    parts = _FIELD_PATTERN.split(wide_format.strip())
    separators = "|".join(re.escape(part) for part in parts[2:-1:2])
    expression = "".join(
        f"(?P<{part}>{'.' if part == greedy_field else f'(?:(?!{separators}).)'}+)"
        if index % 2
        else re.escape(part)
        for index, part in enumerate(parts)
    )
    fields = ["feature", *get_wide_fields(wide_format)]
    spellings: dict[tuple[str, str], str] = {}
    parsed = {
        name: tuple(
            spellings.setdefault((key, normalize_text(match[key])), match[key].strip()) for key in fields
        )
        for name in columns
        if (match := re.fullmatch(expression, name, re.IGNORECASE))
    }
    feature_counts = Counter(values[0] for values in parsed.values())
    condition_counts = Counter(values[1:] for values in parsed.values())
    is_crossed = len(feature_counts) < len(parsed)
    layout: Layout = {}
    for name, values in parsed.items():
        # A name such as `age_in_years` fits the pattern, but shares no feature or condition with another.
        if is_crossed and feature_counts[values[0]] == condition_counts[values[1:]] == 1:
            continue
        if (other := layout.setdefault(values[1:], {}).setdefault(values[0], name)) != name:
            raise InputError(f"{source}: columns {other!r} and {name!r} are the same. Rename or remove one.")
    return layout


def _find_absent_columns(layout: Layout, wide_format: str) -> list[str]:
    """Return names that the first incomplete condition lacks."""
    features = dict.fromkeys(feature for columns in layout.values() for feature in columns)
    for condition, columns in layout.items():
        if len(columns) < len(features):
            values = dict(zip(get_wide_fields(wide_format), condition, strict=True))
            return [wide_format.format(feature=name, **values) for name in features if name not in columns]
    return []
