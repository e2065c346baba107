"""Runs tasks in this process, in worker processes or on a cluster, and stores each result as it arrives."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING

from emorun.core.errors import import_extra
from emorun.engine.checkpoints import Checkpoints
from emorun.engine.stage_cache import StageCache
from emorun.engine.tasks import Arrays, ExecutionError, Progress, Task, WorkerSetup
from emorun.engine.threads import limit_threads

if TYPE_CHECKING:
    from emorun.engine.dispatch import Workers

# Less work than this finishes before worker processes have started.
MIN_PARALLEL_SECONDS = 2.0
MAX_TASK_ATTEMPTS = 3


class _Stage:
    """The results and the unfinished tasks of one call of `Engine.run_tasks`."""

    def __init__(self, name: str, tasks: Sequence[Task], engine: "Engine") -> None:
        self.name, self.tasks, self._engine = name, tasks, engine
        self.results = engine.checkpoints.load_results(name) if engine.checkpoints else {}
        self.total_seconds = sum(task.estimated_seconds for task in self.list_pending().values())
        self._completed_seconds = 0.0

    @property
    def is_finished(self) -> bool:
        return len(self.results) == len(self.tasks)

    def list_pending(self) -> dict[int, Task]:
        """Return the unfinished tasks by index, longest first."""
        indices = [index for index in range(len(self.tasks)) if index not in self.results]
        indices.sort(key=lambda index: -self.tasks[index].estimated_seconds)
        return {index: self.tasks[index] for index in indices}

    def store_result(self, index: int, result: Arrays) -> None:
        if self._engine.checkpoints:
            self._engine.checkpoints.save_result(self.name, index, result)
        self.results[index] = result
        self._completed_seconds += self.tasks[index].estimated_seconds
        completed = self.total_seconds if self.is_finished else self._completed_seconds
        self._engine.progress.update_stage(self.name, completed, self.total_seconds)


@dataclass(frozen=True)
class Engine:
    """Execution settings. None of them changes a result."""

    jobs: int | None = 1  # None: the cores that the process may use
    scheduler: str | None = None
    progress: Progress = field(default_factory=Progress)
    checkpoints: Checkpoints | None = None
    cache: StageCache | None = None  # stages with equal tasks are computed once
    isolate_tasks: bool = False  # run even short tasks in a worker, so that a crash does not end this process
    worker_setup: WorkerSetup = ()  # each worker of a cluster calls these once, before its first task
    workers: "Workers | None" = None  # set by `keep_workers`

    @contextmanager
    def keep_workers(self) -> Iterator["Engine"]:
        """Yield an engine whose stages share their workers, and stop those on exit."""
        if self.workers or (self.jobs == 1 and not self.scheduler and not self.isolate_tasks):
            yield self
            return
        with closing(self._create_workers()) as workers:
            yield replace(self, workers=workers)

    def run_tasks(self, stage: str, tasks: Sequence[Task]) -> list[Arrays]:
        """Return the result of each task, in order.

        `stage` is shown to the user and keys the checkpoints, so it is unique within a run, and its tasks
        do not depend on the execution settings.
        """
        if self.cache:
            return self.cache.get_or_compute(tasks, lambda: replace(self, cache=None).run_tasks(stage, tasks))
        state = _Stage(stage, tasks, self)
        if state.results:
            self.progress.show_message(f"{stage}: resuming after {len(state.results)} of {len(tasks)} tasks")
        if not state.is_finished:
            with self.keep_workers() as engine:
                self.progress.update_stage(stage, 0.0, state.total_seconds)
                engine._run_in_process(state)
                engine._run_in_workers(state)
        return [state.results[index] for index in range(len(tasks))]

    def _create_workers(self) -> "Workers":
        if self.scheduler:
            import_extra("distributed", "cluster")
            from emorun.engine.cluster import Cluster

            return Cluster(self.scheduler, self.progress.show_message)

        from emorun.engine.pool import ProcessPool

        return ProcessPool(self.jobs)

    def _run_in_process(self, stage: _Stage) -> None:
        """Run the tasks that workers would not speed up, until the stage overruns its estimate."""
        if self.scheduler or self.isolate_tasks:
            return
        pending = stage.list_pending()
        is_serial = not self.workers or min(self.workers.max_worker_count, len(pending)) == 1
        if not is_serial and stage.total_seconds >= MIN_PARALLEL_SECONDS:
            return
        deadline = time.monotonic() + MIN_PARALLEL_SECONDS
        with limit_threads():
            for index, task in pending.items():
                stage.store_result(index, task.function(*task.arguments))
                if not is_serial and time.monotonic() > deadline:
                    return

    def _run_in_workers(self, stage: _Stage) -> None:
        """Dispatch the unfinished tasks, again after the death of a worker."""
        if not self.workers:
            return

        from emorun.engine.dispatch import WorkerLostError, dispatch_tasks

        directory = self.checkpoints.temporary_directory if self.checkpoints else None
        failure_counts: Counter[int] = Counter()
        while not stage.is_finished:
            try:
                dispatch_tasks(
                    self.workers, stage.list_pending(), stage.store_result, self.worker_setup, directory
                )
            except WorkerLostError as error:
                # Tasks start in order, so the first unfinished ones were running.
                failure_counts.update(islice(stage.list_pending(), self.workers.max_worker_count))
                if max(failure_counts.values(), default=0) >= MAX_TASK_ATTEMPTS:
                    raise ExecutionError(
                        f"{stage.name}: a worker process died in each of {MAX_TASK_ATTEMPTS} attempts at a "
                        "task. Usual causes: too little memory (lower --jobs), or a crashing estimator."
                    ) from error
                self.progress.show_message(f"{stage.name}: a worker process died; retrying its tasks")
