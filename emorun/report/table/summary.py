"""The terminal summary of a table experiment. The report reuses its parts."""

import textwrap
from dataclasses import replace

from emorun.evaluation.results import TableResults
from emorun.report.document import Block, Paragraph, TextTable
from emorun.report.table.caveats import list_caveats
from emorun.report.table.finding import format_finding
from emorun.report.table.score_tables import build_complete_case_table, build_score_tables
from emorun.report.table.study_table import build_study_table
from emorun.tables.types import Tables

__all__ = [
    "build_complete_case_table",
    "build_study_table",
    "build_summary",
    "format_finding",
    "list_caveats",
]

_MAX_LINE_WIDTH = 100
_COLUMN_GAP = 2


def build_summary(results: TableResults, tables: Tables) -> list[Block]:
    """Return the scores, their caveats and, last so that it stays on screen, the finding."""
    text_tables = build_score_tables(results, tables)
    if study_table := build_study_table(results, tables):
        text_tables += _separate_features(study_table)
    if complete_case_table := build_complete_case_table(results):
        text_tables.append(complete_case_table)
    sentences = [*list_caveats(results, tables), format_finding(results, tables)]
    return [*map(_fit_table, text_tables), *map(Paragraph, sentences)]


def _separate_features(table: TextTable) -> list[TextTable]:
    """Move the features of the study table, which would not fit beside its scores, to their own table."""
    return [
        replace(table, header=table.header[:-1], rows=[row[:-1] for row in table.rows]),
        TextTable(
            "Features of those results, selected in more than half of the folds",
            [*table.header[:2], table.header[-1]],
            [[*row[:2], row[-1]] for row in table.rows],
        ),
    ]


def _fit_table(table: TextTable) -> TextTable:
    """Wrap the widest columns and the footnote, so that no line exceeds _MAX_LINE_WIDTH."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    for _ in range(sum(widths) + _COLUMN_GAP * (len(widths) - 1) - _MAX_LINE_WIDTH):
        widths[widths.index(max(widths))] -= 1
    return replace(
        table,
        rows=[list(map(_wrap_text, row, widths)) for row in table.rows],
        footnote="\n".join(_wrap_text(line, _MAX_LINE_WIDTH) for line in table.footnote.splitlines()),
    )


def _wrap_text(text: str, width: int) -> str:
    return text if len(text) <= width else textwrap.fill(text, width)
