"""Worker processes on this machine. They are private to an engine, and die with its process."""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
from joblib.externals import loky
from joblib.externals.loky.process_executor import TerminatedWorkerError

from emorun.engine.dispatch import WorkerLostError
from emorun.engine.threads import SINGLE_THREAD_ENVIRONMENT
from emorun.engine.workers import resolve_jobs
from emorun.files import TEMPORARY_SUFFIX, attribute_errors

_MAX_INLINE_BYTES = 200_000  # larger shared arguments pass through a file, which each worker reads once
_PARENT_POLL_SECONDS = 0.5
_PR_SET_PDEATHSIG = 1


class ProcessPool(joblib.ParallelBackendBase):
    """A joblib backend on its own loky executor.

    joblib's default backend shares one executor with the calling program, and keeps it for minutes.
    """

    supports_retrieve_callback = True

    def __init__(self, jobs: int | None) -> None:
        super().__init__(nesting_level=0)
        self.max_worker_count = resolve_jobs(jobs)
        self._worker_count = 0
        self._executor: Any = None

    @contextmanager
    def open_backend(self, task_count: int, models: tuple[str, ...]) -> Iterator["ProcessPool"]:
        try:
            if self._worker_count < min(self.max_worker_count, task_count):
                self._start_workers(min(self.max_worker_count, task_count))
            yield self
        except BaseException as error:
            self.close(kill_workers=True)
            if isinstance(error, TerminatedWorkerError):
                raise WorkerLostError from error
            raise

    @contextmanager
    def share_bytes(self, content: bytes, temporary_directory: Path | None) -> Iterator[bytes | Path]:
        if len(content) <= _MAX_INLINE_BYTES:
            yield content
            return
        with TemporaryDirectory(TEMPORARY_SUFFIX, dir=temporary_directory) as directory:
            path = Path(directory, "arguments").absolute()
            with attribute_errors(path):
                path.write_bytes(content)
            yield path

    def close(self, kill_workers: bool = False) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=kill_workers)
        self._executor, self._worker_count = None, 0

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(self._worker_count, 2)  # with 1, joblib would run the tasks in this process

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        try:
            future = self._executor.submit(_run_batch, func)
        except TerminatedWorkerError as error:
            # joblib submits from the executor's thread, where an exception would only be logged.
            future = Future()
            future.set_exception(error)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()

    def _start_workers(self, worker_count: int) -> None:
        self.close()
        # LOKY_MAX_CPU_COUNT turns `n_jobs=-1` inside an estimator into 1.
        environment = SINGLE_THREAD_ENVIRONMENT | {"LOKY_MAX_CPU_COUNT": "1"}
        with _block_interrupts():
            self._executor = loky.ProcessPoolExecutor(
                worker_count, initializer=_initialize_worker, initargs=(os.getpid(),), env=environment
            )
            self._worker_count = worker_count
            self._executor.submit(int)  # the first call starts the processes


@contextmanager
def _block_interrupts() -> Iterator[None]:
    """Workers inherit the signal mask, so Ctrl-C cannot interrupt even their first imports."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        resource_tracker.ensure_running()  # its start unblocks SIGINT
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # Unlike the thread below, this also acts while a kernel holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if sys.platform != "win32":
        threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _run_batch(batch: Callable[[], Any]) -> Any:
    module_count = len(sys.modules)
    results = batch()
    if len(sys.modules) > module_count:
        gc.freeze()  # loky runs a full collection every second; it need not visit imported objects
    return results


def _exit_with_parent(parent_pid: int) -> None:
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
