"""Label-free steps that precede the folds: missing values, aggregation and subject standardisation."""

from dataclasses import replace

import numpy as np

from emorun.core.dataset import Dataset, Exclusion, combine_codes
from emorun.core.errors import InputError
from emorun.features.reactivity import average_groups, reduce_groups
from emorun.features.scaling import replace_labels, standardize_subjects

# A subject has nearly one label if one class holds more than this share of their class-weighted rows.
_MAX_CLASS_SHARE = 0.8


def merge_trials(dataset: Dataset, X: np.ndarray) -> Dataset:
    """Return one row per trial, with the features `X` (n_trials, n_features)."""
    has_missing = reduce_groups(np.logical_or, dataset.has_missing, dataset.trials) | np.isnan(X).any(axis=1)
    first_rows = np.unique(dataset.trials, return_index=True)[1]
    return replace(dataset.select_rows(first_rows), X=X, has_missing=has_missing)


def drop_incomplete(dataset: Dataset, missing_values: str) -> Dataset:
    """Apply `drop-rows` or `drop-subjects`. Under `impute`, each fold fills in its own values."""
    if missing_values == "impute" or not dataset.has_missing.any():
        return dataset
    if missing_values == "drop-rows":
        kind, is_dropped = "row", dataset.has_missing
        names = [str(number) for number in dataset.row_numbers[is_dropped]]
    else:
        subjects = np.unique(dataset.subjects[dataset.has_missing])
        kind, is_dropped = "subject", np.isin(dataset.subjects, subjects)
        names = [dataset.subject_names[code] for code in subjects]
    if is_dropped.all():
        raise InputError(
            f"{dataset.source}: preprocessing.missing_values: {missing_values} leaves no rows, since every "
            f"{kind} has a missing value. Use impute, or list incomplete columns in data.ignore_columns."
        )
    return replace(
        dataset.select_rows(~is_dropped),
        exclusions=(*dataset.exclusions, *(Exclusion(kind, name, "missing values") for name in names)),
        notes=(*dataset.notes, f"{kind.capitalize()}s with missing values were left out (n = {len(names)})."),
    )


def aggregate_trials(dataset: Dataset, aggregation: str) -> Dataset:
    """Average the observed values of each trial under `aggregation: mean`."""
    if aggregation == "none" or dataset.trials.max() + 1 == len(dataset.trials):
        return dataset
    merged = merge_trials(dataset, average_groups(dataset.X, dataset.trials))
    note = f"The rows of each trial were averaged ({len(dataset.y)} rows, {len(merged.y)} trials)."
    return replace(merged, notes=(*dataset.notes, note))


def allows_standardization(dataset: Dataset) -> bool:
    """Whether the classes differ within at least half of the subjects, so that centring keeps the effect.

    Rows are weighted by class: a class that is equally rare in every subject shifts all means alike.
    """
    weights = 1 / np.bincount(dataset.y)[dataset.y]
    cells = combine_codes(dataset.subjects, dataset.y)
    largest = reduce_groups(np.maximum, np.bincount(cells, weights)[cells], dataset.subjects)
    shares = (largest / np.bincount(dataset.subjects, weights)).round(9)
    return bool(2 * np.count_nonzero(shares > _MAX_CLASS_SHARE) <= len(shares))


def standardize_dataset(dataset: Dataset, standardization: str) -> Dataset:
    """Complete any label-dependent features, and apply `standardization: subject`."""
    if dataset.label_dependent:
        dataset = replace_labels(dataset, dataset.y, standardization)
    elif standardization == "subject":
        dataset = replace(dataset, X=standardize_subjects(dataset.X, dataset.subjects))
    if standardization == "none":
        return dataset
    note = (
        "Each feature was z-scored within each subject. This uses no labels, but assumes that a new "
        "subject's whole session is available before any of it is classified."
    )
    return replace(dataset, notes=(*dataset.notes, note))
