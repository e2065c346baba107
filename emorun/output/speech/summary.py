"""The summary of a speech experiment: its scores, and whether instance selection helped."""

from typing import Any

import numpy as np
import pandas as pd

from emorun.output.document import Block, Heading, Paragraph, TextTable, format_percent
from emorun.output.table.finding import format_p_value
from emorun.output.writer import Tables
from emorun.speech_results import SpeechCandidate, SpeechResults
from emorun.statistics.significance import ALPHA, SubjectScores, compute_interval

SYNTHETIC_NOTICE = (
    "These are synthetic voices: the figures show the method, and say nothing about real speech."
)
_CONTROL_NAMES = {"none": "the unreduced model", "random": "the random control"}
_SHOWN_COVERAGES = (0.2, 0.5, 0.8, 1.0)


def build_summary(results: SpeechResults, tables: Tables) -> list[Block]:
    notice = [Heading(SYNTHETIC_NOTICE)] if results.dataset.frames.is_synthetic else []
    sentences = [*list_caveats(results), *list_verdicts(results, tables), format_finding(results, tables)]
    return [*notice, *list_score_tables(results, tables), *map(Paragraph, sentences)]


def list_score_tables(results: SpeechResults, tables: Tables) -> list[TextTable]:
    builders = [_build_score_table, _build_coverage_table, _build_comparison_table, _build_published_table]
    return [table for build in builders if (table := build(results, tables)).rows]


def list_caveats(results: SpeechResults) -> list[str]:
    count = len(results.dataset.frames.exclusions)
    exclusions = [f"Left out: {count} recordings, segments or speakers; see exclusions.csv."] if count else []
    return [*exclusions, *results.notes]


def format_finding(results: SpeechResults, tables: Tables) -> str:
    """Return one sentence on the unreduced model, which no choice among candidates has favoured."""
    scoring, frames = results.config.scoring, results.dataset.frames
    frame, segment = (
        _select_rows(tables["summary"], instance_selection="none", level=level).iloc[0]
        for level in ("frame", "segment")
    )
    speakers = _select_rows(tables["accuracy"], instance_selection="none", level="frame")
    chance = speakers["chance_score"].mean()
    lower, upper = compute_interval(
        SubjectScores(speakers[scoring].to_numpy(), np.ones(len(speakers))), chance
    )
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
    comparisons = _select_rows(tables["comparisons"], level="frame")
    sentences = []
    for method in comparisons["instance_selection"].unique():
        for metric, opening in names.items():
            rows = _select_rows(comparisons, instance_selection=method, metric=metric)
            if len(rows):
                outcomes = [
                    _format_outcome(_select_rows(rows, control=control), name)
                    for control, name in _CONTROL_NAMES.items()
                ]
                sentences.append(f"{opening}, {method} selection {', and '.join(outcomes)}.")
    return sentences


def _format_outcome(rows: pd.DataFrame, control_name: str) -> str:
    gains = rows["score_difference"] * (-1 if rows["metric"].iloc[0] == "aurc" else 1)
    better = rows[gains > 0]
    if better.empty:
        return f"did not beat {control_name} at any rate"
    significant = better[better["p_value_holm"] < ALPHA]
    evidence = f"significant at {_format_rates(significant)}" if len(significant) else "not significant"
    return f"beat {control_name} at {_format_rates(better)} ({evidence})"


def _format_rates(rows: pd.DataFrame) -> str:
    return f"rate{'s' * (len(rows) > 1)} {', '.join(f'{rate:g}' for rate in rows['reduction_rate'])}"


def _select_rows(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    for name, value in values.items():
        table = table[table[name] == value]
    return table


def _format_candidate(row: Any) -> str:
    return SpeechCandidate(row.instance_selection, row.reduction_rate).format_name()


def _build_score_table(results: SpeechResults, tables: Tables) -> TextTable:
    has_true_labels = results.dataset.segment_true_labels is not None
    levels = [
        _select_rows(tables["summary"], level=level).itertuples() for level in ("frame", "window", "segment")
    ]
    rows = [
        [
            _format_candidate(frame),
            f"{frame.n_train:.0f}",
            f"{frame.n_support_vectors:.0f}",
            f"{format_percent(frame.accuracy)} ± {format_percent(frame.accuracy_std)}",
            *map(format_percent, (frame.balanced_accuracy, frame.f1_macro)),
            *([format_percent(frame.true_label_accuracy)] if has_true_labels else []),
            *map(format_percent, (window.accuracy, segment.accuracy)),
        ]
        for frame, window, segment in zip(*levels, strict=True)
    ]
    header = [
        "selection",
        "frames",
        "SVs",
        "frame ± SD",
        "balanced",
        "F1",
        *["true labels"] * has_true_labels,
        "window",
        "segment",
    ]
    caption = f"Accuracy (%), mean over {len(results.dataset.frames.subject_names)} speakers"
    return TextTable(caption, header, rows, "frames, SVs: training frames and support vectors of a fold.")


def _build_coverage_table(results: SpeechResults, tables: Tables) -> TextTable:
    """Compare at equal coverage, beside the highest threshold, at which coverage differs."""
    threshold = max(results.config.thresholds)
    keys = ["instance_selection", "reduction_rate"]
    by_coverage = (
        _select_rows(tables["equal_coverage"], level="frame").groupby([*keys, "coverage"])["accuracy"].mean()
    )
    rejected = _average_threshold(tables, threshold)
    rows = []
    for row in _select_rows(tables["summary"], level="frame").itertuples():
        key = (row.instance_selection, row.reduction_rate)
        values = [
            *(by_coverage[*key, coverage] for coverage in _SHOWN_COVERAGES),
            row.aurc,
            *rejected.loc[key, ["accuracy", "coverage", "timeline_coverage"]],
        ]
        rows.append([_format_candidate(row), *map(format_percent, values)])
    header = [
        "selection",
        *(f"top {coverage:.0%}" for coverage in _SHOWN_COVERAGES),
        "AURC",
        f"at {threshold:g}",
        "coverage",
        "timeline",
    ]
    footnote = (
        "top: the most confident share of frames. AURC: the mean error over all coverages; lower is better.\n"
        f"at {threshold:g}: frames of at least that confidence, and their share of frames and of time."
    )
    return TextTable("Frame accuracy (%) with rejection", header, rows, footnote)


def _average_threshold(tables: Tables, threshold: float) -> pd.DataFrame:
    rows = _select_rows(tables["risk_coverage"], level="frame", threshold=threshold)
    return rows.groupby(["instance_selection", "reduction_rate"]).mean(numeric_only=True)


def _build_comparison_table(results: SpeechResults, tables: Tables) -> TextTable:
    comparisons = _select_rows(tables["comparisons"], level="frame")
    metrics = [
        results.config.scoring,
        *["true_label_accuracy"] * (results.dataset.segment_true_labels is not None),
    ]
    parts = [
        _select_rows(comparisons, metric=metric, control=control).itertuples()
        for metric in metrics
        for control in _CONTROL_NAMES
    ]
    rows = [
        [
            _format_candidate(cells[0]),
            *(f"{100 * cell.score_difference:+.1f} ({format_p_value(cell.p_value_holm)})" for cell in cells),
        ]
        for cells in zip(*parts, strict=True)
    ]
    header = [
        "selection",
        *(
            f"{prefix}over {control}"
            for prefix in ["", "true labels: "][: len(metrics)]
            for control in _CONTROL_NAMES
        ),
    ]
    caption = f"Gain in frame {results.config.scoring.replace('_', ' ')} (points)"
    return TextTable(
        caption, header, rows, "In brackets: Wilcoxon's p over speakers, with Holm's correction."
    )


def _build_published_table(results: SpeechResults, tables: Tables) -> TextTable:
    study = results.config.published
    rows = []
    for published in study.results if study else ():
        candidate = SpeechCandidate(
            "confidence" if published.reduction_rate else "none", published.reduction_rate
        )
        own = (
            _average_threshold(tables, published.threshold).reindex([tuple(vars(candidate).values())]).iloc[0]
        )
        names = ("accuracy", "f1_macro", "coverage")
        cells = [
            f"{format_percent(own[name])} / {format_percent(getattr(published, name))}" for name in names
        ]
        rows.append([candidate.format_name(), f"{published.threshold:g}", *cells])
    citation = study.citation if study else ""
    footnote = f"published: as {citation} report them for their own data; coverage is approximate."
    return TextTable(
        "This run / published (%)", ["selection", "threshold", "accuracy", "F1", "coverage"], rows, footnote
    )
