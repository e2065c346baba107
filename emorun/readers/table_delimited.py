"""CSV, TSV and other delimited text to a grid of cells."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emorun.errors import InputError
from emorun.readers.table_cells import NA_TEXTS, detect_decimal, format_cell, is_na_text, parse_number
from emorun.readers.table_grid import (
    MAX_HEADER_ROW,
    Grid,
    check_shape,
    convert_series,
    count_expected,
    find_header,
)
from emorun.readers.text import decode_text

_DELIMITERS = ",;\t|"
_SNIFF_LENGTH = 16_000
_SAMPLE_CELLS = 1_000
_CHUNK_BYTES = 1 << 20
_LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LONE_COLUMN_PATTERN = re.compile(r"[^,]*\n(\s*[+-]?\d+(,\d+)?[ \r]*(\n|\Z))+")


def read_delimited(path: Path, expected_columns: Sequence[str], decimal: str | None, max_rows: int) -> Grid:
    """Read a text table. Numeric columns are parsed directly, and again as text only on demand."""
    source = path.name
    _check_size(path, max_rows)
    text = decode_text(path.read_bytes(), source)
    if "\0" in text:
        raise InputError(f"{source}: not a text table (it has NUL bytes). Save it as CSV or xlsx.")
    dialect = {"delimiter": _detect_delimiter(text), "skipinitialspace": True}
    rows, row_ends = _read_first_rows(text, dialect, source)
    header_index = find_header(rows, expected_columns, source)
    header = [format_cell(cell) for cell in rows[header_index]]
    sample = [row for row in rows[header_index + 1 :] if any(row)]
    if _has_row_names(header, sample):
        header.insert(0, "")
    width = max(map(len, rows[header_index:]))
    check_shape(source, text.count("\n") - header_index - 1, width, max_rows)
    sample = sample[: max(2, _SAMPLE_CELLS // width)]
    decimal = decimal or detect_decimal(chain.from_iterable(sample))

    # The first line fixes the width, with a spare column for rows that end in a delimiter.
    first_line = dialect["delimiter"].join(map(str, range(width + 1)))  # type: ignore[attr-defined]
    data = f"{first_line}\n{text[row_ends[header_index] :]}".encode()
    del text
    parse = partial(_parse_rows, data, dialect, source, header_index + 2)
    text_indices = {
        index
        for index, name in enumerate(header)
        if count_expected([name], expected_columns) or not _is_numeric(sample, index)
    }
    frame = parse(
        dtype=dict.fromkeys(text_indices, object) or None,
        # The first column keeps `NA` as text, so that a row of missing values is not taken for an empty row.
        na_values={
            index: NA_TEXTS if index else [""] for index in range(width + 1) if index not in text_indices
        },
        decimal=decimal or ".",
    )
    columns = [convert_series(series) for _, series in frame.items()]
    _check_surplus_cells(columns[len(header) :], source, header_index + 2)

    row_numbers = range(header_index + 2, header_index + 2 + len(frame))

    @cache
    def read_text(index: int) -> np.ndarray:
        if index in text_indices:
            return columns[index]
        return convert_series(parse(usecols=[index], dtype=object).iloc[:, 0])

    return Grid(source, header, columns[: len(header)], row_numbers, decimal, read_text)


def _check_size(path: Path, max_rows: int) -> None:
    """Refuse too many rows before the file is in memory."""
    counts = np.zeros(2, np.int64)
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            codes = np.frombuffer(chunk, np.uint8)
            counts += [np.count_nonzero(codes == ord(character)) for character in "\r\n"]
    if counts.max() > max_rows + MAX_HEADER_ROW:
        check_shape(path.name, counts.max() - 1, 1, max_rows)


def _detect_delimiter(text: str) -> str:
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


def _read_first_rows(text: str, dialect: dict[str, Any], source: str) -> tuple[list[list[str]], list[int]]:
    """Return the rows that can hold the header, and the offset in `text` at which each ends."""
    rows: list[list[str]] = []
    line_ends: list[int] = []
    row_ends: list[int] = []

    def read_line(match: re.Match[str]) -> str:
        line_ends.append(match.end())
        check_shape(source, 1, text.count(dialect["delimiter"].strip(" ") or "\0", *match.span()) + 1)
        return match.group()

    try:
        for row in islice(
            csv.reader(map(read_line, _LINE_PATTERN.finditer(text)), **dialect), MAX_HEADER_ROW
        ):
            rows.append(row)
            row_ends.append(line_ends[-1])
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


def _is_numeric(rows: list[list[str]], index: int) -> bool:
    texts = [row[index].strip() for row in rows if index < len(row)]
    return all(is_na_text(text) or parse_number(text) is not None for text in texts)


def _parse_rows(
    data: bytes, dialect: dict[str, Any], source: str, first_row_number: int, **options: Any
) -> pd.DataFrame:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            return pd.read_csv(
                io.BytesIO(data), skip_blank_lines=False, keep_default_na=False, **dialect, **options
            )
    except pd.errors.ParserError as error:
        if match := re.search(r"fields in line (\d+)", str(error)):
            raise _make_surplus_error(source, int(match[1]) - 2 + first_row_number) from error
        if match := re.search(r"inside string starting at row (\d+)", str(error)):
            location = f"{source}, row {int(match[1]) - 1 + first_row_number}"
            raise InputError(f"{location}: a quote is never closed. Close or remove it.") from error
        raise InputError(f"{source}: {str(error).strip()} Save the table as CSV again.") from error


def _check_surplus_cells(columns: list[np.ndarray], source: str, first_row_number: int) -> None:
    for column in columns:
        for index in np.flatnonzero(pd.notna(column)):
            if format_cell(column[index]):
                raise _make_surplus_error(source, index + first_row_number)


def _make_surplus_error(source: str, row_number: int) -> InputError:
    return InputError(
        f"{source}, row {row_number}: more cells than the header has. Name every column, and quote any "
        "value that contains the delimiter, such as a number with a decimal comma."
    )
