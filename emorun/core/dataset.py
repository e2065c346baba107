"""The Dataset value that every experiment runs on."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

# The number of intervals beside the baseline of a trial, which decides the unit of the reactivity scores.
IntervalCount = Literal["none", "one", "several"]
# A class dominates a unit if it has this share of the unit's class-weighted rows. Stimuli are fewer than
# subjects, so that leaving one out shifts the class balance at a lower share.
_MIN_DOMINANT_SHARES = {"subjects": 0.75, "stimuli": 0.6}


@dataclass(frozen=True)
class Exclusion:
    """One thing left out of a run: a row of exclusions.csv."""

    kind: str  # column, row, subject, file, segment or speaker
    name: str
    reason: str


@dataclass(frozen=True)
class LabelDependentFeatures:
    """Both values of each feature under label-dependent reactivity, before subject standardisation."""

    class_index: int
    X_class: np.ndarray  # (n_rows, n_features) if the row has `class_index`
    X_other: np.ndarray  # (n_rows, n_features) otherwise


@dataclass(frozen=True)
class Dataset:
    """Rows of features with their labels and design.

    `y`, `subjects`, `stimuli` and `trials` hold one int64 code per row, in order of first appearance.
    Without a stimulus column, `stimuli` is all zeros and `stimulus_names` is empty.
    """

    X: np.ndarray  # (n_rows, n_features); NaN marks a missing value
    y: np.ndarray
    subjects: np.ndarray
    stimuli: np.ndarray
    trials: np.ndarray
    feature_names: tuple[str, ...]
    class_names: tuple[str, ...]
    subject_names: tuple[str, ...]
    stimulus_names: tuple[str, ...]
    row_numbers: np.ndarray  # data row of the input, from 1; the first one where rows were merged
    has_missing: np.ndarray  # whether any input value of the row was missing
    source: str = ""  # file name, for messages
    is_synthetic: bool = False
    exclusions: tuple[Exclusion, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on how the data were prepared
    interval_count: IntervalCount = "none"
    label_dependent: LabelDependentFeatures | None = field(default=None, repr=False)
    trial_blocks: np.ndarray | None = None  # the block of each row; None if each trial is its own

    @property
    def blocks(self) -> np.ndarray:
        """The code of each row's block: trials of one subject and stimulus that no split may divide."""
        return self.trials if self.trial_blocks is None else self.trial_blocks

    @property
    def has_merged_trials(self) -> bool:
        """Whether any block holds several trials."""
        return bool(self.blocks.max() < self.trials.max())

    @property
    def n_classes(self) -> int:
        return len(self.class_names)

    @cached_property
    def dominant_labels(self) -> dict[str, np.ndarray | None]:
        """`find_dominant_labels` of the `subjects` and of the `stimuli`."""
        return {
            name: find_dominant_labels(self.y, getattr(self, name), min_share)
            for name, min_share in _MIN_DOMINANT_SHARES.items()
        }

    def has_one_label_per(self, units: np.ndarray) -> bool:
        """Whether all rows of each unit (subject, stimulus or trial code) share one label."""
        return has_constant_labels(self.y, units)

    def has_mostly_one_label_per(self, units: np.ndarray) -> bool:
        """Whether more than half of the units have a single label, and not all of those the same one."""
        first_rows = np.unique(combine_codes(units, self.y), return_index=True)[1]
        label_counts = np.bincount(units[first_rows])
        labels = self.y[first_rows][label_counts[units[first_rows]] == 1]
        return bool(2 * len(labels) > len(label_counts) and np.ptp(labels))

    def select_rows(self, rows: np.ndarray) -> "Dataset":
        """Return the dataset of `rows` (indices or a mask). Classes keep their codes; the rest is recoded."""
        subjects, subject_codes = encode_values(self.subjects[rows])
        stimuli, stimulus_codes = encode_values(self.stimuli[rows])
        variants = self.label_dependent
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            subjects=subjects,
            stimuli=stimuli,
            trials=encode_values(self.trials[rows])[0],
            trial_blocks=None if self.trial_blocks is None else encode_values(self.trial_blocks[rows])[0],
            subject_names=tuple(self.subject_names[code] for code in subject_codes),
            stimulus_names=tuple(self.stimulus_names[code] for code in stimulus_codes if self.stimulus_names),
            row_numbers=self.row_numbers[rows],
            has_missing=self.has_missing[rows],
            label_dependent=variants
            and replace(variants, X_class=variants.X_class[rows], X_other=variants.X_other[rows]),
        )


def create_design(y: np.ndarray, subjects: np.ndarray, stimuli: np.ndarray, trials: np.ndarray) -> Dataset:
    """Return a dataset without features from the codes of each row. The codes serve as names."""
    class_names, subject_names, stimulus_names = (
        tuple(map(str, range(codes.max() + 1))) for codes in (y, subjects, stimuli)
    )
    return Dataset(
        X=np.empty((len(y), 0)),
        y=y,
        subjects=subjects,
        stimuli=stimuli,
        trials=trials,
        feature_names=(),
        class_names=class_names,
        subject_names=subject_names,
        stimulus_names=stimulus_names,
        row_numbers=np.arange(1, len(y) + 1),
        has_missing=np.zeros(len(y), bool),
    )


def has_constant_labels(y: np.ndarray, units: np.ndarray) -> bool:
    """Whether `y` is constant within each code of `units`."""
    labels = np.empty(units.max() + 1, y.dtype)
    labels[units] = y
    return bool((labels[units] == y).all())


def find_dominant_labels(y: np.ndarray, units: np.ndarray, min_share: float) -> np.ndarray | None:
    """Return for each row the class that dominates its unit, or -1; None unless most units have one."""
    cells, weights = combine_codes(units, y), 1 / np.bincount(y)[y]
    shares = np.bincount(cells, weights)[cells] / np.bincount(units, weights)[units]
    is_dominant = shares > min_share - 1e-9
    labels = np.full(units.max() + 1, -1)
    labels[units[is_dominant]] = y[is_dominant]
    return labels[units] if 2 * np.count_nonzero(labels >= 0) > len(labels) else None


def encode_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 code of each value and the distinct values, in order of first appearance."""
    distinct, first_indices, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first_indices)
    return np.argsort(order)[codes].astype(np.int64), distinct[order]


def combine_codes(*factors: np.ndarray) -> np.ndarray:
    """Return a code for each combination of `factors`, in order of first appearance."""
    codes = np.zeros(len(factors[0]), np.int64)
    for factor in factors:
        codes = encode_values(codes * (factor.max() + 1) + factor)[0]
    return codes
