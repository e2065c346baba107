"""What every table format shares: the grid of cells, its header row and its limits."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from emorun.core import limits
from emorun.core.errors import InputError
from emorun.readers.tables.cells import format_cell, normalize_column_name, parse_number

MAX_HEADER_ROW = 200
_MAX_FULL_TITLE_ROWS = 5
SIZE_REMEDY = "Remove unused rows and columns, or aggregate the rows."


@dataclass(frozen=True)
class Grid:
    """The header and the cells below it, empty rows included."""

    source: str
    header: list[str]
    columns: list[np.ndarray]  # float64, or objects that are text or numbers
    row_numbers: Sequence[int]  # as the user sees them in the file
    decimal: str | None = None  # the separator that the file's unambiguous numbers use
    read_text: Callable[[int], np.ndarray] | None = None  # a column as typed, where `columns` has numbers


def check_shape(source: str, n_rows: int, n_columns: int, max_rows: int = limits.MAX_TABLE_ROWS) -> None:
    """Refuse a table past the limits on rows, columns or cells."""
    limits.check_limit(n_rows, max_rows, f"{source}: the number of rows", SIZE_REMEDY)
    limits.check_limit(n_columns, limits.MAX_TABLE_COLUMNS, f"{source}: the number of columns", SIZE_REMEDY)
    limits.check_limit(
        n_rows * n_columns, limits.MAX_TABLE_CELLS, f"{source}: the number of cells", SIZE_REMEDY
    )


def convert_series(series: pd.Series) -> np.ndarray:
    """Return a column as float64 if that represents its values exactly, and otherwise as objects."""
    if series.dtype.kind == "f" or (series.dtype.kind in "iu" and not (series.abs() > 2**53).any()):
        return series.to_numpy(np.float64, na_value=np.nan)
    return series.astype(object).to_numpy(object, na_value="")


def count_expected(row: Sequence[object], expected_columns: Sequence[str]) -> int:
    """Count the `expected_columns` that `row` names."""
    names = {normalize_column_name(cell) for cell in row if isinstance(cell, str)}
    return len(names.intersection(map(normalize_column_name, expected_columns)))


def find_header(rows: Sequence[Sequence[object]], expected_columns: Sequence[str], source: str) -> int:
    """Return the index of the header among the first `rows`, below any title and empty rows."""
    widths = [sum(map(bool, map(str.strip, map(str, row)))) for row in rows]
    if not any(widths):
        raise InputError(f"{source}: the table is empty. It needs a header row and data rows.")
    row_counts = Counter(widths)
    data_width = max(row_counts, key=lambda width: width * row_counts[width])
    # A title is narrower than the data, but so is a header without a name for its first column.
    header_index = next(index for index, width in enumerate(widths) if width >= data_width)
    candidates = [index for index, width in enumerate(widths) if 2 * width > data_width]
    position = candidates.index(header_index)
    if position and _has_number(rows[header_index]) and not _has_number(rows[candidates[position - 1]]):
        header_index = candidates[position - 1]
    # The expected names decide between that row and its neighbours.
    nearby_indices = [header_index, *reversed(candidates[: position + _MAX_FULL_TITLE_ROWS + 1])]
    return max(nearby_indices, key=lambda index: count_expected(rows[index], expected_columns))


def _has_number(row: Sequence[object]) -> bool:
    return any(parse_number(format_cell(cell)) is not None for cell in row)
