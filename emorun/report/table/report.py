"""The report of a table experiment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emorun.config.table import BEST
from emorun.core.errors import format_names
from emorun.evaluation.results import TableResults
from emorun.report.blocks import (
    Caveat,
    Link,
    build_exclusion_table,
    build_provenance,
    format_class_counts,
    format_count,
    format_title,
    join_sections,
    make_facts,
    make_table,
)
from emorun.report.document import Block, Report, TextTable, format_percent
from emorun.report.references import list_references
from emorun.report.table.cells import (
    BIAS_NOTE,
    format_candidate,
    format_decimal,
    format_interval,
    format_score,
)
from emorun.report.table.figures import draw_figures
from emorun.report.table.finding import (
    SCHEME_SCOPES,
    describe_primary_tests,
    format_p_value,
    format_scope,
    format_score_name,
    join_primary_tests,
    select_primary_row,
)
from emorun.report.table.grid_tables import (
    build_comparison_table,
    build_selection_tables,
    build_subset_tables,
)
from emorun.report.table.key_rows import drop_redundant_rows, select_key_rows
from emorun.report.table.methods import SEARCH_NAMES, build_methods, format_folds, format_sample
from emorun.report.table.summary import (
    build_complete_case_table,
    build_study_table,
    format_finding,
    list_caveats,
)
from emorun.report.writer import COMPLETE_CASE_PREFIX
from emorun.storage.metadata import RunInfo
from emorun.tables.types import Tables

_MAX_LISTED_FEATURES = 60
_MAX_EXPANDED_ROWS = 8
_PROTOCOL = (
    "That of Kolodyazhniy et al. (2011), “the paper” below. Step 1 selects features within each fold; step 2 "
    "evaluates the fixed subsets that the folds of step 1 vote for."
)


def build_report(results: TableResults, tables: Tables, info: RunInfo) -> Report:
    figures = draw_figures(results, tables)
    blocks = join_sections(
        {
            "Design": _build_design(results),
            "Assumptions and limits": [Caveat(sentence) for sentence in list_caveats(results, tables)],
            "Scores": [
                _build_best_table(results, tables),
                figures["scores"],
                _build_key_table(results, tables),
                build_comparison_table(results, tables),
                _build_failure_table(tables),
                figures.get("permutations"),
                figures.get("nodes"),
            ],
            "Classes and subjects": [
                figures["confusion_matrix"],
                _build_class_table(tables),
                figures["per_subject"],
            ],
            "Features": [
                figures.get("selection_frequency"),
                *build_selection_tables(results, tables),
                *build_subset_tables(results, tables),
            ],
            "Best models": [build_study_table(results, tables)],
            "Complete cases": _build_complete_case(results),
            "Provenance": build_provenance(results.config, info),
        }
    )
    methods = build_methods(results, tables, info)
    title = format_title(info, results.dataset.is_synthetic)
    return Report(title, format_finding(results, tables), blocks, methods, list_references(methods))


def _build_design(results: TableResults) -> list[Block]:
    config, dataset = results.config, results.dataset
    features = dataset.feature_names
    candidates = format_count(len(results.schemes[0].outer.candidates), "candidate")
    facts = {
        "Data": f"{'Synthetic' if dataset.is_synthetic else dataset.source}: {format_sample(dataset)}",
        "Classes": format_class_counts(dataset.class_names, np.bincount(dataset.y).tolist()),
        f"Features ({len(features):,})": format_names(features, _MAX_LISTED_FEATURES),
        "Preparation": " ".join(dataset.notes),
        "Models": f"{format_names(config.models)} ({candidates})",
        "Selection": format_names(
            [*map(_format_selection, config.feature_selection), *config.feature_subsets]
        ),
        "Protocol": _PROTOCOL if config.voted_subsets else "",
        "Schemes": "\n".join(f"{item.name}: {format_folds(results, item)}" for item in results.schemes),
    }
    return [make_facts(facts), build_exclusion_table(dataset.exclusions)]


def _format_selection(method: str) -> str:
    description = "all features" if method == "none" else SEARCH_NAMES.get(method)
    return f"{method} ({description})" if description else method


def _build_best_table(results: TableResults, tables: Tables) -> TextTable:
    """Return the `best` rows, from the most general scheme to the least."""
    table = drop_redundant_rows(join_primary_tests(tables), results, keep_best=True)
    rows = list(table[table["model"] == BEST].itertuples())
    rows.sort(key=lambda row: (list(SCHEME_SCOPES).index(row.cv), row.tuning != "nested"))
    has_tuning = len(results.schemes[0].outer.candidates) > 1
    labels = [[row.cv, *([row.tuning] if has_tuning else [])] for row in rows]
    caption = f"{format_score_name(results).capitalize()} (%) of the whole procedure"
    scores = _make_score_table(
        results, caption, ["scheme", *(["tuning"] if has_tuning else [])], labels, rows
    )
    is_leaky = results.dataset.label_dependent is not None
    scopes = ["" if row.selection_bias or is_leaky else format_scope(results.dataset, row.cv) for row in rows]
    cells = [[*row, scope] for row, scope in zip(scores.rows, scopes, strict=True)]
    return replace(scores, header=[*scores.header, "holds for"], rows=cells) if any(scopes) else scores


def _build_key_table(results: TableResults, tables: Tables) -> TextTable | None:
    if len(results.schemes[0].outer.candidates) == 1:
        return None
    rows = list(drop_redundant_rows(join_primary_tests(tables), results).itertuples())
    labels = [[row.cv, row.tuning, format_candidate(row), format_decimal(row.n_features, 1)] for row in rows]
    caption = (
        f"{format_score_name(results).capitalize()} (%) of every model, with its most frequent candidate"
    )
    header = ["scheme", "tuning", "model and selection", "features"]
    return _make_score_table(results, caption, header, labels, rows, is_collapsed=True)


def _make_score_table(
    results: TableResults,
    caption: str,
    header: Sequence[str],
    labels: Sequence[Sequence[str]],
    rows: Sequence[Any],
    is_collapsed: bool = False,
) -> TextTable:
    """Return `labels` followed by the score, interval and p-value of each of `rows`."""
    has_null = bool(results.null_scores)
    cells = [
        [
            *label,
            format_score(row.score, row),
            format_interval(row),
            *([format_percent(row.null_score)] if has_null else []),
            format_p_value(row.p_value),
        ]
        for label, row in zip(labels, rows, strict=True)
    ]
    notes = [
        f"Chance is {format_percent(rows[0].chance_score)}%. {describe_primary_tests(rows)}"
        + (" null_score: the mean on permuted labels." if has_null else ""),
        BIAS_NOTE if any(row.selection_bias for row in rows) else "",
        "Every score is optimistic: reactivity depends on the label."
        if results.dataset.label_dependent
        else "",
    ]
    header = [*header, "score", "95% CI", *(["null_score"] if has_null else []), "p"]
    return make_table(caption, header, cells, notes, file_name="accuracy.csv", is_collapsed=is_collapsed)


def _build_class_table(tables: Tables) -> TextTable:
    primary_row = select_primary_row(tables)
    table = select_key_rows(tables["per_class"], primary_row)
    rows = [
        [name, f"{support:,}", *(format_score(value, primary_row) for value in values)]
        for name, support, *values in table[["class", "support", "recall", "precision", "f1"]].to_numpy()
    ]
    return make_table(
        f"Scores (%) of each class, {primary_row.cv}",
        ["class", "n", "recall", "precision", "F1"],
        rows,
        [BIAS_NOTE if primary_row.selection_bias else ""],
        file_name="per_class.csv",
        is_collapsed=len(rows) > _MAX_EXPANDED_ROWS,
    )


def _build_failure_table(tables: Tables) -> TextTable | None:
    rows = [
        [
            row.cv,
            row.candidate,
            row.status,
            f"{row.n_folds_affected} of {row.n_folds} {row.stage}",
            row.message,
        ]
        for row in tables["failures"].sort_values("status", kind="stable").itertuples()
    ]
    if not rows:
        return None
    header = ["scheme", "candidate", "status", "folds", "message"]
    caption = "Candidates that failed or gave a warning"
    return make_table(caption, header, rows, file_name="failures.csv", is_collapsed=True)


def _build_complete_case(results: TableResults) -> list[Block | None]:
    if results.complete_case is None:
        return []
    subjects = format_count(len(results.complete_case.dataset.subject_names), "subject")
    link = Link(f"Report on the {subjects} without missing values", f"{COMPLETE_CASE_PREFIX}report.html")
    return [build_complete_case_table(results), link]
