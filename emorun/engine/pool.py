"""Worker processes on this machine. They are private to an engine, and die with its process."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib.externals import loky
from joblib.externals.loky.backend import resource_tracker as loky_resource_tracker
from joblib.externals.loky.process_executor import TerminatedWorkerError

from emorun.core.files import TEMPORARY_SUFFIX, attribute_errors
from emorun.engine.dispatch import RemoteCall, WorkerLostError
from emorun.engine.tasks import WorkerSetup
from emorun.engine.threads import SINGLE_THREAD_ENVIRONMENT
from emorun.engine.workers import resolve_jobs

_MAX_INLINE_BYTES = 200_000  # larger shared arguments pass through a file, which each worker reads once
_PARENT_POLL_SECONDS = 0.5


class ProcessPool:
    """A private loky executor. joblib shares its own with the calling program, and keeps it for minutes."""

    def __init__(self, jobs: int | None) -> None:
        self.max_worker_count = resolve_jobs(jobs)
        self._worker_count = 0
        self._executor: Any = None

    @contextmanager
    def open_dispatch(self, task_count: int, setup: WorkerSetup) -> Iterator[RemoteCall]:
        """`setup` is not repeated here: these workers share the caches that this process has filled."""
        try:
            if self._worker_count < min(self.max_worker_count, task_count):
                self._start_workers(min(self.max_worker_count, task_count))
            executor = self._executor
            yield lambda *call: executor.submit(*call).result()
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
        for tracker in (resource_tracker, loky_resource_tracker):
            tracker.ensure_running()  # its start unblocks SIGINT
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    atexit.register(gc.freeze)  # skips the final collection of the imported objects
    if sys.platform != "win32":
        threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()


def _exit_with_parent(parent_pid: int) -> None:
    """This thread also runs during a kernel, since kernels release the GIL."""
    while os.getppid() == parent_pid:
        time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)
