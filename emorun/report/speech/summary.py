"""The summary of a speech experiment: its scores, and whether instance selection helped."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from emorun.core.dataset import Exclusion
from emorun.evaluation.speech_results import SpeechResults
from emorun.report.blocks import format_count, join_words, select_rows
from emorun.report.document import Block, Heading, Paragraph, format_percent
from emorun.report.speech.caveats import describe_missing_classes, describe_test_power
from emorun.report.speech.score_tables import list_score_tables
from emorun.statistics.significance import ALPHA
from emorun.tables.types import Tables

SYNTHETIC_NOTICE = (
    "These are synthetic voices: the figures show the method, and say nothing about real speech."
)
_SCORE_NAMES = {"accuracy": "an accuracy", "balanced_accuracy": "a balanced accuracy"}
_CONTROL_NAMES = {"none": "the unreduced model", "random": "the random control"}
# A smaller gain is printed as 0.0 points.
_MIN_GAIN = 0.0005


def build_summary(results: SpeechResults, tables: Tables) -> list[Block]:
    notice = [Heading(SYNTHETIC_NOTICE)] if results.dataset.frames.is_synthetic else []
    sentences = [
        *list_caveats(results),
        *describe_comparisons(results, tables),
        format_finding(results, tables),
    ]
    return [*notice, *list_score_tables(results, tables), *map(Paragraph, sentences)]


def list_caveats(results: SpeechResults) -> list[str]:
    frames, caveats = results.dataset.frames, []
    if frames.exclusions:
        caveats.append(f"Left out: {format_exclusion_counts(frames.exclusions)}; see exclusions.csv.")
    return [*caveats, *describe_missing_classes(results.config, results.dataset), *results.notes]


def format_exclusion_counts(exclusions: Sequence[Exclusion]) -> str:
    """Return a phrase such as `2 files and 1 speaker`."""
    counts = Counter(exclusion.kind for exclusion in exclusions)
    return join_words([format_count(count, kind) for kind, count in counts.items()])


def format_finding(results: SpeechResults, tables: Tables) -> str:
    """Return one sentence on the unreduced model, which no choice among candidates has favoured."""
    scoring, frames = results.config.scoring, results.dataset.frames
    frame, segment = (
        select_rows(tables["summary"], instance_selection="none", level=level).iloc[0]
        for level in ("frame", "segment")
    )
    lower, upper = frame["ci_lower"], frame["ci_upper"]
    interval = f"95% CI {format_percent(lower)} to {format_percent(upper)}%; " if lower <= upper else ""
    scope = "new speakers" if results.is_pooled else "known speakers"
    return (
        f"{'On synthetic voices, for' if frames.is_synthetic else 'For'} {scope}, the unreduced SVM has "
        f"{_SCORE_NAMES[scoring]} of {format_percent(frame[scoring])}% by frame ({interval}chance "
        f"{format_percent(frame['chance_score'])}%) and {format_percent(segment[scoring])}% by segment"
        f"{_format_recording_scope(results)}."
    )


def _format_recording_scope(results: SpeechResults) -> str:
    """Return the clause that limits the finding if a model was trained and tested on one recording."""
    speaker_count = len(results.dataset.frames.subject_names)
    count = len(results.dataset.list_divided_speakers(results.split_indices, not results.is_pooled))
    if not count:
        return ""
    speakers = f"for {count} of {speaker_count} speakers " if count < speaker_count else ""
    return (
        f"; {speakers}a single recording was cut into training and test parts, so the figure holds within "
        "that recording only"
    )


def describe_comparisons(results: SpeechResults, tables: Tables) -> list[str]:
    """State for each method at which rates it beat each control, by frame."""
    names = {
        results.config.scoring: "On the given labels",
        "true_label_accuracy": "Against the true labels",
        "aurc": "At equal coverage (AURC)",
    }
    comparisons = select_rows(tables["comparisons"], level="frame")
    sentences = []
    for method in comparisons["instance_selection"].unique():
        for metric, opening in names.items():
            rows = select_rows(comparisons, instance_selection=method, metric=metric)
            if len(rows):
                outcomes = [
                    _format_outcome(select_rows(rows, control=control), name)
                    for control, name in _CONTROL_NAMES.items()
                ]
                sentences.append(f"{opening}, {method} selection {', and '.join(outcomes)}.")
    return [*sentences, *describe_test_power(results.dataset, results.candidates)]


def _format_outcome(rows: pd.DataFrame, control_name: str) -> str:
    gains = rows["score_difference"] * (-1 if rows["metric"].iloc[0] == "aurc" else 1)
    better = rows[gains >= _MIN_GAIN]
    if better.empty:
        return f"did not beat {control_name} at any rate"
    significant = better[better["p_value_holm"] < ALPHA]
    evidence = f"significant at {_format_rates(significant)}" if len(significant) else "not significant"
    return f"beat {control_name} at {_format_rates(better)} ({evidence})"


def _format_rates(rows: pd.DataFrame) -> str:
    noun = "rates" if len(rows) > 1 else "rate"
    return f"{noun} {', '.join(f'{rate:g}' for rate in rows['reduction_rate'])}"
