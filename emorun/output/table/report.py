"""The report of a table experiment."""

from emorun.output.document import Report
from emorun.output.metadata import RunInfo
from emorun.output.table.summary import build_summary, format_finding
from emorun.output.writer import Tables
from emorun.results import TableResults


def build_report(results: TableResults, tables: Tables, info: RunInfo) -> Report:
    return Report(info.name, format_finding(results, tables), build_summary(results, tables), [], [])
