"""The ticks and labels of figure axes. Widths are inches."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

FONT_SIZE = 9
_MAX_LABEL_WIDTH = 1.7


def estimate_width(text: str) -> float:
    """Return an upper estimate of the width of `text` in the display font."""

    def estimate_em_width(character: str) -> float:
        if character in "mwMW%@…" or unicodedata.east_asian_width(character) in "WF":
            return 1.0
        if character in " .,:;()[]/-fijlrt":
            return 0.34
        return 0.74 if character.isupper() or not character.isascii() else 0.58

    return sum(map(estimate_em_width, text)) * FONT_SIZE / 72


def shorten_label(text: str, max_width: float = _MAX_LABEL_WIDTH) -> str:
    """Return `text` as one line that is valid in XML, abbreviated in the middle to fit `max_width`."""
    text = "".join(character if character.isprintable() else " " for character in text)
    label, length = text, min(len(text) // 2, 60)
    while length and estimate_width(label) > max_width:
        label = f"{text[:length]}…{text[-length:]}"
        length -= 1
    return label


@dataclass(frozen=True)
class Axis:
    title: str
    limits: tuple[float, float]
    ticks: Sequence[float]
    labels: Sequence[str]
    is_categorical: bool = False


def make_numeric_axis(
    title: str,
    values: Any,
    max_intervals: int = 5,
    *,
    is_integer: bool = False,
    upper_bound: float = math.inf,
) -> Axis:
    """Return an axis with round ticks that covers the finite `values`. It crosses 0 only if they do."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    lower_bound = 0 if low >= 0 else -math.inf
    if low == high:
        low, high = max(low - 1, lower_bound), min(high + 1, upper_bound)
    padding = 0.05 * (high - low)
    limits = low - padding, high + padding
    locator = MaxNLocator(max_intervals, steps=[1, 2, 2.5, 5, 10], integer=is_integer)
    ticks = [float(tick) for tick in locator.tick_values(low, high)]
    ticks = [tick for tick in ticks if max(limits[0], lower_bound) <= tick <= min(limits[1], upper_bound)]
    ticks = ticks or [float(low)]
    return Axis(title, limits, ticks, [f"{tick:,.10g}" for tick in ticks])


def make_percent_axis(title: str, percentages: Any, max_intervals: int = 5) -> Axis:
    return make_numeric_axis(f"{title} (%)", percentages, max_intervals, is_integer=True, upper_bound=100)


def make_category_axis(title: str, names: Sequence[str]) -> Axis:
    """Return an axis with `names` at 0, 1, …, from the left or from the top. Labels stay distinct."""
    labels = [shorten_label(name) for name in names]
    if len(set(labels)) < len(set(names)):
        labels = [shorten_label(name, 2 * _MAX_LABEL_WIDTH) for name in names]
    if len(set(labels)) < len(set(names)):
        labels = [f"{shorten_label(name)} #{index + 1}" for index, name in enumerate(names)]
    return Axis(title, (-0.5, len(names) - 0.5), range(len(names)), labels, is_categorical=True)
