"""The approximate CPU time of a table config, from its counts: no fold is made, and nothing is timed."""

import math
from collections.abc import Iterator

import numpy as np

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset
from emorun.evaluation.batches import EvaluationRequest, estimate_seconds
from emorun.evaluation.criterion import resolve_criteria
from emorun.evaluation.results import Candidate
from emorun.splits.folds import Split
from emorun.splits.schemes import INNER_STIMULUS_FOLDS, count_outer_folds

REPORT_SECONDS = 2.5  # imports, statistics and figures
_SECONDS_PER_PREDICTION_ROW = 4e-6


def estimate_output_seconds(config: TableConfig, n_rows: int) -> float:
    """Return the time of everything after the fits, which grows with predictions.csv."""
    n_selections = len(config.feature_selection) + len(config.feature_subsets)
    n_keys = (len(config.models) * n_selections + 1) * len(config.tuning)
    n_repeats = sum(settings.n_repeats for settings in config.cv.values()) if config.cv else 2
    return REPORT_SECONDS + _SECONDS_PER_PREDICTION_ROW * n_keys * n_repeats * n_rows


def estimate_config_seconds(config: TableConfig, dataset: Dataset) -> float:
    """Return the time of one run without permutations."""
    config = resolve_criteria(config, dataset)
    n_rows, n_features = dataset.X.shape
    candidates = [
        Candidate(model, params, method)
        for model in config.models
        for params in config.expand_grid(model)
        for method in [*config.feature_selection, *config.feature_subsets]
    ]
    seconds = estimate_output_seconds(config, n_rows)
    no_rows = np.arange(0)
    for n_folds, fraction in _count_folds(config, dataset, has_multiple_candidates=len(candidates) > 1):
        split = Split(np.arange(math.ceil(fraction * n_rows)), no_rows, no_rows)
        seconds += n_folds * estimate_seconds(
            [EvaluationRequest("", [split], candidates)], n_features, config
        )
    return seconds


def _count_folds(
    config: TableConfig, dataset: Dataset, *, has_multiple_candidates: bool
) -> Iterator[tuple[int, float]]:
    """Yield the number of folds and their fraction of training rows, for outer and for inner folds."""
    n_trials = int(dataset.blocks.max()) + 1
    for scheme, settings in (config.cv or {}).items():
        counts = np.maximum(list(count_outer_folds(dataset, scheme, settings.n_splits).values()), 2)
        yield settings.n_repeats * min(int(counts.prod()), n_trials), float((1 - 1 / counts).prod())
        if has_multiple_candidates and "nested" in config.tuning:
            groups = np.minimum(counts, config.n_tuning_groups)
            inner = np.array(
                [config.n_inner_splits, *([INNER_STIMULUS_FOLDS] if counts[1:].sum() > 2 else [])]
            )
            fraction = (1 - 1 / groups).prod() * (1 - 1 / inner).prod()
            yield settings.n_repeats * int(groups.prod() * inner.prod()), float(fraction)
