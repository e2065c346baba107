"""The report's tables on a grid: Tables 5 and 6 of Kolodyazhniy et al. (2011), and model comparisons."""

from collections import defaultdict
from typing import Any

import numpy as np

from emorun.config.table import VOTED_SUBSETS
from emorun.core.errors import format_names
from emorun.core.scoring import compute_class_weights
from emorun.evaluation.results import SchemeResults, TableResults
from emorun.evaluation.tuning import rank_candidates
from emorun.report.blocks import make_table, select_rows
from emorun.report.document import TextTable, format_percent
from emorun.report.table.cells import BIAS_NOTE, format_decimal, format_score
from emorun.report.table.finding import format_p_value, format_score_name, select_primary_row
from emorun.report.table.key_rows import format_key_name
from emorun.statistics.significance import ALPHA
from emorun.tables.types import Tables

_MAX_COLUMNS = 20
_MAX_FEATURES = 30
_MAX_LISTED_KEYS = 6


def build_selection_tables(results: TableResults, tables: Tables) -> list[TextTable]:
    """Return Table 5 for each scheme, if features were searched. Only the finding's scheme is expanded."""
    if not results.config.searches:
        return []
    primary_row = select_primary_row(tables)
    return [
        _build_selection_table(results, tables, rows, is_collapsed=scheme.name != primary_row.cv)
        for scheme in _sort_schemes(results, primary_row)
        if (rows := _list_selection_rows(results, tables, scheme))
    ]


def build_subset_tables(results: TableResults, tables: Tables) -> list[TextTable]:
    """Return Table 6 for each scheme, if the run has voted or named subsets."""
    config, primary_row = results.config, select_primary_row(tables)
    if not (config.voted_subsets or config.feature_subsets):
        return []
    tuning = "non-nested" if config.voted_subsets else primary_row.tuning
    subsets = [*config.voted_subsets, *config.feature_subsets, "none"]
    blocks = []
    for scheme in _sort_schemes(results, primary_row):
        table = select_rows(tables["accuracy"], cv=scheme.name, tuning=tuning).dropna(subset="score")
        rows = [row for row in table.itertuples() if row.feature_selection in subsets]
        rows.sort(key=lambda row: subsets.index(row.feature_selection))
        if rows:
            blocks.append(
                _build_subset_table(results, tables, rows, is_collapsed=scheme.name != primary_row.cv)
            )
    return blocks


def build_comparison_table(results: TableResults, tables: Tables) -> TextTable | None:
    """Return the paired comparisons under the finding's scheme and tuning, by ascending p-value."""
    primary_row = select_primary_row(tables)
    table = select_rows(tables["comparisons"], cv=primary_row.cv, tuning=primary_row.tuning)
    if table.empty:
        return None
    rows = [
        [
            *(format_key_name(*name) for name in _order_pair(row)),
            format_score(abs(row.score_difference), row),
            *map(format_p_value, (row.p_value, row.p_value_holm)),
        ]
        for row in table.sort_values("p_value", kind="stable").itertuples()
    ]
    significant_count = (table["p_value_holm"] < ALPHA).sum()
    return make_table(
        f"Model comparisons, {primary_row.cv}: {significant_count:,} of {len(rows):,} significant",
        ["higher", "lower", "difference", "p", "p (Holm)"],
        rows,
        [
            f"Differences in {format_score_name(results)}, in percentage points. Two-sided Wilcoxon "
            f"signed-rank tests over subjects; significant means p < {ALPHA} after Holm's correction.",
            BIAS_NOTE if table["selection_bias"].any() else "",
        ],
        file_name="comparisons.csv",
        is_collapsed=True,
    )


def _sort_schemes(results: TableResults, primary_row: Any) -> list[SchemeResults]:
    return sorted(results.schemes, key=lambda scheme: scheme.name != primary_row.cv)


def _list_selection_rows(results: TableResults, tables: Tables, scheme: SchemeResults) -> list[Any]:
    """Return each model's best step 1 key, as published; without non-nested tuning, every search."""
    config, dataset = results.config, results.dataset
    tuning = "non-nested" if "non-nested" in config.tuning else "nested"
    table = select_rows(tables["accuracy"], cv=scheme.name, tuning=tuning).dropna(subset="score")
    if tuning == "nested":
        return list(table[table["feature_selection"].isin(results.config.searches)].itertuples())
    weights = compute_class_weights(dataset.y, dataset.n_classes, config.scoring)
    selections: dict[str, str] = {}
    for index in np.argsort(rank_candidates(scheme.outer, dataset.y, weights)):
        candidate = scheme.outer.candidates[index]
        if candidate.feature_selection not in config.feature_subsets:
            selections.setdefault(candidate.model, candidate.feature_selection)
    is_best = table["model"].map(selections) == table["feature_selection"]
    # Choosing among the selections is a bias too, even for a model without hyperparameters.
    has_choice = len(set(config.feature_selection) - set(VOTED_SUBSETS)) > 1
    return list(table[is_best].assign(selection_bias=table["selection_bias"] | has_choice).itertuples())


def _build_selection_table(
    results: TableResults, tables: Tables, all_rows: list[Any], is_collapsed: bool
) -> TextTable:
    rows, feature_names = all_rows[:_MAX_COLUMNS], results.dataset.feature_names
    table = select_rows(tables["selected_features"], cv=rows[0].cv, tuning=rows[0].tuning)
    indices = table.groupby(["model", "feature_selection"]).indices
    is_frequent = table["selection_frequency"].to_numpy() > 0.5
    marks = np.array([is_frequent[indices[row.model, row.feature_selection]] for row in rows]).T
    shown = np.sort(np.argsort(-marks.sum(axis=1), kind="stable")[:_MAX_FEATURES])
    cells = [
        ["Training accuracy (%)", *(format_percent(row.train_accuracy) for row in rows)],
        ["Validation accuracy (%)", *(format_score(row.accuracy, row) for row in rows)],
        ["Selection stability", *(format_decimal(row.selection_stability, 2) for row in rows)],
        *(
            [feature_names[index], *("×" if mark else "" for mark in marks[index].tolist())]
            for index in shown
        ),
        ["Number of features", *map(str, marks.sum(axis=0))],
    ]
    if not np.allclose([row.score for row in rows], [row.accuracy for row in rows]):
        cells.insert(2, ["Balanced accuracy (%)", *(format_score(row.score, row) for row in rows)])
    notes = [
        "× Selected in more than half of the folds. Stability is 1 for identical subsets, and about 0 for "
        "random ones.",
        "Nested tuning; each column names the most frequent hyperparameters."
        if rows[0].tuning == "nested"
        else "",
        BIAS_NOTE if any(row.selection_bias for row in rows) else "",
    ]
    if len(shown) < len(feature_names) or len(rows) < len(all_rows):
        notes.append(
            f"{len(shown)} of {len(feature_names):,} features and {len(rows)} of {len(all_rows)} columns; "
            "selected_features.csv has all."
        )
    caption = f"Selected features, {rows[0].cv}{_refer_to_paper(results, 5)}"
    header = ["", *(row.selected_candidate for row in rows)]
    return make_table(caption, header, cells, notes, file_name="", is_collapsed=is_collapsed)


def _build_subset_table(
    results: TableResults, tables: Tables, rows: list[Any], is_collapsed: bool
) -> TextTable:
    keys = {(row.model, row.feature_selection) for row in rows}
    comparisons = select_rows(tables["comparisons"], cv=rows[0].cv, tuning=rows[0].tuning)
    lower_names = defaultdict(list)
    for pair in comparisons[comparisons["p_value"] < ALPHA].itertuples():
        higher, lower = _order_pair(pair)
        if lower in keys:
            lower_names[higher].append(" ".join(lower) + ("†" if pair.p_value_holm < ALPHA else ""))
    is_weighted = not np.allclose([row.score for row in rows], [row.accuracy for row in rows])
    cells = [
        [
            row.feature_selection,
            _format_model(row),
            format_decimal(row.n_features, 0),
            f"{format_percent(row.accuracy)} ± {format_score(row.accuracy_std, row)}",
            *([format_score(row.score, row)] if is_weighted else []),
            format_names(lower_names[row.model, row.feature_selection], _MAX_LISTED_KEYS),
        ]
        for row in rows
    ]
    header = [
        "subset",
        "model",
        "features",
        "accuracy ± SD (%)",
        *(["balanced accuracy (%)"] if is_weighted else []),
    ]
    notes = [
        "majority: the features of more than half of the model's folds. intersection: those in every "
        "majority subset."
        if results.config.voted_subsets
        else "",
        "none: all features. SD is over subjects.",
        f"higher than: Wilcoxon signed-rank test, uncorrected p < {ALPHA}; † also after Holm's correction.",
        BIAS_NOTE if any(row.selection_bias for row in rows) else "",
    ]
    caption = f"Fixed feature subsets, {rows[0].cv}{_refer_to_paper(results, 6)}"
    return make_table(
        caption, [*header, "higher than"], cells, notes, file_name="accuracy.csv", is_collapsed=is_collapsed
    )


def _refer_to_paper(results: TableResults, table_number: int) -> str:
    return f", as in the paper's Table {table_number}" if results.config.voted_subsets else ""


def _format_model(row: Any) -> str:
    """Return the model with its parameters, such as `knn(nodes=7)`."""
    return row.selected_candidate.removesuffix(f" {row.feature_selection}")


def _order_pair(row: Any) -> list[tuple[str, str]]:
    """Return the model and feature selection of both sides of a comparison, the higher score first."""
    names = [(row.model_a, row.feature_selection_a), (row.model_b, row.feature_selection_b)]
    return names if row.score_difference >= 0 else names[::-1]
