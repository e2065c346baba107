"""Applies a trained model to a table."""

from pathlib import Path

import numpy as np
import pandas as pd

from emorun.core.dataset import Dataset
from emorun.core.errors import InputError, format_names
from emorun.core.patterns import match_names
from emorun.datasets.tables.intervals import find_baseline_rows
from emorun.datasets.tables.labels import match_values
from emorun.datasets.tables.preprocessing import standardize_dataset
from emorun.datasets.tables.roles import Roles, find_roles, read_ids
from emorun.datasets.tables.source import LongTable
from emorun.datasets.tables.unlabelled import OPTIONAL_ROLES, build_unlabelled_dataset, open_unlabelled_table
from emorun.datasets.tables.wide import get_wide_fields
from emorun.features.scaling import Scaler
from emorun.models.arrays import MAX_KERNEL_INPUT
from emorun.models.base import Classifier, FitError
from emorun.readers.audio import AUDIO_SUFFIXES
from emorun.storage.model_file import StoredModel, TablePipeline
from emorun.workflows.predict.ranges import check_ranges, check_raw_ranges
from emorun.workflows.predict.sessions import check_sessions


def predict_table(
    model: StoredModel, pipeline: TablePipeline, classifier: Classifier, data: Path | pd.DataFrame
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the columns that identify each prediction, and its class probabilities."""
    if isinstance(data, Path) and (data.is_dir() or data.suffix.lower() in AUDIO_SUFFIXES):
        raise InputError(
            f"{data} is not a table file, but the model was trained on a table. Pass one; "
            "`emorun extract` makes it from recordings."
        )
    config = pipeline.config
    source = open_unlabelled_table(config, data)
    dataset = build_unlabelled_dataset(
        config, source, model.feature_names, has_intervals=pipeline.interval_count != "none"
    )
    roles = find_roles(source.table, source.settings, OPTIONAL_ROLES)
    if roles.interval:
        _check_intervals(dataset, source, roles, pipeline)
    check_sessions(dataset, source.table, roles, pipeline, model.class_names)
    check_raw_ranges(dataset, pipeline)
    dataset = standardize_dataset(dataset, config.preprocessing.standardization)
    is_out_of_range = check_ranges(dataset, pipeline)
    X = _scale_features(dataset, pipeline.scaler)
    try:
        probabilities = classifier.predict_proba(X)
    except FitError as error:
        raise InputError(
            f"{dataset.source}: {model.candidate} cannot predict these rows ({error}). Check the values, or "
            f"train again if scikit-learn is no longer version {model.versions.get('scikit-learn')}."
        ) from error
    ids = _read_ids(dataset, source, roles)
    return ids.assign(n_imputed=np.isnan(dataset.X).sum(axis=1), out_of_range=is_out_of_range), probabilities


def _check_intervals(dataset: Dataset, source: LongTable, roles: Roles, pipeline: TablePipeline) -> None:
    """Refuse intervals that would give other reactivity scores than those of training."""
    table, settings = source.table, pipeline.config.data
    names = read_ids(table, roles, "interval")[1]
    for key, filters in (("include", settings.include), ("exclude", settings.exclude)):
        for values in (
            values for name, values in filters.items() if table.find_column(name) == roles.interval
        ):
            listed = {names[index] for value in values for index in match_values(value, names)}
            if unused := [name for name in names if (name in listed) != (key == "include")]:
                raise InputError(
                    f"{table.source}: the model was trained without the intervals {format_names(unused)} "
                    f"(data.{key}). Remove those rows."
                )
    if dataset.interval_count != pipeline.interval_count:
        raise InputError(
            f"{table.source}: the number of intervals per trial is {dataset.interval_count}, but was "
            f"{pipeline.interval_count} in training, so the reactivity has another unit. Divide the trials "
            "as in the training table."
        )


def _scale_features(dataset: Dataset, scaler: Scaler) -> np.ndarray:
    if np.isnan(dataset.X).all():
        raise InputError(
            f"{dataset.source}: the model's features ({format_names(dataset.feature_names)}) have no value "
            "in any row. Fill them in."
        )
    with np.errstate(over="ignore"):
        X = scaler.transform(dataset.X)
    if len(invalid_cells := np.argwhere(np.abs(X) > MAX_KERNEL_INPUT)):
        row, column = invalid_cells[0]
        name = dataset.feature_names[column]
        raise InputError(
            f"{dataset.source}, data row {dataset.row_numbers[row]}, column {name!r}: "
            f"{dataset.X[row, column]:g} is more than {MAX_KERNEL_INPUT:g} SDs from the training mean. "
            "Correct it, or empty the cell if the value is missing."
        )
    return X


def _read_ids(dataset: Dataset, source: LongTable, roles: Roles) -> pd.DataFrame:
    """Return the row number of each prediction, and the ids that the table has for it."""
    table, wide_format = source.table, source.settings.wide_format
    columns = {"subject": roles.subject, "stimulus": roles.stimulus, "trial": roles.trial}
    if not roles.trial and not match_names("trial", dataset.feature_names):
        columns["trial"] = table.find_column("trial")
    columns["block"] = roles.block
    if wide_format and "label" in get_wide_fields(wide_format):
        columns["label"] = roles.label  # tells the conditions of a wide row apart
    texts = {role: table.get_text(column) for role, column in columns.items() if column}
    ids = pd.DataFrame({"row_number": source.row_numbers, **texts})
    if not wide_format:
        ids = ids.iloc[dataset.row_numbers - 1]
    elif len(ids) > len(dataset.y):
        # Rows were merged into trials. A baseline without intervals has no prediction.
        is_interval = ~find_baseline_rows(table, roles) if roles.interval else np.ones(len(ids), bool)
        trials = ids.groupby(list(texts), sort=False).ngroup().to_numpy()
        ids = ids[np.isin(trials, trials[is_interval])].drop_duplicates(list(texts))
    if len(ids) != len(dataset.y):
        ids = pd.DataFrame({"row_number": dataset.row_numbers})
    return ids.reset_index(drop=True)
