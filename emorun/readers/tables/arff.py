"""ARFF files, as Weka and openSMILE write them, to a grid of cells.

SciPy's reader rejects string attributes, which openSMILE writes first in every file.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emorun.core.errors import InputError
from emorun.readers.tables.delimited import parse_rows
from emorun.readers.tables.grid import Grid, check_shape, convert_series
from emorun.readers.tables.text_file import TextFile

# A comment, or a quoted value. A quote inside a word, as in O'Brien, starts no value.
_LITERAL_PATTERN = re.compile(r"""%.*|'(?<![^\s,{]')(?:[^'\\]|\\.)*'|"(?<![^\s,{]")(?:[^"\\]|\\.)*\"""")
_ESCAPE_PATTERN = re.compile(r"""\\([\\'"%])""")
_ATTRIBUTE_PATTERN = re.compile(r"@attribute\s+([^\s{]+)\s*(.*)", re.IGNORECASE)
_NUMERIC_TYPES = ("numeric", "real", "integer")
# Starts the index that replaces a quoted value, so that no line holds a quoted delimiter.
_PLACEHOLDER = "\x01"
_MISSING = "?"


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_numeric: bool
    default: str  # its value in a sparse row that omits it


class _LineStream(io.TextIOBase):
    """A text stream that returns one of `lines` on each read."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def read(self, _size: int | None = -1) -> str:
        return next(self._lines, "")


def read_arff(path: Path, max_rows: int) -> Grid:
    """Read dense and sparse rows. Nominal, string and date attributes are text, and `?` is missing."""
    source = path.name
    literals: dict[str, str] = {}
    row_numbers: list[int] = []

    def normalize_rows(lines: Iterator[tuple[int, str]], attributes: list[_Attribute]) -> Iterator[str]:
        for number, line in lines:
            row_numbers.append(number)
            check_shape(source, len(row_numbers), len(attributes), max_rows)
            yield _normalize_row(line, attributes, f"{source}, row {number}") + "\n"
        if not row_numbers:
            raise InputError(f"{source}: the ARFF file has no data rows. Add rows below @data.")

    with TextFile(path).open_text() as text:
        lines = _strip_lines(text, literals)
        attributes = _read_attributes(lines, literals, source)
        frame = parse_rows(
            _LineStream(normalize_rows(lines, attributes)),
            ",",
            source,
            1,
            header=None,
            dtype={index: object for index, item in enumerate(attributes) if not item.is_numeric},
            na_values=[_MISSING, ""],
            quoting=csv.QUOTE_NONE,
        )
    columns = [_restore_literals(convert_series(series), literals) for _, series in frame.items()]
    return Grid(source, [attribute.name for attribute in attributes], columns, row_numbers, ".")


def _strip_lines(lines: Iterable[str], literals: dict[str, str]) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line without its comment. Quoted values move to `literals`."""

    def replace_literal(match: re.Match[str]) -> str:
        if match[0].startswith("%"):
            return ""
        placeholder = f"{_PLACEHOLDER}{len(literals)}"
        literals[placeholder] = _ESCAPE_PATTERN.sub(r"\1", match[0][1:-1])
        return placeholder

    for number, line in enumerate(lines, 1):
        if stripped := _LITERAL_PATTERN.sub(replace_literal, line).strip():
            yield number, stripped


def _read_attributes(
    lines: Iterator[tuple[int, str]], literals: dict[str, str], source: str
) -> list[_Attribute]:
    """Consume `lines` up to `@data`."""
    attributes: list[_Attribute] = []
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@relation":
            continue
        if keyword == "@data" and attributes:
            return attributes
        if not (match := _ATTRIBUTE_PATTERN.fullmatch(line)):
            raise InputError(
                f"{source}, row {number}: expected `@attribute NAME TYPE` or, after the attributes, `@data`. "
                "Correct the ARFF header."
            )
        name, declaration = literals.get(match[1], match[1]), match[2]
        if declaration.lower().startswith("relational"):
            raise InputError(
                f"{source}, row {number}: the relational ARFF attribute {name!r} is not supported. "
                "Save the table with one value per cell."
            )
        is_numeric = declaration.lower().startswith(_NUMERIC_TYPES)
        default = "0" if is_numeric else _MISSING
        if declaration.startswith("{"):
            default = declaration.strip("{}").partition(",")[0].strip()
        attributes.append(_Attribute(name.strip(), is_numeric, default))
        check_shape(source, 1, len(attributes))
    raise InputError(f"{source}: the ARFF header has no `@data` line. Save the whole file again.")


def _normalize_row(line: str, attributes: list[_Attribute], location: str) -> str:
    """Return a data line with one value for each attribute, separated by commas."""
    if line.startswith("@"):
        raise InputError(f"{location}: a second ARFF header, as in files that were concatenated. Remove it.")
    if line.endswith("}") and line.rfind("{") > 0:
        raise InputError(f"{location}: ARFF instance weights are not supported. Remove the final {{weight}}.")
    if line.startswith("{"):
        return _expand_sparse_row(line, attributes, location)
    if line.count(",") != len(attributes) - 1:
        # Weka also separates values by white space, and ignores a final comma.
        line = ",".join(line.replace(",", " ").split())
        if (count := line.count(",") + 1) != len(attributes):
            raise InputError(
                f"{location}: {count} values, but the ARFF header declares {len(attributes)} attributes. "
                "Write `?` for a missing value, and quote any value that contains a comma."
            )
    return line


def _expand_sparse_row(line: str, attributes: list[_Attribute], location: str) -> str:
    values = [attribute.default for attribute in attributes]
    for entry in filter(str.strip, line.strip("{}").split(",")):
        parts = entry.split()
        if len(parts) != 2 or not parts[0].isdecimal() or int(parts[0]) >= len(values) or line[-1] != "}":
            raise InputError(
                f"{location}: not a sparse ARFF row. Write it as {{INDEX VALUE, ...}}, "
                f"with indices from 0 to {len(values) - 1}."
            )
        values[int(parts[0])] = parts[1]
    return ",".join(values)


def _restore_literals(cells: np.ndarray, literals: dict[str, str]) -> np.ndarray:
    if cells.dtype != object:
        return cells
    texts = (cell.strip() if isinstance(cell, str) else cell for cell in cells)
    return np.array(["" if text == _MISSING else literals.get(text, text) for text in texts], dtype=object)
