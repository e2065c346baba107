"""Divides candidates × splits into tasks, and assembles the fold results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from emorun.config.table import SEARCH_METHODS, TableConfig
from emorun.core.dataset import Dataset
from emorun.engine.executor import Engine
from emorun.engine.tasks import Arrays, Task
from emorun.evaluation.pipeline import allocate_results, evaluate_splits
from emorun.evaluation.results import Candidate, FoldResults
from emorun.splits.folds import Split

# A task is long enough to hide its dispatch and its checkpoint, and short enough to keep many cores busy.
_MIN_TASK_SECONDS = 0.1
_MAX_BATCH_SECONDS = 20.0  # splits are not batched beyond this, so that an interruption loses little
_TARGET_TASK_COUNT = 256
_SECONDS_PER_SCALED_VALUE = 2e-8
_SPLIT_OVERHEAD_SECONDS = 3e-4
_CANDIDATE_OVERHEAD_SECONDS = 4e-5


@dataclass(frozen=True)
class EvaluationRequest:
    """Candidates, ordered by model, to evaluate on `splits` of `scheme`."""

    scheme: str
    splits: list[Split]
    candidates: list[Candidate]


@dataclass(frozen=True)
class _Batch:
    """The part of a request that one task computes."""

    candidates: slice
    splits: slice
    seconds: float


def estimate_fit_count(candidate: Candidate, n_features: int, config: TableConfig) -> float:
    """Return the typical number of fits of `candidate` on one training set; a search's length is unknown."""
    method = candidate.feature_selection
    if method not in SEARCH_METHODS:
        return 1
    n_steps = _estimate_step_count(method, n_features, config)
    n_subsets = n_steps * (n_features - (n_steps - 1) / 2) * (1.4 if method in ("sffs", "sbfs") else 1)
    return 1 + n_subsets * (
        config.n_inner_splits if config.get_criterion(candidate.model) == "inner-cv" else 1
    )


def estimate_seconds(requests: Sequence[EvaluationRequest], n_features: int, config: TableConfig) -> float:
    """Return the rough CPU time of `requests`, for one labeling."""
    return sum(
        batch.seconds
        for request in requests
        for batch in _divide_request(request, n_features, config, np.inf)
    )


def evaluate_candidates(
    dataset: Dataset,
    labelings: np.ndarray,
    requests: Sequence[EvaluationRequest],
    config: TableConfig,
    engine: Engine,
    stage: str,
) -> list[list[FoldResults]]:
    """Return the results of each request, for each row of `labelings`."""
    n_features = dataset.X.shape[1]
    max_seconds = max(estimate_seconds(requests, n_features, config) / _TARGET_TASK_COUNT, _MIN_TASK_SECONDS)
    batches = [list(_divide_request(request, n_features, config, max_seconds)) for request in requests]
    tasks = [
        Task(
            evaluate_splits,
            (
                dataset,
                labelings,
                request.splits[batch.splits],
                request.candidates[batch.candidates],
                config,
                request.scheme,
            ),
            batch.seconds,
        )
        for request, request_batches in zip(requests, batches, strict=True)
        for batch in request_batches
    ]
    outputs = iter(engine.run_tasks(stage, tasks))
    return [
        _assemble_results(
            request, [(batch, next(outputs)) for batch in request_batches], len(labelings), n_features
        )
        for request, request_batches in zip(requests, batches, strict=True)
    ]


def _estimate_step_count(method: str, n_features: int, config: TableConfig) -> float:
    max_size = min(config.max_features or n_features, n_features)
    if method in ("sfs", "sffs"):
        return min(max(5, 2 * n_features**0.5 - 2, config.min_features), max_size)
    return min(max(1.2 * n_features**0.5, n_features - max_size + 1), n_features - config.min_features)


def _estimate_candidate_seconds(
    candidate: Candidate, n_rows: int, n_features: int, config: TableConfig
) -> float:
    size: float = len(candidate.feature_indices or range(n_features))
    if candidate.feature_selection in ("sfs", "sffs"):
        size = 0.6 * _estimate_step_count(candidate.feature_selection, n_features, config)
    fit_seconds = config.get_model_spec(candidate.model).estimate_seconds(candidate.params, n_rows, size)
    return estimate_fit_count(candidate, n_features, config) * fit_seconds


def _divide_request(
    request: EvaluationRequest, n_features: int, config: TableConfig, max_seconds: float
) -> Iterator[_Batch]:
    """Yield batches of one model, of about `max_seconds` at most: several splits, or part of one."""
    n_splits, n_rows = len(request.splits), request.splits[0].n_train
    end = 0
    for model, group in groupby(request.candidates, key=lambda candidate: candidate.model):
        costs = np.array(
            [_estimate_candidate_seconds(candidate, n_rows, n_features, config) for candidate in group]
        )
        start, end = end, end + len(costs)
        shares_grid_work = config.get_model_spec(model).shares_grid_work
        if shares_grid_work:  # such candidates stay in one batch
            costs /= len(config.models[model].nodes or costs) ** 0.5
        costs += _CANDIDATE_OVERHEAD_SECONDS
        parts = np.zeros(len(costs)) if shares_grid_work else (costs.cumsum() - costs) // max_seconds
        for indices in np.split(np.arange(len(costs)), np.flatnonzero(np.diff(parts)) + 1):
            seconds = (
                costs[indices].sum()
                + _SPLIT_OVERHEAD_SECONDS
                + _SECONDS_PER_SCALED_VALUE * n_rows * n_features
            )
            step = int(np.clip(min(max_seconds, _MAX_BATCH_SECONDS) // seconds, 1, n_splits))
            for first in range(0, n_splits, step):
                last = min(first + step, n_splits)
                yield _Batch(
                    slice(start + indices[0], start + indices[-1] + 1),
                    slice(first, last),
                    seconds * (last - first),
                )


def _assemble_results(
    request: EvaluationRequest, outputs: list[tuple[_Batch, Arrays]], n_labelings: int, n_features: int
) -> list[FoldResults]:
    splits, n_candidates = request.splits, len(request.candidates)
    test_sizes = [len(split.test_indices) for split in splits]
    offsets = np.cumsum([0, *test_sizes])
    arrays = allocate_results(n_labelings, n_candidates, splits, n_features)
    messages = np.full((n_candidates, 2), "", object)  # the first failure and the first warning
    for batch, output in outputs:
        predictions = slice(offsets[batch.splits.start], offsets[batch.splits.stop])
        for name, array in arrays.items():
            array[:, batch.candidates, predictions if name in ("y_pred", "confidence") else batch.splits] = (
                output[name]
            )
        known = messages[batch.candidates]
        messages[batch.candidates] = np.where(known == "", output["messages"], known)
    shared = {
        "repeats": np.array([split.repeat for split in splits]),
        "folds": np.array([split.fold for split in splits]),
        "train_sizes": np.array([split.n_train for split in splits]),
        "row_indices": np.concatenate([split.test_indices for split in splits]),
        "split_indices": np.repeat(np.arange(len(splits)), test_sizes),
    }
    n_fits = sum(int(output["n_fits"]) for _, output in outputs) // n_labelings
    return [
        FoldResults(
            request.candidates,
            messages=[str(failure or warning) for failure, warning in messages],
            n_fits=n_fits,
            **shared,
            **{name: array[labeling] for name, array in arrays.items()},
        )
        for labeling in range(n_labelings)
    ]
