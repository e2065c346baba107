"""The methods section of a speech experiment. Each sentence follows from the run's settings and results."""

import numpy as np

from emorun.core.errors import format_names
from emorun.datasets.speech.loader import SpeechDataset
from emorun.datasets.speech.units import WINDOW_SECONDS
from emorun.evaluation.speech_results import SpeechResults
from emorun.features.mfcc import FRAME_SECONDS, HOP_SECONDS, N_MFCC, SPEECH_RANGE_DB
from emorun.readers.audio import SAMPLING_RATE
from emorun.report.blocks import format_class_counts, format_count, format_range, join_words
from emorun.report.references import describe_software
from emorun.report.speech.summary import format_exclusion_counts
from emorun.storage.metadata import RunInfo
from emorun.tables.types import Tables

_METHOD_DESCRIPTIONS = {
    "confidence": "Confidence selection kept the frames that the inner folds classified correctly with the "
    "highest confidence (Meudt & Schwenker, 2012).",
    "segment-confidence": "Segment-confidence selection, a variant of confidence selection (Meudt & "
    "Schwenker, 2012), kept correctly classified frames, ranked by the mean out-of-fold log-odds of their "
    "segment (in a long segment, of their 1 s window).",
    "random": "Random selection, the control, drew its frames regardless of confidence.",
}


def build_methods(results: SpeechResults, tables: Tables, info: RunInfo) -> list[str]:
    """Return three paragraphs: data, classification and statistics."""
    paragraphs = [
        _describe_data(results.dataset),
        [*_describe_classifier(results), *_describe_selection(results), *results.notes],
        [*_describe_statistics(results, tables), describe_software(info, ["numba"], results.config.seed)],
    ]
    return [" ".join(sentences) for sentences in paragraphs]


def format_sample(dataset: SpeechDataset) -> str:
    """Return a phrase such as `240 labelled segments in 12 recordings of 6 speakers`."""
    segments = format_count(len(dataset.segment_files), "labelled segment")
    recordings = format_count(len(dataset.file_names), "recording")
    return f"{segments} in {recordings} of {format_count(len(dataset.frames.subject_names), 'speaker')}"


def format_frames(dataset: SpeechDataset) -> str:
    frames = dataset.frames
    return format_class_counts(frames.class_names, np.bincount(frames.y, minlength=frames.n_classes).tolist())


def format_folds(results: SpeechResults) -> str:
    """Return a phrase such as `one model per speaker, in 5 folds of that speaker's data`."""
    if results.config.evaluation == "speaker-independent":
        return f"{len(results.folds)} folds, each testing speakers that were absent from its training data"
    first_frames = np.unique(results.split_indices, return_index=True)[1]
    fold_counts = np.bincount(results.dataset.frames.subjects[first_frames]).tolist()
    return f"a separate model for each speaker, in {format_range(fold_counts)} folds of that speaker's data"


def _describe_data(dataset: SpeechDataset) -> list[str]:
    frames = dataset.frames
    verb = "were synthetic and comprised" if frames.is_synthetic else "comprised"
    sentences = [f"The data {verb} {format_sample(dataset)}."]
    sentences += [] if frames.is_synthetic else frames.notes
    if frames.exclusions:
        counts = format_exclusion_counts(frames.exclusions)
        reasons = format_names(dict.fromkeys(exclusion.reason for exclusion in frames.exclusions), 3)
        sentences.append(f"Beforehand, {counts} had been excluded in whole or in part ({reasons}).")
    return [
        *sentences,
        f"Audio was converted to mono at {SAMPLING_RATE / 1000:g} kHz and cut into frames of "
        f"{1000 * FRAME_SECONDS:g} ms every {1000 * HOP_SECONDS:g} ms.",
        f"Frames within {SPEECH_RANGE_DB} dB of a recording's loudest frames counted as speech, which gave "
        f"{len(frames.y):,} frames in {frames.n_classes} classes: {format_frames(dataset)}.",
        f"Each frame took its segment's label, and was described by {N_MFCC} mel-frequency cepstral "
        f"coefficients of the natural logarithm of {N_MFCC} band energies, without standardisation.",
    ]


def _describe_classifier(results: SpeechResults) -> list[str]:
    config = results.config
    sentences = [
        "The classifier was a support vector machine with a radial basis function kernel "
        f"(fixed at C = {config.svm.C:g}, γ = {config.svm.gamma:g}).",
        f"Decision values from up to {config.n_inner_splits} inner folds of the training data calibrated its "
        "probabilities (Platt, 1999; Lin et al., 2007).",
    ]
    if results.dataset.frames.n_classes > 2:
        sentences.append(
            "One-against-one probabilities were combined by pairwise coupling (Wu et al., 2004)."
        )
    if config.scoring == "balanced_accuracy":
        sentences.append(
            "Probabilities were divided by the training data's class frequencies and renormalised."
        )
    segments = results.dataset.frames.trials
    is_divided = (np.diff(results.split_indices)[np.diff(segments) == 0] != 0).any()
    sentences.append(f"Cross-validation was {config.evaluation}: {format_folds(results)}.")
    if not is_divided:
        sentences.append("No segment was divided between training and test data.")
    return sentences


def _describe_selection(results: SpeechResults) -> list[str]:
    reduced = [candidate for candidate in results.candidates if candidate.reduction_rate]
    if not reduced:
        return []
    rates = list(dict.fromkeys(f"{100 * candidate.reduction_rate:g}%" for candidate in reduced))
    methods = dict.fromkeys(candidate.instance_selection for candidate in reduced)
    return [
        f"Within each fold, the classifier was trained again after removing {join_words(rates)} of the "
        "training frames, keeping equal numbers from each class (fewer where a class had too few correctly "
        "classified frames).",
        *(_METHOD_DESCRIPTIONS[method] for method in methods),
        "Test frames took no part in selection.",
    ]


def _describe_statistics(results: SpeechResults, tables: Tables) -> list[str]:
    config, dataset = results.config, results.dataset
    has_speakers = len(dataset.frames.subject_names) > 1
    bounds = dict.fromkeys(f"{bound(config.thresholds):g}" for bound in (min, max))
    if results.is_pooled:
        aggregate = ", computed from the pooled predictions of all speakers"
        if config.scoring == "balanced_accuracy":
            aggregate = f" (the unweighted average recall){aggregate}"
    else:
        aggregate = ", computed for each speaker and averaged" if has_speakers else ""
    sentences = [
        f"Frames were scored singly, and pooled over {WINDOW_SECONDS:g} s windows and over segments by "
        "their mean log-probability.",
        f"The primary score was {config.scoring.replace('_', ' ')}{aggregate}; F1 was macro-averaged.",
        "Confidence was the largest class probability, and predictions below a threshold "
        f"({' to '.join(bounds)}) were rejected.",
        "The trade-off between error rate and coverage was summarised by the area under the risk-coverage "
        "curve (Geifman et al., 2019).",
    ]
    if dataset.segment_true_labels is not None:
        sentences.append(
            "Predictions were also scored against true labels, which were never used in training."
        )
    if has_speakers:
        sentences.append(
            "The 95% confidence interval was a score interval whose effective sample size followed from the "
            "variance between speakers, corrected for overlapping training sets (Nadeau & Bengio, 2003)."
        )
    if has_speakers and len(tables["comparisons"]):
        sentences.append(
            "Each selection was compared with the unreduced model and the random control by two-sided "
            "signed-rank tests over speakers (Wilcoxon, 1945), corrected for multiple comparisons within "
            "each level and metric (Holm, 1979)."
        )
    return sentences
