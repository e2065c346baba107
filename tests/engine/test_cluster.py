"""`--scheduler` on a Dask cluster whose every port is on the loopback interface."""

import json
import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from emorun.core.errors import InputError
from emorun.engine.executor import Engine
from emorun.engine.tasks import ExecutionError, Task
from tests.factories import tasks
from tests.factories.batch import (
    finish_process,
    make_environment,
    read_files,
    start_python,
    wait_for_blocked_pids,
    wait_until,
    write_config,
)
from tests.factories.cli import run_cli
from tests.factories.paths import PROJECT_DIRECTORY

distributed = pytest.importorskip("distributed")

LOOPBACK_OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
TIMEOUT_VARIABLE = "EMORUN_SCHEDULER_TIMEOUT"


def start_dask(directory, *arguments, env):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": directory}
    return start_python("-m", "dask", *arguments, *LOOPBACK_OPTIONS, env=env, **options)


def start_worker(directory, address, env=None):
    options = ("--nthreads", 1, "--no-nanny", "--local-directory", directory)
    return start_dask(directory, "worker", address, *options, env=env)


@contextmanager
def start_scheduler(directory):
    """Yield the process and the address of a scheduler that gives up a task on its second dead worker."""
    path = directory / "scheduler.json"
    env = make_environment(DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES=1)
    with start_dask(directory, "scheduler", "--port", 0, "--scheduler-file", path, env=env) as process:
        wait_until(lambda: path.exists() and path.read_text().endswith("}"))
        yield process, json.loads(path.read_text())["address"]


@pytest.fixture(scope="module")
def shared_address(tmp_path_factory):
    with start_scheduler(tmp_path_factory.mktemp("scheduler")) as (_, address):
        yield address


@pytest.fixture
def address(shared_address):
    """The address of a scheduler without workers."""
    with distributed.Client(shared_address, set_as_default=False) as client:
        wait_until(lambda: not client.nthreads())
    return shared_address


def test_killed_worker_changes_no_byte_and_workers_fill_their_cache(
    address, parallel_config, expected_files, tmp_path
):
    block_directory = tmp_path / "blocked"
    env = make_environment(block_directory, NUMBA_CACHE_DIR=tmp_path / "cache")
    arguments = ("run", parallel_config, "-o", tmp_path / "out", "--scheduler", address)
    with (
        start_worker(tmp_path, address, env) as first_worker,
        start_worker(tmp_path, address, env) as second_worker,
        start_python("-m", "emorun", *arguments) as process,
    ):
        wait_for_blocked_pids(block_directory, 2)
        first_worker.kill()
        (block_directory / str(second_worker.pid)).unlink()
        finish_process(process)
        arguments = (
            "run",
            write_config(tmp_path / "lda.yaml"),
            "-o",
            tmp_path / "lda",
            "--scheduler",
            address,
        )
        run_cli(*arguments)
    assert read_files(tmp_path / "out") == expected_files
    assert list((tmp_path / "cache").rglob("lda*.nbc"))


def test_worker_that_joins_during_a_stage_is_set_up_once_and_receives_tasks(address, tmp_path):
    block_directory, log_path = tmp_path / "blocked", tmp_path / "log"
    env = make_environment(block_directory)
    engine = Engine(scheduler=address, worker_setup=(partial(tasks.log_pid, log_path),))
    stage = [Task(tasks.square_when_unblocked, (value,), 1) for value in range(100)]
    with ThreadPoolExecutor() as executor, start_worker(tmp_path, address, env) as first_worker:
        future = executor.submit(engine.run_tasks, "Stage", stage)
        wait_for_blocked_pids(block_directory, 1)
        with start_worker(tmp_path, address, env) as late_worker:
            for pid in wait_for_blocked_pids(block_directory, 2):
                (block_directory / str(pid)).unlink()
            assert [result["square"] for result in future.result()] == [value**2 for value in range(100)]
    assert log_path.read_text().split() == [str(first_worker.pid), str(late_worker.pid)]


@pytest.mark.parametrize(
    ("file_name", "expected_text"),
    [("addition.py", "worker .* has emorun source"), ("engine/cluster.py", "cannot import this emorun")],
)
def test_worker_with_other_source_is_refused(address, tmp_path, file_name, expected_text):
    shutil.copytree(PROJECT_DIRECTORY / "emorun", tmp_path / "other/emorun")
    (tmp_path / "other/emorun" / file_name).write_text("VALUE = 1\n")
    env = make_environment(PYTHONPATH=tmp_path / "other")
    with (
        start_worker(tmp_path, address, env),
        pytest.raises(InputError, match=expected_text),
    ):
        Engine(scheduler=address).run_tasks("Stage", [Task(tasks.square_value, (2,), 1)])


def test_task_that_kills_workers_and_the_loss_of_all_workers_are_reported(address, tmp_path):
    with ExitStack() as stack:
        workers = [stack.enter_context(start_worker(tmp_path, address)) for _ in range(2)]
        engine = stack.enter_context(Engine(scheduler=address).keep_workers())
        [result] = engine.run_tasks("First", [Task(tasks.square_value, (2,), 0.001)])
        assert result["pid"] in [worker.pid for worker in workers]
        with pytest.raises(ExecutionError, match="a task killed 2 workers"):
            engine.run_tasks("Second", [Task(tasks.kill_process, (tmp_path / "log", 9), 1)])
        engine.workers.worker_timeout = 0.1
        with pytest.raises(ExecutionError, match="no worker"):
            engine.run_tasks("Third", [Task(tasks.square_value, (2,), 1)])


def test_loss_of_the_scheduler_is_reported(parallel_config, tmp_path):
    with start_scheduler(tmp_path) as (scheduler, address):
        arguments = ("run", parallel_config, "-o", tmp_path / "out", "--scheduler", address)
        with (
            start_worker(tmp_path, address, make_environment(tmp_path / "blocked")),
            start_python("-m", "emorun", *arguments) as process,
        ):
            wait_for_blocked_pids(tmp_path / "blocked", 1)
            os.kill(scheduler.pid, signal.SIGKILL)
            assert "connection to the scheduler was lost" in finish_process(process, 1)[1]


def test_interrupt_stops_a_run_on_a_cluster(address, parallel_config, tmp_path):
    arguments = ("run", parallel_config, "-o", tmp_path / "out", "--scheduler", address)
    with (
        start_worker(tmp_path, address, make_environment(tmp_path / "blocked")),
        start_python("-m", "emorun", *arguments) as process,
    ):
        wait_for_blocked_pids(tmp_path / "blocked", 1)
        process.send_signal(signal.SIGINT)
        assert finish_process(process, 130)[1].endswith("Repeat the command to resume.\n")


def test_scheduler_without_workers_is_refused(address, monkeypatch):
    monkeypatch.setenv(TIMEOUT_VARIABLE, "1")
    with pytest.raises(InputError, match=r"no worker for 1 s\. Start one"):
        Engine(scheduler=address).run_tasks("Stage", [Task(tasks.square_value, (2,), 1)])


def test_unreachable_scheduler_is_refused(monkeypatch):
    monkeypatch.setenv(TIMEOUT_VARIABLE, "0.3")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        engine = Engine(scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(InputError, match=r"no Dask scheduler answered within 0\.3 s"):
            engine.run_tasks("Stage", [Task(tasks.square_value, (2,), 1)])


@pytest.mark.parametrize("text", ["tcp://127.0.0.1:port", "127.0.0.1", "unknown://127.0.0.1:1"])
def test_malformed_address_is_refused(text):
    with pytest.raises(InputError, match="not a scheduler address"):
        Engine(scheduler=text).run_tasks("Stage", [Task(tasks.square_value, (2,), 1)])
