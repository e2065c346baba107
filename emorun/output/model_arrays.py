"""Fitted built-in classifiers as named arrays. The kernels check no index, so restoring checks them."""

import math
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from emorun import limits
from emorun.models.base import Classifier

# The largest magnitude of a kernel's input: float32 holds the sums of its squares.
MAX_KERNEL_INPUT = 1e12

# The dtype and the dimensions of each array. A dimension is a name, with an optional `+1` or `-1`.
Layout = Mapping[str, tuple[type, str]]

_LAYOUTS: dict[str, Layout] = {
    "lda": {"coefficients": (np.float64, "classes features+1")},
    "qda": {
        "whitenings": (np.float64, "classes features features"),
        "means": (np.float64, "classes features"),
        "log_priors": (np.float64, "classes"),
    },
    "knn": {
        "X": (np.float64, "rows features"),
        "y": (np.int64, "rows"),
        "vote_weights": (np.int64, "classes"),
        "n_neighbors": (np.int64, ""),
    },
    "mlp": {
        "hidden_weights": (np.float32, "nodes features+1"),
        "output_weights": (np.float32, "classes nodes+1"),
        "log_class_weights": (np.float64, "classes"),
    },
    "rbfn": {"centers": (np.float64, "nodes features"), "output_weights": (np.float64, "classes nodes+1")},
    "svm": {
        "n_classes": (np.int64, ""),
        "classes": (np.int64, "present"),
        "gamma": (np.float64, ""),
        "support_vectors": (np.float64, "vectors features"),
        "class_offsets": (np.int64, "present+1"),
        "coefficients": (np.float64, "present-1 vectors"),
        "intercepts": (np.float64, "pairs"),
        "sigmoids": (np.float64, "pairs sigmoid"),
        "log_class_weights": (np.float64, "present"),
    },
}


def export_classifier(classifier: Classifier) -> dict[str, np.ndarray]:
    return {name: np.asarray(value) for name, value in vars(classifier).items()}


def restore_classifier(
    model: str, arrays: Mapping[str, np.ndarray], n_classes: int, n_features: int
) -> Classifier:
    """Return the classifier of a built-in `model`, or raise ValueError if `arrays` are inconsistent."""
    check_layout(arrays, _LAYOUTS[model], classes=n_classes, features=n_features, sigmoid=2)
    values: dict[str, Any] = {
        name: np.ascontiguousarray(array) if array.ndim else array.item() for name, array in arrays.items()
    }
    if model == "knn":
        _check_knn_indices(values, n_classes)
    elif model == "svm":
        _check_svm_indices(values, n_classes)
    return getattr(import_module(f"emorun.models.{model}"), f"{model.capitalize()}Classifier")(**values)


def check_layout(arrays: Mapping[str, np.ndarray], layout: Layout, **sizes: int) -> None:
    """Raise ValueError unless `arrays` are finite, non-empty, and agree with `layout` and `sizes`."""
    if arrays.keys() != layout.keys():
        raise ValueError(f"the arrays are {sorted(arrays)}, not {sorted(layout)}")
    for name, (dtype, dimensions) in layout.items():
        array = arrays[name]
        if array.dtype != dtype or array.ndim != len(dimensions.split()):
            raise ValueError(f"{name} has dtype {array.dtype} and shape {array.shape}")
        for length, dimension in zip(array.shape, dimensions.split(), strict=True):
            key = dimension.rstrip("+-1")
            size = length - int(dimension.removeprefix(key) or 0)
            if size < 1 or sizes.setdefault(key, size) != size:
                raise ValueError(f"the shape {array.shape} of {name} is inconsistent")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")


def check_range(name: str, values: np.ndarray | float, lower: float, upper: float) -> None:
    if not lower <= np.min(values) <= np.max(values) <= upper:
        raise ValueError(f"{name} is not within {lower} to {upper}")


def _check_knn_indices(values: Mapping[str, Any], n_classes: int) -> None:
    from emorun.models.kernels.neighbors import MAX_TRAINING_ROWS

    n_rows = len(values["y"])
    check_range("the number of rows", n_rows, 1, MAX_TRAINING_ROWS)
    check_range("n_neighbors", values["n_neighbors"], 1, min(n_rows, limits.MAX_NODES))
    check_range("y", values["y"], 0, n_classes - 1)
    check_range("vote_weights", values["vote_weights"], 1, np.iinfo(np.int64).max)


def _check_svm_indices(values: Mapping[str, Any], n_classes: int) -> None:
    classes, n_vectors = values["classes"], len(values["support_vectors"])
    n_pairs = math.comb(len(classes), 2)
    check_range("n_classes", values["n_classes"], n_classes, n_classes)
    check_range("the number of intercepts", len(values["intercepts"]), n_pairs, n_pairs)
    check_range("gamma", values["gamma"], 0, math.inf)
    check_range("each step of classes", np.diff(classes, prepend=-1, append=n_classes), 1, n_classes)
    offset_steps = np.diff(values["class_offsets"], prepend=0, append=n_vectors)
    check_range("each step of class_offsets", offset_steps, 0, n_vectors)
