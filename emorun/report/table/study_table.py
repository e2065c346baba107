"""The equivalent of Table 7 of Kolodyazhniy et al. (2011): the best step 2 result of each scheme."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from emorun.config.table import VOTED_SUBSETS, PublishedScheme
from emorun.core.errors import format_names
from emorun.evaluation.results import TableResults
from emorun.report.document import TextTable, format_percent
from emorun.report.table.finding import list_best_rows
from emorun.report.table.key_rows import select_key_rows
from emorun.tables.types import Tables

_MAX_LISTED_FEATURES = 14


def build_study_table(results: TableResults, tables: Tables) -> TextTable | None:
    """Return Table 7 with the nested and the published figures; None for a run that is no such study."""
    published, class_names = results.config.published, results.dataset.class_names
    if not (published or results.config.voted_subsets):
        return None
    published_schemes: dict[Any, PublishedScheme] = published.schemes if published else {}
    rows = []
    for scheme, best in list_best_rows(tables).items():
        entries = []
        if best.tuning == "nested":
            entries.append(_describe_result("nested", best, results, tables))
        if (step_2 := _select_step_2_row(tables["accuracy"], scheme)) is not None:
            entries.append(_describe_result("step 2*", step_2, results, tables))
        if scheme in published_schemes:
            entries.append(_describe_published(published_schemes[scheme], class_names))
        rows += [["" if index else scheme, *entry] for index, entry in enumerate(entries)]
    header = ["cv", "result", "model", "accuracy ± SD", "null_score", "recall", "features"]
    if not results.dataset.label_dependent:
        index = header.index("null_score")
        header, *rows = ([*row[:index], *row[index + 1 :]] for row in [header, *rows])
    caption = "Best result of each scheme, as in the paper's Table 7 (%)"
    return TextTable(caption, header, rows, _format_footnote(results))


def _format_footnote(results: TableResults) -> str:
    published, class_names = results.config.published, results.dataset.class_names
    lines = [
        f"SD is over subjects. Recall: {' / '.join(class_names)}.",
        "* Optimistic: chosen on the validation rows; step 2 is the best of majority, intersection and none.",
    ]
    if "nested" in results.config.tuning:
        lines.append("nested: tuned on training rows only; the most frequent candidate is named.")
    if published:
        lines.append(f"published: by {published.citation} on their own data; not recomputed here.")
        classes = dict.fromkeys(name for figures in published.schemes.values() for name in figures.recall)
        if set(classes) != set(class_names):
            lines.append(f"Their recall: {' / '.join(classes)}.")
    return "\n".join(lines)


def _select_step_2_row(accuracy: pd.DataFrame, scheme: str) -> Any:
    """Return the highest non-nested score among the subsets of step 2; ties go to fewer features."""
    rows = accuracy[
        (accuracy["cv"] == scheme)
        & (accuracy["tuning"] == "non-nested")
        & accuracy["feature_selection"].isin(["none", *VOTED_SUBSETS])
        & accuracy["score"].notna()
    ]

    def get_sort_key(row: Any) -> tuple:
        return -row.score, row.n_features, row.feature_selection != "none", row.selected_candidate

    return min(rows.itertuples(), key=get_sort_key, default=None)


def _describe_result(label: str, row: Any, results: TableResults, tables: Tables) -> list[str]:
    frequencies = select_key_rows(tables["selected_features"], row)
    features = frequencies.loc[frequencies["selection_frequency"] > 0.5, "feature"].tolist()
    is_complete = len(features) == len(results.dataset.feature_names)
    return [
        label,
        row.selected_candidate,
        _format_spread(row.accuracy, row.accuracy_std),
        format_percent(row.null_score),
        _format_recalls(select_key_rows(tables["per_class"], row)["recall"]),
        f"all {len(features)}" if is_complete else format_names(features, _MAX_LISTED_FEATURES) or "–",
    ]


def _describe_published(figures: PublishedScheme, class_names: Sequence[str]) -> list[str]:
    classes = class_names if set(figures.recall) == set(class_names) else figures.recall
    return [
        "published*",
        figures.model,
        _format_spread(figures.accuracy, figures.accuracy_std),
        "–",
        _format_recalls(figures.recall[name] for name in classes),
        ", ".join(figures.features),
    ]


def _format_spread(accuracy: float, standard_deviation: float) -> str:
    return f"{format_percent(accuracy)} ± {format_percent(standard_deviation):>4}"


def _format_recalls(recalls: Iterable[float]) -> str:
    return "/".join(map(format_percent, recalls))
