"""The columns of a table that have a role."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emorun.config.table import BLOCK_COLUMN, DataSettings
from emorun.core.errors import InputError
from emorun.readers.tables.cells import normalize_text
from emorun.readers.tables.table import Table

# The ids of these roles are compared only within a subject.
_LOCAL_ROLES = ("trial", "block", "interval")


@dataclass(frozen=True)
class Roles:
    """The column of each role, as the table spells it, or None where it has none."""

    label: str | None
    subject: str | None
    stimulus: str | None
    interval: str | None
    trial: str | None
    block: str | None

    def get_role(self, column: str) -> str | None:
        return next((role for role, name in vars(self).items() if name == column), None)


def get_role_names(settings: DataSettings) -> dict[str, str]:
    """Return the configured or default column name of each role."""
    names = {
        "label": settings.label_column,
        "subject": settings.subject_column,
        "stimulus": settings.stimulus_column or "stimulus_set",
        "interval": settings.interval_column or "interval",
        "block": settings.block_column or BLOCK_COLUMN,
    }
    return names | ({"trial": settings.trial_column} if settings.trial_column else {})


def find_roles(table: Table, settings: DataSettings, optional_roles: Sequence[str] = ()) -> Roles:
    """Find the role columns. Each one that `settings` names is required, except for `optional_roles`."""
    columns: dict[str, str | None] = {"trial": None}
    for role, name in get_role_names(settings).items():
        is_default = getattr(settings, f"{role}_column") is None
        if is_default or role in optional_roles:
            column = table.find_column(name)
        else:
            column = table.require_column(name, f"Set data.{role}_column to the {role} column.")
        is_taken = column is not None and role not in ("trial", "block") and column in columns.values()
        if is_taken and not is_default:
            other_role = next(key for key, value in columns.items() if value == column)
            raise InputError(
                f"{table.source}: data.{other_role}_column and data.{role}_column both name {column!r}. "
                "Give each role its own column."
            )
        is_ignored = (
            is_default and role == "interval" and name in map(normalize_text, settings.ignore_columns)
        )
        columns[role] = None if is_taken or is_ignored else column
    return Roles(**columns)


def read_ids(table: Table, roles: Roles, role: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the codes and names of a role's column, which has no empty cell; zeros if there is none."""
    column = getattr(roles, role)
    if column is None:
        return np.zeros(table.n_rows, np.int64), ()
    is_local = role in _LOCAL_ROLES and roles.subject
    codes, names = table.get_categories(column, read_ids(table, roles, "subject")[0] if is_local else None)
    if "" in names:
        raise InputError(
            f"{table.locate_row(int(np.argmax(codes == names.index(''))))}, column {column!r}: "
            f"the {role} is missing. Fill it in on every row, or remove the row."
        )
    return codes, names
