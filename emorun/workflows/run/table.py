"""An experiment on a feature table: the grid, its permutations, and the complete-case rerun."""

import inspect
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from emorun.config.table import TableConfig
from emorun.core.archive import compute_digest
from emorun.core.dataset import Dataset, Exclusion
from emorun.core.errors import InputError, format_names
from emorun.datasets.tables.loader import load_table_dataset
from emorun.engine.executor import Engine
from emorun.evaluation.batches import estimate_seconds
from emorun.evaluation.permutations import compute_null_scores
from emorun.evaluation.plan import Plan, make_plan
from emorun.evaluation.results import RULES_VERSION, TableResults
from emorun.evaluation.steps import evaluate_plan
from emorun.evaluation.tuning import resolve_keys
from emorun.models.registry import compile_model

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableExperiment:
    plan: Plan
    complete_case_plan: Plan | None = None
    notes: tuple[str, ...] = ()

    @property
    def config(self) -> TableConfig:
        return self.plan.config

    def compute_data_digest(self) -> str:
        return compute_digest([replace(self.plan.dataset, source=""), *_read_estimator_sources(self.config)])

    def describe_design(self) -> list[str]:
        dataset, plan = self.plan.dataset, self.plan
        counts = np.bincount(dataset.y, minlength=dataset.n_classes)
        classes = format_names(
            f"{name} {count}" for name, count in zip(dataset.class_names, counts, strict=True)
        )
        folds = ", ".join(f"{scheme.name} ({len(scheme.splits)} folds)" for scheme in plan.schemes)
        lines = [
            f"Data: {dataset.source}: {len(dataset.y)} rows, {len(dataset.subject_names)} subjects",
            f"Classes: {classes}",
            f"Features ({len(dataset.feature_names)}): {format_names(dataset.feature_names, 100)}",
            *(
                f"Excluded column {item.name}: {item.reason}"
                for item in dataset.exclusions
                if item.kind == "column"
            ),
            f"Candidates: {len(plan.candidates)} under each of {folds}",
        ]
        if count := self.config.permutation_count:
            seconds = count * estimate_seconds(plan.list_requests(), len(dataset.feature_names), self.config)
            lines.append(
                f"Permutations: {count}, roughly {timedelta(seconds=round(seconds + 0.5))} of CPU time"
            )
        return lines

    def evaluate(self, engine: Engine) -> TableResults:
        for model in self.config.models:
            compile_model(model, engine.progress.show_message)
        results = replace(_evaluate_with_permutations(self.plan, engine, ""), notes=self.notes)
        if self.complete_case_plan is None:
            return results
        complete_case = _evaluate_with_permutations(self.complete_case_plan, engine, "Complete cases: ")
        return replace(results, complete_case=complete_case)


def prepare_table_experiment(config: TableConfig, frame: "pd.DataFrame | None" = None) -> TableExperiment:
    """Load and check the data, and plan the folds and candidates. `frame` replaces the data file."""
    dataset = load_table_dataset(config, frame)
    plan = make_plan(config, dataset)
    if not (config.complete_case_analysis and dataset.has_missing.any()):
        return TableExperiment(plan)
    try:
        return TableExperiment(plan, make_plan(config, _select_complete_subjects(dataset)))
    except InputError as error:
        return TableExperiment(plan, notes=(f"The complete-case analysis was skipped: {error}",))


def _select_complete_subjects(dataset: Dataset) -> Dataset:
    incomplete = np.unique(dataset.subjects[dataset.has_missing])
    is_complete = ~np.isin(dataset.subjects, incomplete)
    if len(np.unique(dataset.y[is_complete])) < dataset.n_classes:
        raise InputError("the subjects without missing values do not cover every class.")
    exclusions = [
        Exclusion("subject", dataset.subject_names[code], "has missing values") for code in incomplete
    ]
    note = f"This complete-case analysis leaves out the subjects with missing values ({len(incomplete)})."
    complete = dataset.select_rows(is_complete)
    return replace(complete, exclusions=(*dataset.exclusions, *exclusions), notes=(*dataset.notes, note))


def _evaluate_with_permutations(plan: Plan, engine: Engine, stage_prefix: str) -> TableResults:
    [schemes] = evaluate_plan(plan, plan.dataset.y[None], engine, stage_prefix)
    keys = [result.key for scheme in schemes for result in resolve_keys(scheme, plan.dataset, plan.config)]
    if not keys:
        raise InputError(
            f"Every candidate failed. {plan.candidates[0].format_name()}: {schemes[0].outer.messages[0]} "
            "Check `estimator` and `param_grid`."
        )
    results = TableResults(plan.config, plan.dataset, schemes, rules_version=RULES_VERSION)
    if not plan.config.permutation_count:
        return results
    return replace(
        results, null_scores=compute_null_scores(plan, keys, engine, f"{stage_prefix}Permutations")
    )


def _read_estimator_sources(config: TableConfig) -> list[np.ndarray]:
    """Return the files that define the users' estimators: editing one makes a different run."""
    import_paths = [settings.estimator for settings in config.models.values() if settings.estimator]
    if not import_paths:
        return []

    from emorun.models.external import import_classifier

    modules = [inspect.getmodule(import_classifier(import_path)) for import_path in import_paths]
    paths = [getattr(module, "__file__", None) for module in modules]
    return [np.frombuffer(Path(path).read_bytes(), np.uint8) for path in paths if path]
