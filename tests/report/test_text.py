"""Users' names stay text in the page, the figures and methods.md."""

import html
import warnings
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from emorun.report.document import Report
from emorun.report.figure_axes import make_category_axis, make_numeric_axis
from emorun.report.figures import draw_heatmap, use_figure_settings
from emorun.report.page import render_methods
from tests.factories.reports import SPECIAL_NAMES, make_frame, read_figure_texts, read_methods, run_report


def test_special_names_stay_text_without_warnings(tmp_path, capfd):
    frame = make_frame(4, SPECIAL_NAMES, SPECIAL_NAMES)
    with warnings.catch_warnings(action="error"):
        _, page = run_report(
            tmp_path,
            frame,
            models={"knn": {"nodes": [3, 5]}},
            feature_selection=["sfs"],
            feature_subsets={"_<i>": ["<b>"]},
        )
    figures = read_figure_texts(tmp_path)
    methods = MarkdownIt().render(read_methods(tmp_path))
    for name in SPECIAL_NAMES:
        assert name in page.texts
        assert name in figures["confusion_matrix"]
        assert name in figures["selection_frequency"]
        assert html.escape(name) in methods
    assert "_<i>" in figures["nodes"]
    assert not page.tags.keys() & {"b", "i"}
    assert capfd.readouterr().err == ""


@given(st.text("ab1 _*<>[]()!&#;`\\$~/:=-\n"))
def test_markdown_renders_as_the_plain_text(text):
    sentence = " ".join(f"Classes: {text} end.".split())
    markdown = render_methods(Report("", "", [], [f"Classes: {text} end."], []))
    assert f"<p>{html.escape(sentence)}</p>" in MarkdownIt().enable("strikethrough").render(markdown)


@settings(max_examples=20, deadline=None)
@given(st.lists(st.text(max_size=200), min_size=1, max_size=3, unique=True))
def test_any_label_gives_valid_svg(names):
    with use_figure_settings():
        axis = make_category_axis("", names)
        figure = draw_heatmap(axis, axis, np.zeros((len(names), len(names))), []).render("name", "")
    assert float(ElementTree.fromstring(figure.svg).get("width").removesuffix("pt")) < 500


def test_abbreviated_labels_stay_distinct():
    for padding in ("x" * 20, "x" * 200):
        labels = make_category_axis("", [f"{padding}{index}{padding}" for index in range(3)]).labels
        assert len(set(labels)) == 3


@given(st.lists(st.floats(0, 100).map(lambda value: round(value, 3)), min_size=1))
def test_numeric_axis_covers_its_values_with_ticks(values):
    axis = make_numeric_axis("", values, upper_bound=100)
    assert axis.limits[0] < min(values) <= max(values) < axis.limits[1]
    assert len(axis.ticks) >= 2


def test_matplotlib_settings_neither_affect_the_report_nor_change(tmp_path):
    run_report(tmp_path / "default", make_frame(), models=["lda"])
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "figure.facecolor": "black"}):
        expected = mpl.rcParams.copy()
        run_report(tmp_path / "custom", make_frame(), models=["lda"])
        assert dict.items(mpl.rcParams) == dict.items(expected)
    assert (tmp_path / "default/report.html").read_bytes() == (tmp_path / "custom/report.html").read_bytes()
