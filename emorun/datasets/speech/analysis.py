"""Reads each recording once, detects its speech, and computes the features of its segments."""

import hashlib
import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from emorun.config.audio import AudioSettings
from emorun.core.errors import InputError, format_names
from emorun.datasets.speech.recordings import bound_segments, list_recordings
from emorun.datasets.speech.segments import TIME_TOLERANCE_SECONDS, LoadDiagnostics, Recording, Segment
from emorun.engine.tasks import Arrays, Task
from emorun.features.mfcc import FRAME_SECONDS, HOP_LENGTH, HOP_SECONDS, detect_speech, split_frames
from emorun.readers.audio import SAMPLING_RATE

TaskRunner = Callable[[str, Sequence[Task]], list[Arrays]]

_BATCH_SECONDS = 120.0  # of audio per task


@dataclass(frozen=True)
class Extractor:
    """A picklable function of a segment's signal, whether each frame is speech, and the band's upper edge."""

    compute_features: Callable[[np.ndarray, np.ndarray, float], np.ndarray]
    relative_cost: float  # rough CPU seconds per second of audio


@dataclass(frozen=True)
class AnalysedSegment:
    segment: Segment
    features: np.ndarray
    frame_onsets: np.ndarray  # of the speech frames, in seconds from the start of the file
    max_frequency: float  # Hz


@dataclass
class _Originals:
    """The segments that were kept so far, by digests of their audio."""

    by_segment: dict[bytes, Segment] = field(default_factory=dict)
    by_recording: dict[bytes, list[list[Segment]]] = field(default_factory=dict)  # of each copy, by time


def analyse_segments(
    settings: AudioSettings,
    extractor: Extractor,
    diagnostics: LoadDiagnostics,
    run_tasks: TaskRunner | None = None,
) -> list[AnalysedSegment]:
    """Return the segments that hold speech, in the order of the input. The others are excluded."""
    batches = list(_batch_recordings(list_recordings(settings, diagnostics)))
    tasks = [
        Task(
            _analyse_batch, (batch, extractor), extractor.relative_cost * sum(item.duration for item in batch)
        )
        for batch in batches
    ]
    results = run_tasks("Speech features", tasks) if run_tasks else [t.function(*t.arguments) for t in tasks]
    analysed: list[AnalysedSegment] = []
    originals = _Originals()
    for batch, arrays in zip(batches, results, strict=True):
        for index, recording in enumerate(batch):
            analysed.extend(_collect_segments(recording, arrays, str(index), originals, diagnostics))
    diagnostics.raise_errors()
    if not analysed:
        reasons = format_names((f"{item.name} ({item.reason})" for item in diagnostics.exclusions), 5)
        raise InputError(
            f"{settings.path}: no labelled speech is left. Check the recordings. Excluded: {reasons}."
        )
    return sorted(analysed, key=lambda item: (item.segment.row_number, item.segment.start))


def _batch_recordings(recordings: list[Recording]) -> Iterator[list[Recording]]:
    batch: list[Recording] = []
    seconds = 0.0
    for recording in recordings:
        batch.append(recording)
        seconds += recording.duration
        if seconds >= _BATCH_SECONDS or recording is recordings[-1]:
            yield batch
            batch, seconds = [], 0.0


def _analyse_batch(recordings: list[Recording], extractor: Extractor) -> Arrays:
    """Return arrays named `<recording index>.<name>` and `<recording index>.<segment index>.<name>`."""
    return {
        f"{index}.{name}": array
        for index, recording in enumerate(recordings)
        for name, array in _analyse_recording(recording, extractor)
    }


def _analyse_recording(recording: Recording, extractor: Extractor) -> Iterator[tuple[str, np.ndarray]]:
    try:
        signal = recording.read_signal()
    except InputError as error:
        yield "error", np.array(str(error))
        return
    yield "duration", np.array(len(signal) / SAMPLING_RATE)
    yield "digest", (digest := _hash_samples(signal))
    is_speech = detect_speech(signal)
    for index, segment in enumerate(recording.segments):
        # Frames lie on the grid of the file and wholly within the segment: no two segments share a sample.
        first_frame = -(-round(segment.start * SAMPLING_RATE) // HOP_LENGTH)
        samples = signal[first_frame * HOP_LENGTH : round(segment.end * SAMPLING_RATE)]
        is_segment_speech = is_speech[first_frame : first_frame + len(split_frames(samples))]
        if not len(is_segment_speech):
            yield f"{index}.reason", np.array(f"too short to hold a frame of {FRAME_SECONDS * 1000:.0f} ms")
        elif not is_segment_speech.any():
            yield f"{index}.reason", np.array("silent: no frame reaches the speech threshold")
        else:
            features = extractor.compute_features(samples, is_segment_speech, recording.max_frequency)
            yield f"{index}.features", features
            yield f"{index}.onsets", (first_frame + np.flatnonzero(is_segment_speech)) * HOP_SECONDS
            yield f"{index}.digest", digest if len(samples) == len(signal) else _hash_samples(samples)


def _hash_samples(samples: np.ndarray) -> np.ndarray:
    return np.frombuffer(hashlib.sha256(samples.data).digest(), np.uint8)


def _collect_segments(
    recording: Recording, arrays: Arrays, prefix: str, originals: _Originals, diagnostics: LoadDiagnostics
) -> Iterator[AnalysedSegment]:
    """Yield the usable segments. They are added to `originals`."""
    if (error := arrays.get(f"{prefix}.error")) is not None:
        diagnostics.errors.extend(segment.format_error(error) for segment in recording.segments)
        return
    # A truncated compressed file is shorter than its header states.
    duration = float(arrays[f"{prefix}.duration"])
    copies = originals.by_recording.setdefault(arrays[f"{prefix}.digest"].tobytes(), [])
    kept = []
    for index, listed in enumerate(recording.segments):
        key = f"{prefix}.{index}"
        open_ended = replace(listed, end=math.inf) if listed.is_whole_file else listed
        for segment in bound_segments([open_ended], duration, diagnostics):
            if (reason := arrays.get(f"{key}.reason")) is not None:
                diagnostics.exclusions.append(segment.make_exclusion(str(reason)))
            elif original := originals.by_segment.get(digest := arrays[f"{key}.digest"].tobytes()):
                _report_copy(segment, original, diagnostics)
            elif original := _find_overlap(segment, copies):
                overlap = f"it overlaps {original.name} (speaker {original.speaker}), in an identical file"
                diagnostics.exclusions.append(segment.make_exclusion(overlap))
            else:
                originals.by_segment[digest] = segment
                kept.append(segment)
                features, onsets = arrays[f"{key}.features"], arrays[f"{key}.onsets"]
                yield AnalysedSegment(segment, features, onsets, recording.max_frequency)
    if kept:
        copies.append(kept)


def _find_overlap(segment: Segment, copies: list[list[Segment]]) -> Segment | None:
    """Return a segment of `copies` that shares more than rounding with `segment`."""
    for others in copies:
        index = bisect_right(others, segment.start + TIME_TOLERANCE_SECONDS, key=lambda other: other.end)
        if index < len(others) and others[index].start < segment.end - TIME_TOLERANCE_SECONDS:
            return others[index]
    return None


def _report_copy(segment: Segment, original: Segment, diagnostics: LoadDiagnostics) -> None:
    """Exclude a copy. Under another speaker it is an error, since both ids may be one person."""
    if segment.speaker == original.speaker:
        reason = f"its audio is identical to {original.name} ({original.label})"
        diagnostics.exclusions.append(segment.make_exclusion(reason))
        return
    message = (
        f"the audio of {segment.name} (speaker {segment.speaker}) is identical to {original.name} (speaker "
        f"{original.speaker}). Give one person one speaker id, or remove the copy."
    )
    diagnostics.errors.append(segment.format_error(message))
