"""The `Presenter` of a table experiment."""

import numpy as np

from emorun.config.table import SEARCH_METHODS
from emorun.evaluation.results import FoldResults, TableResults
from emorun.report.document import Report
from emorun.report.table.summary import build_summary
from emorun.storage.metadata import RunInfo
from emorun.tables.table.tables import TABLE_NAMES, build_tables
from emorun.tables.types import Tables

__all__ = ["TABLE_NAMES", "build_report", "build_summary", "build_tables", "describe_run"]


def build_report(results: TableResults, tables: Tables, info: RunInfo) -> Report:
    # A run without an output directory needs no figures.
    from emorun.report.table import report

    return report.build_report(results, tables, info)


def describe_run(results: TableResults) -> dict[str, object]:
    """Return the design, and the counts of work: in all, and by stage. Permutations are not counted."""
    dataset, schemes = results.dataset, results.schemes
    stages = {
        "step_1": [scheme.outer for scheme in schemes],
        "step_2": [scheme.voted for scheme in schemes if scheme.voted],
        "inner": [folds for scheme in schemes for folds in scheme.inner],
    }
    counts = {name: _count_work(parts) for name, parts in stages.items()}
    del counts["inner"]["n_candidates"]  # inner folds evaluate those of step 1 again
    class_counts = np.bincount(dataset.y, minlength=dataset.n_classes).tolist()
    return {
        "synthetic": dataset.is_synthetic,
        "n_rows": len(dataset.y),
        "n_subjects": len(dataset.subject_names),
        "classes": dict(zip(dataset.class_names, class_counts, strict=True)),
        "features": list(dataset.feature_names),
        "n_folds": {scheme.name: len(scheme.outer.folds) for scheme in schemes},
        "n_permutations": results.config.permutation_count,
        **{name: sum(stage.get(name, 0) for stage in counts.values()) for name in counts["step_1"]},
        "stages": counts,
        "notes": [*dataset.notes, *results.notes],
    }


def _count_work(parts: list[FoldResults]) -> dict[str, int]:
    return {
        "n_candidates": sum(len(part.candidates) for part in parts),
        "n_fits": sum(int(part.n_fits) for part in parts),
        "n_selection_runs": sum(
            len(part.folds)
            for part in parts
            for candidate in part.candidates
            if candidate.feature_selection in SEARCH_METHODS
        ),
    }
