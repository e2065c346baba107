"""The figure of the decisions in one recording over time."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath

import numpy as np
from matplotlib.axes import Axes

from emorun.evaluation.speech_results import SpeechCandidate, SpeechResults
from emorun.features.mfcc import FRAME_SECONDS
from emorun.report.document import Figure, format_percent
from emorun.report.figure_axes import make_category_axis, make_numeric_axis
from emorun.report.figures import BLUE, LIGHT_GREY, ORANGE, Chart, Style, plot_segments
from emorun.tables.speech.scores import LevelPredictions

_TIME_STEP_COUNT = 1500  # finer than print resolves; bounds the size of the SVG
_PREFERRED_THRESHOLD = 0.9
_STYLES: dict[str, Style] = {
    name: {"color": color, "linewidth": width, "solid_capstyle": "butt"}
    for name, color, width in [("Label", LIGHT_GREY, 14), ("Rejected", ORANGE, 2.5), ("Accepted", BLUE, 8)]
}


def draw_timeline(
    results: SpeechResults, predictions: Mapping[SpeechCandidate, LevelPredictions], notes: Sequence[str]
) -> Figure:
    """Draw the recording with most speech, for the unreduced model and for the strongest reduction.

    Neither the recording nor the models are chosen by their scores.
    """
    dataset, frames = results.dataset, results.dataset.frames
    frame_files = dataset.frame_files
    file_index = np.bincount(frame_files).argmax()
    rows = np.flatnonzero(frame_files == file_index)
    rows = rows[np.argsort(dataset.frame_onsets[rows], kind="stable")]
    onsets = dataset.frame_onsets[rows]
    reduced = max(results.candidates, key=lambda candidate: candidate.reduction_rate)
    candidates = list(dict.fromkeys([results.candidates[0], reduced]))
    threshold = min(results.config.thresholds, key=lambda value: abs(value - _PREFERRED_THRESHOLD))
    accepted = [predictions[candidate].confidence[rows] >= threshold for candidate in candidates]
    chart = Chart(
        make_numeric_axis("Time (s)", [onsets[0], onsets[-1] + FRAME_SECONDS], 8),
        make_category_axis("", frames.class_names),
        (4.0, 0.26 * frames.n_classes),
        titles=[
            f"{candidate.format_name() if candidate.reduction_rate else 'unreduced'}: "
            f"{format_percent(is_accepted.mean())}% of frames accepted"
            for candidate, is_accepted in zip(candidates, accepted, strict=True)
        ],
        max_columns=1,
        legend=_STYLES | {"Label": _STYLES["Label"] | {"linewidth": 10}},
        notes=notes,
    )
    time_step = (np.ptp(onsets) + FRAME_SECONDS) / _TIME_STEP_COUNT
    for panel, candidate, is_accepted in zip(chart.panels, candidates, accepted, strict=True):
        y_pred = predictions[candidate].y_pred[rows]
        _plot_frames(panel, onsets, frames.y[rows], time_step, _STYLES["Label"])
        for name, mask in (("Rejected", ~is_accepted), ("Accepted", is_accepted)):
            _plot_frames(panel, onsets[mask], y_pred[mask], time_step, _STYLES[name])
    file_name = PurePath(dataset.file_names[file_index]).name
    caption = (
        f"Decisions in the recording with most speech, {file_name}, at a threshold of "
        f"{threshold:g}. Each frame is drawn in the row of its predicted class, so a mark outside the grey "
        "band disagrees with the label. Gaps hold no labelled speech."
    )
    return chart.render("timeline", caption)


def _plot_frames(
    panel: Axes, onsets: np.ndarray, classes: np.ndarray, time_step: float, style: Style
) -> None:
    """Draw frames in the rows `classes`, merging those of a row that lie within `time_step`."""
    if not len(onsets):
        return
    order = np.argsort(classes, kind="stable")
    onsets, classes = onsets[order], classes[order]
    is_separate = (np.diff(onsets) > FRAME_SECONDS + time_step) | (np.diff(classes) != 0)
    first, last = np.r_[True, is_separate], np.r_[is_separate, True]
    plot_segments(panel, onsets[first], classes[first], onsets[last] + FRAME_SECONDS, classes[last], style)
