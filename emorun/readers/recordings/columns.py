"""Columns of a delimited file as arrays of samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emorun.errors import InputError
from emorun.readers.tables.cells import is_na_text, parse_number


def read_columns(
    path: Path,
    indices: Sequence[int],
    header: Sequence[str],
    first_row: int,
    options: dict[str, Any],
    time_index: int | None = None,
) -> dict[int, np.ndarray]:
    """Return columns as float64 by index. A time column without any number, such as a clock, is omitted."""
    used_indices = sorted({*indices, *([] if time_index is None else [time_index])})
    frame = pd.read_csv(
        path,
        header=None,
        skiprows=first_row,
        usecols=used_indices,
        skipinitialspace=True,
        # In a file with one column, an empty line is a missing sample.
        skip_blank_lines=len(header) > 1,
        encoding_errors="replace",
        **options,
    )
    columns = {}
    for index in used_indices:
        cells = frame.pop(index)
        values, is_text = _parse_cells(cells, options.get("decimal", "."))
        if index not in indices and np.isnan(values).all():
            continue
        for row in np.flatnonzero(is_text)[:1]:
            raise InputError(
                f"{path}, row {first_row + 1 + row}, channel {header[index]!r}: "
                f"{str(cells.iloc[row]).strip()!r} is not a number. Correct it, or leave the cell empty."
            )
        columns[index] = values
    # A row without a time is an empty row, not a sample.
    if time_index in columns and (is_empty := np.isnan(columns[time_index])).any():
        return {index: values[~is_empty] for index, values in columns.items()}
    return columns


def _parse_cells(cells: pd.Series, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of `cells`, and the mask of those that are neither a number nor missing."""
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64, copy=True), np.zeros(len(cells), bool)
    codes, texts = pd.factorize(cells.astype(str).str.strip(), use_na_sentinel=False)
    numbers = [np.nan if pd.isna(text) or is_na_text(text) else parse_number(text, decimal) for text in texts]
    return np.array(numbers, np.float64)[codes], np.array([number is None for number in numbers])[codes]
