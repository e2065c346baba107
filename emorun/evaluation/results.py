"""The fold results of a table experiment: the stored values from which every table and figure derives."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset

# Values of `FoldResults.statuses`.
SUCCEEDED, WARNED, FAILED = range(3)

# Version 1 stratified and permuted subjects or stimuli only if each had one label, and stratified no trials.
RULES_VERSION = 2


class ResultKey(NamedTuple):
    """One result, after tuning has chosen among its candidates."""

    cv: str
    tuning: str
    model: str
    feature_selection: str


KEY_COLUMNS = ResultKey._fields


@dataclass(frozen=True)
class Candidate:
    model: str
    params: dict[str, Any]
    feature_selection: str  # `none`, a search method, or the name of a fixed subset
    feature_indices: tuple[int, ...] | None = None  # of a fixed subset

    def format_params(self) -> str:
        """Return the parameters as `nodes=7` or `C=1, kernel=rbf`."""
        texts = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in self.params.items()
        }
        return ", ".join(f"{name}={text}" for name, text in texts.items())

    def format_name(self) -> str:
        """Return a name such as `knn(nodes=7) sfs`."""
        return f"{self.model}{f'({self.format_params()})' if self.params else ''} {self.feature_selection}"


@dataclass(frozen=True)
class FoldResults:
    """Every candidate on one list of splits. Predictions are ordered by split, then by row."""

    candidates: list[Candidate]
    repeats: np.ndarray  # (n_splits,)
    folds: np.ndarray  # (n_splits,)
    train_sizes: np.ndarray  # (n_splits,)
    row_indices: np.ndarray  # (n_predictions,) the dataset row of each prediction
    split_indices: np.ndarray  # (n_predictions,)
    y_pred: np.ndarray  # (n_candidates, n_predictions); -1 where the candidate failed
    confidence: np.ndarray  # (n_candidates, n_predictions)
    feature_masks: np.ndarray  # (n_candidates, n_splits, n_features)
    train_accuracy: np.ndarray  # (n_candidates, n_splits)
    statuses: np.ndarray  # (n_candidates, n_splits)
    messages: list[str]  # for each candidate, its first failure, or else its first warning
    n_fits: int  # including the subsets scored by searches

    @property
    def has_failed(self) -> np.ndarray:
        """Whether each candidate failed in any split."""
        return (self.statuses == FAILED).any(axis=1)


@dataclass(frozen=True)
class SchemeResults:
    name: str
    outer: FoldResults  # step 1
    inner: list[FoldResults]  # the same candidates, for each tuning group; empty if nothing needs tuning
    group_indices: np.ndarray  # (n_splits,) the tuning group of each outer split
    voted: FoldResults | None = None  # step 2: the `majority` and `intersection` subsets on the outer splits


@dataclass(frozen=True)
class NullScores:
    key: ResultKey
    scores: np.ndarray  # (n_permutations,); NaN where the key had no result


@dataclass(frozen=True)
class TableResults:
    config: TableConfig
    dataset: Dataset
    schemes: list[SchemeResults]
    null_scores: list[NullScores] = field(default_factory=list)
    notes: tuple[str, ...] = ()  # sentences on what the run skipped
    complete_case: "TableResults | None" = None
    rules_version: int = 1  # RULES_VERSION when the folds and permutations were made
