"""Workers of a Dask cluster, through joblib's Dask backend."""

import logging
import os
import platform
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import distributed
from distributed.comm import get_address_host_port
from joblib._dask import DaskDistributedBackend

from emorun.errors import InputError
from emorun.files import compute_source_digest
from emorun.tasks import ExecutionError

TIMEOUT_VARIABLE = "EMORUN_SCHEDULER_TIMEOUT"
_CONNECT_TIMEOUT_SECONDS = 20.0
_WORKER_TIMEOUT_SECONDS = 60.0
_CLOSE_TIMEOUT_SECONDS = 5.0
_POLL_SECONDS = 0.5
# joblib fixes its queue at twice this count when a call starts; workers that join later need tasks too.
_MIN_WORKER_COUNT = 256
_INSTALL_REMEDY = "Install the same emorun and libraries everywhere, and restart the scheduler and workers."

# In a worker: tasks share process-wide state (warning filters, thread limits), so they run one at a time.
_task_lock = threading.Lock()


class Cluster:
    """A connection to a scheduler whose workers have this installation."""

    max_worker_count = _MIN_WORKER_COUNT

    def __init__(self, address: str, show_message: Callable[[str], None]) -> None:
        self.address = address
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
    def open_backend(self, task_count: int, models: tuple[str, ...]) -> Iterator[DaskDistributedBackend]:
        backend, is_finished = _ClusterBackend(self, models), threading.Event()
        threading.Thread(target=self._monitor_workers, args=(backend, is_finished), daemon=True).start()
        try:
            yield backend
        except distributed.KilledWorker as error:
            raise ExecutionError(
                f"{self.address}: a task killed {error.allowed_failures + 1} workers. "
                "Check their logs, and raise their --memory-limit."
            ) from error
        finally:
            is_finished.set()
            backend.cancel_tasks()

    @contextmanager
    def share_bytes(self, content: bytes, temporary_directory: Path | None) -> Iterator[Any]:
        # Unlike scattered data, the result of a task is computed again if its workers die.
        self._check_connection()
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

    def _check_connection(self) -> None:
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

    def _monitor_workers(self, backend: "_ClusterBackend", is_finished: threading.Event) -> None:
        """Fail the tasks once no worker has been left for the timeout: Dask would wait for ever."""
        deadline = time.monotonic() + self.worker_timeout
        while not is_finished.wait(_POLL_SECONDS):
            if self.client.status != "running":
                backend.fail_tasks(self.make_connection_error())
            elif self.count_workers():
                deadline = time.monotonic() + self.worker_timeout
            elif time.monotonic() > deadline:
                backend.fail_tasks(ExecutionError(self._describe_missing_workers()))


class _ClusterBackend(DaskDistributedBackend):
    """joblib's backend, which alone never reports a task that failed outside its function."""

    def __init__(self, cluster: Cluster, models: tuple[str, ...]) -> None:
        super().__init__(client=cluster.client)
        self._cluster, self._models = cluster, models
        self._unfinished: set[Future[Any]] = set()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(self._cluster.count_workers(), _MIN_WORKER_COUNT)

    def submit(self, func: Any, callback: Any = None) -> Future[Any]:
        context = (describe_installation(), self._models)
        func.items = [
            (_run_checked, (*context, function, *arguments), {}) for function, arguments, _ in func.items
        ]

        def report_failure(future: Future[Any]) -> None:
            self._unfinished.discard(future)
            if future.exception():
                callback(future.exception())

        future = super().submit(func, callback)
        self._unfinished.add(future)
        future.add_done_callback(report_failure)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, distributed.CancelledError):
            raise self._cluster.make_connection_error() from out
        return super().retrieve_result_callback(out)

    def fail_tasks(self, error: Exception) -> None:
        for future in self._unfinished.copy():
            with suppress(InvalidStateError):
                future.set_exception(error)

    def cancel_tasks(self) -> None:
        """Remove unfinished tasks from the scheduler, which may serve other runs."""
        if self._results and self.client.status == "running":
            self.client.cancel(list(self._results))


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


def _run_checked(
    expected: str, models: tuple[str, ...], function: Callable[..., Any], *arguments: Any
) -> Any:
    """Run a task on a worker, which may have joined after the first check."""
    if message := _describe_mismatch(distributed.get_worker().address, describe_installation(), expected):
        raise ExecutionError(message)
    with _task_lock:
        for model in models:
            _compile_once(model)
        return function(*arguments)


@cache
def _compile_once(model: str) -> None:
    from emorun.models.registry import compile_model

    compile_model(model, logging.getLogger("distributed.worker").info)
