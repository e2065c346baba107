"""Data and trainers for the model tests."""

import numpy as np

from emorun.core.scoring import compute_class_weights
from emorun.models.registry import MODELS


def make_blobs(seed, n_rows, n_features, n_classes, n_test=25):
    """Return training rows, their labels, and test rows from overlapping, correlated classes."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows + n_test) % n_classes
    mixing = np.eye(n_features) + 0.3 * rng.normal(size=(n_features, n_features)) / np.sqrt(n_features)
    X = rng.normal(size=(len(y), n_features)) @ mixing + 0.8 * rng.normal(size=(n_classes, n_features))[y]
    X = X.astype(np.float32).astype(np.float64)
    return X[:n_rows], y[:n_rows], X[n_rows:]


def create_trainer(model, X, y, params=None, scoring="accuracy", n_classes=None, **options):
    trainer = MODELS[model].get_trainer_factory()(X, 0, [params or {}], **options)
    trainer.set_labels(y, compute_class_weights(y, n_classes or y.max() + 1, scoring))
    return trainer


def fit_classifier(model, X, y, params=None, **options):
    trainer = create_trainer(model, X, y, params, **options)
    return trainer.fit_subset(params or {}, np.arange(X.shape[1])).classifier


def train_mlp(X, y, hidden_weights, output_weights, n_cycles):
    """Train from the given weights, whose last column is the bias."""
    trainer = create_trainer("mlp", X, y, n_classes=len(output_weights))
    start = tuple(weights * np.sqrt(weights.shape[1]) for weights in (hidden_weights, output_weights))
    trainer.draw_start, trainer.n_cycles = lambda _: start, n_cycles
    return trainer.fit_subset({"nodes": len(hidden_weights)}, np.arange(X.shape[1])).classifier
