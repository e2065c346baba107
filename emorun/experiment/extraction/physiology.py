"""`emorun extract` for physiological recordings: one task for each recording."""

import json
from functools import partial

import numpy as np
import pandas as pd

from emorun.archive import compute_digest
from emorun.config.recordings import RecordingSettings
from emorun.datasets.events import Events, RecordingEvents, load_events, read_event_signals
from emorun.datasets.tables.intervals import BASELINE
from emorun.engine.executor import Engine
from emorun.experiment.extraction.runner import (
    QUALITY_PAGE,
    Extraction,
    ExtractionPlan,
    list_supported_schemes,
)
from emorun.features import reactivity
from emorun.features.physiology.base import Analysis
from emorun.features.physiology.measures import map_measures, measure_recording
from emorun.files import describe_files
from emorun.output.document import Figure
from emorun.output.quality_page import build_quality_report, draw_signal
from emorun.readers.recordings.formats import list_recording_files
from emorun.tasks import Arrays, Task

_FILE_NAMES = ("intervals.csv", "trials.csv", "quality.csv", QUALITY_PAGE)


def plan_physiology_extraction(settings: RecordingSettings) -> ExtractionPlan:
    events = load_events(settings)
    sources = [
        (item.name, item.windows, item.probe_times, describe_files(list_recording_files(item.path)))
        for item in events.recordings
    ]
    digest = compute_digest([events.trials.to_numpy().tolist(), sources])
    return ExtractionPlan(digest, _FILE_NAMES, partial(_extract_features, settings, events))


def measure_events(recording: RecordingEvents, settings: RecordingSettings, index: int) -> Arrays:
    """The task: read one recording, measure its windows, and draw its signals."""
    signals = read_event_signals(recording, settings)
    all_windows = recording.windows.reshape(-1, 2)
    is_defined = ~np.isnan(all_windows[:, 0])
    windows = all_windows[is_defined]
    measures = measure_recording(signals, windows, recording.probe_times)
    values = np.full((len(all_windows), measures.values.shape[1]), np.nan)
    problems = np.full(values.shape, "the event has no baseline", object)
    values[is_defined], problems[is_defined] = measures.values, measures.problems
    figures = []
    for signal_type, signal in measures.signals.items():
        analysis = measures.analyses.get(signal_type, Analysis({}))
        if len(signal.values) > 1:
            figures += draw_signal(
                str(index), signal_type, signal, analysis.event_name, analysis.event_times, windows
            )
    page = json.dumps({"notes": measures.notes, "figures": list(map(vars, figures))})
    return {
        "values": values,
        "problems": problems.astype(str),
        "page": np.frombuffer(page.encode(), np.uint8),
    }


def _extract_features(settings: RecordingSettings, events: Events, engine: Engine) -> Extraction:
    sizes = [
        sum(path.stat().st_size for path in list_recording_files(item.path)) for item in events.recordings
    ]
    tasks = [
        Task(measure_events, (recording, settings, index), 0.2 + 5e-8 * size)
        for index, (recording, size) in enumerate(zip(events.recordings, sizes, strict=True))
    ]
    outputs = engine.run_tasks("Extracting", tasks)
    pages = [json.loads(output["page"].tobytes()) for output in outputs]
    sources = map_measures(settings.channels)

    # One row for each window, ordered by trial.
    labels = [BASELINE, *map(str, range(1, settings.n_intervals + 1))]
    trial_indices = np.concatenate([item.trial_indices for item in events.recordings]).repeat(len(labels))
    ids = events.trials.iloc[trial_indices].assign(interval=labels * len(events.trials))
    files = np.repeat(
        [item.name for item in events.recordings], [len(output["values"]) for output in outputs]
    )
    rows = np.argsort(trial_indices, kind="stable")
    rows = rows[events.has_baselines | (ids["interval"].to_numpy()[rows] != BASELINE)]
    values, problems = (
        np.concatenate([output[name] for output in outputs])[rows] for name in ("values", "problems")
    )
    ids, files, trial_indices = ids.iloc[rows].reset_index(drop=True), files[rows], trial_indices[rows]

    problem_rows, columns = np.nonzero(problems != "")
    names, channels = np.array(list(sources)), np.array(list(sources.values()))
    missing = ids.iloc[problem_rows].assign(
        file=files[problem_rows],
        channel=channels[columns],
        feature=names[columns],
        problem=problems[problem_rows, columns],
    )
    notes = [
        {"file": item.name, "channel": channel, "problem": note}
        for item, page in zip(events.recordings, pages, strict=True)
        for channel, note in page["notes"]
    ]
    quality = pd.concat([missing.astype(object), pd.DataFrame(notes)]).fillna("")[
        ["file", *ids.columns, "channel", "feature", "problem"]
    ]
    scores = _reduce_trials(
        events, values, trial_indices, (ids["interval"] == BASELINE).to_numpy(), settings.n_intervals
    )
    tables = {
        "intervals.csv": ids.join(pd.DataFrame(values, columns=names)),
        "trials.csv": events.trials.join(pd.DataFrame(scores, columns=names)),
        "quality.csv": quality,
    }
    finding = (
        f"Extracted {', '.join(names)} for {len(events.trials):,} trials in {len(tasks):,} recordings; "
        f"{len(missing):,} of {values.size:,} values are missing."
    )
    summary = [finding, *dict.fromkeys(f"{note['channel']}: {note['problem']}." for note in notes)]
    figures = {
        item.name: [Figure(**figure) for figure in page["figures"]]
        for item, page in zip(events.recordings, pages, strict=True)
    }
    run_settings = _build_run_settings(events, names[~np.isnan(scores).all(axis=0)].tolist())
    return Extraction(tables, run_settings, summary, build_quality_report(dict(figures), quality, finding))


def _reduce_trials(
    events: Events, values: np.ndarray, trials: np.ndarray, is_baseline: np.ndarray, n_intervals: int
) -> np.ndarray:
    """Return each trial's `max-abs` reactivity, as a run would; without baselines, its mean."""
    if not events.has_baselines:
        return reactivity.average_groups(values, trials)
    subjects = pd.factorize(events.trials["subject"])[0][trials] if n_intervals > 1 else None
    changes = reactivity.compute_changes(values, is_baseline, trials, subjects)
    return reactivity.compute_reactivity(changes, trials, ["max-abs"] * values.shape[1])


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
