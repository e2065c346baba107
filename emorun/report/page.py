"""Writes report.html, methods.md and figures/*.svg."""

import re

from markupsafe import Markup

from emorun.report.document import Figure, Heading, Report, TextTable
from emorun.report.templating import create_environment
from emorun.storage.directory import OutputDirectory

# Characters that start markup in CommonMark, GitHub's Markdown or Pandoc's. `a_b` and `p < 0.05` do not.
_MARKDOWN_PATTERN = re.compile(r"[\\`*\[\]$~^|@]|<(?! )|&(?! )|(?<![^\W_])_|_(?![^\W_])")


def write_report(directory: OutputDirectory, report: Report, prefix: str) -> None:
    """Write the files of `report`, with `prefix` before each name."""
    for block in report.blocks:
        if isinstance(block, Figure):
            directory.write_text(f"{prefix}figures/{block.name}.svg", block.svg)
    directory.write_text(f"{prefix}methods.md", render_methods(report))
    directory.write_text(f"{prefix}report.html", render_page(report))


def render_methods(report: Report) -> str:
    paragraphs, references = (
        list(map(_escape_markdown, texts)) for texts in (report.methods, report.references)
    )
    return "\n\n".join(["# Methods", *paragraphs, "## References", *references]) + "\n"


def render_page(report: Report) -> str:
    environment = create_environment(autoescape=True)
    return environment.get_template("report.html.j2").render(
        report=report,
        blocks=[(type(block).__name__, block) for block in report.blocks],
        headings=[block.text for block in report.blocks if isinstance(block, Heading)],
        list_column_classes=_list_column_classes,
        get_svg_width=_get_svg_width,
        inline_svg=Markup,  # matplotlib has escaped the text
    )


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_PATTERN.sub(r"\\\g<0>", " ".join(text.split()))


def _list_column_classes(table: TextTable) -> list[str]:
    """Return the CSS class of each column: numbers align right, and only long text wraps."""

    def classify_column(index: int) -> str:
        length = max((len(row[index]) for row in table.rows), default=0)
        if length <= 30 and table.is_numeric_column(index):
            return "number"
        return "long" if length > 24 else "short"

    return [classify_column(index) for index in range(len(table.header))]


def _get_svg_width(figure: Figure) -> float:
    """Return the width in points."""
    return float(figure.svg.partition('width="')[2].partition("pt")[0])
