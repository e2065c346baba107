"""What the rest of the package knows of a model. Reading it imports neither numba nor scikit-learn."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Literal

import numpy as np

from emorun.core.scoring import compute_class_weights
from emorun.models.base import Classifier, Params, Trainer


@dataclass(frozen=True)
class NodeGrid:
    """The values that the `nodes` of a model can take."""

    default: range
    proposed: tuple[int, ...]  # the shorter list that `init` writes
    minimum: int = 1
    extra_rows: int | None = None  # training rows needed beyond one for each node; None if nodes need no rows


def _estimate_estimator_cost(n_rows: int, n_features: float, nodes: int) -> float:
    return 3e6 + 100 * n_rows * n_features


@dataclass(frozen=True)
class ModelSpec:
    """A compiled model, which has a `trainer`, or a scikit-learn classifier, which has an `estimator`."""

    name: str
    description: str  # for methods.md; `{}` stands for the node counts
    trainer: str | None = None  # import path of a `Trainer` with a `classifier_type`
    estimator: str | None = None  # import path of the classifier class
    fixed_params: Params = field(default_factory=dict)  # constructor arguments of `estimator`
    nodes: NodeGrid | None = None
    # The rough CPU time of one fit in ns, from the numbers of rows, features and nodes.
    estimate_cost: Callable[[int, float, int], float] = _estimate_estimator_cost
    shares_grid_work: bool = False  # whether one search serves every value of its grid
    # When its training score can be raised by recognising rows: `clusters` are similar rows with one label.
    memorizes: Literal["never", "clusters", "always"] = "always"

    @property
    def is_compiled(self) -> bool:
        return self.trainer is not None

    def get_trainer_factory(self, param_names: Iterable[str] = ()) -> Callable[..., Trainer]:
        """Return the constructor of the trainer. An `estimator` and its `param_names` are checked."""
        if self.trainer:
            return resolve_name(self.trainer)

        from emorun.models.external import ExternalTrainer, import_classifier

        return partial(
            ExternalTrainer, import_classifier(str(self.estimator), param_names), self.fixed_params
        )

    def restore_classifier(
        self, arrays: Mapping[str, np.ndarray], n_classes: int, n_features: int
    ) -> Classifier:
        """Return the fitted compiled model, or raise ValueError if `arrays` are inconsistent."""
        return resolve_name(str(self.trainer)).classifier_type.restore(arrays, n_classes, n_features)

    def estimate_seconds(self, params: Params, n_rows: int, n_features: float) -> float:
        """Return the rough CPU time of one fit, which sizes tasks and weights the progress."""
        return 1e-9 * self.estimate_cost(n_rows, n_features, params.get("nodes", 1))

    def compile_kernels(self, show_message: Callable[[str], None]) -> None:
        """Compile the kernels of a compiled model, unless they are cached."""
        if not self.is_compiled:
            return

        from emorun.models.kernels.compilation import warm_cache

        X, y, params = np.eye(4), np.arange(4) % 2, {"nodes": 2}
        trainer = self.get_trainer_factory()(X, 0, [params])
        trainer.set_labels(y, compute_class_weights(y, 2, "accuracy"))
        warm_cache(self.name, lambda: trainer.predict_subset(params, np.arange(2), X), show_message)
