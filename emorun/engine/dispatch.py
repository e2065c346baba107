"""Sends tasks to workers, and runs them there.

Each of joblib's threads passes one task at a time to the workers and waits for its result. joblib's loky
and Dask backends would run the tasks in this process whenever there is a single worker.
"""

import pickle
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import joblib
import numpy as np

from emorun.engine.tasks import Arrays, Task, WorkerSetup

# `call(function, *arguments)` returns the result from a worker. It is thread-safe.
RemoteCall = Callable[..., Any]

_CALLS_PER_WORKER = 2  # one running and one queued


class Workers(Protocol):
    """Local processes, or a cluster."""

    max_worker_count: int

    def open_dispatch(self, task_count: int, setup: WorkerSetup) -> AbstractContextManager[RemoteCall]:
        """Yield the function that runs a task. Unfinished calls are cancelled on exit."""

    def share_bytes(self, content: bytes, temporary_directory: Path | None) -> AbstractContextManager[Any]:
        """Yield a small argument that reaches a task as `content`, or as the path of a file that holds it."""

    def close(self) -> None: ...


class WorkerLostError(Exception):
    """A worker died. The unfinished tasks can be dispatched again."""


@dataclass(frozen=True)
class _SharedArgument:
    index: int


# In a worker: the shared arguments of the current dispatch, by its id.
_shared_arguments: dict[str, list[Any]] = {}


def dispatch_tasks(
    workers: Workers,
    tasks: Mapping[int, Task],
    store_result: Callable[[int, Arrays], None],
    setup: WorkerSetup,
    temporary_directory: Path | None,
) -> None:
    """Start `tasks` in their order, and pass each result to `store_result` as it arrives."""
    shared = _find_shared_arguments(tasks)
    references = {id(argument): _SharedArgument(index) for index, argument in enumerate(shared)}
    dispatch_id = uuid4().hex

    def pickle_task(task: Task) -> bytes:
        arguments = [references.get(id(argument), argument) for argument in task.arguments]
        return pickle.dumps((task.function, arguments))

    thread_count = min(_CALLS_PER_WORKER * workers.max_worker_count, len(tasks))
    parallel = joblib.Parallel(thread_count, "threading", return_as="generator_unordered", verbose=0)
    with (
        workers.share_bytes(pickle.dumps(shared), temporary_directory) as source,
        workers.open_dispatch(len(tasks), setup) as call_worker,
    ):
        outputs = parallel(
            joblib.delayed(call_worker)(_run_task, index, pickle_task(task), dispatch_id, source)
            for index, task in tasks.items()
        )
        try:
            for index, result in outputs:
                # Copies and interned names take a fraction of the memory of small unpickled arrays.
                store_result(index, {sys.intern(name): np.array(array) for name, array in result.items()})
        except BaseException as error:
            outputs.throw(error)  # joblib warns about a generator that is merely abandoned
            raise


def _find_shared_arguments(tasks: Mapping[int, Task]) -> list[Any]:
    """Return the objects that occur as an argument more than once."""
    arguments = [argument for task in tasks.values() for argument in task.arguments]
    ids = np.fromiter(map(id, arguments), np.uint64)
    _, first_indices, counts = np.unique(ids, return_index=True, return_counts=True)
    return [arguments[index] for index in first_indices[counts > 1]]


def _run_task(index: int, call: bytes, dispatch_id: str, source: bytes | Path) -> tuple[int, Arrays]:
    if dispatch_id not in _shared_arguments:
        _shared_arguments.clear()
        _shared_arguments[dispatch_id] = pickle.loads(
            source.read_bytes() if isinstance(source, Path) else source
        )
    shared = _shared_arguments[dispatch_id]
    function, arguments = pickle.loads(call)
    with joblib.parallel_config("threading"):  # an estimator starts no processes of its own
        return index, function(
            *(shared[item.index] if isinstance(item, _SharedArgument) else item for item in arguments)
        )
