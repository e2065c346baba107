"""Trains a final model on a table: evaluates, tunes on all rows, and fits all rows."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from emorun.config.loader import Config
from emorun.config.speech import SpeechConfig
from emorun.config.table import BEST, VOTED_SUBSETS, TableConfig
from emorun.core.errors import InputError
from emorun.core.scoring import compute_class_weights
from emorun.datasets.tables.loader import load_table_dataset
from emorun.engine.executor import Engine
from emorun.engine.threads import limit_threads
from emorun.evaluation.batches import EvaluationRequest, evaluate_candidates
from emorun.evaluation.pipeline import TrainingSet
from emorun.evaluation.plan import Plan
from emorun.evaluation.results import Candidate, TableResults
from emorun.evaluation.tuning import rank_candidates
from emorun.features.scaling import Scaler
from emorun.models.arrays import ArrayClassifier
from emorun.models.base import Classifier, FitError
from emorun.report.table.finding import SCHEME_SCOPES
from emorun.splits.schemes import make_inner_splits
from emorun.storage.metadata import get_versions
from emorun.storage.model_file import FeatureRanges, ModelScore, StoredModel, TablePipeline
from emorun.tables.table.key_scores import score_keys
from emorun.workflows.predict.model import TrainedModel
from emorun.workflows.predict.ranges import measure_ranges
from emorun.workflows.predict.sessions import measure_session_size
from emorun.workflows.run.runner import list_worker_setup
from emorun.workflows.run.table import prepare_table_experiment

if TYPE_CHECKING:
    import pandas as pd


def build_model(config: Config, engine: Engine, frame: "pd.DataFrame | None" = None) -> TrainedModel:
    """Evaluate, tune and fit the model of `config`. `frame` replaces the data file."""
    engine = replace(engine, worker_setup=list_worker_setup(config))
    with limit_threads(), engine.keep_workers() as run_engine:
        if isinstance(config, TableConfig):
            return _build_table_model(config, run_engine, frame)
        if isinstance(config, SpeechConfig):
            from emorun.workflows.train.speech import build_speech_model

            return build_speech_model(config, run_engine)
    raise InputError(
        "A `recordings` config describes feature extraction. Run `emorun extract`, and train on its table."
    )


def _build_table_model(config: TableConfig, engine: Engine, frame: "pd.DataFrame | None") -> TrainedModel:
    experiment = prepare_table_experiment(_restrict_config(config, engine), frame)
    # The most general scheme, as in the finding of a run. The choice never depends on a score.
    scheme = min(experiment.plan.schemes, key=lambda item: list(SCHEME_SCOPES).index(item.name))
    plan = replace(experiment.plan, schemes=[scheme])
    experiment = replace(experiment, plan=plan)
    for line in experiment.describe_design():
        engine.progress.show_message(line)
    if any(settings.estimator for settings in config.models.values()):
        from emorun.workflows.train.estimator_probe import check_estimator_storage

        check_estimator_storage(plan, engine.progress)

    raw_ranges = _measure_raw_ranges(config, frame)
    results = experiment.evaluate(engine)
    candidate = _select_final_candidate(plan, results, engine)
    subset, scaler, classifier = _fit_all_rows(plan, candidate, engine)
    dataset = plan.dataset
    # Of the data file only its name is kept: the directory is private, and its format is its own.
    data = config.data.model_copy(
        update={"path": Path(config.data.path.name), "sheet": None, "decimal": None}
    )
    stored = StoredModel(
        candidate=candidate.format_name(),
        feature_names=tuple(dataset.feature_names[index] for index in subset),
        class_names=dataset.class_names,
        score=_compute_nested_score(results),
        is_synthetic=dataset.is_synthetic,
        versions=get_versions(),
        table=TablePipeline(
            plan.config.model_copy(update={"data": data}),
            dataset.interval_count,
            scaler,
            candidate.model,
            _export_arrays(candidate.model, classifier),
            measure_ranges(dataset.X[:, subset]),
            raw_ranges and FeatureRanges(raw_ranges.minima[subset], raw_ranges.maxima[subset]),
            measure_session_size(dataset),
        ),
    )
    return TrainedModel(stored, classifier)


def _restrict_config(config: TableConfig, engine: Engine) -> TableConfig:
    """Keep the settings that bear on one final model and on its unbiased score."""
    if config.preprocessing.is_label_dependent:
        raise InputError(
            "preprocessing.reactivity: label-dependent needs the label of each row, so a model could not be "
            "applied to new data. Use max-abs, max, min or mean."
        )
    if "non-nested" in config.tuning:
        omitted = " and ".join(config.voted_subsets)
        engine.progress.show_message(
            "Training uses nested tuning only, as non-nested scores are optimistic"
            + (f"; that leaves out {omitted}" if omitted else "")
        )
    methods = [method for method in config.feature_selection if method not in VOTED_SUBSETS]
    return config.model_copy(
        update={
            "tuning": ["nested"],
            "feature_selection": methods,
            "n_permutations": 0,
            "complete_case_analysis": False,
            "published": None,
        }
    )


def _measure_raw_ranges(config: TableConfig, frame: "pd.DataFrame | None") -> FeatureRanges | None:
    """Return the ranges of the features before subject standardisation, if `config` uses it."""
    if config.preprocessing.standardization == "none":
        return None
    preprocessing = config.preprocessing.model_copy(update={"standardization": "none"})
    return measure_ranges(
        load_table_dataset(config.model_copy(update={"preprocessing": preprocessing}), frame).X
    )


def _compute_nested_score(results: TableResults) -> ModelScore:
    [best] = (item for item in score_keys(results) if item.key.model == BEST)
    interval = best.estimate.compute_interval()
    return ModelScore(
        best.key.cv, results.config.scoring, best.weighted.pooled_score, *interval, best.chance_score
    )


def _select_final_candidate(plan: Plan, results: TableResults, engine: Engine) -> Candidate:
    """Apply to all rows the tuning that the evaluation applied to the training rows of each fold."""
    config, dataset, [scheme] = plan.config, plan.dataset, results.schemes
    candidates = [plan.candidates[index] for index in np.flatnonzero(~scheme.outer.has_failed)]
    for index in np.flatnonzero(scheme.outer.has_failed):
        name, reason = plan.candidates[index].format_name(), scheme.outer.messages[index]
        engine.progress.show_message(f"{name} failed, and is left out: {reason}")
    if len(candidates) == 1:
        return candidates[0]
    rows = np.arange(len(dataset.y))
    splits = make_inner_splits(dataset, scheme.name, rows, config.n_inner_splits, config.seed)
    requests = [EvaluationRequest(scheme.name, splits, candidates)]
    [[folds]] = evaluate_candidates(dataset, dataset.y[None], requests, config, engine, "Tuning on all rows")
    weights = compute_class_weights(dataset.y, dataset.n_classes, config.scoring)
    return candidates[rank_candidates(folds, dataset.y, weights).argmin()]


def _fit_all_rows(plan: Plan, candidate: Candidate, engine: Engine) -> tuple[np.ndarray, Scaler, Classifier]:
    """Return the selected feature indices, their scaler, and the classifier."""
    config, dataset = plan.config, plan.dataset
    training_set = TrainingSet(dataset, np.arange(len(dataset.y)), [candidate], config, plan.schemes[0].name)
    training_set.set_labels(dataset.y, compute_class_weights(dataset.y, dataset.n_classes, config.scoring))
    try:
        subset = training_set.select_subset(candidate)
        fit = training_set.trainer.fit_subset(candidate.params, subset)
    except FitError as error:
        raise InputError(
            f"{candidate.format_name()} failed in the final fit ({error}). Remove it from `models`."
        ) from error
    if fit.warning:
        engine.progress.show_message(f"{candidate.format_name()}: {fit.warning}")
    scaler = training_set.scaler
    return subset, Scaler(scaler.means[subset], scaler.scales[subset]), fit.classifier


def _export_arrays(model: str, classifier: Classifier) -> dict[str, np.ndarray]:
    if isinstance(classifier, ArrayClassifier):
        return classifier.export_arrays()

    from emorun.workflows.train.estimator_probe import export_loadable

    return export_loadable(model, classifier)
