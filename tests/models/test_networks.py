"""The MLP and RBFN against plain float64 computations, for sizes that cross every tile boundary."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.mixture import GaussianMixture

from emorun.models.base import transpose_rows
from emorun.models.kernels.mixture import fit_centers
from tests.factories.models import create_trainer, fit_classifier, make_blobs, train_mlp
from tests.factories.reference_networks import (
    compute_bases,
    compute_mlp_loss,
    fit_reference_centers,
    propagate_inputs,
    start_mixture,
    train_reference_mlp,
)


def draw_weights(seed, n_features, n_hidden, n_classes, scale=1.0):
    rng = np.random.default_rng(seed)
    shapes = [(n_hidden, n_features + 1), (n_classes, n_hidden + 1)]
    return [scale * rng.normal(size=shape) / np.sqrt(shape[1]) for shape in shapes]


def flatten_weights(classifier):
    return np.concatenate([classifier.hidden_weights, classifier.output_weights], axis=None)


def test_reference_gradient_equals_finite_differences():
    X, y, _ = make_blobs(0, 30, 4, 3)
    weights = np.concatenate(draw_weights(0, 4, 5, 3), axis=None)
    expected = approx_fprime(weights, lambda values: compute_mlp_loss(values, X, y, 5)[0], 1e-7)
    np.testing.assert_allclose(compute_mlp_loss(weights, X, y, 5)[1], expected, atol=1e-5)


@given(st.integers(0, 999), st.integers(20, 130), st.integers(1, 35), st.integers(1, 19), st.integers(2, 9))
def test_mlp_follows_a_plain_implementation(seed, n_rows, n_features, n_hidden, n_classes):
    X, y, _ = make_blobs(seed, n_rows, n_features, n_classes)
    start = draw_weights(seed, n_features, n_hidden, n_classes)
    expected, _ = train_reference_mlp(X, y, *start, 3)
    np.testing.assert_allclose(flatten_weights(train_mlp(X, y, *start, 3)), expected, rtol=5e-3, atol=5e-3)


@pytest.mark.parametrize(
    ("case", "seed", "sizes", "scale", "n_cycles"),
    [
        ("rejected step", 29, (3, 3, 3), 3, 8),
        ("uphill direction", 35, (3, 3, 3), 3, 8),
        ("negative curvature", 33, (3, 3, 3), 3, 8),
        ("restart", 15, (1, 1, 2), 1, 10),
    ],
)
def test_mlp_follows_a_plain_implementation_in_each_branch(case, seed, sizes, scale, n_cycles):
    X, y, _ = make_blobs(seed, 20 * sizes[2], sizes[0], sizes[2])
    start = draw_weights(seed, *sizes, scale)
    # The case occurs early enough to affect the weights.
    assert case in train_reference_mlp(X, y, *start, n_cycles - 2)[1]
    expected, _ = train_reference_mlp(X, y, *start, n_cycles)
    np.testing.assert_allclose(flatten_weights(train_mlp(X, y, *start, n_cycles)), expected, atol=1e-3)


def create_unbalanced_trainer(model, seed):
    """Return a trainer with class weights, its rows and labels, test rows, and the inverse class sizes."""
    X, y, X_test = make_blobs(seed, 150, 5, 4)
    y = np.minimum(y, 2)
    return create_trainer(model, X, y, scoring="balanced_accuracy"), X, y, X_test, 1 / np.bincount(y)


def normalize_rows(values):
    return values / values.sum(axis=1, keepdims=True)


def test_mlp_probabilities_of_a_subset_equal_25_plain_cycles():
    trainer, X, y, X_test, class_weights = create_unbalanced_trainer("mlp", 1)
    subset = np.array([0, 2, 3])
    hidden_draws, output_draws = trainer.draw_start(2)
    start = hidden_draws[:, [*subset, -1]] / np.sqrt(4), output_draws / np.sqrt(3)
    weights, _ = train_reference_mlp(X[:, subset], y, *start, 25)
    expected = normalize_rows(np.exp(propagate_inputs(weights, X_test[:, subset], 2)[2]) * class_weights)
    np.testing.assert_allclose(trainer.predict_subset({"nodes": 2}, subset, X_test)[1], expected, atol=1e-3)


def test_mlp_starting_weights_have_the_inverse_fan_in_as_variance():
    X, y, _ = make_blobs(0, 40, 15, 9)
    trainer = create_trainer("mlp", X, y)
    trainer.n_cycles = 0
    classifier = trainer.fit_subset({"nodes": 199}, np.arange(9)).classifier
    assert np.mean(classifier.hidden_weights**2) == pytest.approx(1 / 10, rel=0.1)
    assert np.mean(classifier.output_weights**2) == pytest.approx(1 / 200, rel=0.1)


def test_mlp_learns_a_nonlinear_boundary():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = (X[:, 0] * X[:, 1] > 0).astype(np.int64)
    classifier = fit_classifier("mlp", X[:400], y[:400], {"nodes": 8})
    assert np.mean(classifier.predict_proba(X[400:]).argmax(axis=1) == y[400:]) > 0.9


@given(st.integers(0, 999), st.integers(1, 35), st.integers(2, 19))
def test_mixture_centers_equal_scikit_learn(seed, n_features, n_components):
    X, _, _ = make_blobs(seed, 30 * n_components + seed % 16, n_features, n_components)
    centers, priors, variances = start_mixture(X, np.arange(n_components))
    start = {"means_init": centers, "weights_init": priors, "precisions_init": 1 / variances}
    mixture = GaussianMixture(
        n_components,
        covariance_type="spherical",
        reg_covar=1e-12,
        max_iter=4,
        tol=0,
        init_params="random",
        **start,
    )
    with warnings.catch_warnings(action="ignore"):
        mixture.fit(X)
    [actual] = fit_centers(transpose_rows(X), np.arange(n_features)[None], np.arange(n_components), 4)
    np.testing.assert_allclose(actual, mixture.means_, atol=2e-3)


@pytest.mark.parametrize(
    ("n_outliers", "expected_cases"), [(0, set()), (1, {"collapse"}), (2, {"collapse", "equal centres"})]
)
def test_mixture_centers_equal_25_plain_cycles(n_outliers, expected_cases):
    X, _, _ = make_blobs(1, 60, 3, 3)
    X[:n_outliers] = 4.0
    expected, cases = fit_reference_centers(X, np.arange(5), 25)
    assert cases == expected_cases
    [actual] = fit_centers(transpose_rows(X), np.arange(3)[None], np.arange(5), 25)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_rbfn_probabilities_of_a_subset_equal_a_plain_implementation():
    trainer, X, y, X_test, class_weights = create_unbalanced_trainer("rbfn", 0)
    subset = np.array([0, 2, 3])
    centers, _ = fit_reference_centers(X[:, subset], trainer.draw_start_rows(6), 25)
    weights = np.linalg.lstsq(compute_bases(X[:, subset], centers), np.eye(3)[y])[0]
    outputs = compute_bases(X_test[:, subset], centers) @ weights
    assert outputs.min() < 0
    expected = normalize_rows(np.maximum(outputs, 0) * class_weights)
    np.testing.assert_allclose(trainer.predict_subset({"nodes": 6}, subset, X_test)[1], expected, atol=1e-4)


@given(
    st.integers(0, 999),
    st.integers(30, 250),
    st.sampled_from([1, 2, 3, 9, 17]),
    st.integers(2, 30),
    st.integers(2, 9),
)
def test_rbfn_outputs_equal_lapack_least_squares(seed, n_rows, n_features, n_bases, n_classes):
    X, y, _ = make_blobs(seed, n_rows, n_features, n_classes)
    classifier = fit_classifier("rbfn", X, y, {"nodes": n_bases})
    bases = compute_bases(X, classifier.centers)
    expected = bases @ np.linalg.lstsq(bases, np.eye(n_classes)[y])[0]
    condition = min(np.linalg.cond(bases), 1e14)
    np.testing.assert_allclose(classifier.compute_outputs(X), expected, atol=1e-10 + 1e-16 * condition)


def test_rbfn_on_two_distinct_values_predicts_their_class_frequencies():
    X = np.repeat([[-1.0], [1.0]], 20, axis=0)
    y = np.repeat([0, 1, 0, 1], [15, 5, 4, 16])
    probabilities = fit_classifier("rbfn", X, y, {"nodes": 12}).predict_proba(np.array([[-1.0], [1.0]]))
    np.testing.assert_allclose(probabilities, [[0.75, 0.25], [0.2, 0.8]], atol=1e-6)
