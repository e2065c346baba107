"""quality.html, an offline viewer of every trial, and the data files from which it loads the signals."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from emorun.datasets.events import Events, RecordingEvents
from emorun.report.templating import create_environment

DATA_DIRECTORY = "quality_data/"
# Short recordings share a data file up to this size, so that thousands of them need few files.
_MAX_SHARED_FILE_BYTES = 2**20


@dataclass(frozen=True)
class RecordingResult:
    """What the extraction found in one recording. Rows follow RecordingEvents.windows, flattened."""

    values: np.ndarray  # (n_windows, n_measures)
    problems: np.ndarray  # the reason for each missing value, or ""
    notes: list[tuple[str, str]]  # a signal type, and an assumption that was made about it
    channels: list[dict[str, Any]]  # these two come from `encode_signals`
    signal_data: memoryview


def plan_page_files(
    page_name: str, events: Events, results: Sequence[RecordingResult], sources: dict[str, str], summary: str
) -> dict[str, Callable[[], str]]:
    """Return the function that renders each file, by name. `sources` has each measure's signal type."""
    files: dict[str, Callable[[], str]] = {}
    locations: list[dict[str, Any]] = []
    for number, group in enumerate(_group_signal_data(results), 1):
        name = f"{DATA_DIRECTORY}{number:04}.js"
        checksums = [hashlib.sha256(data).hexdigest()[:16] for data in group]
        files[name] = partial(_render_data_file, dict(zip(checksums, group, strict=True)))
        locations += [{"dataFile": name, "checksum": checksum} for checksum in checksums]
    files[page_name] = partial(_render_page, events, results, locations, sources, summary)
    return files


def _group_signal_data(results: Sequence[RecordingResult]) -> Iterator[list[memoryview]]:
    group: list[memoryview] = []
    byte_count = 0
    for result in results:
        if group and byte_count + len(result.signal_data) > _MAX_SHARED_FILE_BYTES:
            yield group
            group, byte_count = [], 0
        group.append(result.signal_data)
        byte_count += len(result.signal_data)
    yield group


def _render_data_file(data_by_checksum: dict[str, memoryview]) -> str:
    """Return a script, the only kind of data file that browsers let a file:// page load."""
    texts = {checksum: base64.b64encode(data).decode() for checksum, data in data_by_checksum.items()}
    return f"document.currentScript.signalData = {json.dumps(texts)};\n"


def _render_page(
    events: Events,
    results: Sequence[RecordingResult],
    locations: list[dict[str, Any]],
    sources: dict[str, str],
    summary: str,
) -> str:
    problem_indices = {"": 0}
    recordings = [
        _describe_recording(recording, result, problem_indices) | location
        for recording, result, location in zip(events.recordings, results, locations, strict=True)
    ]
    index = {
        "trials": {name: column.astype(str).tolist() for name, column in events.trials.items()},
        "hasBaselines": events.has_baselines,
        "measures": [{"name": name, "channel": signal_type} for name, signal_type in sources.items()],
        "problems": list(problem_indices),
        "recordings": recordings,
    }
    environment = create_environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("quality/page.html.j2").render(index=index, summary=summary)


def _describe_recording(
    recording: RecordingEvents, result: RecordingResult, problem_indices: dict[str, int]
) -> dict[str, Any]:
    """Return the page's entry for `recording`, and add its problems to `problem_indices`."""
    windows = recording.windows.astype(object)
    windows[np.isnan(recording.windows)] = None
    return {
        "name": recording.name,
        "trialIndices": recording.trial_indices.tolist(),
        # Without the event table's path, which differs between machines.
        "eventRows": [location.rpartition(", ")[2] for location in recording.locations],
        "timeForm": recording.time_form.name,
        "windows": windows.tolist(),
        "values": [
            [float(f"{value:.6g}") if np.isfinite(value) else None for value in row] for row in result.values
        ],
        "problems": [
            [problem_indices.setdefault(problem, len(problem_indices)) for problem in row]
            for row in result.problems.tolist()
        ],
        "notes": result.notes,
        "channels": result.channels,
    }
