"""Estimates the time of a table experiment: the engine's cost model, scaled by one timed split."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeVar

import numpy as np

from emorun.config.table import SEARCH_METHODS
from emorun.engine.tasks import Arrays, Task
from emorun.engine.threads import limit_threads
from emorun.evaluation.batches import EvaluationRequest, estimate_fit_count, estimate_seconds
from emorun.evaluation.pipeline import evaluate_splits
from emorun.evaluation.plan import Plan
from emorun.evaluation.results import Candidate
from emorun.models.registry import compile_model
from emorun.splits.folds import Split

BUDGET_SECONDS = 1.0  # the expected time of the largest samples of all models together
_MIN_SAMPLE_ROWS = 64
_SAMPLE_SEARCH_FEATURES = 16  # searched first where a search of all features may exceed the budget
_ROW_GROWTH = 3
_MAX_SLOWDOWN = 2  # measured over expected time, above which a sample is timed again

_Key = TypeVar("_Key")


@dataclass(frozen=True)
class Workload:
    n_fits: float
    cpu_seconds: float
    modelled_seconds: float  # by which the engine decides whether to start workers
    failures: tuple[str, ...] = ()


def measure_workload(plans: Sequence[Plan], show_message: Callable[[str], None]) -> Workload:
    """Estimate the fits and CPU time of `plans`, permutations included. The first plan is timed."""
    config, n_features = plans[0].config, len(plans[0].dataset.feature_names)
    for model in config.models:
        compile_model(model, show_message)
    groups = _group_requests(plans)
    n_fits = cpu_seconds = modelled_seconds = 0.0
    failures = []
    for requests in groups:
        samples = _make_samples(plans[0], requests[0])
        time_ratio, candidates, output = time_samples(samples, BUDGET_SECONDS / len(groups))
        seconds = estimate_seconds(requests, n_features, config)
        modelled_seconds += seconds
        cpu_seconds += time_ratio * seconds
        n_fits += sum(
            len(request.splits) * estimate_fit_count(candidate, n_features, config)
            for request in requests
            for candidate in request.candidates
        )
        messages = zip(candidates, output["messages"][:, 0], strict=True)
        failures += [f"{item.format_name()}: {message}" for item, message in messages if message][:1]
    count = 1 + config.permutation_count
    return Workload(count * n_fits, count * cpu_seconds, count * modelled_seconds, tuple(failures))


def time_samples(samples: Iterable[tuple[_Key, Task]], max_seconds: float) -> tuple[float, _Key, Arrays]:
    """Run the first task of `samples`, and each later one that is expected to end within `max_seconds`.

    Return the ratio of measured to estimated time of the last task that ran, its key, and its output.
    """
    time_ratio = ratio_growth = 1.0  # the ratio grows if the time rises faster than the cost model assumes
    for index, (key, task) in enumerate(samples):
        expected_seconds = time_ratio * task.estimated_seconds
        if index and ratio_growth * expected_seconds > max_seconds:
            continue
        seconds, output = _time_task(task)
        # The first task can include an import, and a short one a garbage collection.
        if seconds > _MAX_SLOWDOWN * expected_seconds and (index == 0 or seconds < BUDGET_SECONDS):
            seconds = min(seconds, _time_task(task)[0])
        ratio_growth = max(seconds / expected_seconds, 1.0) if index else 1.0
        time_ratio, timed_key = seconds / task.estimated_seconds, key
    return time_ratio, timed_key, output


def _time_task(task: Task) -> tuple[float, Arrays]:
    with limit_threads():
        start_time = time.thread_time()
        output = task.function(*task.arguments)
        # A coarse clock, as on Windows, measures 0 for a short task.
        return time.thread_time() - start_time or task.estimated_seconds, output


def subsample_split(split: Split, min_train_rows: int) -> Iterator[Split]:
    """Yield random samples of `split` of growing size, from at least `min_train_rows` to all its rows."""
    generator = np.random.default_rng(0)
    train, test = generator.permutation(split.train_indices), generator.permutation(split.test_indices)
    for exponent in range(int(np.log(len(train) / min_train_rows) / np.log(_ROW_GROWTH)), 0, -1):
        step = _ROW_GROWTH**exponent
        test_indices = np.sort(test[::step])
        yield Split(np.union1d(train[::step], test_indices), test_indices, test_indices)
    yield split


def _make_samples(plan: Plan, request: EvaluationRequest) -> Iterator[tuple[list[Candidate], Task]]:
    """Yield tasks on the first split: one fit, which detects a slow estimator, then all candidates."""
    dataset, config, candidates = plan.dataset, plan.config, request.candidates
    # The permutations of a task share unlabelled work; few permutations have a task each.
    labelings = np.tile(dataset.y, (np.clip(config.permutation_count // 32, 1, 4), 1))
    labelings[1:] = np.random.default_rng(0).permuted(labelings[1:], axis=1)
    middle = candidates[len(candidates) // 2]
    is_search = middle.feature_selection in SEARCH_METHODS
    single_fit = replace(middle, feature_selection="none") if is_search else middle
    stages = [(dataset, labelings[:1], [single_fit]), (dataset, labelings, candidates)]
    if is_search and dataset.X.shape[1] > (width := config.min_features + _SAMPLE_SEARCH_FEATURES):
        narrow = replace(dataset, X=dataset.X[:, :width], feature_names=dataset.feature_names[:width])
        stages.insert(1, (narrow, labelings, candidates))
    splits = list(subsample_split(request.splits[0], _MIN_SAMPLE_ROWS))
    for (data, labels, sample), split in product(stages, splits):
        seconds = estimate_seconds(
            [EvaluationRequest(request.scheme, [split], sample)], data.X.shape[1], config
        )
        arguments = (data, labels, [split], sample, config, request.scheme)
        yield sample, Task(evaluate_splits, arguments, len(labels) * seconds)


def _group_requests(plans: Sequence[Plan]) -> list[list[EvaluationRequest]]:
    """Divide the work of both steps by model and search method. The first plan's requests come first."""
    groups = defaultdict(list)
    for plan in plans:
        voted = [
            Candidate(model, params, name)
            for model, grid in plan.grids.items()
            for params in grid
            for name in plan.config.voted_subsets
        ]
        step_2 = [EvaluationRequest(scheme.name, scheme.splits, voted) for scheme in plan.schemes]
        for request in [*plan.list_requests(), *step_2]:
            by_group = defaultdict(list)
            for candidate in request.candidates:
                method = candidate.feature_selection
                by_group[candidate.model, method if method in SEARCH_METHODS else ""].append(candidate)
            for group, candidates in by_group.items():
                groups[group].append(replace(request, candidates=candidates))
    return list(groups.values())
