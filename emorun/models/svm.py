"""A probabilistic RBF support vector machine: one against one, calibrated on out-of-fold decisions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import ClassVar

import numpy as np

from emorun.models.arrays import ArrayClassifier, Layout, check_range
from emorun.models.base import transpose_rows
from emorun.models.calibration import couple_pairs, fit_sigmoid, normalize_log_probabilities
from emorun.models.kernels.compilation import warm_cache
from emorun.models.smo import sum_kernels
from emorun.models.svm_dual import solve_duals

# Of a class without training rows; finite, so that log probabilities can be pooled.
ABSENT_LOG_PROBABILITY = -50.0


@dataclass(frozen=True)
class FittedSvm(ArrayClassifier):
    """Pairs of the classes present are in the order of `itertools.combinations`."""

    n_classes: int
    classes: np.ndarray  # the codes of the classes present in training, ascending
    gamma: float
    support_vectors: np.ndarray  # (n_support_vectors, n_features), ordered by class
    class_offsets: np.ndarray  # (len(classes) + 1,) the first support vector of each class
    coefficients: np.ndarray  # (len(classes) − 1, n_support_vectors): one row for each other class
    intercepts: np.ndarray  # (n_pairs,)
    sigmoids: np.ndarray  # (n_pairs, 2): Platt's A and B
    log_class_weights: np.ndarray  # (len(classes),)

    LAYOUT: ClassVar[Layout] = {
        "n_classes": (np.int64, ""),
        "classes": (np.int64, "present"),
        "gamma": (np.float64, ""),
        "support_vectors": (np.float64, "vectors features"),
        "class_offsets": (np.int64, "present+1"),
        "coefficients": (np.float64, "present-1 vectors"),
        "intercepts": (np.float64, "pairs"),
        "sigmoids": (np.float64, "pairs sigmoid"),
        "log_class_weights": (np.float64, "present"),
    }

    def check_indices(self, n_classes: int) -> None:
        check_range("the length of a sigmoid", self.sigmoids.shape[1], 2, 2)
        classes, n_vectors = self.classes, len(self.support_vectors)
        n_pairs = math.comb(len(classes), 2)
        check_range("n_classes", self.n_classes, n_classes, n_classes)
        check_range("the number of intercepts", len(self.intercepts), n_pairs, n_pairs)
        check_range("gamma", self.gamma, 0, math.inf)
        check_range("each step of classes", np.diff(classes, prepend=-1, append=n_classes), 1, n_classes)
        offset_steps = np.diff(self.class_offsets, prepend=0, append=n_vectors)
        check_range("each step of class_offsets", offset_steps, 0, n_vectors)

    def compute_decisions(self, X: np.ndarray) -> np.ndarray:
        """Return the decision values (n_pairs, n_rows); a positive one favours the pair's first class."""
        columns = transpose_rows(X)
        sums = [
            sum_kernels(
                self.support_vectors[start:stop], self.coefficients[:, start:stop].copy(), columns, self.gamma
            )
            for start, stop in zip(self.class_offsets[:-1], self.class_offsets[1:], strict=True)
        ]
        pairs = combinations(range(len(self.classes)), 2)
        return (
            np.reshape([sums[a][b - 1] + sums[b][a] for a, b in pairs], (-1, len(X)))
            + self.intercepts[:, None]
        )

    def calibrate_decisions(self, decisions: np.ndarray) -> np.ndarray:
        """Return the log probabilities (n_rows, n_classes) of `decisions`."""
        log_odds = -(self.sigmoids[:, :1] * decisions + self.sigmoids[:, 1:])
        log_scores = couple_pairs(log_odds, len(self.classes)) + self.log_class_weights
        log_probabilities = np.full((len(log_scores), self.n_classes), ABSENT_LOG_PROBABILITY)
        log_probabilities[:, self.classes] = normalize_log_probabilities(log_scores)
        return log_probabilities

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        return self.calibrate_decisions(self.compute_decisions(X))

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))


@dataclass(frozen=True)
class SvmFit:
    classifier: FittedSvm
    decisions: np.ndarray  # (n_pairs, n_rows), out of fold
    has_converged: bool


def fit_svm(
    X: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    folds: Sequence[tuple[np.ndarray, np.ndarray]],
    C: float,
    gamma: float,
    *,
    is_balanced: bool,
) -> SvmFit:
    """Fit all rows, and calibrate on the decisions of `folds`: train and test indices that test every row.

    `is_balanced` divides the probabilities by the class frequencies. A pair with a class that a fold cannot
    train on takes that fold's decisions from the model of all rows.
    """
    classes, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
    pairs = list(combinations(range(len(classes)), 2))
    is_train = np.zeros((len(folds) + 1, len(y)), bool)  # problem 0 has all rows
    for index, train_indices in enumerate([np.arange(len(y)), *(train for train, _ in folds)]):
        is_train[index, train_indices] = True
    coefficients = np.zeros((len(is_train), len(classes) - 1, len(y)))
    intercepts = np.zeros((len(is_train), len(pairs)))
    has_converged = True
    for pair, (a, b) in enumerate(pairs):
        rows = np.flatnonzero((labels == a) | (labels == b))
        signs = np.ascontiguousarray(is_train[:, rows] * np.where(labels[rows] == a, 1.0, -1.0))
        signs[np.ptp(signs, axis=1) < 2] = signs[0]
        betas, intercepts[:, pair], is_optimal = solve_duals(transpose_rows(X[rows]), signs, C, gamma)
        coefficients[:, np.where(labels[rows] == a, b - 1, a), rows] = betas
        has_converged &= is_optimal

    by_class = np.argsort(labels, kind="stable")
    log_class_weights = -np.log(counts) if is_balanced else np.zeros(len(classes))

    def build_classifier(problem: int) -> FittedSvm:
        support = by_class[coefficients[problem].any(axis=0)[by_class]]
        offsets = np.searchsorted(labels[support], np.arange(len(classes) + 1))
        parameters = (
            X[support].astype(np.float64),
            offsets,
            coefficients[problem].take(support, axis=1),
            intercepts[problem],
        )
        return FittedSvm(n_classes, classes, gamma, *parameters, np.zeros((len(pairs), 2)), log_class_weights)

    decisions = np.zeros((len(pairs), len(y)))
    for problem, (_, test_indices) in enumerate(folds, 1):
        decisions[:, test_indices] = build_classifier(problem).compute_decisions(X[test_indices])
    sigmoids = np.zeros((len(pairs), 2))
    for pair, (a, b) in enumerate(pairs):
        is_member = (labels == a) | (labels == b)
        sigmoids[pair] = fit_sigmoid(decisions[pair, is_member], labels[is_member] == a)
    return SvmFit(replace(build_classifier(0), sigmoids=sigmoids), decisions, has_converged)


def compile_svm(show_message: Callable[[str], None]) -> None:
    """Compile the kernels, unless they are cached."""
    rows = np.arange(4)
    warm_cache(
        "SVM",
        lambda: fit_svm(np.eye(4), rows % 2, 2, [(rows, rows)], 1.0, 1.0, is_balanced=False),
        show_message,
    )
