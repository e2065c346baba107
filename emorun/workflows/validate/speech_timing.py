"""Estimates the time of a speech experiment: the estimates of its tasks, scaled by one timed split."""

from collections.abc import Callable
from dataclasses import replace

from emorun.models.svm import compile_svm
from emorun.workflows.run.speech import SpeechExperiment
from emorun.workflows.validate.table_timing import BUDGET_SECONDS, Workload, subsample_split, time_samples

_MIN_SAMPLE_FRAMES = 400


def measure_speech_workload(experiment: SpeechExperiment, show_message: Callable[[str], None]) -> Workload:
    """Estimate the fits and the CPU time. The largest fold is timed."""
    compile_svm(show_message)
    rows, frames, split = max(experiment.splits, key=lambda item: item[2].n_train)
    samples = [(rows, frames, sample) for sample in subsample_split(split, _MIN_SAMPLE_FRAMES)]
    tasks = replace(experiment, splits=samples).list_tasks()
    time_ratio, _, output = time_samples(enumerate(tasks), BUDGET_SECONDS)
    seconds = sum(task.estimated_seconds for task in experiment.list_tasks())
    return Workload(int(output["n_fits"]) * len(experiment.splits), time_ratio * seconds, seconds)
