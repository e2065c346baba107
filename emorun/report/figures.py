"""Plotting code that all figures share: styles, a fixed layout, and SVG output.

The layout is computed from estimated text widths, so that each figure is drawn once. Lengths are inches.
"""

import io
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.lines import Line2D
from matplotlib.patches import StepPatch
from matplotlib.ticker import NullLocator

from emorun.report.document import Figure
from emorun.report.figure_axes import FONT_SIZE, Axis, estimate_width, shorten_label

Style = dict[str, Any]  # keyword arguments of Line2D

# The Okabe-Ito palette. Each series also has its own marker, for print in greyscale.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
BLACK, GREY, LIGHT_GREY = "#1a1a1a", "#666666", "#e4e4e4"
SERIES_STYLES: list[Style] = [
    {"color": color, "marker": marker}
    for color, marker in zip((BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY), "os^Dv<", strict=True)
]
REFERENCE_STYLE: Style = {"color": GREY, "linestyle": (0, (4, 3)), "linewidth": 0.9}
SYNTHETIC_NOTE = "Synthetic data"

LINE_HEIGHT = 0.18
_MARGIN = 0.08
_PANEL_GAP = 0.2
_SWATCH_WIDTH = 0.26
_MAX_ANNOTATED_CELLS = 400
_LAYOUT_FONT = "DejaVu Sans"  # shipped with matplotlib, so that every machine gives the same layout
_DISPLAY_FONTS = "Arial, Helvetica, sans-serif"
_SETTINGS = {
    "font.family": _LAYOUT_FONT,
    "font.size": FONT_SIZE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "svg.fonttype": "none",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # disables the automatic placement of titles
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
}


@contextmanager
def use_figure_settings() -> Iterator[None]:
    """Draw with emorun's matplotlib settings, and restore the caller's afterwards."""
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if not key.startswith("backend")}
    with mpl.rc_context(defaults | _SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type,operator]
        # Text stays text in the SVG, so the viewer's fonts supply the glyphs.
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        yield


class Chart:
    """A grid of `panels` that share both axes, with a legend above and notes below."""

    def __init__(
        self,
        x_axis: Axis,
        y_axis: Axis,
        panel_size: tuple[float, float],
        *,
        titles: Sequence[str] = ("",),
        max_columns: int = 4,
        legend: Mapping[str, Style] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self._x_axis, self._y_axis = x_axis, y_axis
        panel_width, panel_height = panel_size
        n_columns = min(len(titles), max_columns)
        n_rows = math.ceil(len(titles) / n_columns)
        x_label_width = max(map(estimate_width, x_axis.labels))
        self._is_rotated = x_axis.is_categorical and x_label_width > panel_width / len(x_axis.labels) - 0.03
        x_label_height = x_label_width + 0.08 if self._is_rotated else LINE_HEIGHT + 0.04
        title_height = LINE_HEIGHT + 0.03 if any(titles) else 0

        left = (
            _MARGIN + 1.2 * LINE_HEIGHT * bool(y_axis.title) + max(map(estimate_width, y_axis.labels)) + 0.1
        )
        grid_width = n_columns * (panel_width + _PANEL_GAP) - _PANEL_GAP
        width = max(
            left + grid_width + 2 * _MARGIN,
            left + (grid_width + estimate_width(x_axis.title)) / 2 + _MARGIN,
            *(estimate_width(note) + 2 * _MARGIN for note in notes),
        )
        entries = _arrange_legend(legend or {}, width)
        top = _MARGIN + (LINE_HEIGHT * (entries[-1][1] + 1) + 0.06 if entries else 0)
        row_height = title_height + panel_height + _PANEL_GAP / 2
        bottom = top + n_rows * row_height - _PANEL_GAP / 2
        notes_top = bottom + x_label_height + LINE_HEIGHT * bool(x_axis.title)
        self._size = width, notes_top + LINE_HEIGHT * len(notes) + _MARGIN
        self._figure = MatplotlibFigure(self._size, dpi=72)

        self.panels: list[Axes] = []
        for index, title in enumerate(titles):
            row, column = divmod(index, n_columns)
            x, y = left + column * (panel_width + _PANEL_GAP), top + row * row_height + title_height
            is_lowest = index + n_columns >= len(titles)
            self.panels.append(self._add_panel(x, y, panel_size, is_lowest, column == 0))
            title = shorten_label(title, panel_width + _PANEL_GAP)
            self._add_text(x + panel_width / 2, y - 0.11, title, ha="center")
        self._add_text(left + grid_width / 2, notes_top - LINE_HEIGHT / 2, x_axis.title, ha="center")
        self._add_text(
            _MARGIN + 0.06, (top + title_height + bottom) / 2, y_axis.title, ha="center", rotation=90
        )
        self._add_legend(entries)
        for index, note in enumerate(notes):
            self._add_text(_MARGIN, notes_top + (index + 0.7) * LINE_HEIGHT, note, style="italic", color=GREY)

    def render(self, name: str, caption: str) -> Figure:
        """Return the SVG. Its ids derive from `name`, so that the figures of a page do not share any."""
        buffer = io.StringIO()
        with mpl.rc_context({"svg.hashsalt": name}):
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            FigureCanvasSVG(self._figure).print_svg(buffer, metadata=metadata)
        svg = re.sub(r'<g id="[^"]*"', "<g", buffer.getvalue()[buffer.getvalue().index("<svg") :])
        svg = re.sub(rf"(<text [^>]*?)'{_LAYOUT_FONT}'", rf"\1{_DISPLAY_FONTS}", svg)
        return Figure(name, caption, svg)

    def _add_panel(
        self, x: float, y: float, size: tuple[float, float], has_x_labels: bool, has_y_labels: bool
    ) -> Axes:
        """Add a panel with its top left corner at `x`, `y`. Tick artists are slow, so it draws none."""
        x_axis, y_axis = self._x_axis, self._y_axis
        width, height = size
        y_limits = y_axis.limits[::-1] if y_axis.is_categorical else y_axis.limits
        bounds = (*self._to_fractions(x, y + height), width / self._size[0], height / self._size[1])
        panel = self._figure.add_axes(bounds, xlim=x_axis.limits, ylim=y_limits, facecolor="none")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(NullLocator())
            axis.set_visible(False)
        grid_style = {"color": LIGHT_GREY, "linewidth": 0.6, "zorder": 0}
        if not x_axis.is_categorical:
            plot_segments(panel, x_axis.ticks, y_limits[0], x_axis.ticks, y_limits[1], grid_style)
        if not y_axis.is_categorical:
            plot_segments(panel, x_axis.limits[0], y_axis.ticks, x_axis.limits[1], y_axis.ticks, grid_style)
        if has_x_labels:
            options = {"rotation": 90, "ha": "right"} if self._is_rotated else {"ha": "center"}
            for offset, label in zip(_scale_ticks(x_axis, width), x_axis.labels, strict=True):
                self._add_text(
                    x + offset, y + height + (0.05 if self._is_rotated else 0.11), label, **options
                )
        if has_y_labels:
            for offset, label in zip(_scale_ticks(y_axis, height), y_axis.labels, strict=True):
                self._add_text(
                    x - 0.05, y + (offset if y_axis.is_categorical else height - offset), label, ha="right"
                )
        return panel

    def _add_legend(self, entries: list[tuple[float, int, str, Style]]) -> None:
        for x, line, label, style in entries:
            y = _MARGIN + (line + 0.5) * LINE_HEIGHT
            points = [self._to_fractions(x + share * _SWATCH_WIDTH, y) for share in (0, 0.4, 0.8)]
            self._figure.add_artist(Line2D(*np.transpose(points), markevery=[1], **style))
            self._add_text(x + _SWATCH_WIDTH, y, label)

    def _add_text(self, x: float, y: float, text: str, **options: Any) -> None:
        if text:
            options |= {"va": "center_baseline", "rotation_mode": "anchor"}
            self._figure.text(*self._to_fractions(x, y), text, **options)

    def _to_fractions(self, x: float, y: float) -> tuple[float, float]:
        """Convert inches from the top left corner to figure coordinates."""
        return x / self._size[0], 1 - y / self._size[1]


def plot_line(panel: Axes, x: Any, y: Any, style: Style) -> None:
    panel.add_artist(Line2D(np.asarray(x, float), np.asarray(y, float), **style))


def plot_segments(panel: Axes, x_start: Any, y_start: Any, x_end: Any, y_end: Any, style: Style) -> None:
    """Draw line segments as one artist. The coordinates are broadcast against each other."""
    x_start, y_start, x_end, y_end, gaps = np.broadcast_arrays(x_start, y_start, x_end, y_end, np.nan)
    x, y = np.column_stack([x_start, x_end, gaps]), np.column_stack([y_start, y_end, gaps])
    plot_line(panel, x.ravel(), y.ravel(), style | {"marker": "", "solid_capstyle": "butt"})


def plot_histogram(panel: Axes, counts: np.ndarray, edges: np.ndarray, style: Style) -> None:
    panel.add_artist(StepPatch(counts, edges, **style))


def draw_heatmap(x_axis: Axis, y_axis: Axis, percentages: np.ndarray, notes: Sequence[str]) -> Chart:
    """Draw a (y, x) matrix of values from 0 to 100 in one hue, with the numbers unless it is large."""
    n_rows, n_columns = percentages.shape
    cell_width = min(max(2.4 / n_columns, 0.28), 0.7)
    cell_height = min(max(1.8 / n_rows, LINE_HEIGHT + 0.02), 0.5)
    colormap = mpl.colormaps["Blues"]
    legend = {
        f"{value}%": {"color": colormap(value / 100), "marker": "s", "markersize": 8, "linestyle": ""}
        for value in range(0, 101, 25)
    }
    is_annotated = percentages.size <= _MAX_ANNOTATED_CELLS
    size = (n_columns * (cell_width if is_annotated else LINE_HEIGHT), n_rows * cell_height)
    chart = Chart(x_axis, y_axis, size, legend=None if is_annotated else legend, notes=notes)
    panel = chart.panels[0]
    edges = [np.arange(count + 1) - 0.5 for count in (n_columns, n_rows)]
    panel.pcolormesh(*edges, percentages, cmap=colormap, vmin=0, vmax=100, edgecolors="white", linewidth=0.5)
    panel.spines[:].set_visible(False)
    for row, column in np.ndindex(percentages.shape) if is_annotated else ():
        value = percentages[row, column]
        text, color = "<1" if 0 < value <= 0.5 else f"{value:.0f}", "white" if value > 65 else BLACK
        panel.text(column, row, text, color=color, ha="center", va="center_baseline")
    return chart


def _scale_ticks(axis: Axis, length: float) -> np.ndarray:
    return np.interp(axis.ticks, axis.limits, (0, length))


def _arrange_legend(legend: Mapping[str, Style], width: float) -> list[tuple[float, int, str, Style]]:
    """Return the x position, line index, label and style of each entry, wrapped at `width`."""
    entries: list[tuple[float, int, str, Style]] = []
    x, line = _MARGIN, 0
    for text, style in legend.items():
        label = shorten_label(text, width - _SWATCH_WIDTH - 2 * _MARGIN)
        entry_width = _SWATCH_WIDTH + estimate_width(label)
        if entries and x + entry_width > width - _MARGIN:
            x, line = _MARGIN, line + 1
        entries.append((x, line, label, style))
        x += entry_width + 0.05
    return entries
