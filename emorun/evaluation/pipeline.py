"""Fits the candidates of one model on training sets: scaling, feature selection, fit and prediction."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from emorun.config.table import SEARCH_METHODS, TableConfig
from emorun.core.dataset import Dataset
from emorun.core.scoring import ClassWeights, compute_class_weights
from emorun.core.seeding import derive_seed
from emorun.evaluation.results import FAILED, WARNED, Candidate
from emorun.features.scaling import fit_scaler
from emorun.models.base import FitError, Params
from emorun.selection.features import FailureTolerantScorer, select_features
from emorun.splits.folds import Split
from emorun.splits.schemes import make_inner_splits


class TrainingSet:
    """The training `rows` of a dataset, standardised, with the trainer that `candidates` share."""

    def __init__(
        self,
        dataset: Dataset,
        rows: np.ndarray,
        candidates: Sequence[Candidate],
        config: TableConfig,
        scheme: str,
        *,
        reuse_unlabelled: bool = False,
    ) -> None:
        model = candidates[0].model
        self.rows = rows
        self.config = config
        self.n_fits = 0
        self.search_warning = ""  # of the last `select_subset`
        X = dataset.X[rows]
        self.scaler = fit_scaler(X)
        self.trainer = config.get_model_spec(model).get_trainer_factory()(
            self.scaler.transform(X),
            derive_seed(config.seed, rows, model),
            [candidate.params for candidate in candidates],
            reuse_unlabelled=reuse_unlabelled,
        )
        # Under the inner-cv criterion: a training set, its test rows and their features, for each fold.
        self._criterion_folds: list[tuple[TrainingSet, np.ndarray, np.ndarray]] = []
        has_search = any(candidate.feature_selection in SEARCH_METHODS for candidate in candidates)
        if has_search and config.get_criterion(model) == "inner-cv":
            fixed = [Candidate(model, candidate.params, "none") for candidate in candidates]
            for split in make_inner_splits(dataset, scheme, rows, config.n_inner_splits, config.seed):
                fold = TrainingSet(
                    dataset, split.train_indices, fixed, config, scheme, reuse_unlabelled=reuse_unlabelled
                )
                X_test = fold.scaler.transform(dataset.X[split.test_indices])
                self._criterion_folds.append((fold, split.test_indices, X_test))

    def set_labels(self, y: np.ndarray, weights: ClassWeights) -> None:
        """Use the training rows' part of `y`, the labels of the whole dataset."""
        self.trainer.set_labels(y[self.rows], weights)
        self._perfect_score = int(weights.integers[self.trainer.y].sum())
        self._criterion_labels = [y[test_rows] for _, test_rows, _ in self._criterion_folds]
        for fold, _, _ in self._criterion_folds:
            fold.set_labels(y, weights)

    def select_subset(self, candidate: Candidate) -> np.ndarray:
        """Return the feature indices that `candidate` uses on these training rows."""
        n_features, self.search_warning = self.trainer.X.shape[1], ""
        if candidate.feature_selection not in SEARCH_METHODS:
            return np.array(candidate.feature_indices) if candidate.feature_indices else np.arange(n_features)
        score_subsets = self._score_inner_folds if self._criterion_folds else self._score_training_rows
        scorer = FailureTolerantScorer(partial(score_subsets, candidate.params), FitError)
        selected = select_features(
            scorer,
            n_features,
            candidate.feature_selection,
            self.config.min_features,
            self.config.max_features,
            self._perfect_score,
        )
        if scorer.first_error:
            self.search_warning = f"the search skipped subsets that cannot be fitted ({scorer.first_error})"
        return np.array(selected)

    def _score_training_rows(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        self.n_fits += len(subsets)
        return self.trainer.count_correct(params, subsets).dot(self.trainer.weights.integers)

    def _score_inner_folds(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(subsets), np.int64)
        for (fold, _, X_test), y_test in zip(self._criterion_folds, self._criterion_labels, strict=True):
            self.n_fits += len(subsets)
            counts = fold.trainer.count_correct_test_rows(params, subsets, X_test, y_test)
            scores += counts.dot(self.trainer.weights.integers)
        return scores


def allocate_results(
    n_labelings: int, n_candidates: int, splits: Sequence[Split], n_features: int
) -> dict[str, np.ndarray]:
    """Return the arrays of FoldResults, with a leading axis for the labelings."""
    shape = (n_labelings, n_candidates)
    n_predictions = sum(len(split.test_indices) for split in splits)
    return {
        "y_pred": np.full((*shape, n_predictions), -1, np.int8),
        "confidence": np.full((*shape, n_predictions), np.nan, np.float32),
        "feature_masks": np.zeros((*shape, len(splits), n_features), bool),
        "train_accuracy": np.full((*shape, len(splits)), np.nan),
        "statuses": np.zeros((*shape, len(splits)), np.int8),
    }


def evaluate_splits(
    dataset: Dataset,
    labelings: np.ndarray,
    splits: Sequence[Split],
    candidates: Sequence[Candidate],
    config: TableConfig,
    scheme: str,
) -> dict[str, np.ndarray]:
    """The task: evaluate `candidates` of one model on `splits`, for each row of `labelings`.

    The labelings (observed or permuted) loop inside each split, and share its unlabelled work.
    """
    results = allocate_results(len(labelings), len(candidates), splits, dataset.X.shape[1])
    weights = [compute_class_weights(y, dataset.n_classes, config.scoring) for y in labelings]
    messages: dict[tuple[int, int], str] = {}  # by candidate and status
    n_fits = start = 0
    for split_index, split in enumerate(splits):
        rows = split.train_indices
        training_set = TrainingSet(
            dataset, rows, candidates, config, scheme, reuse_unlabelled=len(labelings) > 1
        )
        X_test = training_set.scaler.transform(dataset.X[split.test_indices])
        columns = slice(start, start := start + len(X_test))
        for labeling, y in enumerate(labelings):
            training_set.set_labels(y, weights[labeling])
            for index, candidate in enumerate(candidates):
                cell = (labeling, index, split_index)
                try:
                    subset = training_set.select_subset(candidate)
                    fit, probabilities = training_set.trainer.predict_subset(candidate.params, subset, X_test)
                except FitError as error:
                    results["statuses"][cell] = FAILED
                    messages.setdefault((index, FAILED), str(error))
                    continue
                results["y_pred"][labeling, index, columns] = probabilities.argmax(axis=1)
                results["confidence"][labeling, index, columns] = probabilities.max(axis=1)
                results["feature_masks"][cell][subset] = True
                results["train_accuracy"][cell] = sum(fit.correct_counts.tolist()) / len(rows)
                if warning := fit.warning or training_set.search_warning:
                    results["statuses"][cell] = WARNED
                    messages.setdefault((index, WARNED), warning)
        n_fits += training_set.n_fits + len(labelings) * len(candidates)
    texts = [
        [messages.get((index, status), "") for status in (FAILED, WARNED)] for index in range(len(candidates))
    ]
    return results | {"messages": np.array(texts), "n_fits": np.array(n_fits)}
