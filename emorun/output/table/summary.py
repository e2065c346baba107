"""The terminal summary of a table experiment. The report reuses its parts."""

import math
from typing import Any

from emorun.config.table import BEST
from emorun.output.document import Block, Paragraph, TextTable, format_percent
from emorun.output.table.caveats import list_caveats
from emorun.output.table.finding import (
    format_finding,
    format_p_value,
    format_score_name,
    join_primary_tests,
)
from emorun.output.table.study_table import build_study_table
from emorun.output.writer import Tables
from emorun.results import TableResults

__all__ = [
    "build_score_table",
    "build_study_table",
    "build_summary",
    "format_finding",
    "list_caveats",
]

BIAS_NOTE = "* Optimistic (selection bias): chosen on the validation rows."
_MAX_ROWS = 30


def build_summary(results: TableResults, tables: Tables) -> list[Block]:
    blocks = [
        build_score_table(results, tables),
        build_study_table(results, tables),
        *(Paragraph(sentence) for sentence in list_caveats(results, tables)),
        Paragraph(format_finding(results, tables)),
    ]
    return [block for block in blocks if block]


def build_score_table(results: TableResults, tables: Tables) -> TextTable:
    table = join_primary_tests(tables)
    if len(table) > _MAX_ROWS:
        table = table[table["model"] == BEST]
    rows = [
        [
            row.cv,
            row.tuning,
            row.model,
            row.feature_selection,
            _format_score(row),
            _format_interval(row),
            format_p_value(row.p_value),
        ]
        for row in table.itertuples()
    ]
    return TextTable(
        f"{format_score_name(results).capitalize()} (%)",
        ["cv", "tuning", "model", "selection", "score", "95% CI", "p"],
        rows,
        BIAS_NOTE,
    )


def _format_score(row: Any) -> str:
    return format_percent(row.score) + "*" * row.selection_bias


def _format_interval(row: Any) -> str:
    return (
        "–" if math.isnan(row.ci_lower) else f"{format_percent(row.ci_lower)}–{format_percent(row.ci_upper)}"
    )
