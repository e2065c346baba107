"""Classifiers from outside scikit-learn, which configs name by their import path."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class ThirdPartyClassifier(ClassifierMixin, BaseEstimator):
    """The nearest class mean."""

    load_count = 0

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[np.linalg.norm(X[:, None] - self.means_, axis=2).argmin(axis=1)]

    def __setstate__(self, state):
        ThirdPartyClassifier.load_count += 1
        super().__setstate__(state)


class UnstorableClassifier(ThirdPartyClassifier):
    fit_count = 0

    def fit(self, X, y):
        UnstorableClassifier.fit_count += 1
        self.callback_ = lambda: None
        return super().fit(X, y)
