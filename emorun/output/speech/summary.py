"""The summary of a speech experiment: its scores, and whether instance selection helped."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emorun.dataset import Exclusion
from emorun.output.document import Block, Heading, Paragraph, format_percent
from emorun.output.report_blocks import format_count, join_words, select_rows
from emorun.output.speech.score_tables import list_score_tables
from emorun.output.writer import Tables
from emorun.speech_results import SpeechResults
from emorun.statistics.significance import ALPHA, UnitScores
from emorun.statistics.uncertainty import combine_factors, count_independent_units

SYNTHETIC_NOTICE = (
    "These are synthetic voices: the figures show the method, and say nothing about real speech."
)
_CONTROL_NAMES = {"none": "the unreduced model", "random": "the random control"}
# A smaller gain is printed as 0.0 points.
_MIN_GAIN = 0.0005


def build_summary(results: SpeechResults, tables: Tables) -> list[Block]:
    notice = [Heading(SYNTHETIC_NOTICE)] if results.dataset.frames.is_synthetic else []
    sentences = [*list_caveats(results), *list_verdicts(results, tables), format_finding(results, tables)]
    return [*notice, *list_score_tables(results, tables), *map(Paragraph, sentences)]


def list_caveats(results: SpeechResults) -> list[str]:
    frames, caveats = results.dataset.frames, []
    if frames.exclusions:
        caveats.append(f"Left out: {format_exclusion_counts(frames.exclusions)}; see exclusions.csv.")
    class_counts = np.bincount(np.unique(frames.subjects * frames.n_classes + frames.y) // frames.n_classes)
    if count := np.count_nonzero(class_counts < len(np.unique(frames.y))):
        caveats.append(
            f"A class is missing for {count} of {len(class_counts)} speakers. Balanced accuracy and F1 are "
            "computed within each speaker, so they weight the classes unequally; per_class.csv pools them."
        )
    return [*caveats, *results.notes]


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
    speakers = select_rows(tables["accuracy"], instance_selection="none", level="frame")
    chance = speakers["chance_score"].mean()
    scores = UnitScores(speakers[scoring].to_numpy(), np.ones(len(speakers)))
    lower, upper = combine_factors([scores], count_independent_units(frames)).compute_interval()
    interval = f"95% CI {format_percent(lower)} to {format_percent(upper)}%; " if lower <= upper else ""
    scope = "new speakers" if results.config.evaluation == "speaker-independent" else "known speakers"
    return (
        f"{'On synthetic voices, for' if frames.is_synthetic else 'For'} {scope}, the unreduced SVM has a "
        f"{scoring.replace('_', ' ')} of {format_percent(frame[scoring])}% by frame ({interval}chance "
        f"{format_percent(chance)}%) and {format_percent(segment[scoring])}% by segment."
    )


def list_verdicts(results: SpeechResults, tables: Tables) -> list[str]:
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
    return [*sentences, *_describe_test_power(comparisons, results.config.scoring)]


def _describe_test_power(comparisons: pd.DataFrame, scoring: str) -> list[str]:
    """Return a sentence if no outcome could be significant: Wilcoxon's p is at least 2 / 2 ** speakers."""
    family = select_rows(comparisons, metric=scoring)
    if family.empty:
        return []
    speaker_count, required_count = family["n_speakers"].iloc[0], int(np.log2(2 * len(family) / ALPHA)) + 1
    if speaker_count >= required_count:
        return []
    return [
        f"With {format_count(speaker_count, 'speaker')} no difference can be significant: Wilcoxon's test "
        f"needs at least {required_count} for {len(family)} comparisons."
    ]


def _format_outcome(rows: pd.DataFrame, control_name: str) -> str:
    gains = rows["score_difference"] * (-1 if rows["metric"].iloc[0] == "aurc" else 1)
    better = rows[gains >= _MIN_GAIN]
    if better.empty:
        return f"did not beat {control_name} at any rate"
    significant = better[better["p_value_holm"] < ALPHA]
    evidence = f"significant at {_format_rates(significant)}" if len(significant) else "not significant"
    return f"beat {control_name} at {_format_rates(better)} ({evidence})"


def _format_rates(rows: pd.DataFrame) -> str:
    return f"rate{'s' * (len(rows) > 1)} {', '.join(f'{rate:g}' for rate in rows['reduction_rate'])}"
