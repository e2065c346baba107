"""Labelled intervals from a tier of a Praat TextGrid or an ELAN file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from emorun.core.errors import InputError, format_names, suggest_name
from emorun.core.limits import MAX_ANNOTATION_BYTES, check_limit
from emorun.readers.text import decode_text

ANNOTATION_SUFFIXES = (".TextGrid", ".textgrid", ".Textgrid", ".TEXTGRID", ".eaf", ".EAF")

_OTHER_PRAAT_SIGNATURES = (b"ooBinaryFile", b'"Praat chronological')
# Praat's long and short formats hold the same values: quoted texts and free-standing numbers. The rest,
# such as `xmin =`, `[1]` and `! a comment`, is skipped.
_TEXTGRID_TOKEN_PATTERN = re.compile(
    r'"(?P<text>(?:[^"]++|"")*+)"|![^\n]*|(?<![^\s=])(?P<number>[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)(?!\S)'
)
# A one-line label of the long format whose quotes are not doubled, as scripts write transcripts.
_UNESCAPED_LABEL_PATTERN = re.compile(r'(?m)^([ \t]*+text = ")(?!(?:[^"\n]|"")*+"?[ \t]*$)(.*)(?="[ \t]*$)')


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


def read_tier(path: Path, tier_name: str, media_name: str = "") -> list[Interval]:
    """Return the intervals of a tier that have a label, in order of time.

    Times count from the start of the recording with the file name `media_name`, and can be negative.
    """
    check_limit(path.stat().st_size, MAX_ANNOTATION_BYTES, f"{path}: the size in bytes", "Split the file.")
    if path.suffix.lower() == ".eaf":
        intervals = _read_elan_tier(path, tier_name, media_name)
    else:
        intervals = _read_textgrid_tier(path, tier_name)
    return sorted(
        Interval(start, end, " ".join(label.split())) for start, end, label in intervals if label.strip()
    )


@contextmanager
def _report_damage(path: Path, program: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except Exception as error:  # pympi raises arbitrary types, including Exception itself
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
    content = path.read_bytes()
    if content.startswith(_OTHER_PRAAT_SIGNATURES):
        raise InputError(
            f"{path}: Praat's binary and chronological formats are not supported. Open it in Praat, and "
            "choose Save > Save as text file."
        )
    text = re.sub(r"\r\n?", "\n", decode_text(content, str(path)))
    with _report_damage(path, "Praat"):
        try:
            tiers = list(_parse_textgrid(text))
        except ValueError:
            text = _UNESCAPED_LABEL_PATTERN.sub(lambda match: match[1] + match[2].replace('"', '""'), text)
            tiers = list(_parse_textgrid(text))
    _, intervals = tiers[_match_tier(path, tier_name, [name for name, _ in tiers])]
    if intervals is None:
        raise InputError(f"{path}: tier {tier_name!r} holds points, not intervals. Choose an interval tier.")
    return intervals


def _parse_textgrid(text: str) -> Iterator[tuple[str, list[Interval] | None]]:
    """Yield the name and intervals of each tier; None for a tier of points.

    praatio and pympi drop the sign of a negative time, or fail on one with an exponent.
    """
    tokens = (match for match in _TEXTGRID_TOKEN_PATTERN.finditer(text) if match.lastgroup)

    def read_value(kind: str) -> str:
        match = next(tokens, None)
        if match is None or match[kind] is None:
            line_number = text.count("\n", 0, match.start() if match else len(text)) + 1
            raise ValueError(f"truncated or damaged at line {line_number}, where a {kind} is expected")
        return match[kind].replace('""', '"')

    def read_numbers(count: int) -> list[float]:
        return [float(read_value("number")) for _ in range(count)]

    _, object_class = read_value("text"), read_value("text")
    if not object_class.startswith("TextGrid"):
        raise ValueError(f"its object class is {object_class!r}, not 'TextGrid'")
    for _ in range(int(read_numbers(3)[-1])):  # after the start and end
        has_intervals, name = read_value("text") == "IntervalTier", read_value("text")
        entries = [
            (read_numbers(2 if has_intervals else 1), read_value("text"))
            for _ in range(int(read_numbers(3)[-1]))
        ]
        yield (
            name,
            [Interval(times[0], times[1], label) for times, label in entries] if has_intervals else None,
        )
    if surplus := next(tokens, None):
        raise ValueError(
            f"line {text.count(chr(10), 0, surplus.start()) + 1} lies past the stated size of its tier"
        )


def _read_elan_tier(path: Path, tier_name: str, media_name: str) -> list[Interval]:
    from pympi.Elan import Eaf

    with _report_damage(path, "ELAN"):
        document = Eaf(str(path), suppress_version_warning=True)
        origin = _find_time_origin(path, document.media_descriptors, media_name)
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
    return [
        Interval((span[0] + origin) / 1000, (span[1] + origin) / 1000, labels[key])
        for key, span in spans.items()
        if span
    ]


def _find_time_origin(path: Path, descriptors: list[dict[str, str]], media_name: str) -> int:
    """Return the time in the recording, in ms, at which ELAN's timeline starts.

    Each linked file has its own. The recording is the one of its name, else of its stem, else the audio.
    """
    media = PurePosixPath(media_name.casefold())
    origins_by_rank: dict[int, set[int]] = {}
    for descriptor in descriptors:
        url = descriptor.get("MEDIA_URL") or descriptor.get("RELATIVE_MEDIA_URL") or ""
        linked = PurePosixPath(unquote(url).replace("\\", "/").casefold())
        is_audio = (descriptor.get("MIME_TYPE") or "").startswith("audio")
        has_stem = linked.stem == media.stem
        rank = [linked.name == media.name, has_stem and is_audio, has_stem, is_audio, True].index(True)
        origins_by_rank.setdefault(rank, set()).add(int(descriptor.get("TIME_ORIGIN") or 0))
    origins = origins_by_rank[min(origins_by_rank)] if descriptors else {0}
    if len(origins) > 1:
        raise InputError(
            f"{path}: its linked files differ in TIME_ORIGIN ({format_names(sorted(origins))} ms), and none "
            f"is named {media_name}. Link that recording in ELAN."
        )
    return origins.pop()


def _find_elan_span(document: Any, key: str) -> tuple[int, int] | None:
    """Follow references to a time-aligned annotation, in ms; pympi's own lookup fails below a child tier."""
    for _ in document.tiers:
        aligned, references = document.tiers[document.annotations[key]][:2]
        if key in aligned:
            start, end = (document.timeslots[slot] for slot in aligned[key][:2])
            return None if start is None or end is None else (start, end)
        key, _, previous_key, _ = references[key]
        if previous_key:  # a symbolic subdivision
            break
    return None
