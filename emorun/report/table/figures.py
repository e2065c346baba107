"""The figures of a table experiment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from emorun.config.table import BEST, VOTED_SUBSETS
from emorun.evaluation.results import TableResults
from emorun.report.blocks import format_count, select_rows
from emorun.report.document import Figure, format_percent
from emorun.report.figure_axes import make_category_axis, make_numeric_axis, make_percent_axis
from emorun.report.figures import (
    BLACK,
    BLUE,
    LIGHT_GREY,
    LINE_HEIGHT,
    REFERENCE_STYLE,
    SERIES_STYLES,
    SKY,
    SYNTHETIC_NOTE,
    VERMILION,
    Chart,
    Style,
    draw_heatmap,
    plot_histogram,
    plot_line,
    plot_segments,
    use_figure_settings,
)
from emorun.report.table.finding import (
    SCHEME_SCOPES,
    format_p_value,
    format_scope,
    format_score_name,
    select_primary_row,
)
from emorun.report.table.key_rows import drop_redundant_rows, format_key_name, select_key_rows
from emorun.tables.types import Tables

_MAX_KEYS = 40
_MAX_SEARCH_KEYS = 16
_MAX_FEATURES = 25
_MAX_NAMED_SUBJECTS = 40
_MAX_MARKERS = 25
_POINT_STYLES: dict[bool, Style] = {  # by selection_bias
    False: {"color": BLUE, "marker": "o"},
    True: {"color": VERMILION, "marker": "s", "markerfacecolor": "white", "linewidth": 0.7},
}
_NULL_STYLE: Style = {"color": BLACK, "marker": "x", "linestyle": ""}


@dataclass(frozen=True)
class _Source:
    results: TableResults
    tables: Tables
    primary_row: Any  # the row of the finding

    @property
    def score_name(self) -> str:
        return format_score_name(self.results).capitalize()

    @property
    def chance(self) -> float:
        return 100 * self.primary_row.chance_score

    @property
    def primary_scope(self) -> str:
        scheme = self.primary_row.cv
        return f"{format_scope(self.results.dataset, scheme)} ({scheme} cross-validation)"

    @property
    def schemes(self) -> list[str]:
        """The schemes of the run, from the most general one, which the finding reports."""
        return sorted((scheme.name for scheme in self.results.schemes), key=list(SCHEME_SCOPES).index)

    def list_notes(self, is_biased: bool = False) -> list[str]:
        """Return the warnings that a figure carries, so that they stay with a copy of its file."""
        dataset = self.results.dataset
        notes = {
            SYNTHETIC_NOTE: dataset.is_synthetic,
            "Optimistic: label-dependent reactivity": dataset.label_dependent is not None,
            "Optimistic: chosen on the validation rows": is_biased,
        }
        return [note for note, applies in notes.items() if applies]


@use_figure_settings()
def draw_figures(results: TableResults, tables: Tables) -> dict[str, Figure]:
    """Return the figures that apply to this run, by name."""
    source = _Source(results, tables, select_primary_row(tables))
    functions = [_draw_scores, _draw_nodes, _draw_selection_frequency, _draw_confusion_matrix]
    functions += [_draw_subjects, _draw_permutations]
    return {figure.name: figure for draw in functions if (figure := draw(source))}


def _draw_scores(source: _Source) -> Figure | None:
    table = source.tables["accuracy"].dropna(subset="score")
    table = drop_redundant_rows(table[~table["feature_selection"].isin(VOTED_SUBSETS)], source.results)
    all_names = list(dict.fromkeys(zip(table["model"], table["feature_selection"], strict=True)))
    names = sorted(all_names, key=lambda name: name[0] != BEST)[:_MAX_KEYS]
    positions = {name: index for index, name in enumerate(names)}
    table = table.assign(y=[positions.get((row.model, row.feature_selection)) for row in table.itertuples()])
    table = table.dropna(subset="y")
    biases = sorted(set(table["selection_bias"]))
    has_null = source.results.dataset.label_dependent is not None
    labels = {False: "Nested tuning" if len(biases) > 1 else "Score", True: "Non-nested tuning (optimistic)"}
    interval = ", 95% CI" if table["ci_lower"].notna().any() else ""
    legend = {labels[bias] + interval: _POINT_STYLES[bias] for bias in biases}
    legend |= {"Chance": REFERENCE_STYLE} | ({"Permuted labels": _NULL_STYLE} if has_null else {})
    columns = ["score", "ci_lower", "ci_upper", "chance_score", *(["null_score"] if has_null else [])]
    schemes = source.schemes
    chart = Chart(
        make_percent_axis(source.score_name, 100 * table[columns].to_numpy(), 5 if len(schemes) > 1 else 8),
        make_category_axis("", [format_key_name(*name) for name in names]),
        (max(3.4 / len(schemes), 1.15), max(len(names) * (0.15 + 0.05 * len(biases)), 0.5)),
        titles=schemes,
        legend=legend,
        notes=source.list_notes(),
    )
    for panel, scheme in zip(chart.panels, schemes, strict=True):
        if len(names) > 1 and names[0][0] == BEST:
            panel.axhspan(-0.5, 0.5, color=LIGHT_GREY, alpha=0.6, linewidth=0, zorder=0)
        plot_segments(panel, source.chance, -0.5, source.chance, len(names) - 0.5, REFERENCE_STYLE)
        for bias in biases:
            rows = select_rows(table, cv=scheme, selection_bias=bias)
            is_paired = select_rows(table, cv=scheme)["y"].duplicated(keep=False)[rows.index]
            y, style = rows["y"] + (0.18 if bias else -0.18) * is_paired, _POINT_STYLES[bias]
            plot_segments(panel, 100 * rows["ci_lower"], y, 100 * rows["ci_upper"], y, style)
            plot_line(panel, 100 * rows["score"], y, style | {"linestyle": ""})
            if has_null:
                plot_line(panel, 100 * rows["null_score"], y, _NULL_STYLE)
    caption = f"{source.score_name} of each model under each cross-validation scheme."
    if names[0][0] == BEST:
        caption += " In the row “best”, tuning also chose the model and the feature selection."
    if len(names) < len(all_names):
        caption += f" The first {len(names)} of {len(all_names):,} rows; accuracy.csv has all."
    return chart.render("scores", caption)


def _draw_nodes(source: _Source) -> Figure | None:
    column = source.results.config.scoring
    table = source.tables["cv_results"]
    config = source.results.config
    models = [model for model in config.models if config.get_model_spec(model).nodes]
    table = table[table["model"].isin(models) & ~table["selection_bias"]].dropna(subset=column)
    models = [
        model for model, rows in table.groupby("model", sort=False) if rows["param_nodes"].nunique() > 1
    ]
    if not models:
        return None
    table = table[table["model"].isin(models)]
    selections = list(dict.fromkeys(table["feature_selection"]))
    styles = dict(zip(selections, SERIES_STYLES, strict=False))
    schemes = source.schemes
    cells = [(model, scheme) for model in models for scheme in schemes]
    n_columns = len(schemes) if len(schemes) > 1 else len(models)
    chart = Chart(
        make_numeric_axis("Nodes", table["param_nodes"].to_numpy(float), 5, is_integer=True),
        make_percent_axis(source.score_name, [*100 * table[column], source.chance], 5),
        (max(3.4 / n_columns, 1.35), 1.15 if len(cells) > n_columns else 1.7),
        titles=[f"{model}, {scheme}" for model, scheme in cells],
        max_columns=n_columns,
        legend={"all features" if name == "none" else name: style for name, style in styles.items()}
        | {"Chance": REFERENCE_STYLE},
        notes=[*source.list_notes(), "The maximum of a curve is optimistic"],
    )
    panels = dict(zip(cells, chart.panels, strict=True))
    for (model, scheme, selection), rows in table.groupby(["model", "cv", "feature_selection"], sort=False):
        if selection in styles:
            style = styles[selection] | {"markersize": 2.5, "linewidth": 0.9}
            style["markevery"] = 1 + len(rows) // _MAX_MARKERS
            plot_line(panels[model, scheme], rows["param_nodes"], 100 * rows[column], style)
    for panel in chart.panels:
        plot_line(panel, panel.get_xlim(), [source.chance] * 2, REFERENCE_STYLE)
    caption = (
        f"{source.score_name} on the validation rows against the number of nodes: neighbours (knn), hidden "
        "units (mlp) or basis functions (rbfn). The maximum of a curve overestimates the score on new data."
    )
    if len(styles) < len(selections):
        caption += f" The first {len(styles)} feature selections; cv_results.csv has all."
    return chart.render("nodes", caption)


def _draw_selection_frequency(source: _Source) -> Figure | None:
    primary_row, feature_names = source.primary_row, source.results.dataset.feature_names
    table = select_rows(source.tables["selected_features"], cv=primary_row.cv, tuning=primary_row.tuning)
    table = table[table["feature_selection"].isin(source.results.config.searches)]
    if table.empty:
        return None
    keys = table.iloc[:: len(feature_names)]
    names = list(map(format_key_name, keys["model"], keys["feature_selection"]))[:_MAX_SEARCH_KEYS]
    frequencies = 100 * table["selection_frequency"].to_numpy().reshape(len(keys), -1)[: len(names)].T
    order = np.argsort(-frequencies.mean(axis=1), kind="stable")[:_MAX_FEATURES]
    if len(order) < len(feature_names):
        order = order[frequencies[order].any(axis=1)]
    chart = draw_heatmap(
        make_category_axis("Folds that selected the feature (%)", names),
        make_category_axis("", [feature_names[index] for index in order]),
        frequencies[order],
        source.list_notes(primary_row.selection_bias),
    )
    caption = f"Selection frequency of each feature for {source.primary_scope}."
    if len(order) < len(feature_names) or len(names) < len(keys):
        caption += (
            f" The {len(order)} most frequent of {len(feature_names):,} features, in {len(names)} of "
            f"{len(keys)} searches; selected_features.csv has all."
        )
    return chart.render("selection_frequency", caption)


def _draw_confusion_matrix(source: _Source) -> Figure | None:
    names = source.results.dataset.class_names
    rows = select_key_rows(source.tables["confusion_matrix"], source.primary_row)
    counts = rows["count"].to_numpy().reshape(len(names), len(names))
    chart = draw_heatmap(
        make_category_axis("Predicted class (% of true class)", names),
        make_category_axis("True class", names),
        100 * counts / counts.sum(axis=1, keepdims=True),
        source.list_notes(source.primary_row.selection_bias),
    )
    caption = f"Confusion matrix for {source.primary_scope}. Each row sums to 100%; the diagonal is recall."
    return chart.render("confusion_matrix", caption)


def _draw_subjects(source: _Source) -> Figure | None:
    rows = select_key_rows(source.tables["per_subject"], source.primary_row)
    rows = rows.sort_values("score", kind="stable")
    scores = 100 * rows["score"].to_numpy()
    score_name = "Accuracy" if np.allclose(rows["score"], rows["accuracy"]) else "Class-weighted accuracy"
    if is_named := len(rows) <= _MAX_NAMED_SUBJECTS:
        x_axis, x = make_category_axis("Subject", rows["subject"].tolist()), np.arange(len(rows))
    else:
        x = np.arange(1, len(rows) + 1)
        x_axis = make_numeric_axis("Subjects, by rank", x, is_integer=True)
    pooled_style = {"color": BLACK, "linewidth": 0.9}
    chart = Chart(
        x_axis,
        make_percent_axis(score_name, [0, 100], 4),
        (max(3.2, 0.8 * LINE_HEIGHT * len(rows) * is_named), 1.8),
        legend={"All subjects": pooled_style, "Chance": REFERENCE_STYLE},
        notes=source.list_notes(source.primary_row.selection_bias),
    )
    panel = chart.panels[0]
    plot_line(panel, x_axis.limits, [source.chance] * 2, REFERENCE_STYLE)
    plot_line(panel, x_axis.limits, [100 * source.primary_row.score] * 2, pooled_style)
    if is_named:
        plot_segments(panel, x, y_start=-100, x_end=x, y_end=scores, style={"color": LIGHT_GREY, "zorder": 1})
    plot_line(panel, x, scores, _POINT_STYLES[False] | {"linestyle": ""} if is_named else {"color": BLUE})
    above_count = np.count_nonzero(scores > source.chance + 1e-9)
    caption = (
        f"{score_name} of each subject for {source.primary_scope}. "
        f"Above chance: {above_count:,} of {format_count(len(rows), 'subject')}."
    )
    return chart.render("per_subject", caption)


def _draw_permutations(source: _Source) -> Figure | None:
    if "permutation_scores" not in source.tables:
        return None
    primary_row = source.primary_row
    tests = select_key_rows(source.tables["significance"], primary_row)
    p_value = select_rows(tests, test="permutation")["p_value"].iloc[0]
    scores = 100 * select_key_rows(source.tables["permutation_scores"], primary_row)["score"].dropna()
    if scores.empty:
        return None
    counts, edges = np.histogram(scores, _compute_bin_edges(scores))
    y_axis = make_numeric_axis("Permutations", [0, counts.max()], 5, is_integer=True)
    observed_style = {"color": VERMILION, "linewidth": 1.6}
    chart = Chart(
        make_percent_axis(source.score_name, [*edges, 100 * primary_row.score, source.chance], 8),
        y_axis,
        (3.4, 1.7),
        legend={
            "Permuted labels": {"color": SKY, "linewidth": 6, "solid_capstyle": "butt"},
            "Observed": observed_style,
            "Chance": REFERENCE_STYLE,
        },
        notes=source.list_notes(primary_row.selection_bias),
    )
    plot_histogram(chart.panels[0], counts, edges, {"color": SKY, "fill": True, "linewidth": 0})
    for x, style in ((source.chance, REFERENCE_STYLE), (100 * primary_row.score, observed_style)):
        plot_line(chart.panels[0], [x, x], y_axis.limits, style)
    caption = (
        f"{source.score_name} of the whole procedure on {format_count(len(scores), 'permutation')} of the "
        f"labels, for {source.primary_scope}. Their mean is {format_percent(primary_row.null_score)}%; the "
        f"observed score is {format_percent(primary_row.score)}% (p: {format_p_value(p_value)})."
    )
    return chart.render("permutations", caption)


def _compute_bin_edges(scores: pd.Series) -> np.ndarray:
    """Scores are discrete: give each bin the same number of possible values, to avoid a comb pattern."""
    values = np.unique(scores.round(9))
    step = np.diff(values).min() if len(values) > 1 else 1.0
    span = values[-1] - values[0] + step
    width = step * np.ceil(span / step / np.clip(np.sqrt(len(scores)), 8, 30))
    return values[0] - step / 2 + width * np.arange(np.ceil(span / width) + 1)
