"""Estimates the time of a speech experiment by timing its largest fold on growing samples of frames."""

import math
import time
from collections.abc import Callable

import numpy as np

from emorun.engine.threads import limit_threads
from emorun.experiment.speech import SpeechExperiment, get_svm_options
from emorun.experiment.validation.table_timing import BUDGET_SECONDS, Workload, thin_split
from emorun.models.svm import compile_svm
from emorun.speech_pipeline import evaluate_frame_split

_MIN_SAMPLE_FRAMES = 400
_MAX_EXPONENT = 2.0  # an SVM's time grows with the square of its frames


def measure_speech_workload(experiment: SpeechExperiment, show_message: Callable[[str], None]) -> Workload:
    """Estimate the fits and the CPU time, by a power law in the number of training frames."""
    compile_svm(show_message)
    _, frames, split = max(experiment.splits, key=lambda item: item[2].n_train)
    options = get_svm_options(experiment.config)
    deadline = time.process_time() + BUDGET_SECONDS
    samples: list[tuple[int, float]] = []  # frames and seconds
    for halving_count in range(max(0, int(math.log2(split.n_train / _MIN_SAMPLE_FRAMES))), -1, -1):
        if samples and time.process_time() + 2**_MAX_EXPONENT * samples[-1][1] > deadline:
            break
        sample = thin_split(split, 0.5**halving_count)
        with limit_threads():
            start_time = time.thread_time()
            output = evaluate_frame_split(frames, sample, experiment.candidates, options, False)
            samples.append((sample.n_train, time.thread_time() - start_time))
    n_frames, seconds = samples[-1]
    train_sizes = np.array([item.n_train for _, _, item in experiment.splits])
    # Overheads flatten the growth of small samples, so only smaller folds use the measured exponent.
    measured_exponent = math.log2(seconds / samples[-2][1]) if len(samples) > 1 else 1.0
    exponents = np.where(train_sizes > n_frames, _MAX_EXPONENT, np.clip(measured_exponent, 1, _MAX_EXPONENT))
    return Workload(
        n_fits=int(output["n_fits"]) * len(train_sizes),
        cpu_seconds=float((seconds * (train_sizes / n_frames) ** exponents).sum()),
        modelled_seconds=sum(task.estimated_seconds for task in experiment.list_tasks()),
    )
