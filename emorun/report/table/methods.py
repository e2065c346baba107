"""The methods section of a table experiment. Each sentence follows from the run's settings and results."""

import json

import numpy as np

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset, has_constant_labels
from emorun.core.errors import format_names
from emorun.evaluation.results import SchemeResults, TableResults
from emorun.report.blocks import format_class_counts, format_count, format_range, join_words
from emorun.report.references import describe_software
from emorun.report.table.inference_methods import describe_score, describe_tests
from emorun.splits.design import get_factor_names, is_stratified
from emorun.splits.schemes import INNER_STIMULUS_FOLDS
from emorun.statistics.uncertainty import find_stimulus_units
from emorun.storage.metadata import RunInfo
from emorun.tables.types import Tables

_MAX_LISTED_VALUES = 10
SEARCH_NAMES = {
    "sfs": "sequential forward selection",
    "sbs": "sequential backward selection",
    "sffs": "sequential floating forward selection",
    "sbfs": "sequential floating backward selection",
}
_VOTED_SUBSET_DESCRIPTIONS = {
    "majority": "the features that its best candidate selected in more than half of the folds",
    "intersection": "the features common to the non-empty majority subsets of all classifiers and schemes",
}


def build_methods(results: TableResults, tables: Tables, info: RunInfo) -> list[str]:
    """Return three paragraphs: data, classification and statistics."""
    config = results.config
    is_compiled = {config.get_model_spec(model).is_compiled for model in config.models}
    libraries = [name for name, flag in (("numba", True), ("scikit-learn", False)) if flag in is_compiled]
    paragraphs = [
        _describe_data(results),
        [
            *_describe_models(results),
            *_describe_selection(results),
            *_describe_validation(results),
            *_describe_tuning(results),
            *_describe_voted_subsets(results, tables),
            *_describe_failures(tables),
        ],
        [
            *describe_score(results, tables),
            *describe_tests(results, tables),
            describe_software(info, libraries, config.seed),
        ],
    ]
    return [" ".join(sentences) for sentences in paragraphs]


def format_sample(dataset: Dataset) -> str:
    """Return a phrase such as `240 trials from 30 subjects and 2 stimulus sets`."""
    trials = format_count(int(dataset.trials.max()) + 1, "trial")
    if dataset.trials.max() + 1 < len(dataset.y):
        trials = f"{len(dataset.y):,} observations in {trials}"
    sources = [format_count(len(dataset.subject_names), "subject")]
    if count := len(dataset.stimulus_names):
        sources.append(
            f"{count:,} stimuli" if _has_single_stimuli(dataset) else format_count(count, "stimulus set")
        )
    return f"{trials} from {join_words(sources)}"


def format_folds(results: TableResults, scheme: SchemeResults) -> str:
    """Return a phrase such as `5 folds of whole subjects, repeated 10 times`."""
    dataset, repeats = results.dataset, scheme.outer.repeats
    first_repeat = scheme.outer.split_indices < np.count_nonzero(repeats == 0)
    rows, folds = scheme.outer.row_indices[first_repeat], scheme.outer.split_indices[first_repeat]
    stimulus_nouns = (
        ("stimulus", "stimuli") if _has_single_stimuli(dataset) else ("stimulus set", "stimulus sets")
    )
    block_nouns = (
        ("block of trials", "blocks of trials") if dataset.has_merged_trials else ("trial", "trials")
    )
    nouns = {"subjects": ("subject", "subjects"), "stimuli": stimulus_nouns, "blocks": block_nouns}

    def format_units(factor_name: str) -> str:
        singular, plural = nouns[factor_name]
        if has_constant_labels(getattr(dataset, factor_name)[rows], folds):
            return f"one {singular}"
        return (
            f"a {'class-stratified' if _is_stratified(results, factor_name) else 'random'} group of {plural}"
        )

    tested = " on ".join(map(format_units, get_factor_names(scheme.name)))
    text = f"{folds.max() + 1:,} folds, each leaving out {tested}"
    if scheme.name == "subject-stimulus":
        text = (
            f"{folds.max() + 1:,} folds, each testing {tested} after training on other subjects and other "
            f"{stimulus_nouns[1]}"
        )
    return f"{text}, repeated {repeats.max() + 1} times" if repeats.max() else text


def _is_stratified(results: TableResults, factor_name: str) -> bool:
    dataset = results.dataset
    if results.rules_version == 1:
        return factor_name != "blocks" and dataset.has_one_label_per(getattr(dataset, factor_name))
    return factor_name == "blocks" or is_stratified(dataset, factor_name)


def _has_single_stimuli(dataset: Dataset) -> bool:
    """Whether the stimulus column names single stimuli, and not sets with a stimulus for each class."""
    return len(dataset.stimulus_names) > 1 and find_stimulus_units(dataset).max() == dataset.stimuli.max()


def _describe_data(results: TableResults) -> list[str]:
    dataset, names = results.dataset, results.dataset.feature_names
    classes = format_class_counts(dataset.class_names, np.bincount(dataset.y).tolist())
    sentences = [
        f"The data {'were synthetic and ' if dataset.is_synthetic else ''}comprised "
        f"{format_sample(dataset)}, in {dataset.n_classes} classes: {classes}.",
        f"{'There were' if len(names) > 1 else 'There was'} {format_count(len(names), 'feature')} "
        f"({format_names(names)}).",
    ]
    if columns := [item.name for item in dataset.exclusions if item.kind == "column"]:
        sentences.append(f"Further variables were not used as features ({format_names(columns)}).")
    sentences += dataset.notes
    if missing_count := np.count_nonzero(np.isnan(dataset.X)):
        sentences.append(
            f"Missing feature values ({missing_count:,} of {dataset.X.size:,}) were replaced by the "
            "feature's mean in the training data of each fold."
        )
    if results.complete_case:
        subjects = format_count(len(results.complete_case.dataset.subject_names), "subject")
        sentences.append(f"The analysis was repeated on the {subjects} without missing values.")
    return sentences


def _describe_models(results: TableResults) -> list[str]:
    models = [_describe_model(results, model) for model in list(results.config.models)[:_MAX_LISTED_VALUES]]
    if remainder := len(results.config.models) - len(models):
        models.append(format_count(remainder, "further model"))
    return [
        f"The {'classifiers were' if len(models) > 1 else 'classifier was'} {join_words(models)}.",
        "Features were standardised with the means and standard deviations of each fold's training data.",
    ]


def _describe_model(results: TableResults, model: str) -> str:
    settings, spec = results.config.models[model], results.config.get_model_spec(model)
    if spec.nodes:
        candidates = results.schemes[0].outer.candidates
        nodes = sorted({candidate.params["nodes"] for candidate in candidates if candidate.model == model})
        is_contiguous = nodes[-1] - nodes[0] == len(nodes) - 1
        return spec.description.format(format_range(nodes) if is_contiguous else _format_values(nodes))
    if not (path := spec.estimator):
        return spec.description
    details = [path, *(f"{name} = {_format_values(values)}" for name, values in settings.param_grid.items())]
    if path.startswith("sklearn."):
        details.append("Pedregosa et al., 2011")
    return f"{spec.description} ({'; '.join(details)})"


def _format_values(values: list) -> str:
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return format_names(texts, _MAX_LISTED_VALUES)


def _describe_selection(results: TableResults) -> list[str]:
    config = results.config
    sentences = []
    if searches := results.config.searches:
        methods = join_words([SEARCH_NAMES[method] for method in searches])
        if {"sffs", "sbfs"} & set(searches):
            methods += " (Pudil et al., 1994)"
        bounds = [f"at least {config.min_features}"] if config.min_features > 1 else []
        if config.max_features:
            bounds.append(f"at most {config.max_features}")
        features = f"{join_words(bounds)} features".strip()
        sentences.append(
            f"Within each fold, {features} were chosen by {methods}, with {_format_criteria(config)} as the "
            "criterion."
        )
    if config.feature_subsets:
        sentences.append(
            f"Predefined feature subsets were evaluated ({format_names(config.feature_subsets)})."
        )
    if sentences and "none" in config.feature_selection:
        sentences.append("The full feature set was evaluated as well.")
    return sentences


def _format_criteria(config: TableConfig) -> str:
    phrases = {
        "train": "the score on the training data",
        "inner-cv": f"the score in up to {config.n_inner_splits} inner folds of the training data",
    }
    models: dict[str, list[str]] = {}
    for model in config.models:
        models.setdefault(phrases[config.get_criterion(model)], []).append(model)
    if len(models) == 1:
        return next(iter(models))
    return " or ".join(f"{phrase} ({format_names(names)})" for phrase, names in models.items())


def _describe_validation(results: TableResults) -> list[str]:
    schemes = [f"{scheme.name} ({format_folds(results, scheme)})" for scheme in results.schemes]
    count = f"{len(schemes)} cross-validation schemes" if len(schemes) > 1 else "one cross-validation scheme"
    sentences = [f"Performance was estimated under {count}: {join_words(schemes)}."]
    if results.dataset.has_merged_trials:
        blocks = format_count(int(results.dataset.blocks.max()) + 1, "block")
        sentences.append(f"Dependent trials formed {blocks}, never divided between training and test data.")
    elif results.dataset.trials.max() + 1 < len(results.dataset.y):
        sentences.append("The observations of a trial were never divided between training and test data.")
    return sentences


def _describe_tuning(results: TableResults) -> list[str]:
    config, candidates = results.config, results.schemes[0].outer.candidates
    names = {(candidate.model, candidate.feature_selection) for candidate in candidates}
    choices = {
        "the classifier": len(config.models) > 1,
        "the hyperparameters": len(candidates) > len(names),
        "the feature selection": len(names) > len(config.models),
    }
    if not (chosen := join_words([name for name, has_choice in choices.items() if has_choice])):
        return ["No hyperparameters were tuned."]
    sentences = []
    if is_nested := "nested" in config.tuning:
        folds = f"up to {config.n_inner_splits} inner folds of the training data"
        if any(_has_crossed_inner_folds(results, scheme) for scheme in results.schemes):
            folds += f" (under subject-stimulus, crossed with up to {INNER_STIMULUS_FOLDS} groups of stimuli)"
        sentences.append(
            f"Nested cross-validation chose {chosen} from {len(candidates):,} candidates, on {folds}."
        )
        if any(len(scheme.inner) < len(scheme.outer.folds) for scheme in results.schemes):
            counts = format_range([len(scheme.inner) for scheme in results.schemes])
            sentences.append(
                f"The outer folds of a scheme formed {counts} groups that shared this choice, each using "
                "only the data that all of its folds trained on."
            )
    if "non-nested" in config.tuning:
        sentences.append(
            f"{'For comparison, non' if is_nested else 'Non'}-nested tuning chose {chosen} with the highest "
            "validation score (Kolodyazhniy et al., 2011); those scores are optimistically biased."
        )
    return sentences


def _describe_voted_subsets(results: TableResults, tables: Tables) -> list[str]:
    evaluated = set(tables["cv_results"]["feature_selection"])
    phrases = [
        f"{_VOTED_SUBSET_DESCRIPTIONS[name]} "
        f"({name} subset{', which was empty' if name not in evaluated else ''})"
        for name in results.config.voted_subsets
    ]
    if not phrases:
        return []
    return [
        f"In a second step, each classifier was given {', and '.join(phrases)}; empty subsets were skipped.",
        "Such subsets depend on all validation data, so their scores are optimistically biased.",
    ]


def _has_crossed_inner_folds(results: TableResults, scheme: SchemeResults) -> bool:
    """Whether the training data of the outer folds can hold more than one stimulus of each class."""
    dataset = results.dataset
    stimuli_per_fold = dataset.n_classes if dataset.has_one_label_per(dataset.stimuli) else 1
    return scheme.name == "subject-stimulus" and len(dataset.stimulus_names) > 2 * stimuli_per_fold


def _describe_failures(tables: Tables) -> list[str]:
    """Count the failed candidates, and quote warnings: they can describe a change to the model."""
    sentences = []
    for (status, model), rows in tables["failures"].groupby(["status", "model"]):
        candidates = format_count(rows["candidate"].nunique(), f"{model} candidate")
        if status == "failed":
            sentences.append(f"In some folds, {candidates} could not be fitted and did not compete.")
        else:
            sentences.append(
                f"In some folds, {candidates} gave a warning ({rows['message'].iloc[0].rstrip('.')})."
            )
    return sentences[:_MAX_LISTED_VALUES]
