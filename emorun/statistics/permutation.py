"""Label permutations at the level at which labels are exchangeable."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emorun.core.dataset import Dataset, combine_codes, has_constant_labels
from emorun.core.seeding import derive_seed


@dataclass(frozen=True)
class PermutationDesign:
    """Units exchange their labels within strata. A unit with several labels passes on their sequence."""

    level: str  # completes "labels were permuted between …"
    y: np.ndarray  # (n_rows,)
    units: np.ndarray  # (n_rows,) the unit of each row
    row_strata: np.ndarray  # (n_rows,) constant within a unit
    tests_used_stimuli: bool = True  # whether its null is that of a claim about the stimuli used
    tests_new_stimuli: bool = False

    @cached_property
    def strata(self) -> np.ndarray:
        """The stratum of each unit."""
        return self.row_strata[np.unique(self.units, return_index=True)[1]]

    @cached_property
    def sequence_codes(self) -> np.ndarray:
        """A code for each unit: equal where the units have one label, or one sequence of labels."""
        if has_constant_labels(self.y, self.units):
            return self.y[np.unique(self.units, return_index=True)[1]]
        sequences = np.split(
            self.y[np.argsort(self.units, kind="stable")], np.bincount(self.units).cumsum()[:-1]
        )
        codes: dict[bytes, int] = {}
        keys = ((labels if np.ptp(labels) else labels[:1]).tobytes() for labels in sequences)
        return np.array([codes.setdefault(key, len(codes)) for key in keys])

    def permute_labels(self, seed: int, index: int) -> np.ndarray:
        """Return the row labels of permutation `index`. A sequence is stretched to its new unit's rows."""
        keys = np.random.default_rng(derive_seed(seed, "permutation", index)).random(len(self.strata))
        donors = np.empty(len(keys), np.int64)
        donors[np.argsort(self.strata, kind="stable")] = np.lexsort((keys, self.strata))
        order, sizes = np.argsort(self.units, kind="stable"), np.bincount(self.units)
        starts, units = sizes.cumsum() - sizes, self.units[order]
        offsets = (np.arange(len(order)) - starts[units]) * sizes[donors[units]] // sizes[units]
        permuted = np.empty_like(self.y)
        permuted[order] = self.y[order[starts[donors[units]] + offsets]]
        return permuted

    def count_labelings(self) -> float:
        """Return the number of distinct labelings, up to 10¹⁵."""
        stratum_sizes = np.bincount(self.strata)
        cell_sizes = np.bincount(combine_codes(self.strata, self.sequence_codes))
        log_count = sum(map(math.lgamma, stratum_sizes + 1)) - sum(map(math.lgamma, cell_sizes + 1))
        return round(math.exp(min(log_count, math.log(1e15))))

    def count_class_renamings(self) -> int:
        """Count the labelings that only exchange the names of classes, and so score as the true one does."""
        if not has_constant_labels(self.y, self.units):
            return 1
        # Classes can be exchanged if they have the same number of units in every stratum.
        labels = self.sequence_codes
        class_counts = Counter(np.sort(self.strata[labels == label]).tobytes() for label in np.unique(labels))
        return math.prod(map(math.factorial, class_counts.values()))


def make_permutation_design(dataset: Dataset, *, pools_subjects: bool = True) -> PermutationDesign:
    """Permute subjects or stimuli if they carry the label, and otherwise the blocks of a subject.

    With `pools_subjects`, it suffices that most subjects have one label.
    """
    y, subjects, stimuli, blocks = dataset.y, dataset.subjects, dataset.stimuli, dataset.blocks
    unit_name = "blocks" if dataset.has_merged_trials else "trials"
    no_strata, cells = np.zeros_like(y), combine_codes(subjects, stimuli)
    if dataset.has_one_label_per(subjects):
        return PermutationDesign("subjects", y, subjects, no_strata)
    if pools_subjects and dataset.has_mostly_one_label_per(subjects):
        is_mixed = np.isin(subjects, subjects[y != y[np.unique(subjects, return_index=True)[1]][subjects]])
        level = f"the subjects with one label, and between the {unit_name} of each other subject"
        return PermutationDesign(
            level, y, combine_codes(subjects, is_mixed * blocks), is_mixed * (subjects + 1)
        )
    if dataset.has_one_label_per(stimuli):
        # If no two subjects share a stimulus, each subject can and must keep its class frequencies.
        if cells.max() == stimuli.max():
            return PermutationDesign(
                "the stimuli of each subject", y, stimuli, subjects, tests_new_stimuli=True
            )
        return PermutationDesign(
            "stimuli", y, stimuli, no_strata, tests_used_stimuli=False, tests_new_stimuli=True
        )
    designs = [
        PermutationDesign(f"the {unit_name} of each subject", y, blocks, subjects),
        PermutationDesign("the blocks of all subjects", y, blocks, no_strata),
    ]
    if dataset.stimulus_names:
        designs.insert(
            0, PermutationDesign(f"the {unit_name} of each subject and stimulus set", y, blocks, cells)
        )
    if np.median(np.bincount(blocks)) > 1 and combine_codes(blocks, y).max() + 1 == len(y):
        # A block that holds each label at most once is a matched set, whatever the order of its rows.
        designs.insert(0, PermutationDesign("the trials of each block", y, dataset.trials, blocks))
    return next((design for design in designs if design.count_labelings() > 1), designs[-1])
