"""The permutation test: the whole procedure, repeated on permuted labels."""

from dataclasses import replace

import numpy as np

from emorun.core.dataset import Dataset
from emorun.core.errors import InputError
from emorun.core.scoring import compute_class_weights
from emorun.engine.executor import Engine
from emorun.engine.tasks import Arrays, Task
from emorun.evaluation.batches import estimate_seconds
from emorun.evaluation.plan import Plan, make_plan
from emorun.evaluation.results import NullScores, ResultKey, SchemeResults
from emorun.evaluation.steps import evaluate_plan
from emorun.evaluation.tuning import resolve_keys
from emorun.features.scaling import replace_labels
from emorun.statistics.permutation import make_permutation_design

# The permutations of a task share unlabelled work, but there must be tasks enough for every core.
_MIN_TASK_COUNT = 32
_MAX_TASK_PERMUTATIONS = 32
_MAX_TASK_PREDICTIONS = 20_000_000


def compute_null_scores(plan: Plan, keys: list[ResultKey], engine: Engine, stage: str) -> list[NullScores]:
    """Return the score of each key under each permutation."""
    count = plan.config.permutation_count
    requests = plan.list_requests()
    n_predictions = len(plan.candidates) * sum(
        len(split.test_indices) for request in requests for split in request.splits
    )
    size = max(
        1, min(count // _MIN_TASK_COUNT, _MAX_TASK_PERMUTATIONS, _MAX_TASK_PREDICTIONS // n_predictions)
    )
    seconds = estimate_seconds(requests, len(plan.dataset.feature_names), plan.config)
    batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
    tasks = [Task(score_permutations, (plan, keys, batch), seconds * len(batch)) for batch in batches]
    scores = np.concatenate([result["scores"] for result in engine.run_tasks(stage, tasks)])
    return [NullScores(key, key_scores) for key, key_scores in zip(keys, scores.T, strict=True)]


def score_permutations(plan: Plan, keys: list[ResultKey], indices: range) -> Arrays:
    """The task: return the scores (n_permutations, n_keys) of the permutations `indices`."""
    config, design = plan.config, make_permutation_design(plan.dataset)
    labelings = np.array([design.permute_labels(config.seed, index) for index in indices])
    datasets = [replace_labels(plan.dataset, y, config.preprocessing.standardization) for y in labelings]
    if plan.dataset.label_dependent or plan.has_stratified_folds:
        results = [_evaluate_permuted_dataset(plan, dataset) for dataset in datasets]
    else:
        results = evaluate_plan(plan, labelings, Engine())
    scores = []
    for dataset, schemes in zip(datasets, results, strict=True):
        weights = compute_class_weights(dataset.y, dataset.n_classes, config.scoring)
        by_key = {
            result.key: result.compute_score(dataset.y, weights)
            for scheme in schemes
            for result in resolve_keys(scheme, dataset, config)
        }
        scores.append([by_key.get(key, np.nan) for key in keys])
    return {"scores": np.array(scores)}


def _evaluate_permuted_dataset(plan: Plan, dataset: Dataset) -> list[SchemeResults]:
    """Return the results of each scheme, or none if the permuted design would have been refused."""
    if plan.has_stratified_folds:  # those folds have seen the labels, and are assigned again
        try:
            plan = make_plan(plan.config, dataset)
        except InputError:
            return []
    return evaluate_plan(replace(plan, dataset=dataset), dataset.y[None], Engine())[0]
