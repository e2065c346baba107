"""The score tables of a speech experiment, for the terminal and the report."""

from typing import Any

import pandas as pd

from emorun.evaluation.speech_results import SpeechCandidate, SpeechResults
from emorun.report.blocks import select_rows
from emorun.report.document import TextTable, format_percent
from emorun.report.table.finding import format_p_value
from emorun.tables.speech.comparisons import CONTROLS
from emorun.tables.types import Tables

_SHOWN_COVERAGES = (0.2, 0.5, 0.8, 1.0)


def list_score_tables(results: SpeechResults, tables: Tables) -> list[TextTable]:
    builders = [_build_score_table, _build_coverage_table, _build_comparison_table, _build_published_table]
    return [table for build in builders if (table := build(results, tables)).rows]


def _format_candidate(row: Any) -> str:
    return SpeechCandidate(row.instance_selection, row.reduction_rate).format_name()


def _build_score_table(results: SpeechResults, tables: Tables) -> TextTable:
    has_true_labels = results.dataset.segment_true_labels is not None
    speaker_count = len(results.dataset.frames.subject_names)
    has_std = speaker_count > 1
    levels = [
        select_rows(tables["summary"], level=level).itertuples() for level in ("frame", "window", "segment")
    ]
    rows = [
        [
            _format_candidate(frame),
            f"{frame.n_train:.0f}",
            f"{frame.n_support_vectors:.0f}",
            format_percent(frame.accuracy) + (f" ± {format_percent(frame.accuracy_std)}" if has_std else ""),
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
        "frame ± SD" if has_std else "frame",
        "balanced",
        "F1",
        *(["true labels"] if has_true_labels else []),
        "window",
        "segment",
    ]
    aggregate = "pooled" if results.is_pooled else "mean"
    caption = f"Accuracy (%), {aggregate} over {speaker_count} speakers" if has_std else "Accuracy (%)"
    footnote = "frames, SVs: training frames and support vectors of a fold."
    if results.is_pooled:
        footnote += "\nbalanced: the unweighted average recall (UAR). SD: between speakers."
    return TextTable(caption, header, rows, footnote)


def _build_coverage_table(results: SpeechResults, tables: Tables) -> TextTable:
    """Compare at equal coverage, beside the highest threshold, at which coverage differs."""
    threshold = max(results.config.thresholds)
    curves = select_rows(tables["equal_coverage_summary"], level="frame")
    by_coverage = curves.set_index(["instance_selection", "reduction_rate", "coverage"])["accuracy"]
    rejected = _select_threshold(tables, threshold)
    rows = []
    for row in select_rows(tables["summary"], level="frame").itertuples():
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
    coverages = select_rows(tables["risk_coverage"], level="frame", threshold=threshold)["coverage"]
    if not results.is_pooled and (coverages == 0).any():
        footnote += "\nThat accuracy omits speakers without such frames; the shares count them as 0."
    return TextTable("Frame accuracy (%) with rejection", header, rows, footnote)


def _select_threshold(tables: Tables, threshold: float) -> pd.DataFrame:
    rows = select_rows(tables["risk_coverage_summary"], level="frame", threshold=threshold)
    return rows.drop(columns="level").set_index(["instance_selection", "reduction_rate"])


def _build_comparison_table(results: SpeechResults, tables: Tables) -> TextTable:
    comparisons = select_rows(tables["comparisons"], level="frame")
    metrics = [
        results.config.scoring,
        *(["true_label_accuracy"] if results.dataset.segment_true_labels is not None else []),
    ]
    parts = [
        select_rows(comparisons, metric=metric, control=control).itertuples()
        for metric in metrics
        for control in CONTROLS
    ]
    rows = [
        [
            _format_candidate(cells[0]),
            *(f"{100 * cell.score_difference:+z.1f} ({format_p_value(cell.p_value_holm)})" for cell in cells),
        ]
        for cells in zip(*parts, strict=True)
    ]
    header = [
        "selection",
        *(
            f"{prefix}over {control}"
            for prefix in ["", "true labels: "][: len(metrics)]
            for control in CONTROLS
        ),
    ]
    caption = f"Gain in frame {results.config.scoring.replace('_', ' ')} (points)"
    return TextTable(
        caption, header, rows, "In brackets: Wilcoxon's p over speakers, with Holm's correction."
    )


def _build_published_table(results: SpeechResults, tables: Tables) -> TextTable:
    study = results.config.published
    rows, has_missing = [], False
    for published in study.results if study else ():
        candidate = SpeechCandidate(
            "confidence" if published.reduction_rate else "none", published.reduction_rate
        )
        own = (
            _select_threshold(tables, published.threshold).reindex([tuple(vars(candidate).values())]).iloc[0]
        )
        has_missing |= pd.isna(own["accuracy"])
        names = ("accuracy", "f1_macro", "coverage")
        cells = [
            f"{format_percent(own[name])} / {format_percent(getattr(published, name))}" for name in names
        ]
        rows.append([candidate.format_name(), f"{published.threshold:g}", *cells])
    citation = study.citation if study else ""
    footnote = f"published: as {citation} report them for their own data; coverage is approximate."
    if has_missing:
        footnote += "\n–: the rate or threshold is not in reduction_rates or thresholds, or no frame passed."
    return TextTable(
        "This run / published (%)", ["selection", "threshold", "accuracy", "F1", "coverage"], rows, footnote
    )
