"""Tables as users save them (CSV, TSV, txt, xlsx, sav, ARFF, or a DataFrame), read column by column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.core import limits
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.readers.tables.arff import read_arff
from emorun.readers.tables.cells import (
    detect_decimal,
    format_cell,
    is_ambiguous_number,
    is_na_text,
    normalize_column_name,
    normalize_text,
    parse_number,
)
from emorun.readers.tables.delimited import read_delimited
from emorun.readers.tables.formats import detect_format
from emorun.readers.tables.grid import SIZE_REMEDY, Grid, check_shape, convert_series

# The name of a column without a header cell; pandas saves such a column under the same name.
UNNAMED_PATTERN = re.compile(r"Unnamed: \d+(\.\d+)?")

_CELL_REMEDY = "Correct it, or empty the cell if the value is missing."
_WHOLE_NUMBER_PATTERN = re.compile(r"^(-?\d+)\.0+$")
# Padding is the leading zeros of a number (not of its decimals), and a separator after a word.
# A hyphen before an unpadded number can be a minus sign, as in `T-1` beside `T1`.
_LEADING_ZEROS = r"(?<!\d)(?<![\d\W][.,])(?<!^[.,])0+(?=\d)"
_PADDING_PATTERNS = (
    re.compile(_LEADING_ZEROS),
    re.compile(rf"{_LEADING_ZEROS}|(?<=[^\W\d_])(?:[ _](?=\d)|-(?=0))"),
)


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns whose cells are read as text, numbers or categories on demand."""

    grid: Grid = field(repr=False)
    column_indices: dict[str, int]  # in the grid
    row_indices: np.ndarray = field(repr=False)  # in the grid
    decimal: str | None = None  # the separator that the user specified

    @property
    def source(self) -> str:
        return self.grid.source

    @property
    def column_names(self) -> list[str]:
        return list(self.column_indices)

    @property
    def n_rows(self) -> int:
        return len(self.row_indices)

    @cached_property
    def _names_by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.column_indices:
            names.setdefault(normalize_column_name(name), []).append(name)
        return names

    def find_column(self, name: str) -> str | None:
        """Return the column that `name` means, ignoring letter case and word separators, or None."""
        if name in self.column_indices:
            return name
        matches = self._names_by_folded_name.get(normalize_column_name(name), [])
        if len(matches) > 1:
            raise InputError(
                f"{self.source}: {name!r} matches the columns {format_names(matches)}. Rename one of them."
            )
        return matches[0] if matches else None

    def require_column(self, name: str, remedy: str = "") -> str:
        """Return the column that `name` means, or raise an error that lists the columns."""
        if (column := self.find_column(name)) is None:
            message = f"{self.source}: no column {name!r}. {suggest_name(name, self.column_names)} {remedy}"
            raise InputError(message.strip())
        return column

    def locate_row(self, index: int) -> str:
        """Return the file and the number of row `index`, as the user sees it in that file."""
        return f"{self.source}, row {self.grid.row_numbers[self.row_indices[index]]}"

    def select_rows(self, rows: np.ndarray) -> "Table":
        """Return the table of `rows` (indices or a mask). Messages keep the original row numbers."""
        return replace(self, row_indices=self.row_indices[rows])

    def get_cells(self, column: str) -> np.ndarray:
        """Return a copy of a column as it was read: float64, or objects that are text or numbers."""
        return self.grid.columns[self.column_indices[self.require_column(column)]][self.row_indices]

    def get_text(self, column: str) -> np.ndarray:
        """Return the stripped text of each cell; an empty cell is an empty string."""
        codes, texts = self._factorize_text(column)
        return np.array(texts, dtype=object)[codes]

    def get_categories(
        self, column: str, scopes: np.ndarray | None = None
    ) -> tuple[np.ndarray, tuple[str, ...]]:
        """Return the int64 code of each cell, by first appearance, and the name of each code.

        Spellings that differ in letter case or stray spaces share a code, named by the most frequent one.
        Empty cells form the category with an empty name. Names that differ only in padding, such as `1` and
        `001`, are an error. With `scopes`, the code of each row's subject, they are so only within a subject.
        """
        codes, texts = self._factorize_text(column)
        spellings: dict[str, Counter[str]] = {}
        keys = [_WHOLE_NUMBER_PATTERN.sub(r"\1", normalize_text(text)) for text in texts]
        for key, text, count in zip(keys, texts, np.bincount(codes).tolist(), strict=True):
            spellings.setdefault(key, Counter())[text] += count
        names = tuple(max(counts, key=counts.__getitem__) for counts in spellings.values())
        codes = pd.factorize(np.array(keys, dtype=object))[0].astype(np.int64)[codes]
        padded_names = [names[code] for code in _find_padded_codes(codes, list(spellings), scopes)]
        if ambiguous := _find_ambiguous_spellings(spellings) or padded_names:
            raise InputError(
                f"{self.source}: column {column!r} has both {' and '.join(map(repr, ambiguous))}. "
                "Use one spelling if they are the same value, and more distinct names if they differ."
            )
        return codes, names

    def get_numbers(self, column: str, na_values: Sequence[str] = (), remedy: str = "") -> np.ndarray:
        """Return a column as float64, with NaN for missing values. Text and infinite values are errors."""
        numbers, is_text = self.parse_numbers(column, na_values)
        if len(invalid_rows := np.flatnonzero(is_text | np.isinf(numbers))):
            index = invalid_rows[0]
            text = self.get_text(column)[index]
            if not is_text[index]:
                problem = f"is infinite. {_CELL_REMEDY}"
            elif normalize_text(text) == normalize_text(column):
                problem = "repeats the header, as in files that were concatenated. Remove this row."
            elif is_ambiguous_number(text):
                problem = (
                    'has a comma that can mark decimals or thousands. Set data.decimal to "," or ".", '
                    "or save the numbers with a decimal point and no thousands separator."
                )
            else:
                problem = f"is not a number. {remedy or _CELL_REMEDY}"
            raise InputError(f"{self.locate_row(index)}, column {column!r}: {text!r} {problem}")
        return numbers

    def parse_numbers(self, column: str, na_values: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """Return a column as float64, with NaN for missing values and text, and a mask of the text."""
        cells = self.get_cells(column)
        if cells.dtype == object:
            numbers, is_text = self._parse_objects(cells, {normalize_text(text) for text in na_values})
        else:
            numbers, is_text = cells, np.zeros(len(cells), bool)
        for number in map(parse_number, na_values):
            if number is not None:
                numbers[numbers == number] = np.nan
        return numbers, is_text

    def _parse_objects(self, cells: np.ndarray, na_texts: set[str]) -> tuple[np.ndarray, np.ndarray]:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        decimal = self.decimal or detect_decimal(distinct) or self.grid.decimal

        def parse_cell(cell: object) -> float | None:
            if isinstance(cell, float):
                return cell
            text = format_cell(cell)
            is_missing = is_na_text(text) or (na_texts and normalize_text(text) in na_texts)
            return np.nan if is_missing else parse_number(text, decimal)

        numbers = [parse_cell(cell) for cell in distinct]
        is_text = np.array([number is None for number in numbers], dtype=bool)
        return np.array(numbers, dtype=np.float64)[codes], is_text[codes]

    def _factorize_text(self, column: str) -> tuple[np.ndarray, list[str]]:
        index = self.column_indices[self.require_column(column)]
        cells = self.grid.read_text(index) if self.grid.read_text else self.grid.columns[index]
        codes, distinct = pd.factorize(cells[self.row_indices], use_na_sentinel=False)
        return codes, [format_cell(cell) for cell in distinct.tolist()]


def read_table(
    path: Path,
    expected_columns: Sequence[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    max_rows: int = limits.MAX_TABLE_ROWS,
) -> Table:
    """Read a table file, whose format its content decides. Empty rows are skipped.

    `expected_columns` need not be present; they help to find the header below a title, and the worksheet.
    `decimal` settles numbers such as `1,234`.
    """
    if not path.is_file():
        problem = "is a directory, not a table file" if path.is_dir() else "file not found"
        raise InputError(f"{path}: {problem}. Check the path; a path in a config is relative to that config.")
    limits.check_limit(path.stat().st_size, limits.MAX_TABLE_BYTES, f"{path}: the size in bytes", SIZE_REMEDY)
    table_format = detect_format(path)
    if table_format == "workbook":
        from emorun.readers.tables.workbook import read_workbook

        return _build_table(read_workbook(path, expected_columns, sheet, max_rows), decimal)
    if sheet is not None:
        raise InputError(f"{path.name}: not a workbook, so it has no sheet {sheet!r}. Remove data.sheet.")
    if table_format == "arff":
        return _build_table(read_arff(path, max_rows), decimal)
    if table_format == "spss":
        from emorun.readers.tables.spss import read_spss

        return _build_table(read_spss(path, max_rows), decimal)
    return _build_table(read_delimited(path, expected_columns, decimal, max_rows), decimal)


def convert_frame(frame: pd.DataFrame, source: str = "DataFrame", decimal: str | None = None) -> Table:
    """Return the table of `frame`, whose rows count from 1. Named index levels become columns.

    Empty rows are kept, so that each row number is a position in `frame`.
    """
    check_shape(source, *frame.shape)
    if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = [convert_series(series) for _, series in frame.items()]
    header = [format_cell(name) for name in frame.columns]
    table = _build_table(Grid(source, header, columns, range(1, len(frame) + 1)), decimal)
    return replace(table, row_indices=np.arange(len(frame)))


def _build_table(grid: Grid, decimal: str | None) -> Table:
    """Name the columns, and drop empty rows and columns that have neither a name nor a value."""
    column_indices: dict[str, int] = {}
    for index, (name, cells) in enumerate(zip(grid.header, grid.columns, strict=True)):
        if name in column_indices:
            raise InputError(
                f"{grid.source}: columns {column_indices[name] + 1} and {index + 1} are both named {name!r}. "
                "Rename or remove one of them."
            )
        if name or not _find_empty_cells(cells).all():
            column_indices[name or f"Unnamed: {index}"] = index
    n_rows = len(grid.columns[0]) if grid.columns else 0
    empty_rows = np.arange(n_rows)
    for cells in grid.columns:
        empty_rows = empty_rows[_find_empty_cells(cells[empty_rows])]
        if not len(empty_rows):
            break
    if len(empty_rows) == n_rows:
        raise InputError(f"{grid.source}: the table has no data rows. Add rows below the header.")
    return Table(grid, column_indices, np.delete(np.arange(n_rows), empty_rows), decimal)


def _find_ambiguous_spellings(spellings: dict[str, Counter[str]]) -> list[str]:
    """Return spellings that may or may not be one value: `a` and `A`, or `fear` and `fear.`."""
    for key, counts in spellings.items():
        if len(key) == 1 and key.isalpha() and len(counts) > 1:
            return list(counts)
        stem = key.rstrip(".,;:")
        if stem and stem != key and stem in spellings:
            return [*spellings[stem], *counts]
    return []


def _find_padded_codes(codes: np.ndarray, keys: list[str], scopes: np.ndarray | None) -> list[int]:
    """Return the first codes of one scope whose `keys` differ only in padding: `S1` and `S01`."""
    for pattern in _PADDING_PATTERNS:
        stems, distinct = pd.factorize(np.array([pattern.sub("", key) for key in keys], dtype=object))
        if len(distinct) < len(keys):
            groups = stems[codes] if scopes is None else stems[codes] + len(distinct) * scopes
            first_codes = pd.Series(codes).groupby(groups).transform("first").to_numpy()
            if len(rows := np.flatnonzero(codes != first_codes)):
                return [first_codes[rows[0]], codes[rows[0]]]
    return []


def _find_empty_cells(cells: np.ndarray) -> np.ndarray:
    if cells.dtype != object:
        return np.isnan(cells)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.array([not format_cell(cell) for cell in distinct], dtype=bool)[codes]
