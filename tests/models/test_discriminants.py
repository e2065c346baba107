"""LDA and QDA against scikit-learn and scipy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from tests.factories.models import create_trainer, fit_classifier, make_blobs


def compute_lda_posteriors(X, y, X_test):
    classes = np.unique(y)
    means = np.array([X[y == c].mean(axis=0) for c in classes])
    residuals = X - means[y]
    precision = np.linalg.pinv(residuals.T @ residuals / (len(y) - len(classes)), rcond=1e-10, hermitian=True)
    offsets = X_test[:, None] - means
    return softmax(
        np.log(np.bincount(y)) - 0.5 * np.einsum("ncd,de,nce->nc", offsets, precision, offsets), axis=1
    )


def compute_qda_posteriors(X, y, X_test, shrinkage):
    scores = []
    for c in np.unique(y):
        rows = X[y == c]
        covariance = np.atleast_2d(np.cov(rows.T)) if len(rows) > 1 else 0
        covariance = (1 - shrinkage) * covariance + shrinkage * np.eye(X.shape[1])
        scores.append(np.log(len(rows)) + multivariate_normal(rows.mean(axis=0), covariance).logpdf(X_test))
    return softmax(np.array(scores).T, axis=1)


@given(st.integers(0, 999), st.integers(1, 20), st.integers(2, 9))
def test_lda_predicts_as_scikit_learn(seed, n_features, n_classes):
    X, y, X_test = make_blobs(seed, 11 * n_classes + 11 * n_classes * (n_features > 8), n_features, n_classes)
    probabilities = fit_classifier("lda", X, y).predict_proba(X_test)
    np.testing.assert_array_equal(
        probabilities.argmax(axis=1), LinearDiscriminantAnalysis().fit(X, y).predict(X_test)
    )
    np.testing.assert_allclose(probabilities, compute_lda_posteriors(X, y, X_test), atol=1e-9)


@pytest.mark.parametrize(("n_rows", "n_features"), [(40, 6), (20, 19), (12, 40)])
def test_lda_uses_the_pseudo_inverse_of_a_singular_covariance(n_rows, n_features):
    X, y, X_test = make_blobs(1, n_rows, n_features, 3)
    X[:, 1], X[:, 3] = 0, X[:, 0] - X[:, 2]
    expected = compute_lda_posteriors(X, y, X_test)
    np.testing.assert_allclose(fit_classifier("lda", X, y).predict_proba(X_test), expected, atol=1e-6)


@given(st.integers(0, 999), st.integers(1, 18), st.integers(2, 6))
def test_qda_equals_gaussian_posteriors(seed, n_features, n_classes):
    X, y, X_test = make_blobs(seed, 25 * n_classes + 1, n_features, n_classes)
    expected = compute_qda_posteriors(X, y, X_test, 0)
    np.testing.assert_allclose(fit_classifier("qda", X, y).predict_proba(X_test), expected, atol=1e-8)


@pytest.mark.parametrize("defect", ["few rows", "one row", "constant within a class", "duplicate feature"])
def test_qda_regularizes_every_class_if_one_is_deficient(defect):
    X, y, X_test = make_blobs(2, 15 if defect == "few rows" else 60, 5, 3)
    if defect == "one row":
        y[0] = 3
    elif defect == "constant within a class":
        X[y == 1, 2] = 0.1
    elif defect == "duplicate feature":
        X[:, 4] = X[:, 0]
    fit = create_trainer("qda", X, y).fit_subset({}, np.arange(5))
    assert "rank-deficient" in fit.warning
    np.testing.assert_allclose(
        fit.classifier.predict_proba(X_test), compute_qda_posteriors(X, y, X_test, 0.1), atol=1e-9
    )


def test_balanced_weights_give_lda_equal_priors():
    X, y, X_test = make_blobs(3, 90, 4, 3)
    y = np.minimum(y, 1)
    expected = compute_lda_posteriors(X, y, X_test) / np.bincount(y)
    actual = fit_classifier("lda", X, y, scoring="balanced_accuracy").predict_proba(X_test)
    np.testing.assert_allclose(actual, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)
