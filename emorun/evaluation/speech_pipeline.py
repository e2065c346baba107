"""Fits the instance selection candidates on one training set of speech frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emorun.core.seeding import derive_seed
from emorun.evaluation.speech_results import SpeechCandidate
from emorun.models.svm import FittedSvm, SvmFit, fit_svm
from emorun.selection.instances import rank_frames, select_instances
from emorun.splits.folds import Split
from emorun.splits.frames import make_frame_splits


@dataclass(frozen=True)
class LabelledFrames:
    """Frames ordered by block and time, with all that training may see of them."""

    X: np.ndarray
    y: np.ndarray
    n_classes: int
    levels: tuple[np.ndarray, ...]  # units that inner folds keep whole, coarsest first, down to blocks
    ranking_groups: np.ndarray  # the unit whose mean log-odds `segment-confidence` ranks by
    segments: np.ndarray | None = None  # None if each block is one segment

    def make_splits(self, rows: np.ndarray, n_splits: int, seed: int) -> list[Split]:
        segments = self.levels[-1] if self.segments is None else self.segments
        return make_frame_splits(rows, self.y, self.levels, segments, n_splits, seed)


@dataclass(frozen=True)
class SvmOptions:
    C: float
    gamma: float
    n_inner_splits: int
    is_balanced: bool
    seed: int


class FrameTrainingSet:
    """The training `rows` of some frames. One unreduced fit ranks them for every method and rate."""

    def __init__(self, frames: LabelledFrames, rows: np.ndarray, options: SvmOptions) -> None:
        self.frames, self.rows, self.options = frames, rows, options
        self.n_fits = 0
        self.has_converged = True
        self._unreduced = fit = self._fit_rows(rows)
        self.ranking = rank_frames(
            frames.y[rows], fit.classifier.calibrate_decisions(fit.decisions), fit.decisions
        )

    def fit_candidate(self, candidate: SpeechCandidate) -> tuple[FittedSvm, np.ndarray]:
        """Return the classifier, and the positions in `rows` of the frames that it was trained on."""
        if candidate.instance_selection == "none":
            return self._unreduced.classifier, np.arange(len(self.rows))
        seed = derive_seed(self.options.seed, self.rows, candidate.reduction_rate)
        groups = self.frames.ranking_groups[self.rows]
        kept = select_instances(
            self.ranking, candidate.instance_selection, candidate.reduction_rate, groups, seed
        )
        return self._fit_rows(self.rows[kept]).classifier, kept

    def _fit_rows(self, rows: np.ndarray) -> SvmFit:
        frames, options = self.frames, self.options
        splits = frames.make_splits(rows, options.n_inner_splits, derive_seed(options.seed, rows))
        folds = [
            (np.searchsorted(rows, split.train_indices), np.searchsorted(rows, split.test_indices))
            for split in splits
        ]
        fit = fit_svm(
            frames.X[rows],
            frames.y[rows],
            frames.n_classes,
            folds,
            options.C,
            options.gamma,
            is_balanced=options.is_balanced,
        )
        self.n_fits += len(folds) + 1
        self.has_converged &= fit.has_converged
        return fit


def evaluate_frame_split(
    frames: LabelledFrames,
    split: Split,
    candidates: Sequence[SpeechCandidate],
    options: SvmOptions,
    keep_selection: bool,
) -> dict[str, np.ndarray]:
    """The task: fit every candidate on the training frames of `split`, and predict all its test frames."""
    training_set = FrameTrainingSet(frames, split.train_indices, options)
    classifiers, kept = zip(*map(training_set.fit_candidate, candidates), strict=True)
    X_test = frames.X[split.test_indices]
    selections = [
        (np.full(len(positions), index), positions)
        for index, (candidate, positions) in enumerate(zip(candidates, kept, strict=True))
        if keep_selection and candidate.instance_selection not in ("none", "random")
    ]
    candidate_indices, positions = np.hstack([np.zeros((2, 0), np.int64), *selections])
    return {
        "log_probabilities": np.array(
            [classifier.predict_log_proba(X_test) for classifier in classifiers], np.float32
        ),
        "train_sizes": np.array(list(map(len, kept))),
        "support_vector_counts": np.array([len(classifier.support_vectors) for classifier in classifiers]),
        "unmatched_classes": training_set.ranking.list_unmatched_classes(),
        "has_converged": np.array(training_set.has_converged),
        "n_fits": np.array(training_set.n_fits),
        "selected_candidates": candidate_indices,
        "selected_rows": training_set.rows[positions],
        "selected_confidence": training_set.ranking.confidence[positions],
    }
