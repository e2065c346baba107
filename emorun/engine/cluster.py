"""Workers of a Dask cluster."""

import logging
import os
import pickle
import platform
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import distributed
from distributed.comm import get_address_host_port

from emorun.core.errors import InputError
from emorun.core.files import compute_source_digest
from emorun.engine.dispatch import RemoteCall
from emorun.engine.tasks import ExecutionError, WorkerSetup
from emorun.engine.threads import limit_threads

TIMEOUT_VARIABLE = "EMORUN_SCHEDULER_TIMEOUT"
_CONNECT_TIMEOUT_SECONDS = 20.0
_WORKER_TIMEOUT_SECONDS = 60.0
_CLOSE_TIMEOUT_SECONDS = 5.0
_POLL_SECONDS = 0.5
_SPARE_WORKER_COUNT = 128  # tasks are queued for this many workers that may join during a stage
_INSTALL_REMEDY = "Install the same emorun and libraries everywhere, and restart the scheduler and workers."

# In a worker: tasks share process-wide state (warning filters, thread limits), so they run one at a time.
_task_lock = threading.Lock()


class Cluster:
    """A connection to a scheduler whose workers have this installation."""

    def __init__(self, address: str, show_message: Callable[[str], None]) -> None:
        self.address = address
        self.max_worker_count = _SPARE_WORKER_COUNT
        self.worker_timeout = _get_timeout(_WORKER_TIMEOUT_SECONDS)
        self._show_message = show_message
        self.client = _connect_client(address)
        try:
            self._wait_for_workers()
            self._check_installations()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def open_dispatch(self, task_count: int, setup: WorkerSetup) -> Iterator[RemoteCall]:
        self.max_worker_count = self.count_workers() + _SPARE_WORKER_COUNT
        dispatch = _Dispatch(self, setup)
        threading.Thread(target=self._monitor_workers, args=(dispatch,), daemon=True).start()
        try:
            yield dispatch.call_worker
        except distributed.KilledWorker as error:
            raise ExecutionError(
                f"{self.address}: a task killed {error.allowed_failures + 1} workers. "
                "Check their logs, and raise their --memory-limit."
            ) from error
        finally:
            dispatch.cancel_calls()

    @contextmanager
    def share_bytes(self, content: bytes, temporary_directory: Path | None) -> Iterator[Any]:
        # Unlike scattered data, the result of a task is computed again if its workers die.
        self.check_connection()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self.client.submit(bytes, content, pure=False)
        yield future

    def close(self) -> None:
        # Closing a client that is reconnecting logs a traceback.
        logger = logging.getLogger("distributed.client")
        was_disabled, logger.disabled = logger.disabled, True
        with suppress(OSError):
            self.client.close(timeout=_CLOSE_TIMEOUT_SECONDS)
        logger.disabled = was_disabled

    def count_workers(self) -> int:
        """Return the number of workers, or 0 if the scheduler does not answer."""
        try:
            return len(self.client.nthreads(callback_timeout=self.worker_timeout))
        except Exception:  # the type depends on how far the disconnection has progressed
            return 0

    def make_connection_error(self) -> ExecutionError:
        return ExecutionError(f"{self.address}: the connection to the scheduler was lost. Restart it.")

    def check_connection(self) -> None:
        if self.client.status != "running":
            raise self.make_connection_error()

    def _wait_for_workers(self) -> None:
        if not self.count_workers():
            self._show_message(f"Waiting up to {self.worker_timeout:g} s for a worker at {self.address}")
            try:
                self.client.wait_for_workers(1, self.worker_timeout)
            except TimeoutError as error:
                raise InputError(self._describe_missing_workers()) from error
        self._show_message(f"Workers at {self.address}: {self.count_workers()}")

    def _describe_missing_workers(self) -> str:
        return (
            f"{self.address}: the scheduler has had no worker for {self.worker_timeout:g} s. Start one with "
            f"`dask worker {self.address} --nthreads 1`, or raise {TIMEOUT_VARIABLE} (seconds)."
        )

    def _check_installations(self) -> None:
        try:
            installations = self.client.run(describe_installation)
            self.client.run_on_scheduler(describe_installation)  # it unpickles every task
        except Exception as error:  # Dask reports a failed import as a plain Exception
            raise InputError(
                f"{self.address}: the cluster cannot import this emorun ({error}). {_INSTALL_REMEDY}"
            ) from error
        for worker, installation in installations.items():
            if message := _describe_mismatch(worker, installation, describe_installation()):
                raise InputError(message)

    def _monitor_workers(self, dispatch: "_Dispatch") -> None:
        """Fail the tasks once no worker has been left for the timeout: Dask would wait for ever."""
        deadline = time.monotonic() + self.worker_timeout
        while not dispatch.is_cancelled.wait(_POLL_SECONDS):
            if self.count_workers():
                deadline = time.monotonic() + self.worker_timeout
            elif time.monotonic() > deadline:
                dispatch.cancel_calls(ExecutionError(self._describe_missing_workers()))


class _Dispatch:
    """The calls of one stage, which several threads submit and await."""

    def __init__(self, cluster: Cluster, setup: WorkerSetup) -> None:
        self._cluster = cluster
        self._context = (describe_installation(), pickle.dumps(setup))
        self._futures: set[Any] = set()
        self._lock = threading.Lock()  # no call is submitted after the cancellation
        self._error: Exception | None = None
        self.is_cancelled = threading.Event()

    def call_worker(self, *call: Any) -> Any:
        try:
            with self._lock:
                self._cluster.check_connection()
                if self.is_cancelled.is_set():
                    raise distributed.CancelledError
                future = self._cluster.client.submit(_run_checked, *self._context, *call, pure=False)
                self._futures.add(future)
            result = future.result()
        except distributed.CancelledError as error:  # Dask also cancels the calls when it is disconnected
            raise self._error or self._cluster.make_connection_error() from error
        except OSError:
            self._cluster.check_connection()
            raise
        with self._lock:
            self._futures.remove(future)
        return result

    def cancel_calls(self, error: Exception | None = None) -> None:
        """Remove unfinished tasks from the scheduler, which may serve other runs. They raise `error`."""
        with self._lock:
            self._error = error
            self.is_cancelled.set()
            if self._futures and self._cluster.client.status == "running":
                self._cluster.client.cancel(list(self._futures))


@cache
def describe_installation() -> str:
    """Return what must be equal for two processes to compute the same results."""
    libraries = [f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "numba")]
    python_version = ".".join(platform.python_version_tuple()[:2])
    return ", ".join([f"emorun source {compute_source_digest()}", f"Python {python_version}", *libraries])


def _describe_mismatch(worker: str, actual: str, expected: str) -> str:
    differences = [
        pair for pair in zip(actual.split(", "), expected.split(", "), strict=False) if len(set(pair)) > 1
    ]
    if not differences:
        return ""
    actual, expected = map(", ".join, zip(*differences, strict=True))
    return f"The worker {worker} has {actual}, but this process has {expected}. {_INSTALL_REMEDY}"


def _get_timeout(default: float) -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or str(default)
    with suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise InputError(f"{TIMEOUT_VARIABLE}={text} is not a timeout. Set it to a positive number of seconds.")


def _connect_client(address: str) -> Any:
    timeout = _get_timeout(_CONNECT_TIMEOUT_SECONDS)
    try:
        get_address_host_port(address)  # a client that fails on its address blocks the exit of the process
        return distributed.Client(address, timeout=timeout, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{address!r} is not a scheduler address ({error}). Use tcp://HOST:PORT.") from error
    except OSError as error:
        raise InputError(
            f"{address}: no Dask scheduler answered within {timeout:g} s. Check the address, "
            f"or raise {TIMEOUT_VARIABLE} (seconds)."
        ) from error


def _run_checked(expected: str, setup: bytes, function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a task on a worker, which may have joined after the first check."""
    if message := _describe_mismatch(distributed.get_worker().address, describe_installation(), expected):
        raise ExecutionError(message)
    with _task_lock:
        _set_up_worker(setup)
        with limit_threads():
            return function(*arguments)


@cache
def _set_up_worker(pickled_setup: bytes) -> None:
    for function in pickle.loads(pickled_setup):
        function(logging.getLogger("distributed.worker").info)
