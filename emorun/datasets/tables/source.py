"""The table that a config names, in long format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.config.base import SYNTHETIC_PATH
from emorun.config.table import DataSettings
from emorun.core.dataset import Dataset, combine_codes
from emorun.datasets.tables.roles import Roles, get_role_names, read_ids
from emorun.datasets.tables.synthetic import simulate_physiology
from emorun.datasets.tables.wide import get_wide_fields, reshape_wide
from emorun.readers.tables.table import Table, convert_frame, read_table


@dataclass(frozen=True)
class LongTable:
    """A table with one condition per row, and the settings that describe it."""

    table: Table
    row_numbers: np.ndarray  # the data row of the input that each row comes from
    settings: DataSettings
    is_synthetic: bool


def open_long_table(settings: DataSettings, data: Path | pd.DataFrame) -> LongTable:
    """Read `data`, and reshape it if `settings.wide_format` is set."""
    is_synthetic = isinstance(data, Path) and data == SYNTHETIC_PATH
    return make_long_table(read_source(settings, data), settings, is_synthetic)


def read_source(settings: DataSettings, data: Path | pd.DataFrame, header_names: Sequence[str] = ()) -> Table:
    """Read `data` as it is saved. `header_names` help the role columns to identify the header."""
    if isinstance(data, pd.DataFrame):
        return convert_frame(data, decimal=settings.decimal)
    if data == SYNTHETIC_PATH:
        return convert_frame(simulate_physiology(), "synthetic dataset")
    names = [*get_role_names(settings).values(), *settings.include, *settings.exclude, *header_names]
    return read_table(data, names, sheet=settings.sheet, decimal=settings.decimal)


def make_long_table(table: Table, settings: DataSettings, is_synthetic: bool = False) -> LongTable:
    """Reshape `table` if `settings.wide_format` is set."""
    source_rows = np.arange(table.n_rows)
    if settings.wide_format:
        if "trial" in get_wide_fields(settings.wide_format):
            settings = settings.model_copy(update={"trial_column": settings.trial_column or "trial"})
        table, source_rows = reshape_wide(table, settings, str(settings.wide_format))
    return LongTable(table, source_rows + 1, settings, is_synthetic)


def read_design(source: LongTable, roles: Roles) -> Dataset:
    """Return the rows without features or labels; a trial is a subject, stimulus and trial id."""
    table = source.table
    subjects, subject_names = read_ids(table, roles, "subject")
    stimuli, stimulus_names = read_ids(table, roles, "stimulus")
    return Dataset(
        X=np.empty((table.n_rows, 0)),
        y=np.zeros(table.n_rows, np.int64),
        subjects=subjects,
        stimuli=stimuli,
        trials=combine_codes(subjects, stimuli, read_ids(table, roles, "trial")[0]),
        feature_names=(),
        class_names=(),
        subject_names=subject_names or ("",),
        stimulus_names=stimulus_names,
        row_numbers=source.row_numbers,
        has_missing=np.zeros(table.n_rows, bool),
        source=table.source,
        is_synthetic=source.is_synthetic,
    )
