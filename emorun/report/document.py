"""Blocks of content that the terminal and the HTML report both render. All text is plain text."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

_NUMBER_PATTERN = re.compile(r"[\d\s.,±%*†/()\[\]<×–−+-]*(to [\d.]+)?")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class TextTable:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    footnote: str = ""

    def is_numeric_column(self, index: int) -> bool:
        """Whether every cell of column `index` holds only numbers and their punctuation."""
        return all(_NUMBER_PATTERN.fullmatch(row[index]) for row in self.rows)


@dataclass(frozen=True)
class Figure:
    name: str  # written to figures/<name>.svg
    caption: str
    svg: str


Block = Heading | Paragraph | TextTable | Figure


@dataclass(frozen=True)
class Report:
    """The content of report.html and methods.md."""

    title: str
    finding: str  # the result in one sentence
    blocks: Sequence[Block]
    methods: Sequence[str]  # paragraphs
    references: Sequence[str]


def format_percent(fraction: float) -> str:
    """Format a rate in per cent with one decimal, and an undefined rate as a dash."""
    return "–" if math.isnan(fraction) else f"{100 * fraction:.1f}"
