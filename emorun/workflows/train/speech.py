"""Trains a final model on speech: one SVM for all speakers, with a tuned instance selection."""

from dataclasses import replace

import numpy as np

from emorun.config.speech import SpeechConfig
from emorun.core import limits
from emorun.core.errors import format_names
from emorun.core.scoring import compute_chance_score, compute_class_weights, compute_score
from emorun.core.seeding import derive_seed
from emorun.engine.executor import Engine
from emorun.engine.tasks import Task
from emorun.evaluation.speech_folds import find_split_indices, select_labelled_frames
from emorun.evaluation.speech_pipeline import FrameTrainingSet, LabelledFrames
from emorun.models.svm import compile_svm
from emorun.splits.folds import Split
from emorun.splits.frames import find_divided_units
from emorun.statistics.uncertainty import estimate_score
from emorun.storage.metadata import get_versions
from emorun.storage.model_file import ModelScore, SpeechPipeline, StoredModel
from emorun.workflows.predict.model import TrainedModel
from emorun.workflows.run.speech import SpeechExperiment, get_svm_options, prepare_speech_experiment


def build_speech_model(config: SpeechConfig, engine: Engine) -> TrainedModel:
    """Evaluate with nested tuning, tune on all frames, and fit all frames."""
    experiment, frames = _pool_speakers(prepare_speech_experiment(config, engine))
    for line in (*experiment.describe_design(), *experiment.fold_notes):
        engine.progress.show_message(line)
    compile_svm(engine.progress.show_message)
    rows, splits = np.arange(len(frames.y)), [split for _, _, split in experiment.splits]
    training_rows = [*(split.train_indices for split in splits), rows]
    *chosen, final_index = _tune_candidates(experiment, frames, training_rows, engine)

    tasks = [
        task
        for index, entry in zip(chosen, experiment.splits, strict=True)
        for task in replace(
            experiment, candidates=[experiment.candidates[index]], splits=[entry]
        ).list_tasks()
    ]
    y_pred = np.zeros_like(frames.y)
    for split, predictions in zip(splits, _predict_splits("Fitting", tasks, engine), strict=True):
        y_pred[split.test_indices] = predictions[0]

    candidate, dataset = experiment.candidates[final_index], experiment.dataset.frames
    training_set = FrameTrainingSet(frames, rows, get_svm_options(config))
    classifier, _ = training_set.fit_candidate(candidate)
    if candidate.reduction_rate and len(unmatched := training_set.ranking.list_unmatched_classes()):
        names = format_names(dataset.class_names[code] for code in unmatched)
        engine.progress.show_message(
            f"No frame of {names} was classified correctly; the most probable were kept"
        )
    if not training_set.has_converged:
        engine.progress.show_message("An SVM stopped at its iteration limit. Lower svm.C.")
    stored = StoredModel(
        candidate=f"svm(C={config.svm.C:g}, gamma={config.svm.gamma:g}) {candidate.format_name()}",
        feature_names=dataset.feature_names,
        class_names=dataset.class_names,
        score=_score_frames(experiment, y_pred),
        is_synthetic=dataset.is_synthetic,
        versions=get_versions(),
        speech=SpeechPipeline(classifier.export_arrays(), experiment.dataset.max_frequency),
    )
    return TrainedModel(stored, classifier)


def _pool_speakers(experiment: SpeechExperiment) -> tuple[SpeechExperiment, LabelledFrames]:
    """Return the experiment of one model for all speakers, without the controls of a run."""
    config, dataset = experiment.config, experiment.dataset
    rows, speaker_count = np.arange(len(dataset.frames.y)), len(dataset.frames.subject_names)
    description = f"{dataset.frames.source}: the number of speech frames"
    limits.check_limit(len(rows), limits.MAX_MODEL_FRAMES, description, "Use fewer recordings.")
    frames = select_labelled_frames(dataset, rows)
    splits, notes = [split for _, _, split in experiment.splits], experiment.fold_notes
    if config.evaluation == "speaker-dependent" and speaker_count > 1:
        frames = replace(frames, levels=frames.levels[-2:])
        splits = frames.make_splits(rows, config.n_splits, derive_seed(config.seed))
        shares_files = len(find_divided_units(splits, dataset.frame_files))
        scope = "other parts of the same recordings" if shares_files else "their new recordings"
        notes = (
            f"One model serves all {speaker_count} speakers, and its score holds only for {scope}. For "
            "unseen speakers set evaluation: speaker-independent; for one speaker, audio.speakers.",
        )
    methods = {*config.instance_selection} - {"random"} or {"random"}
    pooled = replace(
        experiment,
        config=config.model_copy(update={"write_selected_frames": False}),
        candidates=[item for item in experiment.candidates if item.instance_selection in methods],
        splits=[(rows, frames, split) for split in splits],
        fold_notes=notes,
    )
    return pooled, frames


def _tune_candidates(
    experiment: SpeechExperiment, frames: LabelledFrames, training_rows: list[np.ndarray], engine: Engine
) -> list[int]:
    """Return for each training set the candidate with the highest frame score in its inner folds."""
    if len(experiment.candidates) == 1:
        return [0] * len(training_rows)
    config, all_rows = experiment.config, training_rows[-1]
    inner_splits: list[list[Split]] = [
        frames.make_splits(rows, config.n_inner_splits, derive_seed(config.seed, rows))
        for rows in training_rows
    ]
    entries = [(all_rows, frames, split) for splits in inner_splits for split in splits]
    predictions = iter(_predict_splits("Tuning", replace(experiment, splits=entries).list_tasks(), engine))
    weights = compute_class_weights(frames.y, frames.n_classes, config.scoring)
    chosen = []
    for splits in inner_splits:
        y_true = np.concatenate([frames.y[split.test_indices] for split in splits])
        y_pred = np.hstack([next(predictions) for _ in splits])
        chosen.append(int(compute_score(y_true, y_pred, weights).argmax()))
    return chosen


def _predict_splits(stage: str, tasks: list[Task], engine: Engine) -> list[np.ndarray]:
    """Return the classes (n_candidates, n_test_frames) of each task."""
    return [output["log_probabilities"].argmax(axis=2) for output in engine.run_tasks(stage, tasks)]


def _score_frames(experiment: SpeechExperiment, y_pred: np.ndarray) -> ModelScore:
    """Score the frames; the interval counts speakers as independent."""
    config = experiment.config
    frames = experiment.dataset.divide_blocks(find_split_indices(experiment.splits, len(y_pred)))
    weights = compute_class_weights(frames.y, frames.n_classes, config.scoring)
    rows = np.arange(len(y_pred))
    estimate = estimate_score(frames, rows, y_pred == frames.y, weights.integers, has_new_stimuli=False)
    chance_score = compute_chance_score(frames.y, len(np.unique(frames.y)), config.scoring)
    return ModelScore(
        config.evaluation, config.scoring, estimate.score, *estimate.compute_interval(), chance_score
    )
