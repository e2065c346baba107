"""The meaning of one cell: its text, its number, or a missing value."""

import math
import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

NA_TEXTS = (
    "",
    ".",
    "NA",
    "N/A",
    "NaN",
    "None",
    "NULL",
    "<NA>",
    "#N/A",
    "#NULL!",
    "#DIV/0!",
    "#NUM!",
    "#VALUE!",
)
_FOLDED_NA_TEXTS = frozenset(text.casefold() for text in NA_TEXTS)
_MAX_DECIMAL_SAMPLE = 1_000

# An apostrophe that keeps a spreadsheet from evaluating the cell.
_ESCAPE_PATTERN = re.compile(r"'(?=\s*[=+\-@]|[\t\r])")
_WORD_SEPARATOR_PATTERN = re.compile(r"(?<=[^\W\d_])[ _.-](?=[^\W\d_])")
_AMBIGUOUS_PATTERN = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_PATTERNS = {
    decimal: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{grouping}'’ \xa0\u202f]\d{{3}})+)([{decimal}]\d*)?|[{decimal}]\d+)"
        r"(e[+-]?\d+)?|[+-]?inf(inity)?",
        re.IGNORECASE,
    )
    for decimal, grouping in (".,", ",.")
}
_GROUPING_PATTERNS = {".": re.compile(r"[,'’\s]"), ",": re.compile(r"[.'’\s]")}


def format_cell(cell: object) -> str:
    """Return a cell as stripped text: `4` for the number 4.0, and an empty string for a missing value."""
    if isinstance(cell, str):
        return (cell[1:] if _ESCAPE_PATTERN.match(cell) else cell).strip()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def normalize_text(text: str) -> str:
    """Return the form in which spellings that differ in letter case or stray spaces are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def normalize_column_name(name: str) -> str:
    """Return the form in which `stimulus_set`, `Stimulus Set` and `StimulusSet` are equal."""
    return _WORD_SEPARATOR_PATTERN.sub("", normalize_text(name))


def is_na_text(text: str) -> bool:
    """Whether stripped `text` means a missing value in a numeric column."""
    return text.casefold() in _FOLDED_NA_TEXTS


def is_ambiguous_number(text: str) -> bool:
    """Whether the separator in `text` can mark decimals or thousands, as in `1,234`."""
    return bool(_AMBIGUOUS_PATTERN.fullmatch(text.replace("−", "-")))


def parse_number(text: str, decimal: str | None = ".") -> float | None:
    """Return the number in stripped `text`, or None. `decimal` settles only an ambiguous separator."""
    text = text.replace("−", "-")
    separators = ".,"
    if is_ambiguous_number(text):
        separators = decimal or ("." if "." in text else "")
    for separator in separators:
        if _NUMBER_PATTERNS[separator].fullmatch(text):
            return float(_GROUPING_PATTERNS[separator].sub("", text).replace(",", "."))
    return None


def detect_decimal(cells: Iterable[object]) -> str | None:
    """Return the decimal separator that most unambiguous numbers among the text `cells` use, if any."""
    text_cells = (cell for cell in cells if isinstance(cell, str))
    texts = [cell.strip().replace("−", "-") for cell in islice(text_cells, _MAX_DECIMAL_SAMPLE)]
    counts = {
        separator: sum(
            separator in text and bool(pattern.fullmatch(text)) and not _AMBIGUOUS_PATTERN.fullmatch(text)
            for text in texts
        )
        for separator, pattern in _NUMBER_PATTERNS.items()
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None
