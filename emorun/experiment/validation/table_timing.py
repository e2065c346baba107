"""Estimates the time of a table experiment by timing a sample of its fits on this machine.

The engine's cost model gives the relative cost of any amount of work. For each model and feature selection,
samples of growing size are timed until a budget is spent, and the last one scales the model to seconds.
"""

import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from emorun.config.table import SEARCH_METHODS
from emorun.engine.evaluation import Request, estimate_fit_count, estimate_seconds
from emorun.engine.threads import limit_threads
from emorun.experiment.plan import Plan
from emorun.models.registry import compile_model
from emorun.pipeline import evaluate_splits
from emorun.results import Candidate
from emorun.splits import Split
from emorun.statistics.permutation import make_permutation_design

BUDGET_SECONDS = 2.5
_TIMEOUT_SECONDS = 2.0  # of one sample
_MAX_SLOWDOWN = 3  # measured over expected time, above which a sample is timed again
_MIN_SAMPLE_ROWS = 64
_MAX_SAMPLE_SPLITS = 32
_MAX_SAMPLE_CANDIDATES = 20

_Group = tuple[str, str]  # a model, and a search method or "" for fixed subsets


@dataclass(frozen=True)
class Workload:
    n_fits: float = 0.0
    cpu_seconds: float = 0.0
    modelled_seconds: float = 0.0  # by which the engine decides whether to start workers
    is_lower_bound: bool = False  # a sample was interrupted, or left out
    failures: tuple[str, ...] = ()


class _SampleSize(NamedTuple):
    n_rows: int
    n_features: int
    n_candidates: int
    n_splits: int = 1


class _Calibration(NamedTuple):
    time_ratio: float = 1.0  # measured over modelled
    fit_ratio: float = 1.0
    is_lower_bound: bool = True
    failure: str = ""


class _SampleTimeout(BaseException):
    """Not an Exception, which the pipeline would record as a failed fit."""


def measure_workload(plans: Sequence[Plan], show_message: Callable[[str], None]) -> Workload:
    """Estimate the fits and CPU time of `plans`, permutations included. The first plan is sampled."""
    config, dataset = plans[0].config, plans[0].dataset
    for model in config.models:
        compile_model(model, show_message)
    phases = [(1, dataset.y[None])]  # the number of labelings, and a sample of them
    if count := config.permutation_count:
        design = make_permutation_design(dataset)
        # The permutations of a task share unlabelled work; few permutations have a task each.
        indices = range(int(np.clip(count // 32, 1, 4)))
        phases.append((count, np.array([design.permute_labels(config.seed, index) for index in indices])))
    groups = _group_requests(plans)
    deadline = time.process_time() + BUDGET_SECONDS
    jobs = [(count, labelings, requests) for count, labelings in phases for requests in groups.values()]
    total = Workload()
    for index, (count, labelings, requests) in enumerate(jobs):
        budget = (deadline - time.process_time()) / (len(jobs) - index)
        calibration = _Calibration()
        if time.process_time() < deadline + _TIMEOUT_SECONDS:
            calibration = _calibrate_group(plans[0], labelings, requests, budget)
        seconds = count * estimate_seconds(requests, len(dataset.feature_names), config)
        total = Workload(
            total.n_fits + calibration.fit_ratio * count * _estimate_fits(plans[0], requests),
            total.cpu_seconds + calibration.time_ratio * seconds,
            total.modelled_seconds + seconds,
            total.is_lower_bound or calibration.is_lower_bound,
            tuple(dict.fromkeys(filter(None, [*total.failures, calibration.failure]))),
        )
    return total


def _group_requests(plans: Sequence[Plan]) -> dict[_Group, list[Request]]:
    """Divide the work of both steps by model and search method. The first plan's requests come first."""
    groups = defaultdict(list)
    for plan in plans:
        voted = [
            Candidate(model, params, name)
            for model, grid in plan.grids.items()
            for params in grid
            for name in plan.config.voted_subsets
        ]
        step_2 = [Request(scheme.name, scheme.splits, voted) for scheme in plan.schemes]
        for request in [*plan.list_requests(), *step_2]:
            by_group = defaultdict(list)
            for candidate in request.candidates:
                method = candidate.feature_selection
                by_group[candidate.model, method if method in SEARCH_METHODS else ""].append(candidate)
            for group, candidates in by_group.items():
                groups[group].append(replace(request, candidates=candidates))
    return groups


def _estimate_fits(plan: Plan, requests: Sequence[Request]) -> float:
    n_features = len(plan.dataset.feature_names)
    return sum(
        len(request.splits) * estimate_fit_count(candidate, n_features, plan.config)
        for request in requests
        for candidate in request.candidates
    )


def _calibrate_group(
    plan: Plan, labelings: np.ndarray, requests: list[Request], budget: float
) -> _Calibration:
    """Time growing samples of `requests` while the next is expected to end within `budget` seconds."""
    deadline = time.process_time() + budget
    candidates = requests[0].candidates
    splits = [(request.scheme, split) for request in plan.list_requests() for split in request.splits]
    order = np.random.default_rng(0).permutation(len(splits))[:_MAX_SAMPLE_SPLITS]
    calibration = None
    sizes = _list_sample_sizes(plan, candidates, len(order))
    # The first sample runs twice, since its first run also loads code.
    for size in [sizes[0], *sizes]:
        sample, sample_requests = _draw_sample(
            plan, [splits[i] for i in order[: size.n_splits]], candidates, size
        )
        modelled_seconds = len(labelings) * estimate_seconds(sample_requests, size.n_features, sample.config)
        allowed_seconds = _TIMEOUT_SECONDS / 4 if size == sizes[0] else deadline - time.process_time()
        if calibration and calibration.time_ratio * modelled_seconds > allowed_seconds:
            break
        try:
            seconds, n_fits, failure = _time_requests(sample, labelings, sample_requests)
            if calibration and seconds > _MAX_SLOWDOWN * calibration.time_ratio * modelled_seconds:
                # A kernel that only this sample reaches may have been compiled during it.
                deadline += seconds
                seconds = min(seconds, _time_requests(sample, labelings, sample_requests)[0])
        except _SampleTimeout:
            return _Calibration(_TIMEOUT_SECONDS / modelled_seconds)
        is_whole = size.n_features == len(plan.dataset.feature_names) and size.n_rows == len(plan.dataset.y)
        fit_ratio = n_fits / len(labelings) / _estimate_fits(sample, sample_requests) if is_whole else 1.0
        calibration = _Calibration(seconds / modelled_seconds, fit_ratio, False, failure)
    return calibration or _Calibration()


def _list_sample_sizes(plan: Plan, candidates: list[Candidate], n_splits: int) -> list[_SampleSize]:
    """Return growing sizes: first more features and rows, then more candidates, then more splits."""
    n_rows, n_features = plan.dataset.X.shape
    n_candidates = min(len(candidates), _MAX_SAMPLE_CANDIDATES)
    # Neighbour counts share their searches, so they are timed together.
    min_candidates = n_candidates if candidates[0].model == "knn" else 1
    size = _SampleSize(min(n_rows, _MIN_SAMPLE_ROWS), min(n_features, 2), min_candidates)
    limit = _SampleSize(n_rows, n_features, n_candidates, n_splits)
    sizes = [size]
    while size != limit:
        if size.n_features < n_features and (size.n_rows == n_rows or 16 * size.n_features < size.n_rows):
            size = size._replace(n_features=min(2 * size.n_features, n_features))
        else:
            field = next(
                name
                for name in ("n_rows", "n_candidates", "n_splits")
                if getattr(size, name) < getattr(limit, name)
            )
            size = size._replace(**{field: min(3 * getattr(size, field), getattr(limit, field))})
        sizes.append(size)
    return sizes


def _draw_sample(
    plan: Plan, splits: list[tuple[str, Split]], candidates: list[Candidate], size: _SampleSize
) -> tuple[Plan, list[Request]]:
    """Return `plan` with the first features of its dataset, and one request for each thinned split."""
    dataset, config = plan.dataset, plan.config
    fraction = size.n_rows / len(dataset.y)
    indices = ((np.arange(size.n_candidates) + 0.5) * len(candidates) / size.n_candidates).astype(int)
    candidates = [candidates[index] for index in indices]
    if size.n_features < len(dataset.feature_names):
        names = dataset.feature_names[: size.n_features]
        dataset = replace(dataset, X=dataset.X[:, : size.n_features], feature_names=names)
        config = config.model_copy(update={"min_features": min(config.min_features, size.n_features)})
        candidates = [replace(candidate, feature_indices=None) for candidate in candidates]
    requests = []
    for scheme, split in splits:
        if fraction < 1:
            split = thin_split(split, fraction)
            candidates = [_limit_nodes(candidate, split.n_train - 1) for candidate in candidates]
        requests.append(Request(scheme, [split], candidates))
    return replace(plan, dataset=dataset, config=config), requests


def thin_split(split: Split, fraction: float) -> Split:
    """Return a split of a random `fraction` of the training rows and of the test rows."""
    generator = np.random.default_rng(0)
    train, test = (
        np.sort(
            generator.choice(rows, min(len(rows), max(minimum, round(fraction * len(rows)))), replace=False)
        )
        for rows, minimum in ((split.train_indices, _MIN_SAMPLE_ROWS), (split.test_indices, 1))
    )
    return Split(np.union1d(train, test), test, test)


def _limit_nodes(candidate: Candidate, max_nodes: int) -> Candidate:
    has_too_many = candidate.model in ("knn", "rbfn") and candidate.params["nodes"] > max_nodes
    return replace(candidate, params={"nodes": max_nodes}) if has_too_many else candidate


def _time_requests(plan: Plan, labelings: np.ndarray, requests: list[Request]) -> tuple[float, int, str]:
    """Return the CPU time of `requests`, their number of fits, and the first failure."""
    with limit_threads(), _limit_cpu_time(_TIMEOUT_SECONDS):
        start_time = time.thread_time()
        outputs = [
            evaluate_splits(plan.dataset, labelings, item.splits, item.candidates, plan.config, item.scheme)
            for item in requests
        ]
        seconds = time.thread_time() - start_time
    failures = (
        f"{candidate.format_name()}: {message}"
        for candidate, message in zip(requests[0].candidates, outputs[0]["messages"][:, 0], strict=True)
        if message
    )
    return seconds, sum(int(output["n_fits"]) for output in outputs), next(failures, "")


@contextmanager
def _limit_cpu_time(seconds: float) -> Iterator[None]:
    """Raise _SampleTimeout after `seconds`, where the platform and thread can receive a timer signal."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return

    def raise_timeout(*_: object) -> None:
        raise _SampleTimeout

    previous_handler = signal.signal(signal.SIGVTALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)
