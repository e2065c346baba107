"""The outer folds of a speech experiment, and what they imply for its scores."""

from dataclasses import replace

import numpy as np

from emorun.config.speech import SpeechConfig
from emorun.core import limits
from emorun.core.dataset import has_constant_labels
from emorun.core.errors import InputError, format_names
from emorun.core.seeding import derive_seed
from emorun.datasets.blocks import merge_groups
from emorun.datasets.speech.loader import SpeechDataset
from emorun.datasets.speech.units import find_first_frames
from emorun.evaluation.speech_pipeline import LabelledFrames
from emorun.splits.folds import Split
from emorun.splits.frames import make_speaker_splits

# `segment-confidence` ranks a longer segment by its 1 s windows.
LONG_SEGMENT_SECONDS = 10.0

FrameSplit = tuple[np.ndarray, LabelledFrames, Split]  # dataset rows, their frames, and a split of those


def plan_splits(config: SpeechConfig, dataset: SpeechDataset) -> list[FrameSplit]:
    """Return the folds of each speaker, or of all speakers. Refuse a design that cannot be tested."""
    is_dependent = config.evaluation == "speaker-dependent"
    speakers = dataset.frames.subjects
    splits: list[FrameSplit] = []
    for code, name in enumerate(dataset.frames.subject_names if is_dependent else ["all speakers"]):
        rows = np.flatnonzero(speakers == code) if is_dependent else np.arange(len(speakers))
        description = f"{dataset.frames.source}: the number of speech frames of {name}"
        limits.check_limit(len(rows), limits.MAX_MODEL_FRAMES, description, "Use fewer recordings.")
        frames = select_labelled_frames(dataset, rows)
        seed = derive_seed(config.seed, name)
        if is_dependent:
            folds = _split_speaker(frames, name, config.n_splits, seed)
        else:
            folds = _split_speakers(dataset, frames, config.n_splits, seed)
        splits += [(rows, frames, split) for split in folds]
    return splits


def describe_splits(
    config: SpeechConfig, dataset: SpeechDataset, splits: list[FrameSplit]
) -> tuple[str, ...]:
    """Return the notes on recordings that `splits` divide, and on classes that they cannot train."""
    is_dependent = config.evaluation == "speaker-dependent"
    return (
        *_describe_divided_recordings(dataset, splits, is_dependent),
        *_describe_untrained_classes(splits, dataset.frames.class_names),
    )


def select_labelled_frames(dataset: SpeechDataset, rows: np.ndarray) -> LabelledFrames:
    """Return the frames `rows` (whole segments), with four levels.

    They are the speakers that share recordings, the speakers, the files that share blocks, and the blocks.
    """
    frames = dataset.frames
    segments = frames.trials[rows]
    offsets = dataset.frame_onsets[rows] - dataset.segment_onsets[segments]
    is_long = dataset.segment_durations[segments] > LONG_SEGMENT_SECONDS
    first_frames = find_first_frames("window", segments, offsets * is_long)
    groups = np.searchsorted(first_frames, np.arange(len(rows)), side="right")
    speakers, files, blocks = frames.subjects[rows], dataset.segment_files[segments], frames.blocks[rows]
    levels = (_join_units(speakers, files), speakers, _join_units(files, blocks), blocks)
    return LabelledFrames(frames.X[rows], frames.y[rows], frames.n_classes, levels, groups, segments)


def _join_units(units: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return `units`, joined where they share a code of `links`."""
    return units if has_constant_labels(units, links) else merge_groups(units, links)


def find_split_indices(splits: list[FrameSplit], frame_count: int) -> np.ndarray:
    """Return the index of the split that tests each frame."""
    split_indices = np.zeros(frame_count, np.int64)
    for index, (rows, _, split) in enumerate(splits):
        split_indices[rows[split.test_indices]] = index
    return split_indices


def _split_speaker(frames: LabelledFrames, name: str, n_splits: int, seed: int) -> list[Split]:
    """Return the speaker-dependent folds of the frames of speaker `name`."""
    splits = replace(frames, levels=frames.levels[-2:]).make_splits(np.arange(len(frames.y)), n_splits, seed)
    if any(len(np.unique(frames.y[split.train_indices])) < 2 for split in splits):
        raise InputError(
            f"Speaker {name!r} has too few speech frames ({len(frames.y)}) to keep two classes in every "
            "training fold. Add recordings, or leave the speaker out with audio.speakers."
        )
    return splits


def _split_speakers(dataset: SpeechDataset, frames: LabelledFrames, n_splits: int, seed: int) -> list[Split]:
    """Return the speaker-independent folds of all frames."""
    source, speaker_count = dataset.frames.source, len(dataset.frames.subject_names)
    if n_splits > speaker_count and n_splits != SpeechConfig.model_fields["n_splits"].default:
        raise InputError(f"n_splits={n_splits} exceeds the number of speakers ({speaker_count}). Lower it.")
    splits = make_speaker_splits(frames.y, frames.levels[:2], n_splits, seed)
    trained = [np.unique(frames.y[split.train_indices]) for split in splits]
    testable = np.unique(
        np.concatenate(
            [
                np.intersect1d(frames.y[split.test_indices], codes)
                for split, codes in zip(splits, trained, strict=True)
            ]
        )
    )
    if len(testable) < 2 or min(map(len, trained)) < 2:
        names = format_names(dataset.frames.class_names[code] for code in np.setdiff1d(frames.y, testable))
        cause = (
            f"the classes {names} have one speaker each, so no fold that tests them trains on them"
            if names
            else "a training fold has one class"
        )
        raise InputError(
            f"{source}: evaluation: speaker-independent is refused: {cause}. Give each class at least two "
            "speakers."
        )
    return splits


def _describe_divided_recordings(
    dataset: SpeechDataset, splits: list[FrameSplit], is_dependent: bool
) -> list[str]:
    """Return a note if folds train and test on parts of one recording."""
    split_indices = find_split_indices(splits, len(dataset.frames.y))
    if not (names := dataset.list_divided_speakers(split_indices, is_dependent)):
        return []
    if not is_dependent:
        return [
            f"Speakers {format_names(names)} share recordings across folds, since a class has no other, so "
            "their figures hold within one recording only."
        ]
    notes = [
        f"A class has a single recording for speaker {format_names(names)}, so folds train and test on parts "
        "of one recording, and their figures hold within one recording only."
    ]
    if not has_constant_labels(split_indices, dataset.frames.blocks):
        notes.append(
            "A class with one uninterrupted span of speech was cut into contiguous blocks, with a gap "
            "between training and test."
        )
    return notes


def _describe_untrained_classes(splits: list[FrameSplit], class_names: tuple[str, ...]) -> list[str]:
    """Return a note if a fold tests a class that is absent from its training frames."""
    untrained = [
        np.setdiff1d(frames.y[split.test_indices], frames.y[split.train_indices])
        for _, frames, split in splits
    ]
    if not (count := sum(len(codes) > 0 for codes in untrained)):
        return []
    names = format_names(class_names[code] for code in np.unique(np.concatenate(untrained)))
    return [
        f"In {count} of {len(splits)} folds a tested class ({names}) had no training frame, so all its test "
        "frames count as errors."
    ]
