"""The figures of a speech experiment. All are on frames."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from emorun.evaluation.speech_results import SpeechCandidate, SpeechResults
from emorun.report.blocks import select_rows
from emorun.report.document import Figure
from emorun.report.figure_axes import Axis, make_category_axis, make_numeric_axis, make_percent_axis
from emorun.report.figures import (
    BLACK,
    BLUE,
    LINE_HEIGHT,
    SERIES_STYLES,
    SYNTHETIC_NOTE,
    Chart,
    Style,
    plot_line,
    plot_segments,
    use_figure_settings,
)
from emorun.report.speech.timeline import draw_timeline
from emorun.tables.speech.scores import LevelPredictions, iterate_predictions
from emorun.tables.types import Tables

Curves = Mapping[SpeechCandidate, tuple[np.ndarray, np.ndarray]]  # x and y

_UNREDUCED = SpeechCandidate("none", 0.0)
_UNREDUCED_STYLE: Style = {"color": BLACK, "linewidth": 1.6}
_N_CONFIDENCE_BINS = 10
_MAX_MARKERS = 20
_POOLED = "pooled over speakers"
_MIN_COVERAGE_PERCENT = 1


@use_figure_settings()
def draw_figures(results: SpeechResults, tables: Tables) -> dict[str, Figure]:
    """Return the figures that apply to this run, by name."""
    notes = [SYNTHETIC_NOTE] if results.dataset.frames.is_synthetic else []
    predictions = {
        results.candidates[item.candidate_index]: item
        for item in iterate_predictions(results)
        if item.key["level"] == "frame"
    }
    figures = [
        _draw_thresholds(results, tables, "accuracy", "accuracy", 2, notes),
        _draw_thresholds(results, tables, "f1_macro", "F1", 3, notes),
        _draw_risks(results, tables, notes, has_true_labels=False),
        _draw_confidence(predictions, results.dataset.frames.n_classes, notes),
        _draw_training_sizes(tables, notes),
        draw_timeline(results, predictions, notes),
    ]
    if results.dataset.segment_true_labels is not None:
        figures.append(_draw_risks(results, tables, notes, has_true_labels=True))
    return {figure.name: figure for figure in figures}


def _draw_thresholds(
    results: SpeechResults, tables: Tables, column: str, name: str, paper_figure: int, notes: Sequence[str]
) -> Figure:
    table = select_rows(tables["risk_coverage_summary"], level="frame")
    coverages = _list_curves(table, "threshold", "coverage")
    curves = {
        candidate: (x, np.where(coverages[candidate][1] >= _MIN_COVERAGE_PERCENT, y, np.nan))
        for candidate, (x, y) in _list_curves(table, "threshold", column).items()
    }
    # The curves are constant up to the highest threshold that rejects nothing.
    min_coverages = table.groupby("threshold")["coverage"].min()
    start = max([min_coverages.index[0], *min_coverages.index[min_coverages == 1]])
    curves = {candidate: (x[x >= start], y[x >= start]) for candidate, (x, y) in curves.items()}
    x_axis = make_numeric_axis("Confidence threshold", [start, 1], 5, upper_bound=1)
    chart, omission = _draw_curves(curves, x_axis, name[0].upper() + name[1:], notes)
    aggregate = _POOLED if results.is_pooled else "the mean over the speakers that have accepted frames"
    caption = (
        f"The {name} of the accepted frames against the rejection threshold, as in Figure {paper_figure} of "
        f"Meudt and Schwenker (2012): {aggregate}. A curve ends "
        f"where it accepts under {_MIN_COVERAGE_PERCENT}% of frames. At one threshold the models "
        f"accept different shares, so compare them by coverage.{omission}"
    )
    return chart.render(f"{name.lower()}_by_threshold", caption)


def _draw_risks(
    results: SpeechResults, tables: Tables, notes: Sequence[str], *, has_true_labels: bool
) -> Figure:
    column = "true_label_accuracy" if has_true_labels else "accuracy"
    accuracies = _list_curves(tables["equal_coverage_summary"], "coverage", column)
    curves = {candidate: (100 * x, 100 - y) for candidate, (x, y) in accuracies.items()}
    title = "Risk on true labels" if has_true_labels else "Risk"
    chart, omission = _draw_curves(curves, make_percent_axis("Coverage", [0, 100], 4), title, notes)
    aggregate = _POOLED if results.is_pooled else "the mean over speakers"
    caption = (
        f"Risk, the error rate against the {'true' if has_true_labels else 'given'} labels, among the most "
        f"confident share of frames: {aggregate}. Lower is better.{omission}"
    )
    return chart.render("risk_coverage_true_labels" if has_true_labels else "risk_coverage", caption)


def _draw_confidence(
    predictions: Mapping[SpeechCandidate, LevelPredictions], n_classes: int, notes: Sequence[str]
) -> Figure:
    edges = np.linspace(1 / n_classes, 1, _N_CONFIDENCE_BINS + 1)
    curves = {}
    for candidate, item in predictions.items():
        counts = np.histogram(item.confidence.clip(edges[0], 1), edges)[0]
        curves[candidate] = (edges[:-1] + edges[1:]) / 2, 100 * counts / counts.sum()
    x_axis = make_numeric_axis("Confidence", edges, 5, upper_bound=1)
    chart, omission = _draw_curves(curves, x_axis, "Frames", notes)
    caption = (
        f"Distribution of confidence over the test frames of all speakers, in {_N_CONFIDENCE_BINS} bins. "
        f"A model trained on easy frames can be more confident without being more accurate.{omission}"
    )
    return chart.render("confidence", caption)


def _draw_training_sizes(tables: Tables, notes: Sequence[str]) -> Figure:
    table = select_rows(tables["summary"], level="frame")
    candidates = map(SpeechCandidate, table["instance_selection"], table["reduction_rate"])
    bar_style = {"linewidth": 9, "solid_capstyle": "butt"}
    styles = {"n_train": bar_style | {"color": "#bdbdbd"}, "n_support_vectors": bar_style | {"color": BLUE}}
    chart = Chart(
        make_numeric_axis("Frames per fold", [0, table["n_train"].max()], 5, is_integer=True),
        make_category_axis("", [candidate.format_name() for candidate in candidates]),
        (2.8, max(LINE_HEIGHT * len(table), 0.4)),
        legend=dict(zip(("Training frames", "Support vectors"), styles.values(), strict=True)),
        notes=notes,
    )
    y = np.arange(len(table))
    for column, style in styles.items():
        plot_segments(chart.panels[0], 0, y, table[column], y, style)
    caption = "Size of the training set, and the support vectors among it: means over folds."
    return chart.render("training_size", caption)


def _list_curves(table: pd.DataFrame, x_column: str, y_column: str) -> Curves:
    """Return each candidate's `y_column`, in per cent, at each value of `x_column`."""
    groups = select_rows(table, level="frame").groupby(["instance_selection", "reduction_rate"], sort=False)
    return {
        SpeechCandidate(*key): (rows[x_column].to_numpy(), 100 * rows[y_column].to_numpy())
        for key, rows in groups
    }


def _draw_curves(curves: Curves, x_axis: Axis, y_title: str, notes: Sequence[str]) -> tuple[Chart, str]:
    """Draw a panel for each method, with the unreduced model in each. Also return a note on omitted rates."""
    reduced = [candidate for candidate in curves if candidate != _UNREDUCED]
    methods = list(dict.fromkeys(candidate.instance_selection for candidate in reduced)) or ["none"]
    all_rates = sorted({candidate.reduction_rate for candidate in reduced})
    indices = np.linspace(0, len(all_rates) - 1, min(len(all_rates), len(SERIES_STYLES))).round().astype(int)
    styles = {all_rates[index]: style for index, style in zip(indices, SERIES_STYLES, strict=False)}
    legend = {f"{100 * rate:g}% removed": style for rate, style in styles.items()}
    chart = Chart(
        x_axis,
        make_percent_axis(y_title, np.concatenate([y for _, y in curves.values()]), 6),
        (max(3.8 / len(methods), 1.75), 1.8),
        titles=[f"{method} selection" if reduced else "" for method in methods],
        legend={"Unreduced": _UNREDUCED_STYLE} | legend,
        notes=notes,
    )
    for panel, method in zip(chart.panels, methods, strict=True):
        series = {SpeechCandidate(method, rate): style for rate, style in styles.items()}
        for candidate, style in (series | {_UNREDUCED: _UNREDUCED_STYLE}).items():
            x, y = curves[candidate]
            # A single point has no line, so it needs a marker.
            marker = {"marker": style.get("marker", "x" if np.isfinite(y).sum() == 1 else "")}
            plot_line(
                panel, x, y, style | marker | {"markersize": 3, "markevery": 1 + len(x) // _MAX_MARKERS}
            )
    is_abbreviated = len(styles) < len(all_rates)
    return chart, (f" {len(styles)} of {len(all_rates)} reduction rates." if is_abbreviated else "")
