"""An instance selection experiment on speech."""

from dataclasses import dataclass, replace

import numpy as np

from emorun import limits
from emorun.archive import compute_digest
from emorun.config.speech import SpeechConfig
from emorun.dataset import has_constant_labels
from emorun.datasets.blocks import merge_groups
from emorun.datasets.speech.loader import SpeechDataset, load_speech_dataset
from emorun.datasets.speech.units import find_first_frames
from emorun.engine.executor import Engine
from emorun.errors import InputError, format_names
from emorun.frame_splits import make_speaker_splits
from emorun.models.svm import compile_svm
from emorun.output.report_blocks import format_count
from emorun.output.speech import caveats
from emorun.seeding import derive_seed
from emorun.speech_pipeline import LabelledFrames, SvmOptions, evaluate_frame_split
from emorun.speech_results import SelectedFrames, SpeechCandidate, SpeechResults
from emorun.splits import Split
from emorun.tasks import Arrays, Task

# `segment-confidence` ranks a longer segment by its 1 s windows.
LONG_SEGMENT_SECONDS = 10.0

FrameSplit = tuple[np.ndarray, LabelledFrames, Split]  # dataset rows, their frames, and a split of those


@dataclass(frozen=True)
class SpeechExperiment:
    config: SpeechConfig
    dataset: SpeechDataset
    candidates: list[SpeechCandidate]
    splits: list[FrameSplit]
    fold_notes: tuple[str, ...]  # stored with the results

    @property
    def notes(self) -> tuple[str, ...]:
        """Every caveat of the run that depends on the design alone."""
        return (
            *caveats.describe_known_speakers(self.config),
            *caveats.describe_missing_classes(self.config, self.dataset),
            *self.fold_notes,
            *caveats.describe_test_power(self.dataset, self.candidates),
        )

    def compute_data_digest(self) -> str:
        return compute_digest(replace(self.dataset, frames=replace(self.dataset.frames, source="")))

    def describe_design(self) -> list[str]:
        frames = self.dataset.frames
        counts = zip(frames.class_names, np.bincount(frames.y, minlength=frames.n_classes), strict=True)
        return [
            f"Data: {frames.source}: {len(frames.y):,} speech frames in {len(self.dataset.segment_files)} "
            f"segments, {format_count(len(frames.subject_names), 'speaker')}",
            f"Classes: {format_names(f'{name} {count}' for name, count in counts)}",
            *(f"Excluded {item.kind} {item.name}: {item.reason}" for item in frames.exclusions),
            f"Candidates: {len(self.candidates)} in {len(self.splits)} {self.config.evaluation} folds",
        ]

    def list_tasks(self) -> list[Task]:
        arguments = (self.candidates, get_svm_options(self.config), self.config.write_selected_frames)
        problem_count = (self.config.n_inner_splits + 1) * sum(
            (1 - item.reduction_rate) ** 2 for item in self.candidates
        )
        return [
            Task(
                evaluate_frame_split,
                (frames, split, *arguments),
                2e-3 * len(self.candidates) + 3e-10 * problem_count * split.n_train**2,
            )
            for _, frames, split in self.splits
        ]

    def evaluate(self, engine: Engine) -> SpeechResults:
        compile_svm(engine.progress.show_message)
        outputs = engine.run_tasks("Fitting", self.list_tasks())
        frames = self.dataset.frames
        log_probabilities = np.zeros((len(self.candidates), len(frames.y), frames.n_classes), np.float32)
        for (rows, _, split), output in zip(self.splits, outputs, strict=True):
            log_probabilities[:, rows[split.test_indices]] = output["log_probabilities"]
        return SpeechResults(
            self.config,
            replace(self.dataset, frames=replace(frames, X=frames.X[:, :0])),
            self.candidates,
            np.array([split.fold for _, _, split in self.splits]),
            _find_split_indices(self.splits, len(frames.y)),
            log_probabilities,
            np.column_stack([output["train_sizes"] for output in outputs]),
            np.column_stack([output["support_vector_counts"] for output in outputs]),
            sum(int(output["n_fits"]) for output in outputs),
            (*self.fold_notes, *self._describe_fits(outputs)),
            self._collect_selection(outputs) if self.config.write_selected_frames else None,
        )

    def _describe_fits(self, outputs: list[Arrays]) -> list[str]:
        notes = []
        unmatched = [output["unmatched_classes"] for output in outputs if len(output["unmatched_classes"])]
        if unmatched and len(self.candidates) > 1:
            names = format_names(
                self.dataset.frames.class_names[code] for code in np.unique(np.concatenate(unmatched))
            )
            notes.append(
                f"In {len(unmatched)} of {len(outputs)} folds a class ({names}) had no correctly classified "
                "training frame, so selection took its most probable frames."
            )
        if count := sum(not output["has_converged"] for output in outputs):
            notes.append(f"In {count} of {len(outputs)} folds an SVM stopped at its iteration limit.")
        return notes

    def _collect_selection(self, outputs: list[Arrays]) -> SelectedFrames:
        dataset_rows = [
            rows[output["selected_rows"]] for (rows, _, _), output in zip(self.splits, outputs, strict=True)
        ]
        return SelectedFrames(
            np.repeat(np.arange(len(outputs)), list(map(len, dataset_rows))),
            np.concatenate([output["selected_candidates"] for output in outputs]),
            np.concatenate(dataset_rows),
            np.concatenate([output["selected_confidence"] for output in outputs]),
        )


def prepare_speech_experiment(config: SpeechConfig, engine: Engine) -> SpeechExperiment:
    """Load and check the recordings, and plan the experiment."""
    if config.audio.features != "mfcc":
        raise InputError(
            "audio.features applies to `emorun extract` only. Run that command, or remove the key."
        )
    return plan_speech_experiment(config, load_speech_dataset(config.audio, engine.run_tasks))


def plan_speech_experiment(config: SpeechConfig, dataset: SpeechDataset) -> SpeechExperiment:
    """Check the design, and plan the folds and candidates."""
    is_dependent = config.evaluation == "speaker-dependent"
    dataset = _select_speakers(dataset, is_dependent)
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
    notes = [
        *_describe_divided_recordings(dataset, splits, is_dependent),
        *_describe_untrained_classes(splits, dataset.frames.class_names),
    ]
    candidates = list_candidates(config)
    n_values = len(candidates) * len(speakers) * dataset.frames.n_classes
    description = f"{dataset.frames.source}: the number of stored results (candidates × frames × classes)"
    limits.check_limit(n_values, limits.MAX_STORED_VALUES, description, "Use fewer reduction_rates.")
    return SpeechExperiment(config, dataset, candidates, splits, tuple(notes))


def _describe_divided_recordings(
    dataset: SpeechDataset, splits: list[FrameSplit], is_dependent: bool
) -> list[str]:
    """Return a note if folds train and test on parts of one recording."""
    split_indices = _find_split_indices(splits, len(dataset.frames.y))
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


def _find_split_indices(splits: list[FrameSplit], frame_count: int) -> np.ndarray:
    """Return the index of the split that tests each frame."""
    split_indices = np.zeros(frame_count, np.int64)
    for index, (rows, _, split) in enumerate(splits):
        split_indices[rows[split.test_indices]] = index
    return split_indices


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


def list_candidates(config: SpeechConfig) -> list[SpeechCandidate]:
    """Return the requested candidates, with the unreduced model and the random control beside them."""
    methods: list[str] = [method for method in config.instance_selection if method not in ("none", "random")]
    if methods or "random" in config.instance_selection:
        methods.append("random")
    reduced = [SpeechCandidate(method, rate) for rate in sorted(config.reduction_rates) for method in methods]
    return [SpeechCandidate("none", 0.0), *reduced]


def get_svm_options(config: SpeechConfig) -> SvmOptions:
    is_balanced = config.scoring == "balanced_accuracy"
    return SvmOptions(config.svm.C, config.svm.gamma, config.n_inner_splits, is_balanced, config.seed)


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


def _select_speakers(dataset: SpeechDataset, is_dependent: bool) -> SpeechDataset:
    frames = dataset.frames
    if frames.n_classes < 2:
        raise InputError(
            f"{frames.source}: every segment has the label {frames.class_names[0]!r}. Add a second class."
        )
    if not is_dependent:
        if len(frames.subject_names) < 2:
            raise InputError(
                f"{frames.source}: there is a single speaker. Use evaluation: speaker-dependent."
            )
        return dataset
    class_counts = dataset.count_speaker_classes()
    names = [name for name, count in zip(frames.subject_names, class_counts, strict=True) if count > 1]
    if not names:
        raise InputError(
            f"{frames.source}: every speaker has one class. Use evaluation: speaker-independent."
        )
    return dataset.select_speakers(names, "has one class")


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
