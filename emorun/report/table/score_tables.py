"""Scores as text tables, in per cent."""

import pandas as pd

from emorun.config.table import BEST, VOTED_SUBSETS
from emorun.evaluation.results import TableResults
from emorun.report.document import TextTable, format_percent
from emorun.report.table.cells import (
    BIAS_NOTE,
    format_candidate,
    format_decimal,
    format_interval,
    format_score,
)
from emorun.report.table.finding import (
    describe_primary_tests,
    format_p_value,
    format_score_name,
    join_primary_tests,
)
from emorun.tables.table.key_scores import KeyScores, score_keys
from emorun.tables.types import Tables

_MAX_DETAILED_ROWS = 24
_MAX_OVERVIEW_ROWS = 20


def build_score_tables(results: TableResults, tables: Tables) -> list[TextTable]:
    """Return a row for each key; for a large grid, an overview and the `best` rows."""
    table = join_primary_tests(tables)
    caption = f"{format_score_name(results).capitalize()} (%)"
    if results.dataset.is_synthetic:
        caption += " on synthetic data"
    chance = f"chance is {format_percent(table['chance_score'].iloc[0])}"
    if len(table) <= _MAX_DETAILED_ROWS:
        return [_build_detailed_table(table, f"{caption}; {chance}", results)]
    is_best = table["model"] == BEST
    return [
        _build_overview(table[~is_best], f"{caption}; {chance}", results),
        _build_detailed_table(table[is_best], f"{caption}: the best of all candidates", results),
    ]


def build_complete_case_table(results: TableResults) -> TextTable | None:
    """Return the `best` scores on all subjects beside those on the subjects without missing values."""
    if results.complete_case is None:
        return None
    runs = (results, results.complete_case)
    scores = [
        {(item.key.cv, item.key.tuning): item for item in score_keys(run) if item.key.model == BEST}
        for run in runs
    ]
    tuning = "nested" if "nested" in results.config.tuning else "non-nested"
    pairs = {
        scheme.name: [run_scores[key] for run_scores in scores]
        for scheme in results.schemes
        if (key := (scheme.name, tuning)) in scores[0].keys() & scores[1].keys()
    }
    is_label_dependent = results.dataset.label_dependent is not None
    rows = [
        [name, *(_format_key_score(item, is_label_dependent) for item in pair)]
        for name, pair in pairs.items()
    ]
    all_count, complete_count = (len(run.dataset.subject_names) for run in runs)
    return TextTable(
        f"Complete cases (in complete_case/): {format_score_name(results)} (%) of the {tuning} best",
        ["cv", f"all {all_count} subjects", f"{complete_count} without missing values"],
        rows,
        BIAS_NOTE if any(item.result.selection_bias for pair in pairs.values() for item in pair) else "",
    )


def _build_detailed_table(table: pd.DataFrame, caption: str, results: TableResults) -> TextTable:
    is_label_dependent = results.dataset.label_dependent is not None
    header = ["cv", "tuning", "candidate", "features", "score"]
    if is_label_dependent:
        header.append("null_score")
    header += ["95% CI", "p"]
    rows = []
    for row in table.itertuples():
        cells = [row.cv, row.tuning, format_candidate(row), format_decimal(row.n_features, 1)]
        cells.append(format_score(row.score, row))
        if is_label_dependent:
            cells.append(format_percent(row.null_score))
        rows.append([*cells, format_interval(row), format_p_value(row.p_value)])
    notes = [
        "Tuned rows name their most frequent candidate; best also tunes the model and the feature selection.",
        describe_primary_tests(list(table.itertuples())),
    ]
    if table["selection_bias"].any():
        notes.append(BIAS_NOTE)
    return TextTable(caption, header, rows, "\n".join(notes))


def _build_overview(table: pd.DataFrame, caption: str, results: TableResults) -> TextTable:
    """Return the keys of step 1 with a column for each scheme, and every tuning in one cell."""
    table = table[~table["feature_selection"].isin(VOTED_SUBSETS)]
    is_label_dependent = results.dataset.label_dependent is not None
    cells: dict[tuple[str, str], dict[str, list[str]]] = {}
    for row in table.itertuples():
        text = format_score(row.score, row)
        if is_label_dependent:
            text += f" ({format_percent(row.null_score)})"
        cells.setdefault((row.model, row.feature_selection), {}).setdefault(row.cv, []).append(text)
    notes = [
        f"Each cell: {' / '.join(results.config.tuning)}{' (null_score)' if is_label_dependent else ''}."
    ]
    if len(cells) > _MAX_OVERVIEW_ROWS:
        means = table.groupby(["model", "feature_selection"])["score"].mean()
        notes.append(f"The {_MAX_OVERVIEW_ROWS} highest of {len(cells)} rows; accuracy.csv has them all.")
        cells = {names: cells[names] for names in means.nlargest(_MAX_OVERVIEW_ROWS).index}
    if table["selection_bias"].any():
        notes.append(BIAS_NOTE)
    schemes = [scheme.name for scheme in results.schemes]
    rows = [[*names, *(" / ".join(row[scheme]) for scheme in schemes)] for names, row in cells.items()]
    return TextTable(caption, ["model", "selection", *schemes], rows, " ".join(notes))


def _format_key_score(item: KeyScores, is_label_dependent: bool) -> str:
    text = format_score(item.weighted.pooled_score, item.result)
    return f"{text} (null_score {format_percent(item.null_score)})" if is_label_dependent else text
