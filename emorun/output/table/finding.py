"""The headline result of a run, as a sentence."""

import math
from typing import Any

import pandas as pd

from emorun.config.table import BEST
from emorun.output.document import format_percent
from emorun.output.writer import Tables
from emorun.results import KEY_COLUMNS, TableResults

# For whom the score of each scheme holds, from the most general scheme to the least.
SCHEME_SCOPES = {
    "subject-stimulus": "new subjects and new stimuli",
    "subject": "new subjects",
    "stimulus": "new stimuli of known subjects",
    "leave-one-out": "new trials of known subjects",
}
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


def select_headline(tables: Tables) -> Any:
    """Return the `best` row of the most general scheme. The choice never depends on a score."""
    rows = list_best_rows(tables)
    return next(rows[scheme] for scheme in SCHEME_SCOPES if scheme in rows)


def format_finding(results: TableResults, tables: Tables) -> str:
    """Return one sentence: the score, its interval, chance, and for whom it holds."""
    row = select_headline(tables)
    data = "On synthetic data, for" if results.dataset.is_synthetic else "For"
    interval = (
        "no interval, as it needs subjects whose scores differ"
        if math.isnan(row.ci_lower)
        else f"95% CI {format_percent(row.ci_lower)} to {format_percent(row.ci_upper)}%"
    )
    details = [interval, f"chance {format_percent(row.chance_score)}%"]
    if not math.isnan(row.p_value):
        p_value = format_p_value(row.p_value)
        relation = p_value.replace("<", "< ") if "<" in p_value else f"= {p_value}"
        details.append(f"{TEST_NAMES[row.test]} p {relation}")
    sentence = (
        f"{data} {SCHEME_SCOPES[row.cv]}, {format_score_name(results)} is {format_percent(row.score)}% "
        f"({'; '.join(details)})"
    )
    biases = []
    if row.selection_bias:
        biases.append("the candidate was chosen on the validation rows (add nested to `tuning`)")
    if results.dataset.label_dependent:
        biases.append(
            f"label-dependent reactivity scores {format_percent(row.null_score)}% on permuted labels"
        )
    return f"{sentence}, which is optimistic: {', and '.join(biases)}." if biases else f"{sentence}."
