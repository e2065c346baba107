"""The recordings that audio settings describe, checked before their features are computed."""

import math
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from emorun.config.audio import AudioSettings
from emorun.config.base import SYNTHETIC_PATH
from emorun.core.dataset import Exclusion
from emorun.core.errors import InputError, format_names, suggest_name
from emorun.datasets.speech import synthetic as synthetic_speech
from emorun.datasets.speech.directory import list_audio_files, parse_file_names
from emorun.datasets.speech.segments import (
    TIME_TOLERANCE_SECONDS,
    LoadDiagnostics,
    Recording,
    Segment,
    remove_overlaps,
)
from emorun.features.mfcc import get_min_frequency
from emorun.readers.annotations import find_annotation_file, read_tier
from emorun.readers.audio import AUDIO_SUFFIXES, MAX_FREQUENCY, AudioInfo, read_audio, read_audio_info
from emorun.readers.audio_decoders import check_decoder

MIN_SAMPLING_RATE = 4000  # Hz


def list_recordings(settings: AudioSettings, diagnostics: LoadDiagnostics) -> list[Recording]:
    """Return the recordings of the selected speakers, or raise one error that lists every invalid row."""
    if settings.path == SYNTHETIC_PATH:
        diagnostics.notes.append(synthetic_speech.NOTE)
        speakers = _match_speakers(list(synthetic_speech.SPEAKERS), settings)
        return [synthetic_speech.make_recording(speaker) for speaker in speakers]

    directory, segments = _list_segments(settings, diagnostics)
    spellings: dict[tuple[str, str], str] = {}
    segments = [_unify_spelling(segment, spellings) for segment in segments]
    selected = set(_match_speakers(list(dict.fromkeys(segment.speaker for segment in segments)), settings))
    segments_by_path = defaultdict(list)
    for segment in segments:
        if segment.speaker in selected:
            segments_by_path[resolve_file(directory, segment.file_name)].append(segment)

    files = []
    for path, file_segments in segments_by_path.items():
        check_decoder(path)
        try:
            labelled = _label_segments(path, file_segments, settings.annotation_tier, diagnostics)
            if not labelled:
                continue
            info = _check_sampling_rate(path, read_audio_info(path))
        except InputError as error:
            diagnostics.errors.extend(segment.format_error(error) for segment in file_segments)
            continue
        bounded = [
            _unify_spelling(item, spellings) for item in bound_segments(labelled, info.duration, diagnostics)
        ]
        if bounded:
            # `a.wav` and `./a.wav` are one recording.
            name = bounded[0].file_name
            kept = tuple(replace(item, file_name=name) for item in remove_overlaps(bounded, diagnostics))
            files.append((path, info, kept))
    diagnostics.raise_errors()
    max_frequency = _choose_band({kept[0].file_name: info for _, info, kept in files}, diagnostics)
    return [
        Recording(partial(read_audio, path, max_frequency), info.duration, kept, path, max_frequency)
        for path, info, kept in files
    ]


def _check_sampling_rate(path: Path, info: AudioInfo) -> AudioInfo:
    if info.sampling_rate < MIN_SAMPLING_RATE:
        raise InputError(
            f"{path}: the sampling rate is {info.sampling_rate:,} Hz, below the {MIN_SAMPLING_RATE:,} Hz "
            "that speech needs. Remove the file."
        )
    return info


def _choose_band(infos: dict[str, AudioInfo], diagnostics: LoadDiagnostics) -> float:
    """Return the upper edge of the band that all files have. A wider one would reveal the sampling rate."""
    max_frequency = min((info.max_frequency for info in infos.values()), default=MAX_FREQUENCY)
    if max_frequency < MAX_FREQUENCY:
        names = [name for name, info in infos.items() if info.max_frequency == max_frequency]
        examples = f" ({format_names(names, 3)})" if len(names) < len(infos) else ""
        diagnostics.notes.append(
            f"All recordings were analysed up to {max_frequency:,.0f} Hz, because the sampling rate of "
            f"{len(names):,} of {len(infos):,}{examples} was {infos[names[0]].format_sampling_rate()}."
        )
    if min_frequency := get_min_frequency(max_frequency):
        diagnostics.notes.append(f"Mel bands started at {min_frequency:.0f} Hz, as the telephone band does.")
    return max_frequency


def bound_segments(
    segments: Iterable[Segment], duration: float, diagnostics: LoadDiagnostics
) -> list[Segment]:
    """End the segments within a file of `duration` seconds, and report those that lie past it."""
    bounded = []
    for segment in segments:
        last_time = segment.start if math.isinf(segment.end) else segment.end
        if duration == 0:
            diagnostics.exclusions.append(segment.make_exclusion("the recording is empty"))
        elif last_time > duration + TIME_TOLERANCE_SECONDS:
            message = (
                f"the segment of {segment.name} reaches {last_time:.10g} s, past the end of the file "
                f"({duration:.3f} s). Correct its times, which are in seconds."
            )
            diagnostics.errors.append(segment.format_error(message))
        else:
            bounded.append(
                replace(segment, start=min(segment.start, duration), end=min(segment.end, duration))
            )
    return bounded


def _list_segments(settings: AudioSettings, diagnostics: LoadDiagnostics) -> tuple[Path, list[Segment]]:
    """Return the directory that file names are relative to, and the segments."""
    path = settings.path
    if path.is_dir():
        return path, parse_file_names(list_audio_files(path, diagnostics), settings, diagnostics)
    if not path.exists():
        raise InputError(f"{path}: not found. Set audio.path to a manifest or a directory of recordings.")
    if path.suffix.lower() in AUDIO_SUFFIXES:
        if not settings.annotation_tier:
            raise InputError(f"{path}: a single recording has no labels. Set audio.annotation_tier.")
        return path.parent, parse_file_names([path.name], settings, diagnostics)
    if settings.filename_pattern:
        raise InputError(f"{path}: audio.filename_pattern applies to a directory, not a manifest. Remove it.")

    from emorun.datasets.speech.manifest import read_manifest  # imports pandas

    required_columns = ("file", "speaker") if settings.annotation_tier else ("file", "speaker", "label")
    return path.parent, read_manifest(path, required_columns, diagnostics)


def _match_speakers(speakers: list[str], settings: AudioSettings) -> list[str]:
    """Return those of `speakers` that `settings` selects, whatever their letter case."""
    known = {speaker.casefold() for speaker in speakers}
    for name in settings.speakers or ():
        if name.casefold() not in known:
            raise InputError(
                f"{settings.path}: no speaker {name!r} (audio.speakers). {suggest_name(name, speakers)}"
            )
    selected = {name.casefold() for name in settings.speakers or speakers}
    return [speaker for speaker in speakers if speaker.casefold() in selected]


def _unify_spelling(segment: Segment, spellings: dict[tuple[str, str], str]) -> Segment:
    """Give names that differ only in letter case their first spelling, which `spellings` records."""

    def get_spelling(kind: str, text: str) -> str:
        return spellings.setdefault((kind, text.casefold()), text)

    return replace(
        segment,
        speaker=get_spelling("speaker", segment.speaker),
        label=get_spelling("label", segment.label),
        true_label=get_spelling("label", segment.true_label),
        stimulus=get_spelling("stimulus", segment.stimulus),
    )


def resolve_file(directory: Path, file_name: str) -> Path:
    """Return one path for all spellings of a file. A symbolic link keeps its own annotation file."""
    return Path(os.path.normpath(directory / os.path.expanduser(file_name.replace("\\", "/"))))  # noqa: PTH111


def _label_segments(
    path: Path, segments: list[Segment], tier: str | None, diagnostics: LoadDiagnostics
) -> list[Segment]:
    """Return the segments that have a label or, with a `tier`, its intervals within `segments`."""
    if not tier:
        diagnostics.exclusions.extend(item.make_exclusion("no label") for item in segments if not item.label)
        return [segment for segment in segments if segment.label]
    if not path.is_file():
        return segments  # read_audio_info reports it
    annotation_path = find_annotation_file(path)
    intervals = read_tier(annotation_path, tier, path.name)
    diagnostics.exclusions.extend(
        Exclusion(
            "segment", f"{segments[0].file_name} at {start:.10g} s", "it ends before the recording starts"
        )
        for start, end, _ in intervals
        if end <= 0
    )
    labelled = []
    for segment in segments:
        parts = [
            replace(
                segment,
                label=label,
                start=max(start, segment.start),
                end=min(end, segment.end),
                is_whole_file=False,
                location=f"{annotation_path}, tier {tier!r}, interval at {start:.10g} s",
            )
            for start, end, label in intervals
            if start < segment.end and end > segment.start
        ]
        if not parts:
            diagnostics.exclusions.append(segment.make_exclusion(f"no labelled interval in tier {tier!r}"))
        labelled.extend(parts)
    return labelled
