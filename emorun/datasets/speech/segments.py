"""Labelled segments of recordings, and the rule that no audio belongs to two of them."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from emorun.core.dataset import Exclusion
from emorun.core.errors import InputError
from emorun.features.mfcc import FRAME_SECONDS
from emorun.readers.audio import MAX_FREQUENCY

# Times that were rounded when they were typed or exported may be off by this much.
TIME_TOLERANCE_SECONDS = FRAME_SECONDS


@dataclass(frozen=True)
class Segment:
    """A span of a recording that has one speaker and one label."""

    file_name: str  # as the user wrote it, or relative to the directory
    speaker: str
    label: str
    true_label: str = ""
    stimulus: str = ""
    trial: str = ""  # segments of a speaker and stimulus that share it are never separated
    start: float = 0.0  # s
    end: float = math.inf  # the end of the file, until its duration is known
    is_whole_file: bool = True
    row_number: int = 0  # data row of the manifest, or position in the directory listing, from 1
    location: str = ""  # manifest row, for messages

    @property
    def name(self) -> str:
        return self.file_name if self.is_whole_file else f"{self.file_name} at {self.start:.10g} s"

    def make_exclusion(self, reason: str) -> Exclusion:
        return Exclusion("file" if self.is_whole_file else "segment", self.name, reason)

    def format_error(self, message: object) -> str:
        return f"{self.location}: {message}" if self.location else str(message)


@dataclass(frozen=True)
class Recording:
    """The segments of one file, and a picklable function that returns its signal."""

    read_signal: Callable[[], np.ndarray]
    duration: float  # s
    segments: tuple[Segment, ...]
    path: Path | None = None  # None for a synthetic recording
    max_frequency: float = MAX_FREQUENCY  # Hz; the upper edge of the signal's band


@dataclass
class LoadDiagnostics:
    """What the steps of loading report. Errors are collected, so that one message lists them all."""

    errors: list[str] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def raise_errors(self) -> None:
        if len(errors := list(dict.fromkeys(self.errors))) > 1:
            raise InputError("\n  ".join([f"{len(errors)} errors in the speech input:", *errors]))
        if errors:
            raise InputError(errors[0])


def remove_overlaps(segments: Iterable[Segment], diagnostics: LoadDiagnostics) -> tuple[Segment, ...]:
    """Give audio that segments of one file share to the earliest, so that it cannot lie in two folds."""
    kept: list[Segment] = []
    for segment in sorted(segments, key=lambda segment: (segment.start, -segment.end)):
        if not kept or segment.start >= kept[-1].end:
            kept.append(segment)
            continue
        previous = kept[-1]
        overlap = min(previous.end, segment.end) - segment.start
        if overlap > TIME_TOLERANCE_SECONDS and _is_contradiction(previous, segment):
            message = (
                f"{segment.name} (speaker {segment.speaker}, {segment.label}) shares {overlap:.3g} s with "
                f"{previous.location or previous.name} (speaker {previous.speaker}, {previous.label}). "
                "Remove one of them, or correct onset and duration."
            )
            diagnostics.errors.append(segment.format_error(message))
        elif segment.end <= previous.end:
            reason = f"its audio is already part of {previous.location or previous.name}"
            diagnostics.exclusions.append(segment.make_exclusion(reason))
        else:
            if overlap > TIME_TOLERANCE_SECONDS:
                reason = f"only its first {overlap:.3g} s, which are already part of an earlier segment"
                diagnostics.exclusions.append(segment.make_exclusion(reason))
            kept.append(replace(segment, start=previous.end, is_whole_file=False))
    return tuple(kept)


def _is_contradiction(first: Segment, second: Segment) -> bool:
    """Two speakers may talk at once, but one speaker has one label, and one span one speaker."""
    if first.speaker == second.speaker:
        return first.label != second.label
    return (first.start, first.end) == (second.start, second.end)
