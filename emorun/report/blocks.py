"""Blocks that only the HTML report renders, and the sections that every report has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd
import yaml
from pydantic import BaseModel

from emorun.core.dataset import Exclusion
from emorun.core.errors import format_names
from emorun.report.document import Block, Heading, Paragraph, TextTable
from emorun.storage.metadata import RunInfo

MAX_TABLE_ROWS = 200
_MAX_LISTED_EXCLUSIONS = 12


@dataclass(frozen=True)
class Caveat(Paragraph):
    """A sentence that qualifies the results."""


@dataclass(frozen=True)
class Link(Paragraph):
    target: str  # relative to report.html


@dataclass(frozen=True)
class Listing(Paragraph):
    """Preformatted text, collapsed under `caption`."""

    caption: str


@dataclass(frozen=True)
class CollapsedTable(TextTable):
    """A table that shows only its caption until the reader opens it."""


@dataclass(frozen=True)
class Facts(TextTable):
    """Rows of a term and its description, without a header."""


def select_rows(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """Return the rows of `table` that have `values` in the named columns."""
    return table[np.logical_and.reduce([table[name] == value for name, value in values.items()])]


def join_sections(sections: Mapping[str, Sequence[Block | None]]) -> list[Block]:
    """Return the blocks of each section that has any, after its heading."""
    present = {title: [block for block in blocks if block] for title, blocks in sections.items()}
    return [block for title, blocks in present.items() if blocks for block in (Heading(title), *blocks)]


def make_facts(facts: dict[str, str]) -> Facts:
    """Return the entries of `facts` that have a description."""
    return Facts("", [], [item for item in facts.items() if item[1]])


def make_table(
    caption: str,
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    notes: Sequence[str] = (),
    *,
    file_name: str,
    is_collapsed: bool = False,
) -> TextTable:
    """Return at most MAX_TABLE_ROWS `rows`; `file_name` is the CSV file that has all of them."""
    if len(rows) > MAX_TABLE_ROWS:
        notes = [*notes, f"The first {MAX_TABLE_ROWS} of {len(rows):,} rows; {file_name} has all."]
    table_type = CollapsedTable if is_collapsed else TextTable
    return table_type(caption, header, rows[:MAX_TABLE_ROWS], "\n".join(filter(None, notes)))


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_range(values: Sequence[int]) -> str:
    low, high = min(values), max(values)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def join_words(words: Sequence[str]) -> str:
    """Join `words` as `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def format_class_counts(class_names: Sequence[str], counts: Sequence[int]) -> str:
    return format_names(f"{name} (n = {count:,})" for name, count in zip(class_names, counts, strict=True))


def format_title(info: RunInfo, is_synthetic: bool) -> str:
    return f"{info.name} (synthetic data)" if is_synthetic else info.name


def build_exclusion_table(exclusions: Sequence[Exclusion]) -> Block:
    """Return the exclusions, with one row for each kind and reason."""
    if not exclusions:
        return Paragraph("Nothing was excluded.")
    groups: dict[tuple[str, str], list[str]] = {}
    for exclusion in exclusions:
        groups.setdefault((exclusion.kind, exclusion.reason), []).append(exclusion.name)
    rows = [
        [kind, format_names(names, _MAX_LISTED_EXCLUSIONS), reason]
        for (kind, reason), names in groups.items()
    ]
    is_long = len(rows) > _MAX_LISTED_EXCLUSIONS
    header = ["kind", "name", "reason"]
    return make_table("Exclusions", header, rows, file_name="exclusions.csv", is_collapsed=is_long)


def build_provenance(config: BaseModel, info: RunInfo) -> list[Block]:
    """Return the versions and the resolved config, without the data's directory: reports get shared."""
    settings = config.model_dump(mode="json", exclude_none=True)
    for section in settings.keys() & {"data", "audio"}:
        settings[section]["path"] = PurePath(settings[section]["path"]).name
    text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
    versions = ", ".join(f"{name} {version}" for name, version in info.versions.items())
    return [
        make_facts({"Versions": versions, "Data hash": info.data_hash, "Run id": info.run_id}),
        Listing(text, "Config, with its defaults"),
    ]
