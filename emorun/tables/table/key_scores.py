"""The counts of each key, computed once for all result tables."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emorun.core.scoring import compute_chance_score, compute_class_weights
from emorun.evaluation.results import ResultKey, TableResults
from emorun.evaluation.tuning import KeyResult, resolve_keys
from emorun.splits.design import separates_stimuli
from emorun.statistics.metrics import compute_confusion_matrix
from emorun.statistics.permutation import PermutationDesign, make_permutation_design
from emorun.statistics.significance import UnitScores, sum_by_unit
from emorun.statistics.uncertainty import ScoreEstimate, estimate_score


@dataclass(frozen=True)
class KeyScores:
    result: KeyResult
    confusion: np.ndarray  # summed over repeats
    weighted: UnitScores  # with the class weights of `scoring`
    unweighted: UnitScores
    estimate: ScoreEstimate
    chance_score: float
    null_scores: np.ndarray | None  # if permutations ran

    @property
    def key(self) -> ResultKey:
        return self.result.key

    @property
    def null_score(self) -> float:
        """The mean score of the permutations that gave this key a result."""
        if self.null_scores is None or np.isnan(self.null_scores).all():
            return np.nan
        return float(np.nanmean(self.null_scores))

    @property
    def n_repeats(self) -> int:
        return int(self.result.folds.repeats.max()) + 1


def get_permutation_design(results: TableResults) -> PermutationDesign:
    return make_permutation_design(results.dataset, pools_subjects=results.rules_version > 1)


def score_keys(results: TableResults) -> Iterator[KeyScores]:
    """Yield the counts of each key that has a result, by scheme, tuning and model."""
    dataset, config = results.dataset, results.config
    class_weights = compute_class_weights(dataset.y, dataset.n_classes, config.scoring).integers
    chance_score = compute_chance_score(dataset.y, dataset.n_classes, config.scoring)
    null_scores = {item.key: item.scores for item in results.null_scores}
    for scheme in results.schemes:
        for result in resolve_keys(scheme, dataset, config):
            rows = result.folds.row_indices
            y_true, y_pred, subjects = dataset.y[rows], result.y_pred, dataset.subjects[rows]
            yield KeyScores(
                result,
                compute_confusion_matrix(y_true, y_pred, dataset.n_classes),
                sum_by_unit(subjects, y_true == y_pred, class_weights[y_true]),
                sum_by_unit(subjects, y_true == y_pred, np.ones_like(subjects)),
                estimate_score(
                    dataset,
                    rows,
                    y_true == y_pred,
                    class_weights,
                    has_new_stimuli=separates_stimuli(scheme.name),
                ),
                chance_score,
                null_scores.get(result.key),
            )
