"""Label permutations at the level at which labels are exchangeable."""

import math
from dataclasses import dataclass

import numpy as np

from emorun.dataset import Dataset, encode_values
from emorun.seeding import derive_seed


@dataclass(frozen=True)
class PermutationDesign:
    """Units exchange their labels within blocks."""

    level: str  # completes "labels were permuted between …"
    units: np.ndarray  # (n_rows,) the unit of each row
    labels: np.ndarray  # (n_units,)
    blocks: np.ndarray  # (n_units,)

    def permute_labels(self, seed: int, index: int) -> np.ndarray:
        """Return the row labels of permutation `index`."""
        keys = np.random.default_rng(derive_seed(seed, "permutation", index)).random(len(self.labels))
        permuted = np.empty_like(self.labels)
        permuted[np.argsort(self.blocks, kind="stable")] = self.labels[np.lexsort((keys, self.blocks))]
        return permuted[self.units]

    def count_labelings(self) -> float:
        """Return the number of distinct labelings, up to 10¹⁵."""
        block_sizes = np.bincount(self.blocks)
        cell_sizes = np.unique(self.blocks * (self.labels.max() + 1) + self.labels, return_counts=True)[1]
        log_count = sum(map(math.lgamma, block_sizes + 1)) - sum(map(math.lgamma, cell_sizes + 1))
        return round(math.exp(min(log_count, math.log(1e15))))


def make_permutation_design(dataset: Dataset) -> PermutationDesign:
    """Permute subjects or stimuli if each has one label, and otherwise the trials of a subject."""

    def create_design(level: str, units: np.ndarray, blocks: np.ndarray) -> PermutationDesign:
        first_rows = np.unique(units, return_index=True)[1]
        return PermutationDesign(level, units, dataset.y[first_rows], blocks[first_rows])

    if dataset.has_one_label_per(dataset.subjects):
        return create_design("subjects", dataset.subjects, np.zeros_like(dataset.subjects))
    cells = encode_values(dataset.subjects * (dataset.stimuli.max() + 1) + dataset.stimuli)[0]
    if dataset.has_one_label_per(dataset.stimuli):
        # If no two subjects share a stimulus, each subject can and must keep its class frequencies.
        if cells.max() == dataset.stimuli.max():
            return create_design("the stimuli of each subject", dataset.stimuli, dataset.subjects)
        return create_design("stimuli", dataset.stimuli, np.zeros_like(dataset.stimuli))
    if dataset.stimulus_names and not dataset.has_one_label_per(cells):
        return create_design("the trials of each subject and stimulus set", dataset.trials, cells)
    return create_design("the trials of each subject", dataset.trials, dataset.subjects)
