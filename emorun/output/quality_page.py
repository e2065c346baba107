"""quality.html: each recording's signals with the events detected in them, and the missing values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emorun.output.document import Block, Figure, Heading, Paragraph, Report, TextTable
from emorun.output.figure_axes import make_numeric_axis
from emorun.output.figures import BLUE, LIGHT_GREY, VERMILION, Chart, plot_line, use_figure_settings
from emorun.readers.recordings.signal import Signal

_MAX_BINS = 400
_MAX_MARKERS = 300
_MAX_LISTED_PROBLEMS = 20
_EXCERPT_SECONDS = {"ecg": 8, "ppg": 8, "icg": 8, "bp": 8, "resp": 60, "co2": 60, "eda": 120}
_TRACE_STYLE = {"color": BLUE, "linewidth": 0.6}
_MARKER_STYLE = {"color": VERMILION, "marker": "o", "markersize": 2.5, "linestyle": "none"}


def draw_signal(
    name: str, signal_type: str, signal: Signal, event_name: str, event_times: np.ndarray, windows: np.ndarray
) -> list[Figure]:
    """Return the whole signal and, if it is too long to show its events, an excerpt from its first window."""
    spans = [(signal.start_time, signal.end_time)]
    seconds = _EXCERPT_SECONDS.get(signal_type, np.inf)
    if signal.end_time - signal.start_time > 2 * seconds:
        start = float(np.clip(windows[0, 0], signal.start_time, signal.end_time - seconds))
        spans.append((start, start + seconds))
    events = f", with the detected {event_name} ({len(event_times):,})" * bool(event_name)
    captions = [
        f"{signal_type}, {signal.sampling_rate:g} Hz{events}. Measured windows are shaded.",
        f"{signal_type}: an excerpt.",
    ]
    with use_figure_settings():
        charts = [_draw_span(signal_type, signal, *span, event_times, windows) for span in spans]
        return [
            chart.render(f"{name}-{signal_type}-{index}", captions[index])
            for index, chart in enumerate(charts)
        ]


def build_quality_report(figures: dict[str, Sequence[Figure]], quality: pd.DataFrame, finding: str) -> Report:
    """`figures` holds the figures of each recording, by its name in `quality`."""
    blocks: list[Block] = []
    for name, recording_figures in figures.items():
        problems = quality[quality["file"] == name]
        counts = (
            problems.groupby(["channel", "feature", "problem"], sort=False).size().head(_MAX_LISTED_PROBLEMS)
        )
        rows = [[*key, str(count) if key[1] else "–"] for key, count in counts.items()]
        table = TextTable(
            "Problems and assumptions",
            ["channel", "feature", "problem", "windows"],
            rows,
            "quality.csv has every row.",
        )
        blocks += [
            Heading(name),
            table if rows else Paragraph("Every value was measured."),
            *recording_figures,
        ]
    return Report("Signal quality", finding, blocks, (), ())


def _draw_span(
    signal_type: str, signal: Signal, start: float, end: float, event_times: np.ndarray, windows: np.ndarray
) -> Chart:
    samples = signal.get_slice(start, end)
    values = signal.values[samples]
    values = np.linalg.norm(values, axis=1) if values.ndim > 1 else values
    values = np.where(np.abs(values) < 1e100, values, np.nan)
    # The extremes of each bin keep narrow peaks visible.
    firsts = np.arange(0, len(values), max(1, len(values) // _MAX_BINS))
    extremes = np.column_stack([np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)]).ravel()
    y_axis = make_numeric_axis(
        signal.unit or signal_type, np.nan_to_num(extremes, nan=np.nan_to_num(np.fmax.reduce(extremes))), 3
    )
    chart = Chart(make_numeric_axis("time (s)", [start, end], 10), y_axis, (7.5, 0.9))
    [panel] = chart.panels
    spans = [
        (first, last - first)
        for first, last in windows[:_MAX_MARKERS].tolist()
        if first < end and last > start
    ]
    panel.broken_barh(
        spans, (y_axis.limits[0], np.ptp(y_axis.limits)), color=LIGHT_GREY, linewidth=0, zorder=-1
    )
    plot_line(panel, signal.convert_to_times(samples.start + firsts).repeat(2), extremes, _TRACE_STYLE)
    times = event_times[(event_times >= start) & (event_times < end)]
    if len(times) <= _MAX_MARKERS:
        indices = ((times - signal.start_time) * signal.sampling_rate).round().astype(
            np.int64
        ) - samples.start
        plot_line(panel, times, values.take(indices, mode="clip"), _MARKER_STYLE)
    return chart
