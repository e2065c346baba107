"""Runs tasks in this process or through joblib. The only module that imports joblib."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from threadpoolctl import threadpool_limits

from emorun.engine.checkpoints import Checkpoints
from emorun.engine.tasks import Arrays, Progress, Task

# Less work than this finishes before worker processes have started.
MIN_PARALLEL_SECONDS = 2.0


@dataclass(frozen=True)
class Engine:
    """Execution settings. None of them changes a result."""

    jobs: int | None = 1  # None: the cores that the process may use
    scheduler: str | None = None
    progress: Progress = field(default_factory=Progress)
    checkpoints: Checkpoints | None = None

    def run_tasks(self, stage: str, tasks: Sequence[Task]) -> list[Arrays]:
        """Return the result of each task, in order.

        `stage` is shown to the user and keys the checkpoints, so it is unique within a run, and its tasks
        do not depend on the execution settings.
        """
        results: dict[int, Arrays] = {}
        for index in range(len(tasks)):
            if self.checkpoints and (result := self.checkpoints.load_result(stage, index)) is not None:
                results[index] = result
        if results:
            self.progress.show_message(f"{stage}: resuming after {len(results)} of {len(tasks)} tasks")
        pending = {index: task for index, task in enumerate(tasks) if index not in results}
        total = remaining = sum(task.estimated_seconds for task in pending.values())
        for index, result in self._execute_tasks(stage, pending, total):
            results[index] = result
            if self.checkpoints:
                self.checkpoints.save_result(stage, index, result)
            remaining = remaining - tasks[index].estimated_seconds if len(results) < len(tasks) else 0.0
            self.progress.update_stage(stage, total - remaining, total)
        return [results[index] for index in range(len(tasks))]

    def _execute_tasks(
        self, stage: str, tasks: dict[int, Task], seconds: float
    ) -> Iterator[tuple[int, Arrays]]:
        if not tasks:
            return
        self.progress.update_stage(stage, 0.0, seconds)
        if self.jobs == 1 or len(tasks) == 1 or seconds < MIN_PARALLEL_SECONDS:
            with threadpool_limits(1):
                yield from (_run_task(index, task) for index, task in tasks.items())
            return

        import joblib

        longest_first = sorted(tasks, key=lambda index: -tasks[index].estimated_seconds)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(self.jobs or -1, batch_size=1, return_as="generator_unordered")
            yield from parallel(joblib.delayed(_run_task)(index, tasks[index]) for index in longest_first)


def _run_task(index: int, task: Task) -> tuple[int, Arrays]:
    return index, task.function(*task.arguments)
