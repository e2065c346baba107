"""`validate`: checks a config and its data, and describes the design and the work ahead."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np

from emorun.config.audio import AudioSettings
from emorun.config.loader import Config
from emorun.config.recordings import RecordingsConfig, RecordingSettings
from emorun.config.speech import SpeechConfig
from emorun.core.dataset import Dataset
from emorun.core.errors import format_names
from emorun.engine.executor import MIN_PARALLEL_SECONDS, Engine
from emorun.engine.workers import count_workers
from emorun.evaluation.cost import REPORT_SECONDS, estimate_output_seconds
from emorun.evaluation.plan import Plan
from emorun.report.document import Block, Paragraph, TextTable, format_percent
from emorun.report.table.design_caveats import list_design_caveats
from emorun.statistics.permutation import make_permutation_design
from emorun.workflows.run.runner import prepare_experiment
from emorun.workflows.run.table import TableExperiment
from emorun.workflows.validate.table_timing import Workload, measure_workload

if TYPE_CHECKING:
    from emorun.workflows.run.speech import SpeechExperiment

_WORKER_START_SECONDS = 1.5
_MAX_LISTED_NAMES = 100
_MAX_TABLE_ROWS = 20


def validate_config(config: Config, engine: Engine) -> list[Block]:
    """Raise every input error that a run would raise before fitting, or describe that run."""
    if isinstance(config, RecordingsConfig):
        return [_describe_events(config.recordings)]
    if isinstance(config, SpeechConfig) and is_extraction(config):
        return [_describe_segments(config.audio)]
    start_time = time.process_time()
    experiment = prepare_experiment(config, engine)
    load_seconds = time.process_time() - start_time
    if isinstance(experiment, TableExperiment):
        return list(_describe_table_run(experiment, engine, load_seconds))
    return list(_describe_speech_run(cast("SpeechExperiment", experiment), engine, load_seconds))


def is_extraction(config: Config) -> bool:
    """Whether only `extract` can use `config`."""
    return isinstance(config, RecordingsConfig) or (
        isinstance(config, SpeechConfig) and config.audio.features != "mfcc"
    )


def _describe_table_run(experiment: TableExperiment, engine: Engine, load_seconds: float) -> Iterator[Block]:
    plan = experiment.plan
    yield from _describe_dataset(plan.dataset)
    if notes := [*plan.dataset.notes, *experiment.notes]:
        yield Paragraph("\n".join(notes))
    yield _describe_folds(plan)
    fold_counts = {scheme.name: scheme.splits[-1].fold + 1 for scheme in plan.schemes}
    design = make_permutation_design(plan.dataset) if plan.config.permutation_count else None
    yield from map(Paragraph, list_design_caveats(plan.config, plan.dataset, fold_counts, design))
    plans = [plan, *filter(None, [experiment.complete_case_plan])]
    workload = measure_workload(plans, engine.progress.show_message)
    output_seconds = sum(estimate_output_seconds(item.config, len(item.dataset.y)) for item in plans)
    models = format_names(f"{model} {len(grid)}" for model, grid in plan.grids.items())
    selections = format_names(dict.fromkeys(candidate.feature_selection for candidate in plan.candidates))
    count = plan.config.permutation_count
    lines = [
        f"Candidates: {len(plan.candidates):,} = settings ({models}) × feature selections ({selections})",
        *_describe_criteria(plan),
        *([f"Permutations: {count:,}"] if count else []),
        *_describe_workload(workload, engine, load_seconds + output_seconds),
    ]
    yield Paragraph("\n".join(lines))


def _describe_criteria(plan: Plan) -> Iterator[str]:
    if plan.config.searches:
        criteria = (f"{model} {plan.config.get_criterion(model)}" for model in plan.config.models)
        yield f"Selection criteria: {format_names(criteria)}"


def _describe_speech_run(
    experiment: "SpeechExperiment", engine: Engine, load_seconds: float
) -> Iterator[Block]:
    from emorun.workflows.validate.speech_timing import measure_speech_workload

    yield Paragraph(
        "\n".join([*experiment.describe_design(), *experiment.dataset.frames.notes, *experiment.notes])
    )
    yield _describe_classes(experiment.dataset.frames, ("frames", "segments", "speakers"))
    workload = measure_speech_workload(experiment, engine.progress.show_message)
    yield Paragraph("\n".join(_describe_workload(workload, engine, load_seconds + REPORT_SECONDS)))


def _describe_segments(settings: AudioSettings) -> Paragraph:
    """Check the segments as far as the headers of their recordings allow."""
    from emorun.datasets.speech.recordings import list_recordings
    from emorun.datasets.speech.segments import LoadDiagnostics

    diagnostics = LoadDiagnostics()
    segments = [segment for item in list_recordings(settings, diagnostics) for segment in item.segments]
    counts = Counter(segment.label for segment in segments)
    lines = [
        f"Segments: {len(segments):,}, of {len({segment.speaker for segment in segments}):,} speaker(s)",
        f"Classes: {format_names(f'{label} {count}' for label, count in counts.items())}",
        *diagnostics.notes,
        *(f"Excluded {item.name}: {item.reason}" for item in diagnostics.exclusions[:_MAX_TABLE_ROWS]),
    ]
    return Paragraph("\n".join(lines))


def _describe_dataset(dataset: Dataset) -> Iterator[Block]:
    """Describe the units, classes, features, excluded columns and missing values."""
    subject_sizes, trial_sizes = np.bincount(dataset.subjects), np.bincount(dataset.trials)
    lines = [
        f"Data: {dataset.source}, {len(dataset.y):,} rows",
        f"Subjects: {len(subject_sizes):,}, with {_format_range(subject_sizes)} row(s) each",
        f"Stimuli: {len(dataset.stimulus_names) or 'no stimulus column'}",
        f"Trials: {len(trial_sizes):,}, with {_format_range(trial_sizes)} row(s) each",
    ]
    if dataset.has_merged_trials:
        block_sizes = np.bincount(dataset.blocks)
        lines.append(f"Blocks: {len(block_sizes):,}, with {_format_range(block_sizes)} row(s) each")
    yield Paragraph("\n".join(lines))
    yield _describe_classes(dataset, ("rows", "trials", "subjects"))
    names = dataset.feature_names
    yield Paragraph(f"Features ({len(names):,}): {format_names(names, _MAX_LISTED_NAMES)}")
    by_reason: dict[tuple[str, str], list[str]] = {}
    for item in dataset.exclusions:
        by_reason.setdefault((item.kind, item.reason.partition(" (")[0]), []).append(item.name)
    lines = [
        f"Excluded {kind}s: {format_names(items)} ({reason})" for (kind, reason), items in by_reason.items()
    ]
    yield Paragraph("\n".join(lines[:_MAX_TABLE_ROWS]) or "Excluded columns: none")
    yield _describe_missing_values(dataset)


def _describe_events(settings: RecordingSettings) -> Paragraph:
    """Check the event table, and the channels and event times of the first recording."""
    from emorun.datasets.events import load_events, read_event_signals

    events = load_events(settings)
    first = events.recordings[0]
    signals = read_event_signals(first, settings)
    channels = (f"{name} {item.sampling_rate:g} Hz {item.unit}".strip() for name, item in signals.items())
    lines = [
        f"Events: {settings.path.name}, {len(events.trials):,} rows in {len(events.recordings):,} file(s)",
        f"Subjects: {events.trials['subject'].nunique():,}",
        f"Channels of {first.name}: {format_names(channels)}",
        "Only that recording was opened; `emorun extract` checks the others.",
    ]
    return Paragraph("\n".join(lines))


def _describe_classes(dataset: Dataset, unit_names: tuple[str, str, str]) -> TextTable:
    rows = []
    for code, name in enumerate(dataset.class_names):
        is_member = dataset.y == code
        trials, subjects = (len(np.unique(units[is_member])) for units in (dataset.trials, dataset.subjects))
        rows.append(
            (name, f"{is_member.sum():,}", format_percent(is_member.mean()), f"{trials:,}", f"{subjects:,}")
        )
    counts = np.bincount(dataset.y)
    ratio = counts.max() / counts.min()
    balance = (
        "the classes are equal in size"
        if ratio == 1
        else f"the largest class is {ratio:.3g} times the smallest"
    )
    footnote = f"Balance: {balance}. Chance is {format_percent(1 / dataset.n_classes)}% balanced accuracy."
    return TextTable(
        f"Classes ({dataset.n_classes})", ("class", unit_names[0], "%", *unit_names[1:]), rows, footnote
    )


def _describe_missing_values(dataset: Dataset) -> Paragraph:
    if not dataset.has_missing.any():
        return Paragraph("Missing values: none")
    subject_count = len(np.unique(dataset.subjects[dataset.has_missing]))
    text = f"Missing values: in {dataset.has_missing.sum():,} row(s) of {subject_count:,} subject(s)"
    counts = np.isnan(dataset.X).sum(axis=0)
    if not counts.any():
        return Paragraph(f"{text}; the other values of those trials are used")
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    by_feature = format_names(f"{dataset.feature_names[index]} {counts[index]:,}" for index in order)
    return Paragraph(f"{text}; each fold imputes {by_feature}")


def _describe_folds(plan: Plan) -> TextTable:
    rows = [
        (
            scheme.name,
            f"{len(scheme.splits):,}",
            _format_range(np.array([split.n_train for split in scheme.splits])),
            _format_range(np.array([len(split.test_indices) for split in scheme.splits])),
            f"{sum(len(group.inner_splits) for group in scheme.tuning_groups):,}",
        )
        for scheme in plan.schemes
    ]
    return TextTable("Folds", ("cv", "folds", "training rows", "test rows", "inner folds"), rows)


def _describe_workload(workload: Workload, engine: Engine, serial_seconds: float) -> list[str]:
    """`serial_seconds` is the time of loading and writing, which workers do not share."""
    is_parallel = max(workload.modelled_seconds, workload.cpu_seconds) >= MIN_PARALLEL_SECONDS
    workers = count_workers(engine.jobs) if is_parallel else 1
    seconds = serial_seconds + workload.cpu_seconds / workers + _WORKER_START_SECONDS * (workers > 1)
    return [
        f"Fits: about {float(f'{workload.n_fits:.2g}'):,.0f}",
        f"Estimated time: about {format_duration(seconds)} with {workers} worker(s); "
        f"the fits take {format_duration(workload.cpu_seconds)} of CPU time",
        *(f"Warning: a sampled fit failed. {failure}" for failure in workload.failures),
    ]


def format_duration(seconds: float) -> str:
    """Format a duration with two significant digits, in the largest unit of which it has two."""
    unit, size = next(
        (item for item in (("days", 86_400), ("h", 3_600), ("min", 60)) if seconds >= 2 * item[1]), ("s", 1)
    )
    return f"{float(f'{max(seconds / size, 0.1):.2g}'):,g} {unit}"


def _format_range(counts: np.ndarray) -> str:
    return f"{counts.min():,}" if counts.min() == counts.max() else f"{counts.min():,}–{counts.max():,}"
