"""Applies a trained model to recordings, and lays its predictions on a timeline."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.core.errors import InputError, suggest_name
from emorun.datasets.speech.directory import UNSUPPORTED_FORMAT
from emorun.datasets.speech.loader import FRAME_SECONDS, load_speech_frames
from emorun.datasets.speech.segments import LoadDiagnostics, Segment
from emorun.datasets.speech.units import LEVELS, WINDOW_SECONDS, compute_window_indices
from emorun.datasets.speech.unlabelled import list_unlabelled_segments
from emorun.features.mfcc import MIN_ENERGY, compute_log_band_energies, make_mel_filters
from emorun.models.svm import FittedSvm
from emorun.readers.audio import MAX_FREQUENCY
from emorun.readers.audio_band import PASS_BAND, STOP_BANDS
from emorun.statistics.rejection import pool_log_probabilities
from emorun.storage.model_file import SpeechPipeline

# Below PASS_BAND, in the median frame; less than a single file needs, since this averages many.
_EMPTY_BAND_DB = 30
_TIME_DECIMALS = 6
_TIME_EPSILON = 10.0**-_TIME_DECIMALS


def predict_speech(
    pipeline: SpeechPipeline, classifier: FittedSvm, path: Path, level: str
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the time span of each unit of `level`, and its class probabilities: NaN without speech."""
    if level not in LEVELS:
        raise InputError(f"level={level} is unknown. {suggest_name(level, LEVELS)}")
    parts = sorted(_predict_segments(pipeline, classifier, path, level), key=lambda part: part[0].row_number)
    segments, *arrays = zip(*parts, strict=True)
    onsets, ends, frame_counts, probabilities = map(np.concatenate, arrays)
    ids = pd.DataFrame(
        [(item.row_number, item.file_name, item.speaker) for item in segments],
        columns=["row_number", "file", "speaker"],
    )
    if not any(ids["speaker"]):
        del ids["speaker"]
    timeline = ids.loc[ids.index.repeat(list(map(len, arrays[0])))].reset_index(drop=True)
    times = {"onset": onsets.round(_TIME_DECIMALS), "duration": (ends - onsets).round(_TIME_DECIMALS)}
    return timeline.assign(**times, n_frames=frame_counts), probabilities


def _find_required_frequency(pipeline: SpeechPipeline, classifier: FittedSvm) -> float:
    """Return the frequency up to which a recording must reach.

    Format 1 stores no band. If a top mel band of its frames is empty, it was trained on a narrower one.
    """
    if pipeline.max_frequency < MAX_FREQUENCY:
        return pipeline.max_frequency
    levels = np.median(compute_log_band_energies(classifier.support_vectors), axis=0)
    centres = make_mel_filters().argmax(axis=1) / FRAME_SECONDS
    attenuation = levels[np.searchsorted(centres, PASS_BAND[0])] - levels[centres > STOP_BANDS[0][0]].min()
    is_empty = levels[-1] < np.log(2 * MIN_ENERGY) or attenuation > np.log(10) * _EMPTY_BAND_DB / 10
    return 0.0 if is_empty else MAX_FREQUENCY


def _predict_segments(
    pipeline: SpeechPipeline, classifier: FittedSvm, path: Path, level: str
) -> Iterator[tuple]:
    """Yield each segment, with the onsets, ends, frame counts and probabilities of its units."""
    diagnostics = LoadDiagnostics()
    by_path = list_unlabelled_segments(path, _find_required_frequency(pipeline, classifier), diagnostics)
    for file_path, segments in by_path.items():
        frames = load_speech_frames(file_path, pipeline.max_frequency)
        for listed in segments:
            segment = replace(listed, end=max(min(listed.end, frames.duration), listed.start))
            # As in training, a frame lies wholly within its segment.
            bounds = [segment.start - _TIME_EPSILON, segment.end - FRAME_SECONDS + _TIME_EPSILON]
            rows = slice(*np.searchsorted(frames.onsets, bounds))
            units, onsets, ends = _divide_segment(segment, frames.onsets[rows], level)
            probabilities = np.full((len(onsets), classifier.n_classes), np.nan)
            if len(units):
                occupied, first_frames = np.unique(units, return_index=True)
                log_probabilities = classifier.predict_log_proba(frames.X[rows])
                probabilities[occupied] = pool_log_probabilities(log_probabilities, first_frames)
            yield segment, onsets, ends, np.bincount(units, minlength=len(onsets)), probabilities
    # A file of a directory that is not in a supported format gets a row without times or a prediction.
    skipped = [item.name for item in diagnostics.exclusions if item.reason == UNSUPPORTED_FORMAT]
    times, probabilities = np.full(1, np.nan), np.full((1, classifier.n_classes), np.nan)
    for row_number, name in enumerate(skipped, len(by_path) + 1):
        yield Segment(name, "", "", row_number=row_number), times, times, np.zeros(1, np.int64), probabilities


def _divide_segment(
    segment: Segment, frame_onsets: np.ndarray, level: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the unit of each speech frame, and the onset and end of each unit. There is at least one."""
    if level == "frame" and len(frame_onsets):
        return np.arange(len(frame_onsets)), frame_onsets, frame_onsets + FRAME_SECONDS
    units, count = np.zeros(len(frame_onsets), np.int64), 1
    if level == "window":
        units = compute_window_indices(frame_onsets - segment.start)
        # A remainder that cannot hold a frame joins the last window.
        count += max(
            int((segment.end - segment.start - FRAME_SECONDS) // WINDOW_SECONDS), units.max(initial=0)
        )
    onsets = segment.start + WINDOW_SECONDS * np.arange(count)
    return units, onsets, np.append(onsets[1:], segment.end)
