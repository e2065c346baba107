"""Proposes `data.wide_format` for a table whose column names hold emotions."""

import re
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from emorun.config.table import DataSettings
from emorun.core.errors import InputError
from emorun.datasets.tables.intervals import BASELINE
from emorun.datasets.tables.roles import get_role_names
from emorun.datasets.tables.wide import get_wide_fields, reshape_wide
from emorun.readers.tables.cells import normalize_text
from emorun.readers.tables.table import Table
from emorun.workflows.init.vocabulary import EMOTION

_SEPARATORS = "_.- "
_SAMPLE_ROWS = 5
_FIELD_SETS = (["label"], ["label", "stimulus"], ["label", "interval"], ["label", "stimulus", "interval"])
_STIMULUS_PATTERN = re.compile(r"[^\W\d_]|[^\W\d_]*\d+")  # A, 1 or set1


def propose_wide_format(table: Table, settings: DataSettings) -> str | None:
    """Return the pattern that leaves the fewest columns, among those whose labels are emotions."""
    sample = table.select_rows(np.arange(min(table.n_rows, _SAMPLE_ROWS)))
    column_counts = {}
    for pattern in _list_patterns(table.column_names):
        try:
            long_table, _ = reshape_wide(sample, settings, pattern)
        except InputError:
            continue
        if _has_plausible_fields(long_table, settings, pattern):
            column_counts[pattern] = len(long_table.column_names) - len(get_wide_fields(pattern))
    return min(column_counts, key=column_counts.__getitem__, default=None)


def _list_patterns(names: list[str]) -> Iterator[str]:
    for separator in _SEPARATORS:
        words = {word for name in names if separator in name for word in name.split(separator)}
        if sum(map(EMOTION.match_name, words)) < 2:
            continue
        for fields in _FIELD_SETS:
            for order in permutations(fields):
                for pattern_fields in (("feature", *order), (*order, "feature")):
                    yield separator.join(f"{{{field}}}" for field in pattern_fields)


def _has_plausible_fields(long_table: Table, settings: DataSettings, pattern: str) -> bool:
    names = get_role_names(settings)
    values = {field: sorted(set(long_table.get_text(names[field]))) for field in get_wide_fields(pattern)}
    return (
        EMOTION.match_values(values["label"])
        and all(map(_STIMULUS_PATTERN.fullmatch, values.get("stimulus", [])))
        and BASELINE in map(normalize_text, values.get("interval", [BASELINE]))
    )
