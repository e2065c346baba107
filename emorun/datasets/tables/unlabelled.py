"""A table without labels to the Dataset that a trained model predicts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset, combine_codes
from emorun.core.errors import InputError, format_names
from emorun.core.patterns import match_names
from emorun.datasets.tables.features import read_features
from emorun.datasets.tables.intervals import find_baseline_rows, reduce_intervals
from emorun.datasets.tables.preprocessing import aggregate_trials
from emorun.datasets.tables.roles import Roles, find_roles, get_role_names, read_ids
from emorun.datasets.tables.source import LongTable, open_long_table, read_design
from emorun.datasets.tables.wide import get_wide_fields
from emorun.readers.tables.table import Table

# A new table needs the column of one of these roles only if a preprocessing step uses it.
OPTIONAL_ROLES = ("label", "subject", "stimulus", "trial", "block")


def open_unlabelled_table(config: TableConfig, data: Path | pd.DataFrame) -> LongTable:
    """Read and reshape new `data` as `config` describes. Row filters do not apply."""
    return open_long_table(config.data.model_copy(update={"include": {}, "exclude": {}}), data)


def build_unlabelled_dataset(
    config: TableConfig,
    source: LongTable,
    feature_names: Sequence[str],
    *,
    has_intervals: bool | None = None,
) -> Dataset:
    """Apply the preprocessing of `config` to `source`, with the features in the given order.

    Subject standardisation is left to the caller, which checks the rows first.
    Missing values stay NaN. `y` is all zeros and `class_names` is empty.
    `has_intervals` states whether the training table had an interval column; `source` must then agree.
    """
    settings = config.preprocessing
    if settings.is_label_dependent:
        raise InputError(
            "preprocessing.reactivity: label-dependent cannot be computed without labels. Use max-abs."
        )
    table = source.table
    roles = _find_needed_roles(source, config, has_intervals)
    missing_names = [name for name in feature_names if table.find_column(name) is None]
    remedy = "The model needs this feature."
    if len(missing_names) > 1:
        remedy += f" Also missing: {format_names(missing_names[1:])}."
    columns = [table.require_column(name, remedy) for name in feature_names]
    X = read_features(table, columns, config.data.na_values, "Correct it, or list it in data.na_values.")
    dataset = replace(
        read_design(source, roles),
        X=X,
        feature_names=tuple(feature_names),
        has_missing=np.isnan(X).any(axis=1),
    )
    dataset = replace(dataset, trials=_find_trials(dataset, source, roles, settings.aggregation))
    if roles.interval:
        # The rules of training features that the model does not use are irrelevant here.
        rules = {
            key: rule
            for key, rule in settings.reactivity.items()
            if match_names(key, ["default", *feature_names])
        }
        dataset = reduce_intervals(dataset, table, roles, settings.model_copy(update={"reactivity": rules}))
    return aggregate_trials(dataset, settings.aggregation)


def _find_needed_roles(source: LongTable, config: TableConfig, has_intervals: bool | None) -> Roles:
    """Find the role columns, and require those that a preprocessing step uses."""
    table, names = source.table, get_role_names(source.settings)
    roles = find_roles(table, source.settings, OPTIONAL_ROLES)
    if has_intervals:
        table.require_column(names["interval"], "The model was trained on baseline and interval rows.")
    elif has_intervals is not None and roles.interval:
        raise InputError(
            f"{table.source}: column {roles.interval!r} marks baseline and interval rows, but the model was "
            "trained on a table without them. Prepare this table like the training table."
        )
    if roles.interval or config.preprocessing.standardization == "subject":
        table.require_column(names["subject"], "The model standardises the features within each subject.")
    elif config.preprocessing.aggregation == "none":
        # No step groups the rows, so incomplete or inconsistent ids are no error.
        return replace(roles, subject=None, stimulus=None, trial=None)
    return roles


def _find_trials(dataset: Dataset, source: LongTable, roles: Roles, aggregation: str) -> np.ndarray:
    """Delimit the trials without a label: by wide column, by baseline row, or by trial id."""
    table, wide_format = source.table, source.settings.wide_format
    if not roles.interval and aggregation == "none":
        return np.arange(table.n_rows)
    if wide_format and "label" in get_wide_fields(wide_format):
        return combine_codes(dataset.trials, table.get_categories(str(roles.label))[0])
    if roles.interval:
        return _split_at_baselines(dataset.trials, table, roles)
    remedy = "The model averages the rows of each trial, so each row needs the id of its trial."
    roles = replace(roles, trial=roles.trial or table.require_column("trial", remedy))
    trials = combine_codes(dataset.trials, read_ids(table, roles, "trial")[0])
    if roles.label and combine_codes(trials, table.get_categories(roles.label)[0]).max() > trials.max():
        raise InputError(
            f"{table.source}: rows with one id in column {roles.trial!r} differ in {roles.label!r}. {remedy}"
        )
    return trials


def _split_at_baselines(groups: np.ndarray, table: Table, roles: Roles) -> np.ndarray:
    """Start a trial at each baseline row, in the groups that have several.

    If the row order does not delimit the trials, a complete label column does, as in training.
    """
    baselines = pd.Series(find_baseline_rows(table, roles)).groupby(groups)
    positions = baselines.cumsum().where(baselines.transform("sum") > 1, 1).to_numpy(np.int64)
    trials = combine_codes(groups, positions)
    is_repeated = pd.Series(combine_codes(trials, read_ids(table, roles, "interval")[0])).duplicated()
    if (is_misplaced := (positions == 0) | is_repeated.to_numpy()).any():
        index = int(is_misplaced.argmax())
        if roles.label and all(table.get_text(roles.label)):
            return combine_codes(groups, table.get_categories(roles.label)[0])
        raise InputError(
            f"{table.locate_row(index)}: this interval does not follow the baseline of its trial. Without "
            "labels, each baseline row starts a trial: order the rows by trial, with the baseline first."
        )
    return trials
