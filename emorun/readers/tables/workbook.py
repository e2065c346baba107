"""Excel workbooks to a grid of cells."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from emorun.core import limits
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.readers.tables.cells import detect_decimal, format_cell, normalize_text
from emorun.readers.tables.grid import (
    MAX_HEADER_ROW,
    Grid,
    check_shape,
    count_expected,
    find_header,
)

_SIZE_REMEDY = "Save the table as CSV, or remove unused rows and columns."
_CHUNK_BYTES = 1 << 20
_FILLED_CELL_PATTERN = re.compile(rb' r="([A-Z]+)(\d+)"[^<>/]*>')
_SHARED_STRING_PATTERN = re.compile(rb't="s"[^<>]*><(?:\w+:)?v>(\d+)')


def read_workbook(path: Path, expected_columns: Sequence[str], sheet_name: str | None, max_rows: int) -> Grid:
    """Read the worksheet `sheet_name`, or the only one that holds the expected table."""
    try:
        if zipfile.is_zipfile(path):
            _check_expanded_size(path, max_rows)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _select_sheet(workbook, sheet_name, expected_columns, path.name)
            source = f"{path.name}, sheet {sheet.name}" if len(workbook.sheet_names) > 1 else path.name
            cells = np.array(sheet.to_python(skip_empty_area=False), dtype=object)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path.name}: not a readable workbook ({error}). Save it as xlsx without a password, or as CSV."
        ) from error
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if top < len(cells) and left < cells.shape[1] and _is_below_first_row(cells, top):
            cells[top : bottom + 1, left] = cells[top, left]
    header_index = find_header(cells[:MAX_HEADER_ROW].tolist(), expected_columns, source)
    body = cells[header_index + 1 :]
    return Grid(
        source,
        [format_cell(cell) for cell in cells[header_index]],
        [_convert_column(column) for column in body.T],
        range(header_index + 2, len(cells) + 1),
        detect_decimal(chain.from_iterable(body[:MAX_HEADER_ROW])),
    )


def _is_below_first_row(cells: np.ndarray, row_index: int) -> bool:
    return bool((cells[:row_index] != "").any())


def _convert_column(cells: np.ndarray) -> np.ndarray:
    numbers = np.where(cells == "", np.nan, cells)
    return numbers.astype(np.float64) if set(map(type, numbers)) <= {float, int} else cells


def _select_sheet(
    workbook: CalamineWorkbook, sheet_name: str | None, expected_columns: Sequence[str], source: str
) -> CalamineSheet:
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if sheet_name is not None:
        names = [sheet.name for sheet in worksheets]
        for name in names:
            if normalize_text(name) == normalize_text(sheet_name):
                return workbook.get_sheet_by_name(name, load_merged_cells=True)
        raise InputError(f"{source}: no sheet {sheet_name!r}. {suggest_name(sheet_name, names)}")
    match_counts = {}
    for name in [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        if rows := sheet.to_python(nrows=MAX_HEADER_ROW):
            match_counts[name] = max(count_expected(row, expected_columns) for row in rows)
    names = [name for name, count in match_counts.items() if count == max(match_counts.values())]
    if not names:
        raise InputError(f"{source}: the workbook is empty. It needs a header row and data rows.")
    if len(names) > 1:
        raise InputError(
            f"{source}: several sheets could hold the table ({format_names(names)}). "
            "Set data.sheet, or save that sheet as its own file."
        )
    return sheet if sheet.name == names[0] else _select_sheet(workbook, names[0], expected_columns, source)


def _check_expanded_size(path: Path, max_rows: int) -> None:
    """Refuse a small archive that expands past the limits: the parser allocates each sheet densely."""
    description = f"{path.name}: the uncompressed size in bytes"
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
        if not any(name.lower().startswith("xl/") for name in names):
            raise zipfile.BadZipFile("the archive is not an xlsx file")
        size = sum(archive.getinfo(name).file_size for name in names)
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, description, _SIZE_REMEDY)
        string_lengths = _measure_shared_strings(archive)
        for name in (name for name in names if "worksheets/" in name.lower()):
            n_rows = n_columns = 0
            for chunk in _read_chunks(archive, name, b"row>"):
                if cells := _FILLED_CELL_PATTERN.findall(chunk):
                    n_rows = max(n_rows, int(cells[-1][1]))
                    n_columns = max(n_columns, *map(_parse_column_letters, {cell[0] for cell in cells}))
                indices = map(int, _SHARED_STRING_PATTERN.findall(chunk))
                size += sum(string_lengths[index] for index in indices if index < len(string_lengths))
                check_shape(path.name, n_rows - 1, n_columns, max_rows)
                limits.check_limit(
                    (n_rows - 1) * n_columns,
                    limits.MAX_WORKBOOK_CELLS,
                    f"{path.name}: the number of cells",
                    _SIZE_REMEDY,
                )
                limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, description, _SIZE_REMEDY)


def _measure_shared_strings(archive: zipfile.ZipFile) -> list[int]:
    """Return the length of each string that cells share by index."""
    return [
        len(entry)
        for name in archive.namelist()
        if name.lower().endswith("sharedstrings.xml")
        for chunk in _read_chunks(archive, name, b"</si>")
        for entry in chunk.split(b"</si>")[:-1]
    ]


def _read_chunks(archive: zipfile.ZipFile, name: str, terminator: bytes) -> Iterator[bytes]:
    """Yield a member in chunks that end with `terminator`."""
    parts: list[bytes] = []
    with archive.open(name) as file:
        while chunk := file.read(_CHUNK_BYTES):
            head, separator, tail = chunk.rpartition(terminator)
            if separator:
                yield b"".join([*parts, head, separator])
                parts.clear()
            parts.append(tail)
    yield b"".join(parts)


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
