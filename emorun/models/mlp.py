"""A multilayer perceptron with one tanh layer, trained by scaled conjugate gradient (Møller; Nabney).

A parameter buffer has a row of input weights for each hidden unit and, from `output_row` on, a row of
output weights for each class; each row ends with its bias. Softmax depends only on differences between
logits, so the passes over the data work on *contrasts* with class 0.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from emorun.core.seeding import derive_seed
from emorun.models.arrays import ArrayClassifier, Layout
from emorun.models.base import Fit, Params, Trainer, predict_blocks
from emorun.models.kernels.buffers import (
    PAIR,
    allocate_buffer,
    compute_softmax,
    copy_matrix,
    count_correct,
    gather_inputs,
)
from emorun.models.kernels.compilation import compile_helper, compile_inline, compile_kernel, compile_loop
from emorun.models.kernels.functions import LOG2_E, exp2, log2, tanh
from emorun.models.kernels.products import compute_inner_products, multiply_matrices
from emorun.models.kernels.simd import broadcast, fill, load, load_tile, maximum, split_tile, store, sum_lanes

N_CYCLES = 25

_LANES = 16
_EPSILON = 2.0**-52


@dataclass(frozen=True)
class FittedMlp(ArrayClassifier):
    hidden_weights: np.ndarray  # (n_hidden, n_features + 1), float32
    output_weights: np.ndarray  # (n_classes, n_hidden + 1), float32
    log_class_weights: np.ndarray

    LAYOUT: ClassVar[Layout] = {
        "hidden_weights": (np.float32, "nodes features+1"),
        "output_weights": (np.float32, "classes nodes+1"),
        "log_class_weights": (np.float64, "classes"),
    }

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return predict_blocks(
            _predict_rows, X, self.hidden_weights, self.output_weights, self.log_class_weights
        )


class MlpTrainer(Trainer):
    classifier_type = FittedMlp

    n_cycles = N_CYCLES

    def fit_subset(self, params: Params, subset: np.ndarray) -> Fit:
        counts, hidden_weights, output_weights = self._train_batch(params["nodes"], subset[None])
        return Fit(FittedMlp(hidden_weights, output_weights, np.log(self.weights.values)), counts[0])

    def count_correct(self, params: Params, subsets: np.ndarray) -> np.ndarray:
        return self._train_batch(params["nodes"], subsets)[0]

    def draw_start(self, n_hidden: int) -> tuple[np.ndarray, np.ndarray]:
        """Return standard normal values for the hidden and output weights, shared by all subsets."""
        n_inputs = self.X.shape[1] + 1
        boundary = n_hidden * n_inputs
        size = boundary + self.n_classes * (n_hidden + 1)
        values = self.get_or_compute(
            n_hidden, lambda: np.random.default_rng(derive_seed(self.seed, n_hidden)).standard_normal(size)
        )
        return values[:boundary].reshape(n_hidden, -1), values[boundary:].reshape(self.n_classes, -1)

    def _train_batch(self, n_hidden: int, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        start = self.draw_start(n_hidden)
        return _train_subsets(
            self.columns, self.y, subsets, *start, np.log(self.weights.values), self.n_cycles
        )


class _Network(NamedTuple):
    """Sizes, and buffers with one observation a column. Class buffers omit class 0."""

    n_rows: int
    n_inputs: int  # without the bias
    n_hidden: int
    n_classes: int
    output_row: int
    inputs: np.ndarray  # X, then the row of ones
    sums: np.ndarray  # pre-activations
    slopes: np.ndarray  # their derivative along the search direction; then the back-propagated errors
    hidden: np.ndarray  # Z, then the row of ones
    logits: np.ndarray  # row 0 is class 0, and stays zero
    targets: np.ndarray  # T
    errors: np.ndarray  # Y − T
    contrasts: np.ndarray  # output weights minus those of class 0
    direction_contrasts: np.ndarray


@compile_helper
def _allocate_network(n_rows: int, n_inputs: int, n_hidden: int, n_classes: int) -> _Network:
    network = _Network(
        n_rows,
        n_inputs,
        n_hidden,
        n_classes,
        n_hidden + n_hidden % PAIR,
        allocate_buffer(n_inputs + 1, n_rows, np.float32),
        allocate_buffer(n_hidden, n_rows, np.float32),
        allocate_buffer(n_hidden, n_rows, np.float32),
        allocate_buffer(n_hidden + 1, n_rows, np.float32),
        allocate_buffer(n_classes, n_rows, np.float32),
        allocate_buffer(n_classes, n_rows, np.float32),
        allocate_buffer(n_classes, n_rows, np.float32),
        allocate_buffer(n_classes, n_hidden + 1, np.float32),
        allocate_buffer(n_classes, n_hidden + 1, np.float32),
    )
    for n in range(n_rows):
        network.hidden[n_hidden, n] = 1.0
    return network


@compile_helper
def _allocate_parameters(network: _Network) -> np.ndarray:
    width = max(network.n_inputs, network.n_hidden) + 1
    return allocate_buffer(network.output_row + network.n_classes, width, np.float32)


@compile_inline
def _compute_dot(first: np.ndarray, second: np.ndarray) -> float:
    total = fill(first, 0.0, 1)
    for index in range(0, first.size, _LANES):
        total += load(first, 0, index) * load(second, 0, index)
    return np.float64(sum_lanes(total))


@compile_inline
def _combine_parameters(a: float, first: np.ndarray, b: float, second: np.ndarray, out: np.ndarray) -> None:
    """out = a · first + b · second."""
    for index in range(0, out.size, _LANES):
        store(out, 0, index, a * load(first, 0, index) + b * load(second, 0, index))


@compile_inline
def _compute_contrasts(network: _Network, parameters: np.ndarray, out: np.ndarray) -> None:
    row = network.output_row
    for c in range(1, network.n_classes):
        for h in range(0, network.n_hidden + 1, _LANES):
            store(out, c - 1, h, load(parameters, row + c, h) - load(parameters, row, h))


@compile_inline
def _compute_logits(network: _Network, weights: np.ndarray, step: float) -> None:
    """Propagate the pre-activations `sums + step · slopes` through the output weights of `weights`."""
    for h in range(network.n_hidden):
        for n in range(0, network.n_rows, _LANES):
            store(network.hidden, h, n, tanh(load(network.sums, h, n) + step * load(network.slopes, h, n)))
    _compute_contrasts(network, weights, network.contrasts)
    n_contrasts, n_units = network.n_classes - 1, network.n_hidden + 1
    multiply_matrices(
        network.contrasts, network.hidden, network.logits[1:], n_contrasts, n_units, network.n_rows
    )


@compile_loop
def _propagate_inputs(network: _Network, weights: np.ndarray) -> None:
    """Compute the pre-activations and logits of `weights` from the inputs."""
    multiply_matrices(
        weights, network.inputs, network.sums, network.n_hidden, network.n_inputs + 1, network.n_rows
    )
    _compute_logits(network, weights, 0.0)


@compile_inline
def _compute_loss(network: _Network) -> float:
    """Return the summed cross-entropy of the logits, and store Y − T."""
    logits, errors, targets = network.logits, network.errors, network.targets
    loss = fill(logits, 0.0, 1)
    for n in range(0, network.n_rows, _LANES):
        highest = true_logit = fill(logits, 0.0, 1)
        for c in range(1, network.n_classes):
            highest = maximum(highest, load(logits, c, n))
            true_logit += load(targets, c - 1, n) * load(logits, c, n)
        total = exp2(highest * -LOG2_E)
        for c in range(1, network.n_classes):
            power = exp2((load(logits, c, n) - highest) * LOG2_E)
            store(errors, c - 1, n, power)
            total += power
        is_row = load(network.hidden, network.n_hidden, n)
        loss += is_row * (highest - true_logit + log2(total) * (1 / LOG2_E))
        scale = is_row / total
        for c in range(network.n_classes - 1):
            store(errors, c, n, load(errors, c, n) * scale - load(targets, c, n))
    return np.float64(sum_lanes(loss))


@compile_inline
def _accept_step(network: _Network, step: float, gradient: np.ndarray) -> None:
    """Move the pre-activations by `step`, and back-propagate the errors to `gradient`."""
    n_rows, n_hidden, n_contrasts = network.n_rows, network.n_hidden, network.n_classes - 1
    for h in range(n_hidden):
        for n in range(0, n_rows, _LANES):
            store(network.sums, h, n, load(network.sums, h, n) + step * load(network.slopes, h, n))
            pair = broadcast(network.contrasts, 0, h, PAIR) * load_tile(network.errors, 0, n, PAIR)
            for c in range(PAIR, n_contrasts, PAIR):
                pair += broadcast(network.contrasts, c, h, PAIR) * load_tile(network.errors, c, n, PAIR)
            first, second = split_tile(pair)
            z = load(network.hidden, h, n)
            store(network.slopes, h, n, (first + second) * (1.0 - z * z))
    compute_inner_products(network.slopes, network.inputs, gradient, n_hidden, network.n_inputs + 1, n_rows)
    row = network.output_row
    compute_inner_products(
        network.errors, network.hidden, gradient[row + 1 :], n_contrasts, n_hidden + 1, n_rows
    )
    # The gradients of all classes sum to zero.
    for h in range(0, n_hidden + 1, _LANES):
        remainder = fill(gradient, 0.0, 1)
        for c in range(1, network.n_classes):
            remainder -= load(gradient, row + c, h)
        store(gradient, row, h, remainder)


@compile_inline
def _compute_curvature(network: _Network, direction: np.ndarray) -> float:
    """Return the exact second derivative of the loss along `direction`, and store the slopes."""
    n_rows, n_hidden = network.n_rows, network.n_hidden
    multiply_matrices(direction, network.inputs, network.slopes, n_hidden, network.n_inputs + 1, n_rows)
    _compute_contrasts(network, direction, network.direction_contrasts)
    total = fill(direction, 0.0, PAIR)
    squared_means = fill(direction, 0.0, 1)
    for n in range(0, n_rows, _LANES):
        mean = fill(direction, 0.0, PAIR)
        for c in range(0, network.n_classes - 1, PAIR):
            logit_slope = broadcast(network.direction_contrasts, c, n_hidden, PAIR)  # L′
            half_curvature = fill(direction, 0.0, PAIR)  # L″ / 2
            for h in range(n_hidden):
                weight = broadcast(network.contrasts, c, h, PAIR)
                weight_slope = broadcast(network.direction_contrasts, c, h, PAIR)
                z, slope = load(network.hidden, h, n), load(network.slopes, h, n)
                product = z * slope
                z_slope = slope - z * product
                logit_slope = logit_slope + z * weight_slope + z_slope * weight
                half_curvature += z_slope * (weight_slope - product * weight)
            errors = load_tile(network.errors, c, n, PAIR)
            weighted_slope = (errors + load_tile(network.targets, c, n, PAIR)) * logit_slope
            mean += weighted_slope
            total += weighted_slope * logit_slope + 2.0 * errors * half_curvature
        first, second = split_tile(mean)
        squared_means += (first + second) * (first + second)
    return np.float64(sum_lanes(total)) - sum_lanes(squared_means)


@compile_helper
def _minimize_loss(network: _Network, weights: np.ndarray, n_cycles: int) -> None:
    """Update `weights` by scaled conjugate gradient. Cycle 0 is a step of length zero: the first gradient."""
    gradient, previous_gradient = _allocate_parameters(network), _allocate_parameters(network)
    direction, trial = _allocate_parameters(network), _allocate_parameters(network)
    n_parameters = (network.n_inputs + 1) * network.n_hidden + (network.n_hidden + 1) * network.n_classes
    _propagate_inputs(network, weights)
    loss = step = slope = squared_norm = curvature = 0.0
    damping, n_accepted, is_accepted = 1.0, 0, False
    for cycle in range(n_cycles + 1):
        if is_accepted:
            slope = _compute_dot(direction, gradient)
            if slope >= 0:
                _combine_parameters(0.0, gradient, -1.0, gradient, direction)
                slope = _compute_dot(direction, gradient)
            squared_norm = _compute_dot(direction, direction)
            if squared_norm < _EPSILON:
                break
            curvature = _compute_curvature(network, direction)
        if cycle > 0:
            damped_curvature = curvature + damping * squared_norm
            if damped_curvature <= 0:
                damped_curvature = damping * squared_norm
                damping -= curvature / squared_norm
            step = -slope / damped_curvature
            _combine_parameters(1.0, weights, step, direction, trial)
            _compute_logits(network, trial, step)
        trial_loss = _compute_loss(network)
        agreement = 2 * (trial_loss - loss) / (step * slope) if cycle > 0 else 0.5
        if agreement > 0.75:
            damping = max(damping / 2, 1e-15)
        elif not agreement >= 0.25:  # also after an overflow
            damping = min(damping * 4, 1e30)

        is_accepted = agreement >= 0
        if is_accepted:
            loss = trial_loss
            _combine_parameters(1.0, weights, step, direction, weights)
            if cycle == n_cycles:
                break
            gradient, previous_gradient = previous_gradient, gradient
            _accept_step(network, step, gradient)
            _combine_parameters(1.0, previous_gradient, -1.0, gradient, trial)
            momentum = _compute_dot(trial, gradient) / slope if n_accepted % n_parameters else 0.0
            _combine_parameters(momentum, direction, -1.0, gradient, direction)
            n_accepted += 1


@compile_loop
def _compute_scores(network: _Network, weights: np.ndarray, log_class_weights: np.ndarray) -> None:
    """Leave in `logits` the class-weighted log scores of `weights`, relative to class 0."""
    _propagate_inputs(network, weights)
    for c in range(1, network.n_classes):
        offset = log_class_weights[c] - log_class_weights[0]
        for n in range(0, network.n_rows, _LANES):
            store(network.logits, c, n, load(network.logits, c, n) + offset)


@compile_kernel
def _train_subsets(
    columns: np.ndarray,
    y: np.ndarray,
    subsets: np.ndarray,
    hidden_start: np.ndarray,
    output_start: np.ndarray,
    log_class_weights: np.ndarray,
    n_cycles: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the correct rows (n_subsets, n_classes), and the two weight matrices of the last fit."""
    n_subsets, size = subsets.shape
    n_hidden, n_classes = len(hidden_start), len(output_start)
    counts = np.zeros((n_subsets, n_classes), np.int64)
    network = _allocate_network(len(y), size, n_hidden, n_classes)
    weights = _allocate_parameters(network)
    for n in range(len(y)):
        if y[n] > 0:
            network.targets[y[n] - 1, n] = 1.0
    for index in range(n_subsets):
        gather_inputs(columns, subsets[index], network.inputs)
        for h in range(n_hidden):
            for d in range(size + 1):
                weights[h, d] = hidden_start[h, subsets[index, d] if d < size else -1] / np.sqrt(size + 1)
        for c in range(n_classes):
            for h in range(n_hidden + 1):
                weights[network.output_row + c, h] = output_start[c, h] / np.sqrt(n_hidden + 1)
        _minimize_loss(network, weights, n_cycles)
        _compute_scores(network, weights, log_class_weights)
        count_correct(network.logits, y, counts[index])
    output_weights = weights[network.output_row : network.output_row + n_classes, : n_hidden + 1]
    return counts, weights[:n_hidden, : size + 1].copy(), output_weights.copy()


@compile_kernel
def _predict_rows(
    columns: np.ndarray,
    subset: np.ndarray,
    hidden_weights: np.ndarray,
    output_weights: np.ndarray,
    log_class_weights: np.ndarray,
) -> np.ndarray:
    network = _allocate_network(columns.shape[1], len(subset), len(hidden_weights), len(output_weights))
    weights = _allocate_parameters(network)
    copy_matrix(hidden_weights, weights)
    copy_matrix(output_weights, weights[network.output_row :])
    gather_inputs(columns, subset, network.inputs)
    _compute_scores(network, weights, log_class_weights)
    return compute_softmax(network.logits, network.n_classes, network.n_rows)
