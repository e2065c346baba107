"""Proposes the schemes that a design supports, and the largest grid that fits a time budget.

A cost model decides, not a timer, so that every machine proposes the same config.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset
from emorun.core.errors import InputError
from emorun.evaluation.cost import estimate_config_seconds
from emorun.evaluation.plan import Plan, make_plan
from emorun.models.registry import MODELS
from emorun.splits.design import count_balanced_trial_folds, find_scheme_conflict, list_default_schemes
from emorun.splits.schemes import count_outer_folds
from emorun.statistics.baselines import predicts_label

Settings = dict[str, Any]

BUDGET_SECONDS = 60.0  # of CPU time
SCHEME_ORDER = ("subject", "subject-stimulus", "stimulus", "leave-one-out")

# Beyond this many units, a scheme takes k folds instead of leaving out one unit at a time.
_MAX_FOLDS = {"subject": 50, "subject-stimulus": 50, "stimulus": 10, "leave-one-out": 10}
_FOLD_COUNT = 10
_REDUCED_FOLD_COUNT = 5
_MIN_ROWS_PER_FEATURE = 3  # with fewer, covariance matrices and feature searches overfit
_MAX_SELECTED_FEATURES = 10

# Models and feature selections, from the most to the least expensive.
_GRIDS = (
    ("lda qda knn mlp rbfn", "none sfs"),
    ("lda qda knn rbfn", "none sfs"),
    ("lda qda knn", "none sfs"),
    ("lda qda", "none sfs"),
    ("lda qda knn rbfn", "none"),
    ("lda qda", "none"),
    ("lda", "none"),
)
_HIGH_DIMENSIONAL_GRIDS = (("logistic svm knn", "none"), ("logistic knn", "none"), ("logistic", "none"))


def propose_plan(dataset: Dataset, create_config: Callable[[Settings], TableConfig]) -> Plan:
    """Return the first valid plan within the budget, or else the cheapest valid one.

    `create_config` adds the user's settings to the proposed ones.
    """
    configs = [create_config(settings) for settings in _list_settings(dataset)]
    configs.sort(key=lambda config: max(estimate_config_seconds(config, dataset), BUDGET_SECONDS))
    # The plan's own config has its defaults resolved, which the proposal must leave open.
    for config in configs[:-1]:
        with suppress(InputError):  # such as too few rows for inner folds
            return replace(make_plan(config, dataset), config=config)
    return replace(make_plan(configs[-1], dataset), config=configs[-1])


def _list_settings(dataset: Dataset) -> Iterator[Settings]:
    """Yield settings in order of preference: the grid shrinks first, then the schemes and folds."""
    supported = _list_schemes(dataset)
    for_new_subjects = [scheme for scheme in supported if "subject" in scheme] or supported
    n_rows, n_features = dataset.X.shape
    is_high_dimensional = n_features > 10 and n_rows < _MIN_ROWS_PER_FEATURE * n_features
    grids = list(_HIGH_DIMENSIONAL_GRIDS if is_high_dimensional else _GRIDS)
    has_long_search = n_features > 2 * _MAX_SELECTED_FEATURES
    if not (has_long_search or is_high_dimensional):
        # Among few features, flexible models are worth more than a search.
        grids = [*grids[:3], grids[4], grids[3], *grids[5:]]
    stages = [
        (supported, False, grids[:3]),
        (for_new_subjects, False, grids[2:-1]),
        (for_new_subjects, True, grids[-3:]),
        (supported[:1], True, [*grids[-1:], _HIGH_DIMENSIONAL_GRIDS[-1]]),
    ]
    for schemes, is_reduced, stage_grids in stages:
        cv = {scheme: _propose_folds(dataset, scheme, is_reduced) for scheme in schemes}
        for models, selections in stage_grids:
            yield {
                "cv": cv,
                "models": {model: _propose_nodes(model, n_rows) for model in models.split()},
                "feature_selection": selections.split() if n_features > 1 else ["none"],
                **(
                    {"max_features": _MAX_SELECTED_FEATURES}
                    if has_long_search and "sfs" in selections
                    else {}
                ),
                **({"n_tuning_groups": _REDUCED_FOLD_COUNT} if is_reduced else {}),
            }


def _list_schemes(dataset: Dataset) -> list[str]:
    """Return the schemes under which noise scores at chance."""
    if len(dataset.subject_names) > 1:
        schemes = list_default_schemes(dataset)
        if "subject-stimulus" in schemes and not predicts_label(dataset, dataset.subjects):
            schemes.append("stimulus")
    else:
        schemes = ["stimulus", "leave-one-out"]
    if supported := [scheme for scheme in schemes if not find_scheme_conflict(dataset, scheme)]:
        return supported
    conflict = find_scheme_conflict(dataset, schemes[-1])
    raise InputError(f"{dataset.source}: no cross-validation is possible: {conflict}")


def _propose_folds(dataset: Dataset, scheme: str, is_reduced: bool) -> Settings:
    max_count, n_splits = (_REDUCED_FOLD_COUNT,) * 2 if is_reduced else (_MAX_FOLDS[scheme], _FOLD_COUNT)
    if scheme == "leave-one-out":
        return {"n_splits": min(count_balanced_trial_folds(dataset), n_splits)}
    count = next(iter(count_outer_folds(dataset, scheme).values()))
    return {"n_splits": n_splits} if count > max_count else {}


def _propose_nodes(model: str, n_rows: int) -> Settings:
    """Keep the node counts well below the rows of an inner training set."""
    if not (nodes := MODELS[model].nodes):
        return {}
    return {"nodes": [count for count in nodes.proposed if count <= n_rows / 12] or [nodes.proposed[0]]}
