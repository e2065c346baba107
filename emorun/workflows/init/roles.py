"""Proposes a table's role columns from their names and values, and refuses where several fit equally."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from emorun.config.table import BLOCK_COLUMN, DataSettings
from emorun.core import limits
from emorun.core.dataset import combine_codes
from emorun.core.errors import InputError, format_names
from emorun.core.patterns import match_names
from emorun.datasets.tables.intervals import BASELINE
from emorun.readers.tables.cells import normalize_text
from emorun.readers.tables.table import Table
from emorun.workflows.init import vocabulary
from emorun.workflows.init.wide import propose_wide_format

ROLES = ("subject", "label", "stimulus", "trial", "interval")
NO_COLUMN = "none"  # as the column of an optional role: do not propose one

_MAX_UNBINNED_RATINGS = 3
_MAX_CLASS_CODES = 12
_MAX_LISTED_COLUMNS = 15


@dataclass(frozen=True)
class Column:
    """The properties of a column that suggest its role, each computed on first use."""

    table: Table
    name: str
    na_values: Sequence[str]

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The observed values, or None if the column has text."""
        numbers, is_text = self.table.parse_numbers(self.name, self.na_values)
        return None if is_text.any() else numbers[np.isfinite(numbers)]

    @cached_property
    def is_discrete(self) -> bool:
        return self.numbers is None or bool(len(self.numbers) and (self.numbers % 1 == 0).all())

    @cached_property
    def _categories(self) -> tuple[np.ndarray, np.ndarray]:
        codes, texts = pd.factorize(self.table.get_text(self.name))
        folded_codes = pd.factorize(np.array([normalize_text(text) for text in texts], object))[0]
        return folded_codes[codes], texts[np.unique(folded_codes, return_index=True)[1]]

    @property
    def codes(self) -> np.ndarray:
        return self._categories[0]

    @cached_property
    def values(self) -> list[str]:
        """The distinct non-empty values."""
        return [text for text in self._categories[1] if text]

    @property
    def levels(self) -> list[str]:
        """The values of a text column that has few enough to be classes."""
        return self.values if self.numbers is None and len(self.values) <= limits.MAX_CLASSES else []

    @property
    def is_unique(self) -> bool:
        return len(self.values) == self.table.n_rows

    def describe_values(self) -> str:
        return f"{self.name!r} ({len(self.values)} values: {format_names(self.values[:3])})"


Rule = Callable[[Column], bool]


def propose_roles(table: Table, settings: DataSettings) -> dict[str, Any]:
    """Return the `data` keys of the roles, with `wide_format` and `label_bins`. Keys in `settings` stay."""
    proposer = _RoleProposer(table, settings)
    subject = proposer.choose_subject()
    wide_format = settings.wide_format
    if subject.is_unique and not wide_format and "label" not in proposer.given:
        wide_format = propose_wide_format(table, settings.model_copy(update={"subject_column": subject.name}))
    if wide_format and "{label}" in wide_format:
        return {"subject_column": subject.name, "wide_format": wide_format}
    proposer.check_subject(subject, is_wide=bool(wide_format))
    label = proposer.choose_label()
    if not wide_format:
        proposer.choose_optional_roles(
            is_rated=bool(settings.label_bins) or (not settings.label_map and _is_rating(label))
        )
    proposal: dict[str, Any] = {f"{role}_column": column.name for role, column in proposer.chosen.items()}
    if not settings.block_column and (block := table.find_column(BLOCK_COLUMN)):
        proposal["block_column"] = block
    if not (settings.label_map or settings.label_bins) and _is_rating(label):
        proposal["label_bins"] = _split_at_median(label)
    return proposal


class _RoleProposer:
    def __init__(self, table: Table, settings: DataSettings) -> None:
        self.table = table
        self.settings = settings
        names = table.column_names
        ignored = {name for pattern in settings.ignore_columns for name in match_names(pattern, names)}
        self.columns = {name: Column(table, name, settings.na_values) for name in names}
        self.given = {
            role: getattr(settings, f"{role}_column")
            for role in ROLES
            if f"{role}_column" in settings.model_fields_set
        }
        self.unavailable = ignored | {
            table.find_column(name) for name in (*self.given.values(), BLOCK_COLUMN)
        }
        self.chosen: dict[str, Column] = {}

    def choose_subject(self) -> Column:
        def has_subject_values(column: Column) -> bool:
            values = column.values if column.numbers is None else []
            return len(values) > 2 and all(map(vocabulary.SUBJECT_VALUE_PATTERN.fullmatch, values))

        rules: list[Rule] = [
            lambda column: normalize_text(column.name) == "subject",
            lambda column: vocabulary.SUBJECT.match_name(column.name) and column.is_discrete,
            lambda column: (
                (vocabulary.IDENTIFIER.match_name(column.name) and column.is_discrete)
                or (not vocabulary.find_non_feature_reason(column.name) and has_subject_values(column))
            ),
        ]
        return self._choose_column("subject", rules) or self._refuse_missing("subject")

    def check_subject(self, column: Column, *, is_wide: bool) -> None:
        """Refuse an id that may number the rows: as the subject, it would put one person in several folds."""
        is_certain = is_wide or "subject" in self.given or vocabulary.SUBJECT.match_name(column.name)
        if column.is_unique and not is_certain:
            self._refuse_missing("subject", f"{column.name!r} differs in every row, so it may be a row id. ")

    def choose_label(self) -> Column:
        def match_classes(names: vocabulary.Vocabulary, column: Column) -> bool:
            return names.match_name(column.name) and len(column.values) > 1

        rules: list[Rule] = [
            lambda column: normalize_text(column.name) == "emotion",
            lambda column: match_classes(vocabulary.LABEL, column),
            lambda column: vocabulary.EMOTION.match_values(column.levels),
            lambda column: match_classes(vocabulary.CONDITION, column),
            lambda column: (
                match_classes(vocabulary.RATING, column) or match_classes(vocabulary.GROUP, column)
            ),
        ]
        return self._choose_column("label", rules) or self._refuse_missing("label")

    def choose_optional_roles(self, *, is_rated: bool) -> None:
        filtered = set(map(self.table.find_column, (*self.settings.include, *self.settings.exclude)))

        def has_baseline(column: Column) -> bool:
            levels = list(map(normalize_text, column.levels))
            return BASELINE in levels and len(levels) > 1 and column.name not in filtered

        def match_ids(names: vocabulary.Vocabulary) -> Rule:
            return lambda column: names.match_name(column.name) and column.is_discrete

        def divides_trials(column: Column) -> bool:
            if not match_ids(vocabulary.TRIAL)(column):
                return False
            # A rating can vary within a trial, so it delimits none.
            roles = [
                role for role in self.chosen if role != "label" or not is_rated or "interval" in self.chosen
            ]
            cells = combine_codes(*(self.chosen[role].codes for role in roles))
            return bool(combine_codes(cells, column.codes).max() > cells.max())

        stimulus_rules = [match_ids(vocabulary.STIMULUS_SET), match_ids(vocabulary.STIMULUS)]
        self._choose_column("stimulus", [lambda column: column.name == "stimulus_set", *stimulus_rules])
        self._choose_column("interval", [has_baseline])
        self._choose_column("trial", [divides_trials])

    def _choose_column(self, role: str, rules: Sequence[Rule]) -> Column | None:
        """Return the given column of `role`, or the one that the first rule with a match finds."""
        if name := self.given.get(role):
            if name == NO_COLUMN and role in ROLES[2:]:
                return None
            self.chosen[role] = self.columns[self.table.require_column(name, f"Correct the {role} column.")]
            return self.chosen[role]
        for rule in rules:
            if not (matches := list(filter(rule, self._list_available()))):
                continue
            # A name beside its code is one factor.
            if any(not np.array_equal(column.codes, matches[0].codes) for column in matches):
                opt_out = f", or --{role} {NO_COLUMN}" if role in ROLES[2:] else ""
                raise InputError(
                    f"{self.table.source}: several columns could be the {role}:{_describe_columns(matches)}"
                    f"\nChoose one with --{role} COLUMN{opt_out}."
                )
            self.chosen[role] = min(matches, key=lambda column: column.numbers is not None)
            self.unavailable.add(self.chosen[role].name)
            return self.chosen[role]
        return None

    def _list_available(self) -> list[Column]:
        return [column for name, column in self.columns.items() if name not in self.unavailable]

    def _refuse_missing(self, role: str, reason: str = "") -> Column:
        columns = [*filter(None, [self.chosen.get(role)]), *self._list_available()]
        candidates = [column for column in columns if column.is_discrete] or columns
        remedy = f"Pass --{role} COLUMN, or add such a column."
        if role == "label" and self.chosen["subject"].is_unique:
            remedy += " If the column names hold the labels, pass --wide-format, such as '{feature}_{label}'."
        raise InputError(
            f"{self.table.source}: cannot tell which column is the {role}. {reason}"
            f"Candidates:{_describe_columns(candidates)}\n{remedy}"
        )


def _describe_columns(columns: Sequence[Column]) -> str:
    lines = [f"\n  {column.describe_values()}" for column in columns[:_MAX_LISTED_COLUMNS]]
    return "".join(lines) + (f"\n  and {len(columns) - len(lines)} more" if len(columns) > len(lines) else "")


def _is_rating(column: Column) -> bool:
    """Whether a numeric label is a scale, rather than class codes."""
    if column.numbers is None or (count := len(np.unique(column.numbers))) <= _MAX_UNBINNED_RATINGS:
        return False
    if vocabulary.RATING.match_name(column.name) or not column.is_discrete:
        return True
    has_class_name = vocabulary.LABEL.match_name(column.name) or vocabulary.CONDITION.match_name(column.name)
    return count > (limits.MAX_CLASSES if has_class_name else _MAX_CLASS_CODES)


def _split_at_median(column: Column) -> dict[str, float]:
    """Return the lower bounds of the two bins that are closest in size."""
    values, counts = np.unique(np.asarray(column.numbers), return_counts=True)
    index = np.abs(2 * counts.cumsum()[:-1] - counts.sum()).argmin() + 1
    return {"low": float(values[0]), "high": float(values[index])}
