"""The MLP and RBFN against plain float64 computations, for sizes that cross every tile boundary."""

import warnings

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.special import log_softmax
from sklearn.mixture import GaussianMixture

from emorun.models.base import transpose_rows
from emorun.models.kernels.mixture import fit_centers
from tests.models.helpers import fit_classifier, make_blobs, train_mlp


def append_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def train_reference_mlp(X, y, hidden_weights, output_weights, n_cycles):
    """Scaled conjugate gradient with a finite-difference curvature; returns the flat weights."""

    def evaluate_loss(weights):
        first = weights[: hidden_weights.size].reshape(hidden_weights.shape)
        second = weights[hidden_weights.size :].reshape(output_weights.shape)
        hidden = np.tanh(append_ones(X) @ first.T)
        log_outputs = log_softmax(append_ones(hidden) @ second.T, axis=1)
        errors = np.exp(log_outputs) - np.eye(len(second))[y]
        hidden_errors = errors @ second[:, :-1] * (1 - hidden**2)
        gradients = [hidden_errors.T @ append_ones(X), errors.T @ append_ones(hidden)]
        return -log_outputs[np.arange(len(y)), y].sum(), np.concatenate(gradients, axis=None)

    weights = np.concatenate([hidden_weights, output_weights], axis=None)
    loss, gradient = evaluate_loss(weights)
    direction, damping = -gradient, 1.0
    for _ in range(n_cycles):
        direction = -gradient if direction @ gradient >= 0 else direction
        slope, squared_norm = direction @ gradient, direction @ direction
        offset = 1e-6 / np.sqrt(squared_norm)
        gradients = [evaluate_loss(weights + sign * offset * direction)[1] for sign in (1, -1)]
        curvature = direction @ (gradients[0] - gradients[1]) / (2 * offset)
        damped = curvature + damping * squared_norm
        if damped <= 0:
            damped, damping = damping * squared_norm, damping - curvature / squared_norm
        step = -slope / damped
        trial_loss, trial_gradient = evaluate_loss(weights + step * direction)
        agreement = 2 * (trial_loss - loss) / (step * slope)
        damping *= 4 if agreement < 0.25 else 0.5 if agreement > 0.75 else 1
        if agreement >= 0:
            weights = weights + step * direction
            direction = (gradient - trial_gradient) @ trial_gradient / slope * direction - trial_gradient
            loss, gradient = trial_loss, trial_gradient
    return weights


@given(st.integers(0, 999), st.integers(20, 130), st.integers(1, 35), st.integers(1, 19), st.integers(2, 9))
def test_mlp_follows_a_plain_implementation(seed, n_rows, n_features, n_hidden, n_classes):
    X, y, _ = make_blobs(seed, n_rows, n_features, n_classes)
    rng = np.random.default_rng(seed)
    shapes = [(n_hidden, n_features + 1), (n_classes, n_hidden + 1)]
    start = [rng.normal(size=shape) / np.sqrt(shape[1]) for shape in shapes]
    classifier = train_mlp(X, y, *start, 3)
    actual = np.concatenate([classifier.hidden_weights, classifier.output_weights], axis=None)
    np.testing.assert_allclose(actual, train_reference_mlp(X, y, *start, 3), rtol=5e-3, atol=5e-3)


def test_mlp_learns_a_nonlinear_boundary():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = (X[:, 0] * X[:, 1] > 0).astype(np.int64)
    classifier = fit_classifier("mlp", X[:400], y[:400], {"nodes": 8})
    assert np.mean(classifier.predict_proba(X[400:]).argmax(axis=1) == y[400:]) > 0.9


@given(st.integers(0, 999), st.integers(1, 35), st.integers(2, 19))
def test_mixture_centers_equal_scikit_learn(seed, n_features, n_components):
    X, _, _ = make_blobs(seed, 30 * n_components + seed % 16, n_features, n_components)
    centers = X[:n_components]
    for _ in range(5):
        nearest = cdist(X, centers).argmin(axis=1)
        centers = np.array([X[nearest == j].mean(axis=0) for j in range(n_components)])
    distances = cdist(centers, centers, "sqeuclidean") + np.diag(np.full(n_components, np.inf))
    start = {"means_init": centers, "weights_init": np.bincount(nearest) / len(X)}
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
        mixture.set_params(precisions_init=1 / distances.min(axis=1)).fit(X)
    [actual] = fit_centers(transpose_rows(X), np.arange(n_features)[None], np.arange(n_components), 4)
    np.testing.assert_allclose(actual, mixture.means_, atol=2e-3)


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
    width = pdist(classifier.centers, "sqeuclidean").max()
    bases = append_ones(np.exp(-cdist(X, classifier.centers, "sqeuclidean") / (2 * width)))
    expected = bases @ np.linalg.lstsq(bases, np.eye(n_classes)[y])[0]
    condition = min(np.linalg.cond(bases), 1e14)
    np.testing.assert_allclose(classifier.compute_outputs(X), expected, atol=1e-10 + 1e-16 * condition)


def test_rbfn_on_two_distinct_values_predicts_their_class_frequencies():
    X = np.repeat([[-1.0], [1.0]], 20, axis=0)
    y = np.repeat([0, 1, 0, 1], [15, 5, 4, 16])
    probabilities = fit_classifier("rbfn", X, y, {"nodes": 12}).predict_proba(np.array([[-1.0], [1.0]]))
    np.testing.assert_allclose(probabilities, [[0.75, 0.25], [0.2, 0.8]], atol=1e-6)
