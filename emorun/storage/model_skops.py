"""Fitted scikit-learn estimators as skops bytes. A type is loaded only if it is allowlisted or trusted."""

from collections.abc import Collection, Mapping

import numpy as np
import skops.io

from emorun.core.errors import InputError
from emorun.models.arrays import check_layout, check_range
from emorun.models.external import FittedExternal
from emorun.storage.tree_migration import migrate_trees

# The parts of scikit-learn's classifiers that skops does not trust by itself.
ALLOWED_TYPES = frozenset(
    f"sklearn.{module}.{name}"
    for module, names in {
        "calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
        "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
        "gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
        "gaussian_process.kernels": "ConstantKernel Product RBF",
        "metrics._dist_metrics": "ChebyshevDistance64 EuclideanDistance64 ManhattanDistance64 "
        "MinkowskiDistance64",
        "neighbors._ball_tree": "BallTree",
        "neighbors._kd_tree": "KDTree",
        "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
        "tree._tree": "Tree",
    }.items()
    for name in names.split()
)

_LAYOUT = {"estimator": (np.uint8, "bytes"), "class_weights": (np.float64, "classes")}


def export_estimator(classifier: FittedExternal) -> dict[str, np.ndarray]:
    data = np.frombuffer(skops.io.dumps(classifier.estimator), np.uint8)
    return {"estimator": data, "class_weights": classifier.class_weights}


def list_foreign_types(arrays: Mapping[str, np.ndarray]) -> list[str]:
    """Return the types of the stored estimator that are outside the allowlist, without importing them."""
    return sorted(set(skops.io.get_untrusted_types(data=arrays["estimator"].tobytes())) - ALLOWED_TYPES)


def format_trust_options(types: Collection[str]) -> str:
    return " ".join(f"--trust {name}" for name in types)


def restore_estimator(
    arrays: Mapping[str, np.ndarray], n_classes: int, n_features: int | None, trusted: Collection[str]
) -> FittedExternal:
    """Return the stored classifier. An untrusted type raises InputError, and damage any exception."""
    check_layout(arrays, _LAYOUT, classes=n_classes)
    if untrusted := [name for name in list_foreign_types(arrays) if name not in trusted]:
        raise InputError(
            "the model holds types from outside scikit-learn, and loading them runs their code. If you trust "
            f"this file and these types, pass {format_trust_options(untrusted)} (in Python, `trusted=[...]`)."
        )
    estimator = skops.io.loads(
        migrate_trees(arrays["estimator"].tobytes()), trusted=[*ALLOWED_TYPES, *trusted]
    )
    check_range("classes_", np.asarray(estimator.classes_, np.int64), 0, n_classes - 1)
    if n_features and getattr(estimator, "n_features_in_", n_features) != n_features:
        raise ValueError(f"the estimator has {estimator.n_features_in_} features, not {n_features}")
    return FittedExternal(estimator, arrays["class_weights"])
