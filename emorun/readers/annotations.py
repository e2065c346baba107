"""Labelled intervals from a tier of a Praat TextGrid or an ELAN file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from emorun.errors import InputError, suggest_name
from emorun.limits import MAX_ANNOTATION_BYTES, check_limit
from emorun.readers.text import decode_text

ANNOTATION_SUFFIXES = (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID", ".eaf", ".EAF")

# A tier's class, name, start, end and size, in the long or the short format.
_TIER_SIZE_PATTERN = re.compile(r'"(?:Interval|Text)Tier"\s*\n.*\n.*\n.*\n\D{0,60}(\d{1,9})')


class Interval(NamedTuple):
    start: float  # s
    end: float
    label: str


def find_annotation_file(audio_path: Path) -> Path:
    """Return the TextGrid or, failing that, the ELAN file that has the name of the recording."""
    for suffix in ANNOTATION_SUFFIXES:
        if (path := audio_path.with_suffix(suffix)).is_file():
            return path
    raise InputError(f"{audio_path}: no annotation file. Put {audio_path.stem}.TextGrid or .eaf beside it.")


def read_tier(path: Path, tier_name: str) -> list[Interval]:
    """Return the intervals of a tier that have a label, in order of time."""
    check_limit(path.stat().st_size, MAX_ANNOTATION_BYTES, f"{path}: the size in bytes", "Split the file.")
    read_intervals = _read_elan_tier if path.suffix.lower() == ".eaf" else _read_textgrid_tier
    return sorted(
        Interval(start, end, " ".join(label.split()))
        for start, end, label in read_intervals(path, tier_name)
        if label.strip()
    )


@contextmanager
def _report_damage(path: Path, program: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # both parsers raise arbitrary types, including Exception itself
        raise InputError(
            f"{path}: not a readable {program} text file ({type(error).__name__}: {str(error)[:100]}). "
            f"Open it in {program} and save it again."
        ) from error


def _match_tier(path: Path, tier_name: str, names: Sequence[str]) -> int:
    """Return the index of the tier with this name or, failing that, with this name in another case."""
    matches = [index for index, name in enumerate(names) if name == tier_name] or [
        index for index, name in enumerate(names) if name.strip().casefold() == tier_name.strip().casefold()
    ]
    if not matches:
        raise InputError(
            f"{path}: no tier {tier_name!r} (audio.annotation_tier). {suggest_name(tier_name, names)}"
        )
    if len(matches) > 1:
        raise InputError(f"{path}: {len(matches)} tiers are named {tier_name!r}. Rename all but one.")
    return matches[0]


def _read_textgrid_tier(path: Path, tier_name: str) -> list[Interval]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    # The parser drops a last interval that no line break follows.
    text = re.sub(r"\r\n?", "\n", decode_text(path.read_bytes(), str(path))) + "\n"
    with _report_damage(path, "Praat"):
        tiers = parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
        index = _match_tier(path, tier_name, [tier["name"] for tier in tiers])
        if tiers[index]["class"] != "IntervalTier":
            raise InputError(
                f"{path}: tier {tier_name!r} holds points, not intervals. Choose an interval tier."
            )
        intervals = [
            Interval(float(start), float(end), label) for start, end, label in tiers[index]["entries"]
        ]
    # It also stops silently at damage, so the count in the tier's header is checked.
    sizes = _TIER_SIZE_PATTERN.findall(text)
    if len(sizes) == len(tiers) and len(intervals) < int(sizes[index]):
        raise InputError(
            f"{path}: tier {tier_name!r} is truncated or damaged after {len(intervals)} of {sizes[index]} "
            "intervals. Save it again in Praat."
        )
    return intervals


def _read_elan_tier(path: Path, tier_name: str) -> list[Interval]:
    from pympi.Elan import Eaf

    with _report_damage(path, "ELAN"):
        document = Eaf(str(path), suppress_version_warning=True)
        names = list(document.tiers)
        aligned, references = document.tiers[names[_match_tier(path, tier_name, names)]][:2]
        labels = {key: value[2] for key, value in aligned.items()}
        labels |= {key: value[1] for key, value in references.items()}
        spans = {key: _find_elan_span(document, key) for key, label in labels.items() if label.strip()}
    if unaligned := [key for key, span in spans.items() if span is None]:
        raise InputError(
            f"{path}: annotation {labels[unaligned[0]]!r} of tier {tier_name!r} has no times of its own. "
            "Align it in ELAN, or choose a time-aligned tier."
        )
    return [Interval(*span, labels[key]) for key, span in spans.items() if span]


def _find_elan_span(document: Any, key: str) -> tuple[float, float] | None:
    """Follow references to a time-aligned annotation; pympi's own lookup fails below a child tier."""
    for _ in document.tiers:
        aligned, references = document.tiers[document.annotations[key]][:2]
        if key in aligned:
            start, end = (document.timeslots[slot] for slot in aligned[key][:2])
            return None if start is None or end is None else (start / 1000, end / 1000)
        key, _, previous_key, _ = references[key]
        if previous_key:  # a symbolic subdivision
            break
    return None
