"""Sentences that qualify the results of a run."""

from collections.abc import Iterator

import numpy as np

from emorun.core.errors import format_names
from emorun.evaluation.results import TableResults
from emorun.evaluation.tuning import vote_subsets
from emorun.report.document import format_percent
from emorun.report.table.design_caveats import list_design_caveats
from emorun.report.table.finding import select_primary_row
from emorun.tables.table.key_scores import get_permutation_design
from emorun.tables.types import Tables

_MAX_LISTED_FAILURES = 5


def list_caveats(results: TableResults, tables: Tables) -> list[str]:
    """Return what a reader must know beside the scores, the most important first."""
    fold_counts = {scheme.name: int(scheme.outer.folds.max()) + 1 for scheme in results.schemes}
    design = get_permutation_design(results) if results.null_scores else None
    return [
        *list_design_caveats(results.config, results.dataset, fold_counts, design),
        *(_describe_permutations(results, tables, design.level) if design else ()),
        *describe_skipped_subsets(results),
        *describe_failures(tables),
        *results.notes,
    ]


def _describe_permutations(results: TableResults, tables: Tables, level: str) -> Iterator[str]:
    yield (
        f"The whole procedure was repeated on {results.config.permutation_count} permutations of the labels "
        f"between {level}. They score {format_percent(select_primary_row(tables).null_score)}% (null_score)."
    )
    if missing_count := max(int(np.isnan(item.scores).sum()) for item in results.null_scores):
        yield f"Up to {missing_count} of them allowed no valid folds or fit, and do not count towards p."


def describe_skipped_subsets(results: TableResults) -> list[str]:
    """Name the voted subsets that are empty."""
    config = results.config
    if not config.voted_subsets:
        return []
    subsets = vote_subsets(results.schemes, results.dataset, config)
    sentences = []
    names = [f"{model} ({scheme})" for (scheme, model), voted in subsets.items() if not voted["majority"]]
    if names and "majority" in config.voted_subsets:
        sentences.append(
            f"The majority subset is empty for {format_names(names)}, so step 2 skipped it there."
        )
    if "intersection" in config.voted_subsets and not any(item["intersection"] for item in subsets.values()):
        sentences.append(
            "The intersection subset is empty (no feature is in every majority subset), so step 2 skipped it."
        )
    return sentences


def describe_failures(tables: Tables) -> list[str]:
    """Summarise failures.csv, in a sentence for each model that failed or warned."""
    sentences = []
    for (status, model), rows in tables["failures"].groupby(["status", "model"]):
        count = rows["candidate"].nunique()
        candidates = f"{count} {model} candidate{'s' if count > 1 else ''}"
        outcome = "failed, and did not compete" if status == "failed" else "gave a warning"
        sentences.append(f"{candidates} {outcome} (see failures.csv): {rows['message'].iloc[0]}")
    if len(sentences) > _MAX_LISTED_FAILURES:
        sentences[_MAX_LISTED_FAILURES:] = ["failures.csv lists further failures and warnings."]
    return sentences
