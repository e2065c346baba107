"""Writes report.html, methods.md and figures/*.svg."""

from jinja2 import Environment, PackageLoader

from emorun.output.directory import OutputDirectory
from emorun.output.document import Figure, Report


def write_report(directory: OutputDirectory, report: Report, prefix: str) -> None:
    for block in report.blocks:
        if isinstance(block, Figure):
            directory.write_text(f"{prefix}figures/{block.name}.svg", block.svg)
    directory.write_text(f"{prefix}methods.md", "\n\n".join([*report.methods, *report.references]) + "\n")
    environment = Environment(loader=PackageLoader("emorun.output"), autoescape=True)
    blocks = [(type(block).__name__, block) for block in report.blocks]
    page = environment.get_template("report.html.j2").render(report=report, blocks=blocks)
    directory.write_text(f"{prefix}report.html", page)
