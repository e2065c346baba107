"""A table config to the Dataset that an experiment runs on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emorun.config.table import PreprocessingSettings, TableConfig
from emorun.core import limits
from emorun.core.dataset import Dataset, Exclusion, combine_codes, encode_values
from emorun.core.errors import InputError
from emorun.datasets.blocks import merge_groups
from emorun.datasets.tables import labels as table_labels
from emorun.datasets.tables.design_columns import find_design_columns
from emorun.datasets.tables.duplicates import check_duplicate_rows
from emorun.datasets.tables.features import read_features, select_feature_columns
from emorun.datasets.tables.intervals import find_baseline_rows, reduce_intervals, resolve_reactivity
from emorun.datasets.tables.label_codes import find_label_codes
from emorun.datasets.tables.preprocessing import (
    aggregate_trials,
    allows_standardization,
    drop_incomplete,
    standardize_dataset,
)
from emorun.datasets.tables.roles import Roles, find_roles, read_ids
from emorun.datasets.tables.source import LongTable, open_long_table, read_design
from emorun.features.reactivity import reduce_groups


def load_table_dataset(config: TableConfig, frame: pd.DataFrame | None = None) -> Dataset:
    """Read, check and preprocess the table of `config`. `frame` replaces the file."""
    source = open_long_table(config.data, config.data.path if frame is None else frame)
    return build_table_dataset(source, config.preprocessing)


def build_table_dataset(source: LongTable, settings: PreprocessingSettings) -> Dataset:
    """Check and preprocess a table that has been read."""
    roles = find_roles(source.table, source.settings)
    source, exclusions, notes = _select_rows(source, roles)
    dataset = replace(read_design(source, roles), exclusions=tuple(exclusions), notes=tuple(notes))
    dataset = _add_features(_add_labels(dataset, source, roles), source, roles)
    dataset = check_duplicate_rows(dataset, source.table)

    if roles.interval:
        dataset = reduce_intervals(dataset, source.table, roles, settings)
    else:
        _check_unused_reactivity(dataset, settings)
    dataset = _encode_classes(drop_incomplete(dataset, settings.missing_values))
    _check_dataset(dataset, settings)
    return standardize_dataset(aggregate_trials(dataset, settings.aggregation), settings.standardization)


def _select_rows(source: LongTable, roles: Roles) -> tuple[LongTable, list[Exclusion], list[str]]:
    """Keep the rows that pass the filters and have a label."""
    table, settings, column = source.table, source.settings, str(roles.label)
    table_labels.check_label_map(table, column, settings.label_map)
    is_kept, exclusions, notes = table_labels.filter_rows(table, settings)
    rows = np.flatnonzero(is_kept)
    has_label = table_labels.find_labelled_rows(table.select_rows(rows), column, settings)
    if not has_label.any():
        raise InputError(f"{table.source}: no row has a label in column {column!r}. Check data.label_column.")
    if unlabelled_rows := rows[~has_label].tolist():
        exclusions += [
            Exclusion("row", str(source.row_numbers[row]), f"no label ({table.locate_row(row)})")
            for row in unlabelled_rows
        ]
        notes.append(f"Rows without a label were left out (n = {len(unlabelled_rows)}).")
    rows = rows[has_label]
    selected = replace(source, table=table.select_rows(rows), row_numbers=source.row_numbers[rows])
    return selected, exclusions, notes + table_labels.describe_classes(column, settings)


def _add_labels(dataset: Dataset, source: LongTable, roles: Roles) -> Dataset:
    """Add the classes, divide the trials by label, and join them into blocks."""
    table, settings, column = source.table, source.settings, str(roles.label)
    y, class_names = table_labels.read_classes(table, column, settings)
    # A rating can vary within a recording, which is then a block with a trial for each bin.
    has_rated_windows = bool(settings.label_bins) and not roles.interval
    trials = combine_codes(dataset.trials, y if has_rated_windows else table.get_categories(column)[0])
    blocks = dataset.trials if has_rated_windows else None
    if roles.block:
        named_blocks = combine_codes(dataset.subjects, dataset.stimuli, read_ids(table, roles, "block")[0])
        blocks = merge_groups(named_blocks, trials if blocks is None else blocks)
    return _encode_classes(replace(dataset, y=y, class_names=class_names, trials=trials, trial_blocks=blocks))


def _add_features(dataset: Dataset, source: LongTable, roles: Roles) -> Dataset:
    table, settings = source.table, source.settings
    labels = table.get_categories(str(roles.label))[0]
    factors = {"label": labels}
    if settings.label_bins:
        factors["class"] = dataset.y
    if roles.stimulus and len(dataset.subject_names) > 1:
        factors["stimulus and the label"] = combine_codes(dataset.stimuli, labels)

    def find_non_responses(columns: dict[str, np.ndarray]) -> dict[str, str]:
        reasons = _find_trial_constants(columns, dataset, source, roles) if roles.interval else {}
        if settings.label_bins:
            reasons |= _find_label_copies(columns, table.get_numbers(str(roles.label)))
        reasons |= find_design_columns(columns, dataset.subjects, dataset.trials, factors)
        # A baseline row has the label of its trial, but not its code.
        rows = ~find_baseline_rows(table, roles) if roles.interval else slice(None)
        others = {name: values[rows] for name, values in columns.items() if name not in reasons}
        return reasons | find_label_codes(
            others, dataset.y[rows], dataset.subjects[rows], dataset.trials[rows]
        )

    names, exclusions = select_feature_columns(table, roles, settings, find_non_responses)
    X = read_features(table, names, settings.na_values)
    return replace(
        dataset,
        X=X,
        feature_names=tuple(names),
        has_missing=np.isnan(X).any(axis=1),
        exclusions=(*exclusions, *dataset.exclusions),
    )


def _find_trial_constants(
    columns: dict[str, np.ndarray], dataset: Dataset, source: LongTable, roles: Roles
) -> dict[str, str]:
    """Find columns that have no reactivity, such as one rating repeated on each row of its trial."""
    find_baseline_rows(source.table, roles)
    return {
        name: "constant within every trial, so it has no reactivity"
        for name, values in columns.items()
        if not (reduce_groups(np.fmax, values, dataset.trials)[dataset.trials] > values).any()
    }


def _find_label_copies(columns: dict[str, np.ndarray], labels: np.ndarray) -> dict[str, str]:
    """Find columns that rise or fall with a numeric label without exception, such as its z-score."""
    order = np.argsort(labels, kind="stable")
    reasons = {}
    for name, values in columns.items():
        steps = np.diff(values[order][np.isfinite(values[order])])
        if len(steps) >= 10 and ((steps >= 0).all() or (steps <= 0).all()):
            reasons[name] = "determined by the label"
    return reasons


def _encode_classes(dataset: Dataset) -> Dataset:
    """Number the classes that are present by first appearance, and check their count."""
    y, codes = encode_values(dataset.y)
    names = tuple(dataset.class_names[code] for code in codes)
    if len(names) < 2:
        raise InputError(
            f"{dataset.source}: the table has a single class, {names[0]!r}, but at least 2 are needed. "
            "Check data.label_column, data.label_map and the row filters."
        )
    remedy = "Check data.label_column, or group its values with data.label_bins or data.label_map."
    limits.check_limit(len(names), limits.MAX_CLASSES, f"{dataset.source}: the number of classes", remedy)
    if variants := dataset.label_dependent:
        if variants.class_index not in codes:
            raise InputError(
                f"{dataset.source}: no row of class {dataset.class_names[variants.class_index]!r} is left. "
                "Set preprocessing.reactivity_label to another class."
            )
        variants = replace(variants, class_index=codes.tolist().index(variants.class_index))
    return replace(dataset, y=y, class_names=names, label_dependent=variants)


def _check_unused_reactivity(dataset: Dataset, settings: PreprocessingSettings) -> None:
    resolve_reactivity(dataset, settings)
    if settings.is_label_dependent:
        raise InputError(
            f"{dataset.source}: preprocessing.reactivity: label-dependent needs interval rows, but "
            "the table has no interval column. Set data.interval_column, or remove label-dependent."
        )


def _check_dataset(dataset: Dataset, settings: PreprocessingSettings) -> None:
    if (is_empty := np.isnan(dataset.X).all(axis=0)).any():
        raise InputError(
            f"{dataset.source}: feature {dataset.feature_names[is_empty.argmax()]!r} has no usable value: "
            "it is empty, or never varies between the intervals of a trial. List it in data.ignore_columns."
        )
    if settings.standardization == "subject" and not allows_standardization(dataset):
        raise InputError(
            f"{dataset.source}: preprocessing.standardization: subject is refused: most subjects have one "
            "label, in all or nearly all of their rows, so it would remove the differences between "
            "the classes. Use `none`."
        )
