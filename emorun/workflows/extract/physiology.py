"""`emorun extract` for physiological recordings: one task for each recording."""

import json
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from emorun.config.recordings import RecordingSettings
from emorun.core.archive import compute_digest
from emorun.core.files import describe_files
from emorun.datasets.events import Events, RecordingEvents, load_events, read_event_signals
from emorun.datasets.tables.intervals import BASELINE
from emorun.engine.executor import Engine
from emorun.engine.tasks import Arrays, Task
from emorun.features import reactivity
from emorun.features.physiology.measures import map_measures, measure_recording
from emorun.features.physiology.units import check_common_units
from emorun.readers.recordings.formats import list_recording_files
from emorun.report.quality_page import DATA_DIRECTORY, RecordingResult, plan_page_files
from emorun.report.quality_signals import encode_signals
from emorun.workflows.extract.design import list_supported_schemes
from emorun.workflows.extract.plan import QUALITY_PAGE, Extraction, ExtractionPlan

_FILE_NAMES = ("intervals.csv", "trials.csv", "quality.csv", QUALITY_PAGE, DATA_DIRECTORY)

# A recording's name, a signal type, and an assumption that was made about that signal.
_Note = tuple[str, str, str]


@dataclass(frozen=True)
class _Windows:
    """One row for each baseline and interval, ordered by trial."""

    ids: pd.DataFrame
    files: np.ndarray
    trial_indices: np.ndarray
    values: pd.DataFrame  # one column for each measure
    problems: pd.DataFrame  # the reason for each missing value, or ""


def plan_physiology_extraction(settings: RecordingSettings) -> ExtractionPlan:
    events = load_events(settings)
    sources = [
        (item.name, item.windows, item.probe_times, describe_files(list_recording_files(item.path)))
        for item in events.recordings
    ]
    digest = compute_digest([events.trials.to_numpy().tolist(), sources])
    return ExtractionPlan(digest, _FILE_NAMES, partial(_extract_features, settings, events))


def measure_events(recording: RecordingEvents, settings: RecordingSettings) -> Arrays:
    """The task: read one recording, measure its windows, and encode its signals for the quality page."""
    signals = read_event_signals(recording, settings)
    all_windows = recording.windows.reshape(-1, 2)
    is_defined = ~np.isnan(all_windows[:, 0])
    windows = all_windows[is_defined]
    measures = measure_recording(signals, windows, recording.probe_times)
    values = np.full((len(all_windows), measures.values.shape[1]), np.nan)
    problems = np.full(values.shape, "the event has no baseline", object)
    values[is_defined], problems[is_defined] = measures.values, measures.problems
    channels, signal_data = encode_signals(measures.signals, measures.analyses, all_windows)
    description = json.dumps({"notes": measures.notes, "channels": channels})
    return {
        "units": np.array([(signal_type, signals[signal_type].unit) for signal_type in measures.signals]),
        "values": values,
        "problems": problems.astype(str),
        "description": np.frombuffer(description.encode(), np.uint8),
        "signal_data": np.frombuffer(signal_data, np.uint8),
    }


def _extract_features(settings: RecordingSettings, events: Events, engine: Engine) -> Extraction:
    tasks = [
        Task(measure_events, (recording, settings), _estimate_task_seconds(recording))
        for recording in events.recordings
    ]
    outputs = engine.run_tasks("Extracting", tasks)
    check_common_units(
        {
            item.name: dict(output["units"].tolist())
            for item, output in zip(events.recordings, outputs, strict=True)
        }
    )
    results = [_decode_output(output) for output in outputs]
    notes = [
        (recording.name, channel, note)
        for recording, result in zip(events.recordings, results, strict=True)
        for channel, note in result.notes
    ]

    sources = map_measures(settings.channels)
    windows = _collect_windows(events, outputs, list(sources), settings.n_intervals)
    scores = _reduce_trials(events, windows, settings.n_intervals)
    quality = _build_quality_table(windows, sources, notes)
    tables = {
        "intervals.csv": windows.ids.join(windows.values),
        "trials.csv": events.trials.join(scores),
        "quality.csv": quality,
    }
    summary = _summarize_extraction(events, windows, notes)
    run_settings = _build_run_settings(events, scores.dropna(axis=1, how="all").columns.tolist())
    files = plan_page_files(QUALITY_PAGE, events, results, sources, summary[0])
    return Extraction(tables, run_settings, summary, files)


def _decode_output(output: Arrays) -> RecordingResult:
    description = json.loads(output["description"].tobytes())
    return RecordingResult(
        output["values"], output["problems"], signal_data=output["signal_data"].data, **description
    )


def _estimate_task_seconds(recording: RecordingEvents) -> float:
    return 0.2 + 5e-8 * sum(path.stat().st_size for path in list_recording_files(recording.path))


def _collect_windows(events: Events, outputs: list[Arrays], names: list[str], n_intervals: int) -> _Windows:
    labels = [BASELINE, *map(str, range(1, n_intervals + 1))]
    trial_indices = np.concatenate([item.trial_indices for item in events.recordings]).repeat(len(labels))
    ids = events.trials.iloc[trial_indices].assign(interval=labels * len(events.trials))
    files = np.repeat(
        [item.name for item in events.recordings], [len(output["values"]) for output in outputs]
    )
    rows = np.argsort(trial_indices, kind="stable")
    rows = rows[events.has_baselines | (ids["interval"].to_numpy()[rows] != BASELINE)]
    values, problems = (
        pd.DataFrame(np.concatenate([output[key] for output in outputs])[rows], columns=names)
        for key in ("values", "problems")
    )
    return _Windows(ids.iloc[rows].reset_index(drop=True), files[rows], trial_indices[rows], values, problems)


def _build_quality_table(windows: _Windows, sources: dict[str, str], notes: list[_Note]) -> pd.DataFrame:
    """Return one row for each missing value, then one for each note."""
    problems = windows.problems.to_numpy()
    rows, columns = np.nonzero(problems != "")
    missing = windows.ids.iloc[rows].assign(
        file=windows.files[rows],
        channel=np.array(list(sources.values()))[columns],
        feature=np.array(list(sources))[columns],
        problem=problems[rows, columns],
    )
    quality = pd.concat([missing.astype(object), pd.DataFrame(notes, columns=["file", "channel", "problem"])])
    return quality.fillna("")[["file", *windows.ids.columns, "channel", "feature", "problem"]]


def _summarize_extraction(events: Events, windows: _Windows, notes: list[_Note]) -> list[str]:
    """Return the counts, the main problem of each measure that has no value, and the distinct notes."""
    is_missing = windows.values.isna()
    trials, recordings = (
        f"{len(items):,} {noun}{'s' if len(items) != 1 else ''}"
        for items, noun in ((events.trials, "trial"), (events.recordings, "recording"))
    )
    return [
        f"Extracted {', '.join(windows.values.columns)} for {trials} in {recordings}; "
        f"{is_missing.to_numpy().sum():,} of {is_missing.size:,} values are missing.",
        *(
            f"{name} is missing in every window; the most frequent problem: {problems.mode()[0]}."
            for name, problems in windows.problems.loc[:, is_missing.all()].items()
        ),
        *dict.fromkeys(f"{channel}: {note}." for _, channel, note in notes),
    ]


def _reduce_trials(events: Events, windows: _Windows, n_intervals: int) -> pd.DataFrame:
    """Return each trial's `max-abs` reactivity, as a run would; without baselines, its mean."""
    values, trials = windows.values.to_numpy(), windows.trial_indices
    if events.has_baselines:
        is_baseline = (windows.ids["interval"] == BASELINE).to_numpy()
        subjects = pd.factorize(events.trials["subject"])[0][trials] if n_intervals > 1 else None
        changes = reactivity.compute_changes(values, is_baseline, trials, subjects)
        scores = reactivity.compute_reactivity(changes, trials, ["max-abs"] * values.shape[1])
    else:
        scores = reactivity.average_groups(values, trials)
    return pd.DataFrame(scores, columns=windows.values.columns)


def _build_run_settings(events: Events, feature_names: list[str]) -> dict[str, object]:
    data = {
        "path": "intervals.csv" if events.has_baselines else "trials.csv",
        "feature_columns": feature_names,
    }
    if "trial" in events.trials:
        data["trial_column"] = "trial"
    reactivity_settings = (
        {"preprocessing": {"reactivity": {"default": "max-abs"}}} if events.has_baselines else {}
    )
    return {
        "data": data,
        **reactivity_settings,
        "models": ["lda"],
        "cv": list_supported_schemes(events.trials),
        "seed": 0,
    }
