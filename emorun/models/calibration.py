"""Platt scaling (Lin, Lin and Weng, 2007) and pairwise coupling (Wu, Lin and Weng, 2004)."""

import numpy as np

from emorun.models.kernels.compilation import compile_helper, compile_kernel

_MIN_PAIR_PROBABILITY = 1e-7
_COUPLING_BATCH_VALUES = 4_000_000


@compile_helper
def _evaluate_sigmoid(decisions: np.ndarray, targets: np.ndarray, slope: float, intercept: float) -> tuple:
    """Return the cross-entropy, its two derivatives, and the three entries of its Hessian."""
    loss = gradient_a = gradient_b = hessian_ab = 0.0
    hessian_aa = hessian_bb = 1e-12
    for n in range(len(decisions)):
        z = slope * decisions[n] + intercept
        power = np.exp(-abs(z))
        error = targets[n] - (power if z >= 0 else 1.0) / (1 + power)
        variance = power / (1 + power) ** 2
        loss += max(z, 0.0) + np.log1p(power) - (1 - targets[n]) * z
        gradient_a, gradient_b = gradient_a + error * decisions[n], gradient_b + error
        hessian_aa += variance * decisions[n] ** 2
        hessian_ab, hessian_bb = hessian_ab + variance * decisions[n], hessian_bb + variance
    return loss, gradient_a, gradient_b, hessian_aa, hessian_ab, hessian_bb


@compile_kernel
def fit_sigmoid(decisions: np.ndarray, is_positive: np.ndarray) -> tuple[float, float]:
    """Return A and B of P(positive) = 1 / (1 + exp(A · decision + B)), by Newton's method.

    A weak classifier can give A > 0, which would reverse it: the sigmoid is then the constant prior.
    """
    n_positive = 0
    for n in range(len(decisions)):
        n_positive += is_positive[n]
    n_negative = len(decisions) - n_positive
    targets = np.empty(len(decisions))
    for n in range(len(decisions)):
        targets[n] = (n_positive + 1) / (n_positive + 2) if is_positive[n] else 1 / (n_negative + 2)
    prior_intercept = np.log((n_negative + 1) / (n_positive + 1))
    slope, intercept = 0.0, prior_intercept
    current = _evaluate_sigmoid(decisions, targets, slope, intercept)
    for _ in range(100):
        loss, gradient_a, gradient_b, hessian_aa, hessian_ab, hessian_bb = current
        if max(abs(gradient_a), abs(gradient_b)) < 1e-5:
            break
        determinant = hessian_aa * hessian_bb - hessian_ab**2
        step_a = (hessian_ab * gradient_b - hessian_bb * gradient_a) / determinant
        step_b = (hessian_ab * gradient_a - hessian_aa * gradient_b) / determinant
        length = 1.0
        while length >= 1e-10:
            current = _evaluate_sigmoid(
                decisions, targets, slope + length * step_a, intercept + length * step_b
            )
            if current[0] < loss + 1e-4 * length * (gradient_a * step_a + gradient_b * step_b):
                break
            length /= 2
        if length < 1e-10:
            break
        slope, intercept = slope + length * step_a, intercept + length * step_b
    return (slope, intercept) if slope <= 0 else (0.0, prior_intercept)


def couple_pairs(log_odds: np.ndarray, n_classes: int) -> np.ndarray:
    """Return log probabilities (n_rows, n_classes), up to a constant for each row.

    `log_odds` (n_pairs, n_rows) favour the first class of each pair, in the order of `np.triu_indices`.
    """
    if n_classes == 2:
        return np.column_stack([log_odds[0], np.zeros(log_odds.shape[1])])
    n_batches = 1 + log_odds.shape[1] * n_classes**2 // _COUPLING_BATCH_VALUES
    return np.concatenate(
        [_solve_coupling(batch, n_classes) for batch in np.array_split(log_odds, n_batches, axis=1)]
    )


def _solve_coupling(log_odds: np.ndarray, n_classes: int) -> np.ndarray:
    first, second = np.triu_indices(n_classes, 1)
    wins = np.clip(0.5 + 0.5 * np.tanh(log_odds.T / 2), _MIN_PAIR_PROBABILITY, 1 - _MIN_PAIR_PROBABILITY)
    pairwise = np.zeros((len(wins), n_classes, n_classes))
    pairwise[:, first, second], pairwise[:, second, first] = wins, 1 - wins
    # [Q 1; 1ᵀ 0] [p; b] = [0; 1]
    system = np.ones((len(wins), n_classes + 1, n_classes + 1))
    system[:, :-1, :-1] = -pairwise * pairwise.mT
    system[:, range(n_classes), range(n_classes)] = np.einsum("nji,nji->ni", pairwise, pairwise)
    system[:, -1, -1] = 0
    probabilities = np.linalg.solve(system, np.eye(n_classes + 1)[-1])[:, :-1]
    return np.log(np.maximum(probabilities, _MIN_PAIR_PROBABILITY**2))


def normalize_log_probabilities(log_scores: np.ndarray) -> np.ndarray:
    """Shift each row so that its exponentials sum to 1."""
    shifted = log_scores - log_scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
