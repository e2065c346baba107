"""Audio settings to the MFCC frames that the speech study runs on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emorun.config.audio import AudioSettings
from emorun.config.base import SYNTHETIC_PATH
from emorun.core import limits
from emorun.core.dataset import Dataset, Exclusion, combine_codes, encode_values
from emorun.core.errors import suggest_name
from emorun.datasets.speech.analysis import AnalysedSegment, Extractor, TaskRunner, analyse_segments
from emorun.datasets.speech.segments import LoadDiagnostics, Segment
from emorun.datasets.speech.trials import find_blocks
from emorun.features.mfcc import FRAME_SECONDS, HOP_SECONDS, MFCC_NAMES, compute_speech_mfccs, detect_speech
from emorun.readers.audio import MAX_FREQUENCY, SAMPLING_RATE, read_audio

__all__ = [
    "FRAME_SECONDS",
    "HOP_SECONDS",
    "SpeechDataset",
    "SpeechFrames",
    "load_speech_dataset",
    "load_speech_frames",
]

_FRAME_EXTRACTOR = Extractor(compute_speech_mfccs, relative_cost=5e-4)


@dataclass(frozen=True)
class SpeechDataset:
    """Speech frames and the labelled segments that hold them. No two segments share audio."""

    frames: Dataset  # by block and time; subjects are speakers, and trials are segment indices
    frame_onsets: np.ndarray  # s from the start of the file
    segment_files: np.ndarray  # index into file_names
    segment_onsets: np.ndarray  # s
    segment_durations: np.ndarray  # s
    segment_true_labels: np.ndarray | None  # class codes; None if the input has no true_label
    file_names: tuple[str, ...]
    max_frequency: float = MAX_FREQUENCY  # Hz; the upper edge of the analysed band

    @property
    def segment_first_frames(self) -> np.ndarray:
        """The row of each segment's first frame, which also gives its speaker and label."""
        return np.searchsorted(self.frames.trials, np.arange(len(self.segment_files)))

    @property
    def frame_files(self) -> np.ndarray:
        """The index into file_names of each frame."""
        return self.segment_files[self.frames.trials]

    def list_divided_speakers(self, split_indices: np.ndarray, is_dependent: bool) -> list[str]:
        """Return the speakers with a recording on which one model is both trained and tested.

        `split_indices` gives the split that tests each frame. With `is_dependent`, each speaker has a model.
        """
        speakers, files = self.frames.subjects, self.frame_files
        recordings = combine_codes(speakers, files) if is_dependent else files
        is_divided = _find_divided(recordings, split_indices) | _find_divided(
            self.frames.blocks, split_indices
        )
        return [self.frames.subject_names[code] for code in np.unique(speakers[is_divided])]

    def divide_blocks(self, split_indices: np.ndarray) -> Dataset:
        """Return the frames, with each block that folds cut replaced by its tested segments or parts.

        The score of such a block holds within its recording, where these are the observations.
        """
        frames = self.frames
        is_cut = _find_divided(frames.blocks, split_indices)
        parts = is_cut * (1 + frames.trials * (split_indices.max() + 1) + split_indices)
        return replace(frames, trial_blocks=combine_codes(frames.blocks, parts))

    def count_speaker_classes(self) -> np.ndarray:
        """Return the number of classes of each speaker."""
        frames, first_frames = self.frames, self.segment_first_frames
        return np.bincount(np.unique([frames.subjects[first_frames], frames.y[first_frames]], axis=1)[0])

    def select_speakers(self, names: Collection[str], reason: str | None = None) -> "SpeechDataset":
        """Return the dataset of the speakers `names`. With a `reason`, the others are listed as excluded.

        Classes, speakers, segments and files are recoded.
        """
        is_selected = np.array([name in names for name in self.frames.subject_names])
        rows = is_selected[self.frames.subjects]
        segments = rows[self.segment_first_frames]
        file_codes, files = encode_values(self.segment_files[segments])
        removed = [name for name in self.frames.subject_names if name not in names]
        exclusions = [Exclusion("speaker", name, reason) for name in removed] if reason else []
        selected = replace(
            self,
            frames=replace(self.frames.select_rows(rows), exclusions=(*self.frames.exclusions, *exclusions)),
            frame_onsets=self.frame_onsets[rows],
            segment_files=file_codes,
            segment_onsets=self.segment_onsets[segments],
            segment_durations=self.segment_durations[segments],
            segment_true_labels=None
            if self.segment_true_labels is None
            else self.segment_true_labels[segments],
            file_names=tuple(self.file_names[index] for index in files),
        )
        return selected._remove_unused_classes()

    def _remove_unused_classes(self) -> "SpeechDataset":
        """Return the dataset without the classes that are neither a label nor a true label."""
        frames, true_labels = self.frames, self.segment_true_labels
        used = np.unique(frames.y) if true_labels is None else np.union1d(frames.y, true_labels)
        class_names = tuple(frames.class_names[code] for code in used)
        return replace(
            self,
            frames=replace(frames, y=np.searchsorted(used, frames.y), class_names=class_names),
            segment_true_labels=None if true_labels is None else np.searchsorted(used, true_labels),
        )


@dataclass(frozen=True)
class SpeechFrames:
    """The speech frames of one unlabelled recording; none if it is silent, empty or too short."""

    X: np.ndarray  # (n_frames, N_MFCC)
    onsets: np.ndarray  # s
    duration: float  # of the file, s


def load_speech_frames(path: Path, max_frequency: float = MAX_FREQUENCY) -> SpeechFrames:
    """Apply the front end of `load_speech_dataset` to one file."""
    signal = read_audio(path, max_frequency)
    is_speech = detect_speech(signal)
    onsets = np.flatnonzero(is_speech) * HOP_SECONDS
    return SpeechFrames(
        compute_speech_mfccs(signal, is_speech, max_frequency), onsets, len(signal) / SAMPLING_RATE
    )


def load_speech_dataset(settings: AudioSettings, run_tasks: TaskRunner | None = None) -> SpeechDataset:
    """Read the recordings that `settings` describes, through `run_tasks` (`Engine.run_tasks`) if given."""
    diagnostics = LoadDiagnostics()
    analysed, blocks = _sort_by_block(analyse_segments(settings, _FRAME_EXTRACTOR, diagnostics, run_tasks))
    segments = [item.segment for item in analysed]
    trials = np.repeat(np.arange(len(segments)), [len(item.frame_onsets) for item in analysed])
    labels, class_names = _encode_texts(segment.label for segment in segments)
    speakers, speaker_names = _encode_texts(segment.speaker for segment in segments)
    stimuli, stimulus_names = _encode_texts(segment.stimulus for segment in segments)
    files, file_names = _encode_texts(segment.file_name for segment in segments)
    description = f"{settings.path}: the number of distinct labels"
    limits.check_limit(len(class_names), limits.MAX_CLASSES, description, "Check the label column or tier.")
    frames = Dataset(
        X=np.concatenate([item.features for item in analysed]),
        y=labels[trials],
        subjects=speakers[trials],
        stimuli=stimuli[trials],
        trials=trials,
        feature_names=MFCC_NAMES,
        class_names=class_names,
        subject_names=speaker_names,
        stimulus_names=stimulus_names if any(stimulus_names) else (),
        row_numbers=np.array([segment.row_number for segment in segments])[trials],
        has_missing=np.zeros(len(trials), bool),
        source=settings.path.name,
        is_synthetic=settings.path == SYNTHETIC_PATH,
        exclusions=tuple(diagnostics.exclusions),
        notes=tuple(diagnostics.notes),
        trial_blocks=blocks[trials],
    )
    return SpeechDataset(
        frames=frames,
        frame_onsets=np.concatenate([item.frame_onsets for item in analysed]),
        segment_files=files,
        segment_onsets=np.array([segment.start for segment in segments]),
        segment_durations=np.array([segment.end - segment.start for segment in segments]),
        segment_true_labels=_encode_true_labels(segments, class_names),
        file_names=file_names,
        max_frequency=analysed[0].max_frequency,
    )


def _find_divided(units: np.ndarray, split_indices: np.ndarray) -> np.ndarray:
    """Return whether several splits test the unit of each frame."""
    any_splits = np.empty(units.max() + 1, np.int64)
    any_splits[units] = split_indices
    return np.isin(units, units[any_splits[units] != split_indices])


def _sort_by_block(analysed: list[AnalysedSegment]) -> tuple[list[AnalysedSegment], np.ndarray]:
    """Return the segments with those of each block together and in order of time, and their blocks."""
    segments = [item.segment for item in analysed]
    blocks = find_blocks(segments)
    files = _encode_texts(segment.file_name for segment in segments)[0]
    order = np.lexsort((np.array([segment.start for segment in segments]), files, blocks))
    return [analysed[index] for index in order], blocks[order]


def _encode_texts(texts: Iterable[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    codes, distinct = encode_values(np.array(list(texts), object))
    return codes, tuple(distinct)


def _encode_true_labels(segments: Sequence[Segment], class_names: tuple[str, ...]) -> np.ndarray | None:
    if not any(segment.true_label for segment in segments):
        return None
    diagnostics = LoadDiagnostics()
    for segment in segments:
        if not segment.true_label:
            message = f"{segment.name} has no true_label. Give one for every segment, or for none."
            diagnostics.errors.append(segment.format_error(message))
        elif segment.true_label not in class_names:
            suggestion = suggest_name(segment.true_label, class_names)
            message = f"true_label {segment.true_label!r} of {segment.name} is not a label. {suggestion}"
            diagnostics.errors.append(segment.format_error(message))
    diagnostics.raise_errors()
    return np.array([class_names.index(segment.true_label) for segment in segments])
