"""Baseline and interval rows to one row of reactivity scores for each trial."""

from dataclasses import replace

import numpy as np

from emorun.config.table import PreprocessingSettings
from emorun.core.dataset import Dataset, Exclusion, LabelDependentFeatures, combine_codes
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.core.patterns import match_names
from emorun.datasets.tables.labels import match_values
from emorun.datasets.tables.preprocessing import merge_trials
from emorun.datasets.tables.roles import Roles, read_ids
from emorun.features import reactivity
from emorun.readers.tables.cells import normalize_text
from emorun.readers.tables.table import Table

BASELINE = "baseline"

_RULE_DESCRIPTIONS = {
    "max-abs": "the largest change with its sign",
    "max": "the largest increase",
    "min": "the largest decrease",
    "mean": "the mean change",
    "label-dependent": "the largest change in a direction that depends on the label",
}


def find_baseline_rows(table: Table, roles: Roles) -> np.ndarray:
    """Return the mask of the baseline rows."""
    codes, names = read_ids(table, roles, "interval")
    is_baseline = np.isin(codes, match_values(BASELINE, names))
    if is_baseline.all() or not is_baseline.any():
        raise InputError(
            f"{table.source}: column {roles.interval!r} must mark each trial's rows as `{BASELINE}` or as an "
            f"interval, but it has only {format_names(names, 8)}. Give each trial a baseline row with that "
            "trial's label, or list the column in data.ignore_columns to use the rows as they are."
        )
    return is_baseline


def resolve_reactivity(dataset: Dataset, settings: PreprocessingSettings) -> list[str]:
    """Return the reactivity rule of each feature. A feature's own name overrides a pattern."""
    names = dataset.feature_names
    rules = dict.fromkeys(names, settings.reactivity.get("default", "max-abs"))
    for key in sorted(settings.reactivity, key=lambda key: "*" not in key):
        matches = match_names(key, names)
        # The shipped study names the published measures, and runs on any table.
        if not matches and key != "default" and not match_names(key, reactivity.PHYSIOLOGY_MEASURES):
            raise InputError(
                f"{dataset.source}: preprocessing.reactivity: no feature matches {key!r}. "
                f"{suggest_name(key, names)}"
            )
        rules |= dict.fromkeys(matches, settings.reactivity[key])
    return list(rules.values())


def reduce_intervals(
    dataset: Dataset, table: Table, roles: Roles, settings: PreprocessingSettings
) -> Dataset:
    """Return one row per trial of `dataset`, whose rows are those of `table`.

    Under label-dependent reactivity, `preprocessing.replace_labels` completes `X`.
    """
    is_baseline = find_baseline_rows(table, roles)
    interval_counts = _count_intervals(dataset, table, roles, is_baseline)
    is_standardized = interval_counts.max() > 1
    subjects = dataset.subjects if is_standardized else None
    changes = reactivity.compute_changes(dataset.X, is_baseline, dataset.trials, subjects)
    rules = resolve_reactivity(dataset, settings)
    X = reactivity.compute_reactivity(changes, dataset.trials, _direct_rules(dataset, rules, "min", "max"))
    reduced = replace(merge_trials(dataset, X), interval_count="several" if is_standardized else "one")
    notes = _describe_reactivity(dataset, rules, is_standardized)
    if "label-dependent" in rules:
        class_index = _find_reactivity_class(dataset, settings.reactivity_label)
        class_rules = _direct_rules(dataset, rules, "max", "min")
        X_class = reactivity.compute_reactivity(changes, dataset.trials, class_rules)
        reduced = replace(reduced, label_dependent=LabelDependentFeatures(class_index, X_class, X))
        notes.append(
            f"That direction was an increase for {dataset.class_names[class_index]} and a decrease for the "
            "other classes (reversed for PEP, pCO2 and FT), which leaks the label into the features."
        )
    exclusions = [
        Exclusion("row", str(number), "a baseline without intervals")
        for number in reduced.row_numbers[interval_counts == 0]
    ]
    reduced = replace(reduced, notes=(*dataset.notes, *notes), exclusions=(*dataset.exclusions, *exclusions))
    return reduced.select_rows(interval_counts > 0)


def _count_intervals(dataset: Dataset, table: Table, roles: Roles, is_baseline: np.ndarray) -> np.ndarray:
    """Count each trial's intervals, after checking that none repeats and that most trials have a baseline."""
    intervals, names = read_ids(table, roles, "interval")
    cells = combine_codes(dataset.trials, intervals)
    if len(invalid_rows := np.flatnonzero(cells != np.arange(len(cells)))):
        index = invalid_rows[0]
        raise InputError(
            f"{table.locate_row(index)}: interval {names[intervals[index]]!r} occurs twice in one trial. "
            "Remove the row, or set data.stimulus_column or data.trial_column to the column that tells "
            "the trials apart."
        )
    counts = np.bincount(dataset.trials[~is_baseline], minlength=dataset.trials.max() + 1)
    lacks_baseline = (counts > 0) & ~np.isin(np.arange(len(counts)), dataset.trials[is_baseline])
    if 2 * lacks_baseline.sum() >= np.count_nonzero(counts):
        raise InputError(
            f"{table.locate_row(int(lacks_baseline[dataset.trials].argmax()))}: this trial has no "
            f"baseline row ({lacks_baseline.sum()} trials have none). Give each trial a baseline row with "
            "that trial's subject, stimulus and label."
        )
    return counts


def _direct_rules(dataset: Dataset, rules: list[str], direction: str, reversed_direction: str) -> list[str]:
    """Replace `label-dependent` by `direction`, or by `reversed_direction` for the reversed measures."""
    reversed_names = set(map(normalize_text, reactivity.REVERSED_MEASURES))
    directions = [
        reversed_direction if normalize_text(name) in reversed_names else direction
        for name in dataset.feature_names
    ]
    return [new if rule == "label-dependent" else rule for rule, new in zip(rules, directions, strict=True)]


def _find_reactivity_class(dataset: Dataset, label: str | None) -> int:
    indices = match_values(label or "fear", dataset.class_names)
    if label and not indices:
        raise InputError(
            f"{dataset.source}: preprocessing.reactivity_label: no class {label!r}. "
            f"{suggest_name(label, dataset.class_names)}"
        )
    return indices[0] if indices else 0


def _describe_reactivity(dataset: Dataset, rules: list[str], is_standardized: bool) -> list[str]:
    unit = (
        "and divided by the subject's within-trial standard deviation, pooled over that subject's trials"
        if is_standardized
        else "in its original unit, since one interval per trial gives no within-trial standard deviation"
    )
    names: dict[str, list[str]] = {}
    for name, rule in zip(dataset.feature_names, rules, strict=True):
        names.setdefault(_RULE_DESCRIPTIONS[rule], []).append(name)
    clauses = [f"{rule} for {format_names(features)}" for rule, features in names.items()]
    return [
        f"Each interval mean was expressed as a change from its trial's baseline {unit}.",
        f"A trial's reactivity was {'; '.join(clauses if len(names) > 1 else names)}.",
    ]
