"""The crossed subject × stimulus folds as a scikit-learn splitter."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_scalar, column_or_1d

from emorun.core import limits
from emorun.core.dataset import Dataset, create_design
from emorun.splits.folds import Split
from emorun.splits.schemes import make_splits


class SubjectStimulusSplit(BaseCrossValidator):
    """The folds of `cv: subject-stimulus`: no training row shares a subject or a stimulus with a test row.

    By default each pair of a subject and a stimulus is a fold. Subjects or stimuli that have one label each
    form stratified folds: as many as the smallest class has units, and at most 5 for stimuli.

    Parameters
    ----------
    n_splits : int, optional
        The number of folds to which the subjects are assigned.
    n_repeats : int, default=1
        The number of random assignments.
    random_state : int, default=0

    Examples
    --------
    >>> from emorun import SubjectStimulusSplit
    >>> groups = [(subject, stimulus) for subject in (1, 2, 3) for stimulus in "AB"]
    >>> next(SubjectStimulusSplit().split(None, groups=groups))
    (array([3, 5]), array([0]))
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int | None = None, *, n_repeats: int = 1, random_state: int = 0) -> None:
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Generate the folds.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features) or None
        y : array-like of shape (n_rows,), optional
            The labels, for stratification.
        groups : array-like of shape (n_rows, 2)
            The subject and the stimulus of each row.

        Yields
        ------
        train_indices, test_indices : ndarray
        """
        for split in self._make_splits(X, y, groups):
            yield split.train_indices, split.test_indices

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds, which depends on `groups` and `y`.

        Parameters
        ----------
        X, y, groups
            As for `split`.

        Returns
        -------
        int
        """
        return len(self._make_splits(X, y, groups))

    def _make_splits(self, X: Any, y: Any, groups: Any) -> list[Split]:
        if self.n_splits is not None:
            check_scalar(self.n_splits, "n_splits", Integral, min_val=2)
        check_scalar(self.n_repeats, "n_repeats", Integral, min_val=1, max_val=limits.MAX_REPEATS)
        check_scalar(self.random_state, "random_state", Integral, min_val=0)
        if np.ndim(groups) != 2 or np.shape(groups)[1] != 2:
            received = "None" if groups is None else f"of shape {np.shape(groups)}"
            raise ValueError(
                f"groups is {received}, but must have the shape (n_rows, 2): the subject and the stimulus, "
                'such as frame[["subject", "stimulus_set"]].'
            )
        check_consistent_length(X, y, groups)
        dataset = _describe_design(pd.DataFrame(groups), y)
        return make_splits(dataset, "subject-stimulus", self.random_state, self.n_splits, self.n_repeats)


def _describe_design(groups: pd.DataFrame, y: Any) -> Dataset:
    """Return a dataset without features. Without `y`, each row has its own label."""
    subjects, stimuli = (pd.factorize(ids)[0] for _, ids in groups.items())
    for name, codes in (("subject", subjects), ("stimulus", stimuli)):
        if (codes < 0).any():
            raise ValueError(f"groups has no {name} at row index {codes.argmin()}. Fill it in.")
        if not codes.any():
            raise ValueError(f"groups has a single {name}, but at least 2 are needed.")
    rows = np.arange(len(groups))
    labels = rows if y is None else pd.factorize(column_or_1d(y), use_na_sentinel=False)[0]
    # `y` may be a regression target, so it names no classes that the folds must train on.
    return replace(create_design(labels, subjects, stimuli, rows), class_names=(), source="groups")
