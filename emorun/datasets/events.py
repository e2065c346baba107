"""The event table: the trials, baselines and startle probes of physiological recordings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.core.errors import InputError
from emorun.datasets.blocks import add_trial_ids
from emorun.datasets.event_times import (
    TOLERANCE_SECONDS,
    EventTimes,
    TimeForm,
    align_signals,
    format_span,
    read_time_column,
    read_time_lists,
)
from emorun.readers.recordings.formats import find_recording, read_recording
from emorun.readers.recordings.signal import Signal
from emorun.readers.tables.table import Table, read_table

_COLUMNS = ("file", "subject", "emotion", "onset", "duration")
_MAX_LISTED_ERRORS = 30
_MAX_OVERHANG_SECONDS = 10.0


@dataclass(frozen=True)
class RecordingEvents:
    """The trials of one recording. Times are in s; for dates, since 1970."""

    name: str  # as the event table spells it
    path: Path
    trial_indices: np.ndarray
    locations: list[str]  # the file and row of each trial
    windows: np.ndarray  # (n_trials, 1 + n_intervals, 2): the baseline (NaN if absent), then the intervals
    probe_times: np.ndarray
    time_form: TimeForm = TimeForm.ELAPSED


@dataclass(frozen=True)
class Events:
    # subject, stimulus_set and emotion; `trial` and `trial_block` where they are needed
    trials: pd.DataFrame
    recordings: list[RecordingEvents]
    has_baselines: bool


@dataclass(frozen=True)
class _Spans:
    onsets: EventTimes
    durations: np.ndarray


def load_events(settings: RecordingSettings) -> Events:
    """Read and check the event table, without opening a recording."""
    table = read_table(settings.path, _COLUMNS)
    for name in _COLUMNS:
        table.require_column(name, f"An event table needs {', '.join(_COLUMNS)}.")
    if "startle" in settings.channels:
        table.require_column("probe_times", "The startle channel needs the times of the probes.")
    trials = pd.DataFrame({name: _read_ids(table, name) for name in ("subject", "stimulus_set", "emotion")})
    spans = _read_spans(table, "onset", "duration", settings.time_zone)
    _check_rows(
        table, np.isnan(spans.durations), "onset and duration are empty. Enter them, or remove the row."
    )
    baseline_spans = _read_spans(table, "baseline_onset", "baseline_duration", settings.time_zone)
    windows = _build_windows(spans, baseline_spans, settings.n_intervals)
    probes = read_time_lists(table, "probe_times", settings.time_zone)
    names = table.get_text("file")
    paths = _resolve_recording_paths(table, settings.path.parent)
    _check_time_forms(table, paths, spans.onsets, baseline_spans.onsets, probes)
    _check_overlaps(table, paths, windows[:, 1, 0], windows[:, -1, 1])
    has_baseline = ~np.isnan(windows[:, 0, 0])
    trials = add_trial_ids(trials, paths.to_numpy(), windows[:, 1, 0], _read_trial_ids(table), has_baseline)
    if "startle" in settings.channels:
        _check_probe_times(table, probes, windows)
    recordings = [
        RecordingEvents(
            names[rows[0]],
            Path(path),
            rows,
            [table.locate_row(row) for row in rows],
            windows[rows],
            np.unique([time for row in rows for time in probes[row].seconds]),
            TimeForm(spans.onsets.forms[rows[0]]),
        )
        for path, rows in paths.groupby(paths, sort=False).indices.items()
    ]
    return Events(trials, recordings, bool(has_baseline.any()))


def read_event_signals(recording: RecordingEvents, settings: RecordingSettings) -> dict[str, Signal]:
    """Return the signals of a recording on the clock of its events, which must lie within it."""
    form = recording.time_form
    starts, ends = np.nanmin(recording.windows, axis=(1, 2)), np.nanmax(recording.windows, axis=(1, 2))
    try:
        signals = read_recording(recording.path, settings)
        signals = align_signals(signals, form, (starts.min(), ends.max()), settings)
    except InputError as error:
        raise InputError(f"{recording.locations[0]}: {error}") from error
    first = min(signal.start_time for signal in signals.values())
    last = max(signal.end_time for signal in signals.values())
    # Onsets are often whole seconds, and the channels of a device stop at slightly different times.
    tolerances = np.clip(0.01 * (ends - starts), TOLERANCE_SECONDS, _MAX_OVERHANG_SECONDS)
    is_outside = (starts < first - tolerances) | (ends > last + tolerances)
    # Heart periods end with the last beat that the device detected, which can be long before the session did.
    if signals.keys() == {"ibi"} and (
        not len(signals["ibi"].values) or ((starts < last) & (ends > first)).any()
    ):
        return signals
    errors = [
        f"{recording.locations[index]}: {format_span(starts[index], ends[index], form)} lies outside "
        f"{recording.name} ({format_span(first, last, form)})."
        for index in np.flatnonzero(is_outside)
    ]
    remedy = "Check the onsets and durations, which are in seconds, and the sampling rate."
    if form != TimeForm.ELAPSED:
        remedy = "Check the onsets, their time zone, and the durations, which are in seconds."
    elif first > TOLERANCE_SECONDS:
        remedy += " If the onsets count from the first sample, set recordings.onset_origin to first-sample."
    _raise_row_errors(errors, remedy)
    return signals


def _raise_row_errors(errors: list[str], remedy: str) -> None:
    """Raise one error that lists the invalid rows, if there are any."""
    if len(errors) > _MAX_LISTED_ERRORS:
        errors = [*errors[:_MAX_LISTED_ERRORS], f"… and {len(errors) - _MAX_LISTED_ERRORS} more rows."]
    if errors:
        raise InputError("\n".join([*errors, remedy]))


def _check_rows(table: Table, is_invalid: np.ndarray, message: str) -> None:
    if is_invalid.any():
        raise InputError(f"{table.locate_row(int(is_invalid.argmax()))}: {message}")


def _check_time_forms(
    table: Table, paths: pd.Series, onsets: EventTimes, baseline_onsets: EventTimes, probes: list[EventTimes]
) -> None:
    """Refuse times of one recording that are on different clocks."""
    forms = pd.Series(onsets.forms).groupby(paths).transform("first").to_numpy()
    is_mixed = (onsets.forms != forms) | (
        (baseline_onsets.forms != forms) & ~np.isnan(baseline_onsets.seconds)
    )
    is_mixed |= [(times.forms != form).any() for times, form in zip(probes, forms, strict=True)]
    _check_rows(
        table,
        is_mixed,
        "the times of this file mix seconds, UTC times or dates without a zone. Give onset, baseline_onset "
        "and probe_times in one of these forms.",
    )


def _check_overlaps(table: Table, paths: pd.Series, starts: np.ndarray, ends: np.ndarray) -> None:
    """Refuse trials that share samples, which a split could put on both of its sides."""
    spans = pd.DataFrame({"path": paths, "start": starts, "end": ends}).sort_values("start", kind="stable")
    previous_ends = spans.groupby("path")["end"].shift()
    is_overlapping = (spans["start"] < previous_ends - TOLERANCE_SECONDS).sort_index().to_numpy()
    _check_rows(table, is_overlapping, "overlaps another trial of its file. Correct onset and duration.")


def _read_ids(table: Table, name: str) -> np.ndarray:
    if name == "stimulus_set" and not table.find_column(name):
        return np.full(table.n_rows, "1", object)
    codes, categories = table.get_categories(name)
    ids = np.array(categories, object)[codes]
    _check_rows(table, ids == "", f"{name} is empty. Enter it, or remove the row.")
    return ids


def _read_trial_ids(table: Table) -> np.ndarray:
    if not table.find_column("trial"):
        return np.full(table.n_rows, "", object)
    codes, categories = table.get_categories("trial", table.get_categories("subject")[0])
    return np.array(categories, object)[codes]


def _resolve_recording_paths(table: Table, directory: Path) -> pd.Series:
    """Return the absolute path of each row's recording, as text."""
    names = table.get_text("file")
    paths = {name: name and find_recording(directory / name.replace("\\", "/")) for name in set(names)}
    errors = [
        f"{table.locate_row(index)}: recording {name!r} not found."
        for index, name in enumerate(names)
        if not paths[name]
    ]
    _raise_row_errors(errors, "Correct the path, which is relative to the event table.")
    return pd.Series([str(Path(str(paths[name])).resolve()) for name in names])


def _build_windows(trial_spans: _Spans, baseline_spans: _Spans, n_intervals: int) -> np.ndarray:
    """Return the windows of every row, laid out like RecordingEvents.windows."""
    starts, baseline_starts = trial_spans.onsets.seconds, baseline_spans.onsets.seconds
    edges = starts[:, None] + trial_spans.durations[:, None] * np.linspace(0, 1, n_intervals + 1)
    baselines = np.column_stack([baseline_starts, baseline_starts + baseline_spans.durations])[:, None]
    return np.concatenate([baselines, np.stack([edges[:, :-1], edges[:, 1:]], axis=2)], axis=1)


def _read_spans(table: Table, onset_name: str, duration_name: str, time_zone: str | None) -> _Spans:
    if not (table.find_column(onset_name) or table.find_column(duration_name)):
        missing = np.full(table.n_rows, np.nan)
        return _Spans(EventTimes(missing, np.zeros(table.n_rows)), missing)
    onsets = read_time_column(table, onset_name, time_zone)
    durations = table.get_numbers(duration_name, remedy="Give it in seconds.")
    _check_rows(
        table,
        np.isnan(onsets.seconds) != np.isnan(durations),
        f"{onset_name} and {duration_name} go together. Enter both.",
    )
    _check_rows(table, durations <= 0, f"{duration_name} must be above 0 s. Correct it.")
    return _Spans(onsets, durations)


def _check_probe_times(table: Table, probes: list[EventTimes], windows: np.ndarray) -> None:
    """Reject a probe outside its row's windows, such as one that is relative to the trial's onset."""
    starts, ends = np.nanmin(windows, axis=(1, 2)), np.nanmax(windows, axis=(1, 2))
    errors = [
        f"{table.locate_row(index)}: the probe at {time:.12g} s lies outside the trial and its baseline "
        f"({start:.12g} to {end:.12g} s)."
        for index, (times, start, end) in enumerate(zip(probes, starts, ends, strict=True))
        for time in times.seconds
        if not start - TOLERANCE_SECONDS <= time <= end + TOLERANCE_SECONDS
    ]
    _raise_row_errors(errors, "Give probe_times on the same clock as onset, separated by spaces.")
