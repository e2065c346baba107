"""The fold results of a speech experiment: the stored values from which every table and figure derives."""

from dataclasses import dataclass

import numpy as np

from emorun.config.speech import SpeechConfig
from emorun.datasets.speech.loader import SpeechDataset

SPEECH_KEY_COLUMNS = ("instance_selection", "reduction_rate", "level")


@dataclass(frozen=True)
class SpeechCandidate:
    instance_selection: str
    reduction_rate: float  # 0 for `none`

    def format_name(self) -> str:
        return (
            f"{self.instance_selection} {self.reduction_rate:g}"
            if self.reduction_rate
            else self.instance_selection
        )


@dataclass(frozen=True)
class SelectedFrames:
    """The training frames that instance selection kept: one entry for each split, candidate and frame."""

    split_indices: np.ndarray
    candidate_indices: np.ndarray
    rows: np.ndarray
    confidence: np.ndarray  # the out-of-fold probability of the frame's label


@dataclass(frozen=True)
class SpeechResults:
    """Each frame is tested in one split: a fold of its speaker, or of all speakers."""

    config: SpeechConfig
    dataset: SpeechDataset  # without its features
    candidates: list[SpeechCandidate]
    folds: np.ndarray  # (n_splits,) the fold number of each split
    split_indices: np.ndarray  # (n_frames,) the split that tests each frame
    log_probabilities: np.ndarray  # (n_candidates, n_frames, n_classes)
    train_sizes: np.ndarray  # (n_candidates, n_splits)
    support_vector_counts: np.ndarray  # (n_candidates, n_splits)
    n_fits: int  # including those of inner folds
    notes: tuple[str, ...]  # sentences that qualify the results
    selected_frames: SelectedFrames | None = None

    @property
    def is_pooled(self) -> bool:
        """Whether scores pool the predictions of all speakers, instead of averaging over speakers."""
        return self.config.evaluation == "speaker-independent"
