"""Plain float64 versions of the two networks. Each also returns the special cases that occurred."""

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import log_softmax, softmax

EPSILON = 2.0**-52


def append_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def propagate_inputs(weights, X, n_hidden):
    """Return the hidden activations, output weights and log-probabilities for the flat `weights`."""
    hidden_weights, output_weights = np.split(weights, [n_hidden * (X.shape[1] + 1)])
    output_weights = output_weights.reshape(-1, n_hidden + 1)
    hidden = np.tanh(append_ones(X) @ hidden_weights.reshape(n_hidden, -1).T)
    return hidden, output_weights, log_softmax(append_ones(hidden) @ output_weights.T, axis=1)


def compute_mlp_loss(weights, X, y, n_hidden):
    """Return the summed cross-entropy and its gradient."""
    hidden, output_weights, log_outputs = propagate_inputs(weights, X, n_hidden)
    errors = np.exp(log_outputs) - np.eye(len(output_weights))[y]
    hidden_errors = errors @ output_weights[:, :-1] * (1 - hidden**2)
    gradients = [hidden_errors.T @ append_ones(X), errors.T @ append_ones(hidden)]
    return -log_outputs[np.arange(len(y)), y].sum(), np.concatenate(gradients, axis=None)


def train_reference_mlp(X, y, hidden_weights, output_weights, n_cycles):
    """Scaled conjugate gradient with a finite-difference curvature. Return the flat weights."""

    def evaluate_loss(weights):
        return compute_mlp_loss(weights, X, y, len(hidden_weights))

    weights = np.concatenate([hidden_weights, output_weights], axis=None)
    loss, gradient = evaluate_loss(weights)
    direction, damping, accepted_count, cases = -gradient, 1.0, 0, set()
    for _ in range(n_cycles):
        if direction @ gradient >= 0:
            direction = -gradient
            cases.add("uphill direction")
        slope, squared_norm = direction @ gradient, direction @ direction
        if squared_norm < EPSILON:
            break
        offset = 1e-6 / np.sqrt(squared_norm)
        gradients = [evaluate_loss(weights + sign * offset * direction)[1] for sign in (1, -1)]
        curvature = direction @ (gradients[0] - gradients[1]) / (2 * offset)
        damped = curvature + damping * squared_norm
        if damped <= 0:
            damped, damping = damping * squared_norm, damping - curvature / squared_norm
            cases.add("negative curvature")
        step = -slope / damped
        trial_loss, trial_gradient = evaluate_loss(weights + step * direction)
        agreement = 2 * (trial_loss - loss) / (step * slope)
        damping *= 4 if agreement < 0.25 else 0.5 if agreement > 0.75 else 1
        if agreement < 0:
            cases.add("rejected step")
            continue
        weights, accepted_count = weights + step * direction, accepted_count + 1
        direction = (gradient - trial_gradient) @ trial_gradient / slope * direction - trial_gradient
        loss, gradient = trial_loss, trial_gradient
        if accepted_count % len(weights) == 0:
            direction = -gradient
            cases.add("restart")
    return weights, cases


def start_mixture(X, start_rows):
    """Return the centres, priors and variances after five rounds of k-means."""
    centers = X[start_rows]
    for _ in range(5):
        nearest = cdist(X, centers, "sqeuclidean").argmin(axis=1)
        for j in np.unique(nearest):
            centers[j] = X[nearest == j].mean(axis=0)
    sizes = np.maximum(np.bincount(nearest, minlength=len(centers)), 1)
    variances = np.sort(cdist(centers, centers, "sqeuclidean"), axis=1)[:, 1]
    return centers, sizes / sizes.sum(), variances + (variances < EPSILON)


def fit_reference_centers(X, start_rows, n_cycles):
    """Return the centres of a spherical mixture after `n_cycles` of expectation maximisation."""
    centers, priors, start_variances = start_mixture(X, start_rows)
    variances, cases = start_variances, set()
    if pdist(centers).min() == 0:
        cases.add("equal centres")
    for _ in range(n_cycles):
        log_densities = -cdist(X, centers, "sqeuclidean") / (2 * variances) - X.shape[1] / 2 * np.log(
            variances
        )
        responsibilities = softmax(np.log(priors) + log_densities, axis=1)
        sizes = responsibilities.sum(axis=0)
        priors, centers = sizes / len(X), responsibilities.T @ X / sizes[:, None]
        variances = (responsibilities * cdist(X, centers, "sqeuclidean")).sum(axis=0) / (X.shape[1] * sizes)
        if (variances < EPSILON).any():
            variances = np.where(variances < EPSILON, start_variances, variances)
            cases.add("collapse")
    return centers, cases


def compute_bases(X, centers):
    """Return the design matrix. The shared variance is the largest squared distance between two centres."""
    return append_ones(np.exp(-cdist(X, centers, "sqeuclidean") / (2 * pdist(centers, "sqeuclidean").max())))
