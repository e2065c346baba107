"""The folds and candidates of a table experiment. Everything that can be refused is refused here."""

from collections.abc import Mapping
from dataclasses import dataclass

from emorun.config.table import VOTED_SUBSETS, SchemeSettings, TableConfig
from emorun.core import limits
from emorun.core.dataset import Dataset
from emorun.core.errors import InputError, suggest_name
from emorun.core.patterns import match_names
from emorun.evaluation.batches import EvaluationRequest
from emorun.evaluation.criterion import resolve_criteria
from emorun.evaluation.results import Candidate
from emorun.models.base import Params
from emorun.splits.design import has_stratified_folds, is_stratified, list_default_schemes
from emorun.splits.folds import Split, TuningGroup
from emorun.splits.schemes import make_inner_splits, make_splits, make_tuning_groups


@dataclass(frozen=True)
class SchemePlan:
    name: str
    splits: list[Split]
    tuning_groups: list[TuningGroup]  # empty if no nested tuning is needed


@dataclass(frozen=True)
class Plan:
    config: TableConfig
    dataset: Dataset
    schemes: list[SchemePlan]
    grids: dict[str, list[Params]]  # by model
    candidates: list[Candidate]  # of step 1

    @property
    def has_stratified_folds(self) -> bool:
        """Whether any outer or inner fold depends on the labels."""
        settings = (self.config.cv or {}).get("leave-one-out", SchemeSettings())
        return has_stratified_folds(self.dataset, "leave-one-out", settings.n_splits) or any(
            is_stratified(self.dataset, name) for name in ("subjects", "stimuli")
        )

    def list_requests(self) -> list[EvaluationRequest]:
        """Return the work of step 1: for each scheme its outer splits, then those of each tuning group."""
        return [
            EvaluationRequest(scheme.name, splits, self.candidates)
            for scheme in self.schemes
            for splits in [scheme.splits, *(group.inner_splits for group in scheme.tuning_groups)]
        ]


def make_plan(config: TableConfig, dataset: Dataset) -> Plan:
    config = resolve_criteria(config, dataset)
    n_features = len(dataset.feature_names)
    if config.min_features > n_features:
        raise InputError(
            f"{dataset.source}: min_features={config.min_features} exceeds the number of features "
            f"({n_features}). Lower it."
        )
    selections: dict[str, tuple[int, ...] | None] = {
        method: None for method in config.feature_selection if method not in VOTED_SUBSETS
    }
    selections |= {
        name: _match_features(dataset, name, patterns) for name, patterns in config.feature_subsets.items()
    }
    grids = {model: _expand_grid(config, model) for model in config.models}
    n_candidates = len(selections) * sum(map(len, grids.values()))
    remedy = "Use fewer models, nodes, parameter values or feature selections."
    limits.check_limit(n_candidates, limits.MAX_CANDIDATES, "The number of candidates", remedy)

    schemes = _make_scheme_plans(config, dataset, has_multiple_candidates=n_candidates > 1)
    grids = {model: _limit_nodes(config, dataset, model, grid, schemes) for model, grid in grids.items()}
    candidates = [
        Candidate(model, params, name, indices)
        for model, grid in grids.items()
        for params in grid
        for name, indices in selections.items()
    ]
    plan = Plan(config, dataset, schemes, grids, candidates)
    n_values = sum(
        len(split.test_indices) + n_features for request in plan.list_requests() for split in request.splits
    )
    description = (
        f"{dataset.source}: the number of stored results (candidates × (predictions + folds × features))"
    )
    limits.check_limit(
        n_values * len(candidates), limits.MAX_STORED_VALUES, description, f"Set n_splits. {remedy}"
    )
    return plan


def _make_scheme_plans(
    config: TableConfig, dataset: Dataset, *, has_multiple_candidates: bool
) -> list[SchemePlan]:
    """Return the folds of each scheme. Nested tuning needs `has_multiple_candidates`."""
    schemes = []
    cv: Mapping = config.cv or dict.fromkeys(list_default_schemes(dataset), SchemeSettings())
    for name, settings in cv.items():
        splits = make_splits(dataset, name, config.seed, settings.n_splits, settings.n_repeats)
        groups = []
        if has_multiple_candidates and "nested" in config.tuning:
            groups = make_tuning_groups(
                dataset, name, splits, config.n_tuning_groups, config.n_inner_splits, config.seed
            )
        schemes.append(SchemePlan(name, splits, groups))
    return schemes


def _match_features(dataset: Dataset, subset_name: str, patterns: list[str]) -> tuple[int, ...]:
    indices: set[int] = set()
    for pattern in patterns:
        matches = match_names(pattern, dataset.feature_names)
        if not matches:
            suggestion = suggest_name(pattern, dataset.feature_names)
            raise InputError(
                f"{dataset.source}: feature_subsets.{subset_name}: {pattern!r} matches no feature. "
                f"{suggestion}"
            )
        indices.update(map(dataset.feature_names.index, matches))
    return tuple(sorted(indices))


def _expand_grid(config: TableConfig, model: str) -> list[Params]:
    try:
        config.get_model_spec(model).get_trainer_factory(config.models[model].param_grid)
    except InputError as error:
        raise InputError(f"models.{model}: {error}") from error
    return config.expand_grid(model)


def _limit_nodes(
    config: TableConfig, dataset: Dataset, model: str, grid: list[Params], schemes: list[SchemePlan]
) -> list[Params]:
    """Refuse more neighbours or bases than the smallest training set allows; trim the default range."""
    n_rows, fold_name = _find_smallest_training_set(config, dataset, model, schemes)
    nodes = config.get_model_spec(model).nodes
    if nodes is None or nodes.extra_rows is None:
        return grid
    max_nodes = n_rows - nodes.extra_rows
    allowed = [params for params in grid if params["nodes"] <= max_nodes]
    if not allowed or (config.models[model].nodes and len(allowed) < len(grid)):
        has_criterion_folds = config.searches and config.get_criterion(model) == "inner-cv"
        alternative = ", or `selection_criterion: train`" if has_criterion_folds else ""
        raise InputError(
            f"{dataset.source}: models.{model}.nodes={grid[-1]['nodes']} exceeds what the {n_rows} "
            f"training rows of {fold_name} allow. Use at most {max_nodes} nodes{alternative}."
        )
    return allowed


def _find_smallest_training_set(
    config: TableConfig, dataset: Dataset, model: str, schemes: list[SchemePlan]
) -> tuple[int, str]:
    """Return the row count and a description of the smallest training set of `model`."""
    has_criterion_folds = config.get_criterion(model) == "inner-cv" and config.searches
    sizes = []
    for scheme in schemes:
        inner_splits = [split for group in scheme.tuning_groups for split in group.inner_splits]
        smallest = min([*scheme.splits, *inner_splits], key=lambda split: split.n_train)
        kind = "an inner" if any(split is smallest for split in inner_splits) else "a"
        if has_criterion_folds:
            rows = smallest.train_indices
            folds = make_inner_splits(dataset, scheme.name, rows, config.n_inner_splits, config.seed)
            smallest, kind = min(folds, key=lambda split: split.n_train), "an inner"
        sizes.append((smallest.n_train, f"{kind} {scheme.name} fold"))
    return min(sizes)
