"""The peer: the script that a researcher would write with scikit-learn.

It runs on the same folds and with the same search rules, and fits every subset from scratch.
"""

import time
import warnings

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from emorun.evaluation.plan import Plan
from emorun.evaluation.results import Candidate
from emorun.selection.features import select_features
from emorun.splits.folds import Split


class PlainRbfn:
    def __init__(self, n_bases: int) -> None:
        self.n_bases = n_bases

    def fit(self, X: np.ndarray, y: np.ndarray) -> "PlainRbfn":
        mixture = GaussianMixture(self.n_bases, covariance_type="spherical", max_iter=25, random_state=0)
        self.centers = mixture.fit(X).means_
        self.width = pdist(self.centers, "sqeuclidean").max() or 1.0
        self.weights = np.linalg.lstsq(self._compute_bases(X), np.eye(y.max() + 1)[y])[0]
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return (self._compute_bases(X) @ self.weights).argmax(axis=1)

    def _compute_bases(self, X: np.ndarray) -> np.ndarray:
        activations = np.exp(-cdist(X, self.centers, "sqeuclidean") / (2 * self.width))
        return np.column_stack([activations, np.ones(len(X))])


def create_estimator(model: str, params: dict, is_singular: bool = False):
    nodes = params.get("nodes")
    qda_options = {"solver": "eigen", "shrinkage": 0.1} if is_singular else {}
    return {
        "lda": LinearDiscriminantAnalysis,
        "qda": lambda: QuadraticDiscriminantAnalysis(**qda_options),
        "knn": lambda: KNeighborsClassifier(nodes),
        "mlp": lambda: MLPClassifier((nodes,), "tanh", solver="lbfgs", max_iter=25, random_state=0),
        "rbfn": lambda: PlainRbfn(nodes),
        "logistic": lambda: LogisticRegression(max_iter=1000, **params),
        "svm": lambda: SVC(**params),
        "random-forest": lambda: RandomForestClassifier(random_state=0, **params),
    }[model]()


def fit_estimator(candidate: Candidate, X: np.ndarray, y: np.ndarray):
    with warnings.catch_warnings(action="ignore"):
        try:
            return create_estimator(candidate.model, candidate.params).fit(X, y)
        except np.linalg.LinAlgError:
            return create_estimator(candidate.model, candidate.params, is_singular=True).fit(X, y)


def time_candidate(plan: Plan, candidate: Candidate, split: Split) -> float:
    """Return the CPU seconds of one candidate in one fold."""
    start_time = time.process_time()
    dataset, config, train = plan.dataset, plan.config, split.train_indices
    deviations = np.nanstd(dataset.X[train], axis=0, ddof=1)
    X = np.nan_to_num(
        (dataset.X - np.nanmean(dataset.X[train], axis=0)) / np.where(deviations > 0, deviations, 1)
    )
    X_train, y_train = X[train], dataset.y[train]

    def score_subset(subset: np.ndarray) -> float:
        estimator = fit_estimator(candidate, X_train[:, subset], y_train)
        # Without an argument, KNN does not count a row as its own neighbour.
        return np.mean(estimator.predict(None if candidate.model == "knn" else X_train[:, subset]) == y_train)

    subset = list(range(X.shape[1]))
    if candidate.feature_selection != "none":
        bounds = (config.min_features, config.max_features)
        subset = list(
            select_features(
                lambda subsets: np.array(list(map(score_subset, subsets))),
                len(subset),
                candidate.feature_selection,
                *bounds,
            )
        )
    fit_estimator(candidate, X_train[:, subset], y_train).predict(X[split.test_indices][:, subset])
    return time.process_time() - start_time


def estimate_loop_seconds(plan: Plan, n_samples: int) -> float:
    """Extrapolate the loop's CPU time over all folds, candidates and permutations of `plan`.

    Each model and selection method is timed `n_samples` times, at evenly spaced parameters and folds.
    """
    splits = [split for request in plan.list_requests() for split in request.splits]
    groups: dict[tuple[str, str], list[Candidate]] = {}
    for candidate in plan.candidates:
        groups.setdefault((candidate.model, candidate.feature_selection), []).append(candidate)
    rng = np.random.default_rng(0)
    positions = (np.arange(n_samples) + 0.5) / n_samples
    total = 0.0
    with threadpool_limits(1):
        for candidates in groups.values():
            fit_estimator(
                candidates[0], np.nan_to_num(plan.dataset.X[:500, :2]), plan.dataset.y[:500]
            )  # imports
            samples = [
                time_candidate(
                    plan, candidates[int(position * len(candidates))], splits[int(fold * len(splits))]
                )
                for position, fold in zip(positions, rng.permutation(positions), strict=True)
            ]
            total += np.mean(samples) * len(candidates) * len(splits)
    return total * (1 + plan.config.permutation_count)
