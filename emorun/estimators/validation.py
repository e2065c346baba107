"""The input checks that the estimators share. The kernels check no index and no value."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets

from emorun.core.errors import format_names


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of `y`, and the int64 class index of each row."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y has 1 class ({classes[0]}), but at least 2 are needed.")
    return classes, codes.astype(np.int64)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not one of {format_names(choices)}.")


def check_magnitude(X: np.ndarray, limit: float, remedy: str) -> None:
    if (magnitude := max(X.max(), -X.min())) > limit:
        raise ValueError(f"X has a value of magnitude {magnitude:g}, above the limit of {limit:g}. {remedy}")


def draw_seed(random_state: Any) -> int:
    """Return an integer `random_state` as it is, and draw from any other."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
