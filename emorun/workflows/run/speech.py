"""An instance selection experiment on speech."""

from dataclasses import dataclass, replace

import numpy as np

from emorun.config.speech import SpeechConfig
from emorun.core import limits
from emorun.core.archive import compute_digest
from emorun.core.errors import InputError, format_names
from emorun.datasets.speech.loader import SpeechDataset, load_speech_dataset
from emorun.engine.executor import Engine
from emorun.engine.tasks import Arrays, Task
from emorun.evaluation.speech_folds import FrameSplit, describe_splits, find_split_indices, plan_splits
from emorun.evaluation.speech_pipeline import SvmOptions, evaluate_frame_split
from emorun.evaluation.speech_results import SelectedFrames, SpeechCandidate, SpeechResults
from emorun.models.svm import compile_svm
from emorun.report.blocks import format_count
from emorun.report.speech import caveats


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
            find_split_indices(self.splits, len(frames.y)),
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
    dataset = _select_speakers(dataset, config.evaluation == "speaker-dependent")
    splits = plan_splits(config, dataset)
    candidates = list_candidates(config)
    n_values = len(candidates) * len(dataset.frames.y) * dataset.frames.n_classes
    description = f"{dataset.frames.source}: the number of stored results (candidates × frames × classes)"
    limits.check_limit(n_values, limits.MAX_STORED_VALUES, description, "Use fewer reduction_rates.")
    return SpeechExperiment(config, dataset, candidates, splits, describe_splits(config, dataset, splits))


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
