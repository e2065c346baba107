"""SPSS data files to a grid of cells."""

from pathlib import Path

import pandas as pd

from emorun.core.errors import InputError, import_extra
from emorun.readers.tables.grid import Grid, check_shape, convert_series


def read_spss(path: Path, max_rows: int) -> Grid:
    """Read a sav file. A variable with a value label for each of its values is text."""
    pyreadstat = import_extra("pyreadstat", "spss")
    try:
        metadata = pyreadstat.read_sav(str(path), metadataonly=True)[1]
        check_shape(path.name, metadata.number_rows or 0, metadata.number_columns, max_rows)
        frame, metadata = pyreadstat.read_sav(str(path))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        raise InputError(f"{path.name}: not a readable SPSS file ({error}). Save it again as sav.") from error
    check_shape(path.name, len(frame), len(frame.columns), max_rows)
    columns = [
        convert_series(_apply_value_labels(series, metadata.variable_value_labels.get(name, {})))
        for name, series in frame.items()
    ]
    return Grid(path.name, list(frame.columns), columns, range(1, len(frame) + 1))


def _apply_value_labels(series: pd.Series, labels: dict[object, str]) -> pd.Series:
    """Keep the numbers of a scale on which only some values, such as its ends, have a label."""
    return series.map(labels) if labels and series.dropna().isin(list(labels)).all() else series
