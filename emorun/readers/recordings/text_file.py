"""A text recording: its first lines, and its columns as arrays of samples."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.core.errors import InputError
from emorun.readers.recordings.size import check_text_size, open_recording
from emorun.readers.tables.cells import is_na_text, parse_number
from emorun.readers.text import detect_encoding

_HEAD_BYTES = 65_536


@dataclass(frozen=True)
class Head:
    """The complete lines at the start of a text file."""

    path: Path
    text: str
    encoding: str


@dataclass(frozen=True)
class Layout:
    """Where the rows of samples are, and how they are written."""

    path: Path
    first_row: int  # the number of lines above the samples
    delimiter: str
    decimal: str = "."
    encoding: str = "utf-8"
    has_empty_samples: bool = False  # whether an empty line is a missing sample, as in a single column

    def locate_row(self, index: int) -> str:
        return f"{self.path}, row {self.first_row + 1 + index}"


def read_head(path: Path) -> Head:
    with open_recording(path) as file:
        data = file.read(_HEAD_BYTES)
    encoding = detect_encoding(data)
    text = re.sub(r"\r\n?", "\n", data.decode(encoding, "replace"))
    if len(data) == _HEAD_BYTES:
        text = text[: text.rfind("\n") + 1]
    return Head(path, text, encoding)


def read_cells(layout: Layout, indices: Iterable[int], body: str | None = None) -> pd.DataFrame:
    """Return the columns `indices` of the file, or of `body`, the text of the rows of samples."""
    used_indices = sorted(set(indices))
    if body is None:
        check_text_size(layout.path)
    with open_recording(layout.path) if body is None else StringIO(body) as source:
        return pd.read_csv(
            source,
            sep=layout.delimiter,
            decimal=layout.decimal,
            encoding=layout.encoding,
            encoding_errors="replace",
            skiprows=layout.first_row if body is None else 0,
            names=range(used_indices[-1] + 1),
            index_col=False,
            usecols=used_indices,
            skipinitialspace=True,
            skip_blank_lines=not layout.has_empty_samples,
        )


def parse_samples(cells: pd.Series, name: str, layout: Layout) -> np.ndarray:
    """Return the column `name` as float64, with NaN for missing samples."""
    if cells.dtype.kind in "fiu":
        return cells.to_numpy(np.float64, copy=True)
    codes, texts = pd.factorize(cells.astype(str).str.strip(), use_na_sentinel=False)
    numbers = [
        np.nan if pd.isna(text) or is_na_text(text) else parse_number(text, layout.decimal) for text in texts
    ]
    if None in numbers:
        code = numbers.index(None)
        raise InputError(
            f"{layout.locate_row(cells.index[np.argmax(codes == code)])}, channel {name!r}: "
            f"{texts[code]!r} is not a number. Correct it, or leave the cell empty."
        )
    return np.array(numbers, np.float64)[codes]
