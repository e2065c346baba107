"""Proposes the config of a table: roles, features, schemes and grid, with comments on each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from emorun.config.loader import build_config
from emorun.config.table import DataSettings, TableConfig
from emorun.core.dataset import Dataset
from emorun.core.errors import InputError, format_names
from emorun.datasets.tables.intervals import BASELINE
from emorun.datasets.tables.loader import build_table_dataset
from emorun.datasets.tables.preprocessing import allows_standardization
from emorun.datasets.tables.roles import Roles, find_roles
from emorun.datasets.tables.source import LongTable, make_long_table
from emorun.readers.tables.cells import is_na_text
from emorun.readers.tables.table import Table
from emorun.report.config_file import ConfigDraft
from emorun.splits.design import find_scheme_conflict
from emorun.workflows.init.grid import SCHEME_ORDER, Settings, propose_plan
from emorun.workflows.init.roles import NO_COLUMN, ROLES, Column, propose_roles
from emorun.workflows.init.vocabulary import find_non_feature_reason

_MAX_FACTOR_LEVELS = 8
_MAX_CODE_LEVELS = 4
_MAX_FACTOR_SUGGESTIONS = 5
_MISSING_VALUE_CODES = (-9, -99, -999, -9999, 999, 9999)
_MIN_CODE_DISTANCE = 10  # in standard deviations of the column's other values


def propose_table_config(
    table: Table, data: Mapping[str, Any], overrides: Sequence[str], source: str
) -> ConfigDraft:
    """Complete `data`, the keys that the user gave, to a config on which `overrides` are applied."""
    data_overrides = [text for text in overrides if text.strip().startswith("data.")]
    other_overrides = [text for text in overrides if text not in data_overrides]

    def create_config(settings: Settings, overrides: Sequence[str] = other_overrides) -> TableConfig:
        return cast(TableConfig, build_config(settings, overrides, source=source))

    given = create_config({"data": data}, data_overrides).data
    long_table, roles = _assign_roles(table, given)
    reasons = {} if given.feature_columns else _find_non_features(long_table, roles)
    settings = long_table.settings
    preprocessing = {"missing_values": "impute"} | ({"reactivity": "max-abs"} if roles.interval else {})
    base = {"data": settings.model_dump(exclude_unset=True), "preprocessing": preprocessing}
    ignoring = settings.model_copy(update={"ignore_columns": [*settings.ignore_columns, *reasons]})
    dataset = _build_dataset(replace(long_table, settings=ignoring), create_config(base), roles)

    base["data"]["feature_columns"] = list(dataset.feature_names)
    common = {"tuning": "nested", "n_permutations": 0, "seed": 0}
    config = propose_plan(dataset, lambda grid: create_config(base | grid | common)).config
    excluded = {
        item.name: reasons.get(item.name, item.reason) for item in dataset.exclusions if item.kind == "column"
    }
    return ConfigDraft(
        settings=_dump_settings(config),
        comments=_describe_roles(dataset, roles, settings, given),
        feature_comments=_find_coded_features(long_table, dataset),
        excluded_columns=excluded,
        unsupported_schemes={
            scheme: _describe_omission(dataset, scheme)
            for scheme in SCHEME_ORDER
            if scheme not in (config.cv or {})
        },
        suggestions=[
            *_suggest_missing_codes(long_table, dataset),
            *_suggest_rare_classes(dataset, roles, settings),
            *_suggest_filters(long_table, roles, list(excluded)),
        ],
        allows_standardization=len(dataset.subject_names) > 1 and allows_standardization(dataset),
    )


def _assign_roles(table: Table, given: DataSettings) -> tuple[LongTable, Roles]:
    """Return the table in long format, with settings that name every role."""
    values = given.model_dump(exclude_unset=True)
    declined_roles = [role for role in ROLES[2:] if values.get(f"{role}_column") == NO_COLUMN]
    for role in declined_roles:
        del values[f"{role}_column"]
    values |= propose_roles(table, given)
    # A column named `interval` takes that role unless it is ignored.
    has_interval = "interval_column" in values or "{interval}" in values.get("wide_format", "")
    if not has_interval and (name := table.find_column("interval")) and name not in values.values():
        values["ignore_columns"] = list(dict.fromkeys([*given.ignore_columns, name]))
    long_table = make_long_table(table, DataSettings.model_validate(values))
    return long_table, find_roles(long_table.table, long_table.settings)


def _find_non_features(source: LongTable, roles: Roles) -> dict[str, str]:
    """Return the reason for each column whose name says that it is not a response."""
    names = [name for name in source.table.column_names if not roles.get_role(name)]
    reasons = {name: reason for name in names if (reason := find_non_feature_reason(name))}
    if not roles.interval and (name := source.table.find_column("interval")) in reasons:
        reasons[str(name)] = f"not used for reactivity, which needs `{BASELINE}` rows"
    return reasons


def _build_dataset(source: LongTable, config: TableConfig, roles: Roles) -> Dataset:
    try:
        return build_table_dataset(source, config.preprocessing)
    except InputError as error:
        found = format_names(f"{role} {column!r}" for role, column in vars(roles).items() if column)
        opt_out = f" `--interval {NO_COLUMN}` uses the rows as they are." if roles.interval else ""
        raise InputError(
            f"{error}\nThe roles were: {found}. Change a role with its option, such as --label COLUMN, and "
            f"any key with --set, such as --set data.ignore_columns=[notes].{opt_out}"
        ) from error


def _dump_settings(config: TableConfig) -> Settings:
    """Return the keys that were set, in their short forms."""
    settings = config.model_dump(mode="json", exclude_unset=True)
    settings["tuning"] = config.tuning[0] if len(config.tuning) == 1 else config.tuning
    if list(rules := settings.get("preprocessing", {}).get("reactivity", {})) == ["default"]:
        settings["preprocessing"]["reactivity"] = rules["default"]
    settings.setdefault("cv", {"subject": {}})
    settings.setdefault("models", {model: {} for model in config.models})
    return settings


def _describe_roles(
    dataset: Dataset, roles: Roles, settings: DataSettings, given: DataSettings
) -> dict[str, str]:
    """Return a comment for each role key."""
    classes = format_names(dataset.class_names, 8)
    comments = {
        "subject_column": f"{len(dataset.subject_names)} subjects",
        "label_column": f"{dataset.n_classes} classes: {classes}",
        "stimulus_column": f"{len(dataset.stimulus_names)} values: {format_names(dataset.stimulus_names, 4)}",
        "trial_column": f"{dataset.trials.max() + 1} trials; no fold divides one",
        "block_column": f"joins the trials into {dataset.blocks.max() + 1} blocks; no fold divides one",
        "interval_column": f"each trial's `{BASELINE}` row and interval rows become one row of changes",
        "wide_format": f"one row per subject; classes: {classes}",
    }
    if settings.label_bins and not given.label_bins:
        comments["label_bins"] = f"lower bounds that split {roles.label} at its median; set your own"
    return comments


def _describe_omission(dataset: Dataset, scheme: str) -> str:
    if conflict := find_scheme_conflict(dataset, scheme):
        return f"not possible: {conflict.split('. ')[0]}"
    if scheme == "leave-one-out":
        return "scores noise below chance; only for comparison with Kolodyazhniy et al. (2011)"
    return "possible; adds to the time"


def _find_coded_features(source: LongTable, dataset: Dataset) -> dict[str, str]:
    """Return a comment for each feature with so few integer values that it may code a factor."""
    comments = {}
    for name in dataset.feature_names:
        column = Column(source.table, name, source.settings.na_values)
        if column.is_discrete and (count := len(np.unique(np.asarray(column.numbers)))) <= _MAX_CODE_LEVELS:
            comments[name] = f"has only {count} values; delete it if it codes a condition"
    return comments


def _suggest_rare_classes(
    dataset: Dataset, roles: Roles, settings: DataSettings
) -> Iterator[tuple[str, Any, str]]:
    """Offer to exclude classes of a single trial, which no fold can both train and test."""
    counts = np.bincount(dataset.y[np.unique(dataset.trials, return_index=True)[1]])
    names = [name for name, count in zip(dataset.class_names, counts, strict=True) if count == 1]
    if names and not (settings.exclude or settings.label_bins or settings.label_map):
        reason = f"the label {format_names(names, 5)} has a single trial, and may be misspelt"
        yield "exclude", {roles.label: names}, reason


def _suggest_filters(source: LongTable, roles: Roles, names: list[str]) -> Iterator[tuple[str, Any, str]]:
    """Offer a row filter for the further factors of the design, whose levels a run pools."""
    if source.settings.include:
        return
    table = source.table
    labels = table.get_categories(str(roles.label))[0]
    columns = (Column(table, name, ()) for name in names if name not in source.settings.exclude)
    factors = [
        column for column in columns if column.is_discrete and 1 < len(column.values) <= _MAX_FACTOR_LEVELS
    ]
    # A filter on a column that the label determines would only remove classes.
    factors = [
        column
        for column in factors
        if (pd.Series(table.get_text(column.name)).groupby(labels).nunique() > 1).any()
    ]
    for column in factors[:_MAX_FACTOR_SUGGESTIONS]:
        reason = f"{column.name} has the levels {format_names(column.values)}, which are pooled"
        yield "include", {column.name: column.values[:1]}, reason


def _suggest_missing_codes(source: LongTable, dataset: Dataset) -> Iterator[tuple[str, Any, str]]:
    """Offer `na_values` for a class such as NA, and for a code such as -99 far from its column's values."""
    if source.settings.na_values:
        return
    columns = {name: "the label" for name in dataset.class_names if is_na_text(name)}
    for name in dataset.feature_names:
        values = source.table.parse_numbers(name)[0]
        is_code = np.isin(values, _MISSING_VALUE_CODES)
        others = values[~is_code & ~np.isnan(values)]
        if is_code.any() and len(others) > 1:
            for code in np.unique(values[is_code]):
                if np.abs(others - code).min() > _MIN_CODE_DISTANCE * others.std():
                    columns.setdefault(f"{code:g}", name)
    if columns:
        found = format_names(f"{code} in {name}" for code, name in columns.items())
        yield "na_values", list(columns), f"{found} may mark missing values, but counts as data"
