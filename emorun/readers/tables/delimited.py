"""CSV, TSV and other delimited text to a grid of cells."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from emorun.core.errors import InputError
from emorun.readers.tables.cells import (
    detect_decimal,
    format_cell,
    is_na_text,
    normalize_column_name,
    parse_number,
)
from emorun.readers.tables.grid import (
    MAX_HEADER_ROW,
    Grid,
    check_shape,
    convert_series,
    find_header,
)
from emorun.readers.tables.text_file import RowStream, TextFile, check_text

_DELIMITERS = ",;\t|"
_SNIFF_LENGTH = 16_000
_SAMPLE_CELLS = 1_000
_MAX_HEADER_CELLS = 5_000
_MIN_HEADER_ROWS = 20
_CHUNK_BYTES = 1 << 20
_HEAD_LENGTH = 1 << 24
# Before pandas 3.1, which deprecates this option, the default parser can be wrong in the last bit.
_FLOAT_OPTIONS = (
    {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
)
_LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LONE_COLUMN_PATTERN = re.compile(r"[^,]*\n(\s*[+-]?\d+(,\d+)?[ \r]*(\n|\Z))+")


def read_delimited(path: Path, expected_columns: Sequence[str], decimal: str | None, max_rows: int) -> Grid:
    """Read a text table. Numeric columns are parsed directly, and again as text only on demand."""
    source = path.name
    _check_size(path, max_rows)
    file = TextFile(path)
    with file.open_text() as text:
        head = check_text(text.read(_HEAD_LENGTH), source)
    delimiter = detect_delimiter(head)
    rows, row_ends = read_first_rows(head, delimiter, source)
    header_index = find_header(rows, expected_columns, source)
    first_row_number = header_index + 2
    header = [format_cell(cell) for cell in rows[header_index]]
    sample = [row for row in rows[header_index + 1 :] if any(row)]
    if _has_row_names(header, sample):
        header.insert(0, "")
    width = max(map(len, rows[header_index:]))
    check_shape(source, 1, width)
    sample = sample[: max(2, _SAMPLE_CELLS // width)]
    decimal = decimal or detect_decimal(chain.from_iterable(sample))

    # The first line fixes the width, with a spare column for rows that end in a delimiter.
    first_line = delimiter.join(map(str, range(width + 1)))

    def check_rows(row_number: int) -> None:
        with file.open_text(row_ends[header_index]) as text:
            _check_rows(text, delimiter, width + 1, source, row_number)

    def parse(**options: Any) -> pd.DataFrame:
        with file.open_text(row_ends[header_index]) as text:
            stream = RowStream(f"{first_line}\n", text, source)
            return parse_rows(stream, delimiter, source, first_row_number, check_rows, **options)

    text_indices = _find_text_columns(header, sample, expected_columns)
    # The first column keeps `NA` as text, so that a row of missing values is not taken for an empty row.
    na_texts = {"", "NA", *filter(is_na_text, chain.from_iterable(rows))}
    na_values = {
        index: na_texts if index else {""} for index in range(width + 1) if index not in text_indices
    }
    frame = parse(dtype=dict.fromkeys(text_indices, object), na_values=na_values, decimal=decimal or ".")
    check_shape(source, len(frame), len(header), max_rows)
    columns = [convert_series(series) for _, series in frame.items()]
    _check_surplus_cells(columns[len(header) :], source, first_row_number)

    @cache
    def read_text(index: int) -> np.ndarray:
        if index in text_indices:
            return columns[index]
        return convert_series(parse(usecols=[index], dtype=object).iloc[:, 0])

    row_numbers = range(first_row_number, first_row_number + len(frame))
    return Grid(source, header, columns[: len(header)], row_numbers, decimal, read_text)


def _check_size(path: Path, max_rows: int) -> None:
    """Refuse too many rows, columns or cells before the file is in memory."""
    n_columns = 0
    n_line_ends = np.zeros(2, np.int64)
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            if not n_columns:
                lines = chunk.split(b"\n" if b"\n" in chunk else b"\r", MAX_HEADER_ROW)[:MAX_HEADER_ROW]
                median_line = sorted(lines, key=len)[len(lines) // 2]
                n_columns = 1 + max(map(median_line.count, _DELIMITERS.encode()))
            codes = np.frombuffer(chunk, np.uint8)
            n_line_ends += [np.count_nonzero(codes == code) for code in b"\r\n"]
    # The lines include a title of unknown length; the parsed table is checked exactly.
    is_near_limit = n_line_ends.max() <= max_rows + MAX_HEADER_ROW
    n_rows = int(n_line_ends.max()) - 1
    check_shape(path.name, min(n_rows - 1, max_rows) if is_near_limit else n_rows, n_columns, max_rows)


def detect_delimiter(text: str) -> str:
    sample = text[:_SNIFF_LENGTH]
    if len(text) > _SNIFF_LENGTH and "\n" in sample:
        sample = sample[: sample.rindex("\n") + 1]
    candidates = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    if not candidates:
        return " " if all(" " in line.strip() for line in sample.strip().splitlines()[-20:]) else ","
    if candidates == [","] and _LONE_COLUMN_PATTERN.fullmatch(sample):
        return ";"
    if len(candidates) == 1:
        return candidates[0]
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or max(candidates, key=sample.count)


def read_first_rows(text: str, delimiter: str, source: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows that can hold the header, and the offset in `text` at which each ends."""
    rows: list[list[str]] = []
    row_ends: list[int] = []
    line_ends: list[int] = []

    def read_lines() -> Iterator[str]:
        for match in _LINE_PATTERN.finditer(text):
            line_ends.append(match.end())
            yield match.group()

    n_cells = 0
    try:
        for row in islice(
            csv.reader(read_lines(), delimiter=delimiter, skipinitialspace=True), MAX_HEADER_ROW
        ):
            rows.append(row)
            row_ends.append(line_ends[-1])
            n_cells += len(row)
            if n_cells > _MAX_HEADER_CELLS and len(rows) >= _MIN_HEADER_ROWS:
                break
    except csv.Error as error:
        raise InputError(f"{source}, row {len(rows) + 1}: {error}. Check for an unclosed quote.") from error
    return rows, row_ends


def _has_row_names(header: list[str], rows: list[list[str]]) -> bool:
    """Whether each row starts with a name for which the header has no cell, as R's write.table saves it."""
    return (
        len(rows) > 1
        and all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )


def _find_text_columns(header: list[str], rows: list[list[str]], expected_columns: Sequence[str]) -> set[int]:
    """Return the columns that are expected by name, or that have text in `rows`."""
    expected_names = set(map(normalize_column_name, expected_columns))
    indices = {index for index, name in enumerate(header) if normalize_column_name(name) in expected_names}
    for row in rows:
        texts = enumerate(map(str.strip, row[: len(header)]))
        indices.update(index for index, text in texts if not is_na_text(text) and parse_number(text) is None)
    return indices


def parse_rows(
    stream: Any,
    delimiter: str,
    source: str,
    first_row_number: int,
    check_rows: Callable[[int], None] = lambda _: None,
    **options: Any,
) -> pd.DataFrame:
    """After a ParserError, `check_rows(first_row_number)` can raise an error that names the row."""
    options |= {"skipinitialspace": True, "skip_blank_lines": False, "keep_default_na": False}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(stream, sep=delimiter, **_FLOAT_OPTIONS, **options)
    except pd.errors.ParserError as error:
        check_rows(first_row_number)
        raise InputError(f"{source}: {str(error).strip()} Save the table as CSV again.") from error


def _check_rows(text: TextIO, delimiter: str, max_cells: int, source: str, row_number: int) -> None:
    """Raise for the first malformed row, which ParserError does not expose. `text` starts at `row_number`."""
    # An unclosed quote consumes the appended empty row, or exceeds the field size limit.
    with suppress(csv.Error):
        for row in csv.reader(chain(text, [""]), delimiter=delimiter, skipinitialspace=True):
            if len(row) > max_cells:
                raise _make_surplus_error(source, row_number)
            row_number += 1
        if not row:
            return
        row_number -= 1
    raise InputError(f"{source}, row {row_number}: a quote is never closed. Close or remove it.")


def _check_surplus_cells(columns: list[np.ndarray], source: str, first_row_number: int) -> None:
    for column in columns:
        for index in np.flatnonzero(pd.notna(column)):
            if format_cell(column[index]):
                raise _make_surplus_error(source, int(index) + first_row_number)


def _make_surplus_error(source: str, row_number: int) -> InputError:
    return InputError(
        f"{source}, row {row_number}: more cells than the header has. Name every column, and quote any "
        "value that contains the delimiter, such as a number with a decimal comma."
    )
