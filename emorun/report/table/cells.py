"""Formats the cells that the terminal's tables and the report's tables share."""

import math
from typing import Any

from emorun.config.table import BEST
from emorun.report.document import format_percent

BIAS_NOTE = "* Optimistic (selection bias): chosen on the validation rows."


def format_score(value: float, row: Any) -> str:
    """Format a rate, with an asterisk if `row.selection_bias` is set."""
    return format_percent(value) + ("*" if row.selection_bias else "")


def format_decimal(value: float, n_digits: int) -> str:
    return "–" if math.isnan(value) else f"{value:.{n_digits}f}"


def format_candidate(row: Any) -> str:
    if math.isnan(row.score):
        return f"{row.model} {row.feature_selection} (failed)"
    return f"{BEST}: {row.selected_candidate}" if row.model == BEST else row.selected_candidate


def format_interval(row: Any) -> str:
    if math.isnan(row.ci_lower):
        return "–"
    return f"{format_percent(row.ci_lower)}–{format_percent(row.ci_upper)}"
