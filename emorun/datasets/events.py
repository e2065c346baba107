"""The event table: the trials, baselines and startle probes of physiological recordings."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.datasets.blocks import add_trial_ids
from emorun.errors import InputError
from emorun.readers.recordings.formats import find_recording, read_recording
from emorun.readers.recordings.signal import Signal
from emorun.readers.tables.cells import parse_number
from emorun.readers.tables.table import Table, read_table

_COLUMNS = ("file", "subject", "emotion", "onset", "duration")
_MAX_LISTED_ERRORS = 30
_TOLERANCE_SECONDS = 0.05


@dataclass(frozen=True)
class RecordingEvents:
    """The trials of one recording. Times are in s."""

    name: str  # as the event table spells it
    path: Path
    trial_indices: np.ndarray
    locations: list[str]  # the file and row of each trial
    windows: np.ndarray  # (n_trials, 1 + n_intervals, 2): the baseline (NaN if absent), then the intervals
    probe_times: np.ndarray


@dataclass(frozen=True)
class Events:
    # subject, stimulus_set and emotion; `trial` and `trial_block` where they are needed
    trials: pd.DataFrame
    recordings: list[RecordingEvents]
    has_baselines: bool


def load_events(settings: RecordingSettings) -> Events:
    """Read and check the event table, without opening a recording."""
    table = read_table(settings.path, _COLUMNS)
    for name in _COLUMNS:
        table.require_column(name, f"An event table needs {', '.join(_COLUMNS)}.")
    if "startle" in settings.channels:
        table.require_column("probe_times", "The startle channel needs the times of the probes.")
    trials = pd.DataFrame({name: _read_ids(table, name) for name in ("subject", "stimulus_set", "emotion")})
    windows = _read_windows(table, settings.n_intervals)
    names = table.get_text("file")
    paths = _resolve_recording_paths(table, settings.path.parent)
    _check_overlaps(table, paths, windows[:, 1, 0], windows[:, -1, 1])
    has_baseline = ~np.isnan(windows[:, 0, 0])
    trials = add_trial_ids(trials, paths.to_numpy(), windows[:, 1, 0], _read_trial_ids(table), has_baseline)
    probes = _read_probe_times(table)
    if "startle" in settings.channels:
        _check_probe_times(table, probes, windows)
    recordings = [
        RecordingEvents(
            names[rows[0]],
            Path(path),
            rows,
            [table.locate_row(row) for row in rows],
            windows[rows],
            np.unique([time for row in rows for time in probes[row]]),
        )
        for path, rows in paths.groupby(paths, sort=False).indices.items()
    ]
    return Events(trials, recordings, bool(has_baseline.any()))


def read_event_signals(recording: RecordingEvents, settings: RecordingSettings) -> dict[str, Signal]:
    """Read a recording, and check that its events lie within it."""
    try:
        signals = read_recording(recording.path, settings)
    except InputError as error:
        raise InputError(f"{recording.locations[0]}: {error}") from error
    first = min(signal.start_time for signal in signals.values())
    last = max(signal.end_time for signal in signals.values())
    starts, ends = np.nanmin(recording.windows, axis=(1, 2)), np.nanmax(recording.windows, axis=(1, 2))
    errors = [
        f"{location}: {start:g} to {end:g} s lies outside {recording.name} ({first:g} to {last:g} s)."
        for location, start, end in zip(recording.locations, starts, ends, strict=True)
        if start < first - _TOLERANCE_SECONDS or end > last + _TOLERANCE_SECONDS
    ]
    _raise_row_errors(errors, "Check the onsets and durations, which are in seconds, and the sampling rate.")
    return signals


def _raise_row_errors(errors: list[str], remedy: str) -> None:
    """Raise one error that lists the invalid rows, if there are any."""
    if errors:
        remainder = [f"… and {len(errors) - _MAX_LISTED_ERRORS} more rows."] * (
            len(errors) > _MAX_LISTED_ERRORS
        )
        raise InputError("\n".join([*errors[:_MAX_LISTED_ERRORS], *remainder, remedy]))


def _check_rows(table: Table, is_invalid: np.ndarray, message: str) -> None:
    for index in np.flatnonzero(is_invalid)[:1]:
        raise InputError(f"{table.locate_row(index)}: {message}")


def _check_overlaps(table: Table, paths: pd.Series, starts: np.ndarray, ends: np.ndarray) -> None:
    """Refuse trials that share samples, which a split could put on both of its sides."""
    spans = pd.DataFrame({"path": paths, "start": starts, "end": ends}).sort_values("start", kind="stable")
    previous_ends = spans.groupby("path")["end"].shift()
    is_overlapping = (spans["start"] < previous_ends - _TOLERANCE_SECONDS).sort_index().to_numpy()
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
    codes, categories = table.get_categories("trial")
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


def _read_windows(table: Table, n_intervals: int) -> np.ndarray:
    """Return the windows of every row, laid out like RecordingEvents.windows."""
    starts, durations = _read_spans(table, "onset", "duration")
    _check_rows(table, np.isnan(starts), "onset and duration are empty. Enter them, or remove the row.")
    edges = starts[:, None] + durations[:, None] * np.linspace(0, 1, n_intervals + 1)
    baselines = np.full((table.n_rows, 1, 2), np.nan)
    if table.find_column("baseline_onset") or table.find_column("baseline_duration"):
        baseline_starts, baseline_durations = _read_spans(table, "baseline_onset", "baseline_duration")
        baselines[:, 0] = np.column_stack([baseline_starts, baseline_starts + baseline_durations])
    return np.concatenate([baselines, np.stack([edges[:, :-1], edges[:, 1:]], axis=2)], axis=1)


def _read_spans(table: Table, onset_name: str, duration_name: str) -> tuple[np.ndarray, np.ndarray]:
    starts, durations = (
        table.get_numbers(name, remedy="Give it in seconds.") for name in (onset_name, duration_name)
    )
    _check_rows(
        table,
        np.isnan(starts) != np.isnan(durations),
        f"{onset_name} and {duration_name} go together. Enter both.",
    )
    _check_rows(table, durations <= 0, f"{duration_name} must be above 0 s. Correct it.")
    return starts, durations


def _check_probe_times(table: Table, probes: list[list[float]], windows: np.ndarray) -> None:
    """Reject a probe outside its row's windows, such as one that is relative to the trial's onset."""
    starts, ends = np.nanmin(windows, axis=(1, 2)), np.nanmax(windows, axis=(1, 2))
    errors = [
        f"{table.locate_row(index)}: the probe at {time:g} s lies outside the trial and its baseline "
        f"({start:g} to {end:g} s)."
        for index, (times, start, end) in enumerate(zip(probes, starts, ends, strict=True))
        for time in times
        if not start - _TOLERANCE_SECONDS <= time <= end + _TOLERANCE_SECONDS
    ]
    _raise_row_errors(errors, "Give probe_times on the same clock as onset, separated by spaces.")


def _read_probe_times(table: Table) -> list[list[float]]:
    """Return the times in each cell of `probe_times`, which spaces or semicolons separate."""
    probes = []
    cells = table.get_text("probe_times") if table.find_column("probe_times") else [""] * table.n_rows
    for index, cell in enumerate(cells):
        times = [parse_number(text) for text in re.split(r",?[\s;]+", cell) if text]
        if None in times or not np.isfinite(np.array(times, float)).all():
            raise InputError(
                f"{table.locate_row(index)}: probe_times {cell!r} is not a list of seconds. "
                "Separate them by spaces."
            )
        probes.append([time for time in times if time is not None])
    return probes
