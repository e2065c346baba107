"""CSV files that a spreadsheet opens without evaluating any cell."""

import re
from typing import BinaryIO

import pandas as pd

# A leading formula character, unless the whole cell is a signed number.
_FORMULA_PATTERN = re.compile(r"(?![+-]\d+(\.\d+)?\Z)\s*[=+\-@]|[\t\r]")


def escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate."""
    return f"'{value}" if isinstance(value, str) and _FORMULA_PATTERN.match(value) else value


def write_csv(file: BinaryIO, table: pd.DataFrame) -> None:
    """Write `table` as UTF-8, with booleans as `true` and `false` and missing values as empty cells."""
    escaped = table.copy(deep=False)
    for name, column in table.items():
        if pd.api.types.is_bool_dtype(column):
            escaped[name] = column.map({True: "true", False: "false"})
        elif not pd.api.types.is_numeric_dtype(column):
            replacements = {value: escape_formula(value) for value in column.dropna().unique()}
            if any(value != replacement for value, replacement in replacements.items()):
                escaped[name] = column.map(replacements)
    header = [escape_formula(name) for name in table.columns]
    escaped.to_csv(file, index=False, header=header, lineterminator="\n", encoding="utf-8")
