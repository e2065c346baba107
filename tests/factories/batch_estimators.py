"""Classifiers that block or crash on request."""

import os
import signal
import sys

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from tests.factories.tasks import wait_while_blocked


class CentroidClassifier(ClassifierMixin, BaseEstimator):
    """Nearest centroid, with seeded noise. It blocks where `wait_while_blocked` does."""

    def __init__(self, noise=0.0, failure=None, random_state=None):
        self.noise = noise
        self.failure = failure
        self.random_state = random_state

    def fit(self, X, y):
        wait_while_blocked()
        if self.failure == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.failure == "exit":
            sys.exit(3)
        if self.failure == "raise":
            raise ValueError("requested failure")
        self.classes_ = np.unique(y)
        centroids = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        self.centroids_ = np.random.default_rng(self.random_state).normal(centroids, self.noise)
        return self

    def predict_proba(self, X):
        return 1 / (1e-9 + np.linalg.norm(X[:, None] - self.centroids_, axis=2))
