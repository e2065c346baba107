"""Fitted compiled classifiers as named arrays. The kernels check no index, so restoring checks them."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

# The largest magnitude of a kernel's input: float32 holds the sums of its squares.
MAX_KERNEL_INPUT = 1e12

# The dtype and the dimensions of each array. A dimension is a name, with an optional `+1` or `-1`.
Layout = Mapping[str, tuple[type, str]]


class ArrayClassifier:
    """The base of a fitted dataclass whose fields are stored as the arrays of `LAYOUT`."""

    LAYOUT: ClassVar[Layout]

    def export_arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray], n_classes: int, n_features: int) -> Self:
        """Return the classifier, or raise ValueError if `arrays` are inconsistent."""
        check_layout(arrays, cls.LAYOUT, classes=n_classes, features=n_features)
        values: dict[str, Any] = {
            name: np.ascontiguousarray(array) if array.ndim else array.item()
            for name, array in arrays.items()
        }
        classifier = cls(**values)
        classifier.check_indices(n_classes)
        return classifier

    def check_indices(self, n_classes: int) -> None:
        """Raise ValueError if a stored value would make a kernel index out of bounds."""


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
