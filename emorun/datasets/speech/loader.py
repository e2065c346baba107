"""Audio settings to the MFCC frames that the speech study runs on."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from emorun import limits
from emorun.config.audio import AudioSettings
from emorun.config.base import SYNTHETIC_PATH
from emorun.dataset import Dataset, Exclusion, encode_values
from emorun.datasets.speech.analysis import Extractor, TaskRunner, analyse_segments
from emorun.datasets.speech.segments import Findings, Segment
from emorun.errors import suggest_name
from emorun.features.mfcc import FRAME_SECONDS, HOP_SECONDS, MFCC_NAMES, compute_speech_mfccs, detect_speech
from emorun.readers.audio import SAMPLING_RATE, read_audio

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

    frames: Dataset  # by segment and time; subjects are speakers, and trials are segment indices
    frame_onsets: np.ndarray  # s from the start of the file
    segment_files: np.ndarray  # index into file_names
    segment_onsets: np.ndarray  # s
    segment_durations: np.ndarray  # s
    segment_true_labels: np.ndarray | None  # class codes; None if the input has no true_label
    file_names: tuple[str, ...]

    @property
    def segment_first_frames(self) -> np.ndarray:
        """The row of each segment's first frame, which also gives its speaker and label."""
        return np.searchsorted(self.frames.trials, np.arange(len(self.segment_files)))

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
        selected = SpeechDataset(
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


def load_speech_frames(path: Path) -> SpeechFrames:
    """Apply the front end of `load_speech_dataset` to one file."""
    signal = read_audio(path)
    is_speech = detect_speech(signal)
    onsets = np.flatnonzero(is_speech) * HOP_SECONDS
    return SpeechFrames(compute_speech_mfccs(signal, is_speech), onsets, len(signal) / SAMPLING_RATE)


def load_speech_dataset(settings: AudioSettings, run_tasks: TaskRunner | None = None) -> SpeechDataset:
    """Read the recordings that `settings` describes, through `run_tasks` (`Engine.run_tasks`) if given."""
    findings = Findings()
    analysed = analyse_segments(settings, _FRAME_EXTRACTOR, findings, run_tasks)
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
        exclusions=tuple(findings.exclusions),
        notes=tuple(findings.notes),
    )
    return SpeechDataset(
        frames=frames,
        frame_onsets=np.concatenate([item.frame_onsets for item in analysed]),
        segment_files=files,
        segment_onsets=np.array([segment.start for segment in segments]),
        segment_durations=np.array([segment.end - segment.start for segment in segments]),
        segment_true_labels=_encode_true_labels(segments, class_names),
        file_names=file_names,
    )


def _encode_texts(texts: Iterable[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    codes, distinct = encode_values(np.array(list(texts), object))
    return codes, tuple(distinct)


def _encode_true_labels(segments: Sequence[Segment], class_names: tuple[str, ...]) -> np.ndarray | None:
    if not any(segment.true_label for segment in segments):
        return None
    findings = Findings()
    for segment in segments:
        if not segment.true_label:
            message = f"{segment.name} has no true_label. Give one for every segment, or for none."
            findings.errors.append(segment.format_error(message))
        elif segment.true_label not in class_names:
            suggestion = suggest_name(segment.true_label, class_names)
            message = f"true_label {segment.true_label!r} of {segment.name} is not a label. {suggestion}"
            findings.errors.append(segment.format_error(message))
    findings.raise_errors()
    return np.array([class_names.index(segment.true_label) for segment in segments])
