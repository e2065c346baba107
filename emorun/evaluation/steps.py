"""The steps of a table experiment: the grid, then the subsets that its folds vote for."""

from dataclasses import replace

import numpy as np

from emorun.engine.executor import Engine
from emorun.evaluation.batches import EvaluationRequest, evaluate_candidates
from emorun.evaluation.plan import Plan
from emorun.evaluation.results import Candidate, SchemeResults
from emorun.evaluation.tuning import vote_subsets


def evaluate_plan(
    plan: Plan, labelings: np.ndarray, engine: Engine, stage_prefix: str = ""
) -> list[list[SchemeResults]]:
    """Run both steps for each row of `labelings`, and return the results of each scheme."""
    stage = stage_prefix + ("Step 1" if plan.config.voted_subsets else "Fitting")
    by_request = evaluate_candidates(
        plan.dataset, labelings, plan.list_requests(), plan.config, engine, stage
    )
    results = []
    for y, fold_results in zip(labelings, map(iter, zip(*by_request, strict=True)), strict=True):
        schemes = []
        for scheme in plan.schemes:
            outer = next(fold_results)
            group_indices = np.zeros(len(scheme.splits), np.int64)
            for index, group in enumerate(scheme.tuning_groups):
                group_indices[group.outer_indices] = index
            inner = [next(fold_results) for _ in scheme.tuning_groups]
            schemes.append(SchemeResults(scheme.name, outer, inner, group_indices))
        if plan.config.voted_subsets:
            schemes = _evaluate_voted_subsets(plan, y, schemes, engine, f"{stage_prefix}Step 2")
        results.append(schemes)
    return results


def _evaluate_voted_subsets(
    plan: Plan, y: np.ndarray, schemes: list[SchemeResults], engine: Engine, stage: str
) -> list[SchemeResults]:
    subsets = vote_subsets(schemes, replace(plan.dataset, y=y), plan.config)
    requests = []
    for scheme in plan.schemes:
        candidates = [
            Candidate(model, params, name, indices)
            for model, grid in plan.grids.items()
            for params in grid
            for name in plan.config.voted_subsets
            if (indices := subsets.get((scheme.name, model), {}).get(name))
        ]
        if candidates:
            requests.append(EvaluationRequest(scheme.name, scheme.splits, candidates))
    results = evaluate_candidates(plan.dataset, y[None], requests, plan.config, engine, stage)
    voted = {request.scheme: folds for request, [folds] in zip(requests, results, strict=True)}
    return [replace(scheme, voted=voted.get(scheme.name)) for scheme in schemes]
