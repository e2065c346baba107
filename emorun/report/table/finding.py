"""The primary results of a run, as sentences."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from emorun.config.table import BEST
from emorun.core.dataset import Dataset, combine_codes
from emorun.evaluation.results import KEY_COLUMNS, TableResults
from emorun.report.document import format_percent
from emorun.tables.types import Tables

# For whom the score of each scheme holds, from the most general scheme to the least.
SCHEME_SCOPES = {
    "subject-stimulus": "new subjects and new stimuli",
    "subject": "new subjects and these stimuli",
    "stimulus": "new stimuli of known subjects",
    "leave-one-out": "new trials of known subjects and these stimuli",
}
# The scheme that makes the same claim about subjects, but for the stimuli used.
_CONDITIONAL_SCHEMES = {"subject-stimulus": "subject", "stimulus": "leave-one-out"}
TEST_NAMES = {"corrected-t": "corrected t-test", "permutation": "permutation test"}


def format_score_name(results: TableResults) -> str:
    return results.config.scoring.replace("_", " ")


def format_p_value(p_value: float) -> str:
    """Format a p-value as `0.012` or `<0.001`, and an undefined one as a dash."""
    if math.isnan(p_value):
        return "–"
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def join_primary_tests(tables: Tables) -> pd.DataFrame:
    """Return the rows of `accuracy` with the `test` and `p_value` of their primary test."""
    significance = tables["significance"]
    primary = significance.loc[significance["is_primary"], [*KEY_COLUMNS, "test", "p_value"]]
    return tables["accuracy"].merge(primary, how="left", on=list(KEY_COLUMNS))


def list_best_rows(tables: Tables) -> dict[str, Any]:
    """Return each scheme's `best` row of `join_primary_tests`: the nested one, if nested tuning ran."""
    table = join_primary_tests(tables)
    rows: dict[str, Any] = {}
    for row in table[(table["model"] == BEST) & table["score"].notna()].itertuples():
        if row.tuning == "nested" or row.cv not in rows:
            rows[str(row.cv)] = row
    return rows


def select_primary_row(tables: Tables) -> Any:
    """Return the `best` row of the most general scheme. The choice never depends on a score."""
    rows = list_best_rows(tables)
    return next(rows[scheme] for scheme in SCHEME_SCOPES if scheme in rows)


def format_scope(dataset: Dataset, scheme: str) -> str:
    """Return for whom the score of `scheme` holds. It names the stimuli only if the subjects share them."""
    presentation_count = combine_codes(dataset.subjects, dataset.stimuli).max() + 1
    shares_stimuli = 1 < len(dataset.stimulus_names) < presentation_count
    return SCHEME_SCOPES[scheme].removesuffix("" if shares_stimuli else " and these stimuli")


def describe_primary_tests(rows: Sequence[Any]) -> str:
    """Return the footnote that names the test of each p-value in `rows` of `join_primary_tests`."""
    schemes: dict[str, dict[str, None]] = {}
    for row in rows:
        if row.test in TEST_NAMES:
            schemes.setdefault(TEST_NAMES[row.test], {})[row.cv] = None
    phrases = [f"{name} ({', '.join(names)})" for name, names in schemes.items()]
    return f"p: one-sided {' or '.join(phrases if len(schemes) > 1 else schemes)}."


def format_finding(results: TableResults, tables: Tables) -> str:
    """Return the score, its interval and chance: for the stimuli used, then for new ones, as far as run."""
    best_rows, primary_row = list_best_rows(tables), select_primary_row(tables)
    rows = [
        best_rows[name]
        for name in (_CONDITIONAL_SCHEMES.get(primary_row.cv), primary_row.cv)
        if name in best_rows
    ]
    openings = ["On synthetic data, for" if results.dataset.is_synthetic else "For", "For"]
    return " ".join(
        f"{opening} {_format_result(results, row)}." for opening, row in zip(openings, rows, strict=False)
    )


def _format_result(results: TableResults, row: Any) -> str:
    interval = (
        "no interval, as it needs several subjects"
        if math.isnan(row.ci_lower)
        else f"95% CI {format_percent(row.ci_lower)} to {format_percent(row.ci_upper)}%"
    )
    details = [interval, f"chance {format_percent(row.chance_score)}%"]
    if not math.isnan(row.p_value):
        p_value = format_p_value(row.p_value)
        relation = p_value.replace("<", "< ") if "<" in p_value else f"= {p_value}"
        details.append(f"one-sided {TEST_NAMES[row.test]} p {relation}")
    text = (
        f"{format_scope(results.dataset, row.cv)}, {format_score_name(results)} is "
        f"{format_percent(row.score)}% ({'; '.join(details)})"
    )
    biases = []
    if row.selection_bias:
        biases.append("the candidate was chosen on the validation rows (add nested to `tuning`)")
    if results.dataset.label_dependent:
        biases.append(
            f"label-dependent reactivity scores {format_percent(row.null_score)}% on permuted labels"
        )
    return f"{text}, which is optimistic: {', and '.join(biases)}" if biases else text
