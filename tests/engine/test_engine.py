"""Worker processes: their threads, arguments, lifetime and failures."""

import os
import signal

import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from emorun.engine import executor
from emorun.engine.checkpoints import Checkpoints
from emorun.engine.executor import MAX_TASK_ATTEMPTS, Engine
from emorun.engine.pool import ProcessPool
from emorun.engine.tasks import ExecutionError, Task
from tests.factories import tasks
from tests.factories.batch import RecordedProgress, finish_process, start_python


def make_squares(count, seconds=1.0):
    return [Task(tasks.square_value, (value,), seconds + value * 1e-6) for value in range(count)]


def get_pids(results):
    return {int(result["pid"]) for result in results}


def test_stages_share_workers_that_exit_with_the_engine():
    with Engine(2).keep_workers() as engine:
        results = engine.run_tasks("First", make_squares(20)) + engine.run_tasks("Second", make_squares(20))
    assert [int(result["square"]) for result in results] == [value**2 for value in range(20)] * 2
    assert len(get_pids(results)) <= 2
    assert not any(map(psutil.pid_exists, get_pids(results)))


def test_short_stage_runs_in_process_until_it_overruns_its_estimate(monkeypatch):
    assert get_pids(Engine(2).run_tasks("Stage", make_squares(5, 0.01))) == {os.getpid()}
    clock = iter(range(0, 100, 10))
    monkeypatch.setattr(executor, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    results = Engine(2).run_tasks("Stage", make_squares(5, 0.01))
    assert [result["pid"] == os.getpid() for result in results] == [False] * 4 + [True]


@pytest.mark.parametrize("jobs", [1, 2])
def test_tasks_use_one_thread_and_the_caller_keeps_its_settings(jobs, monkeypatch):
    def get_settings():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return dict(os.environ), handlers, signal.pthread_sigmask(signal.SIG_BLOCK, []), threadpool_info()

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    with threadpool_limits(2):
        expected = get_settings()
        results = Engine(jobs).run_tasks("Stage", [Task(tasks.describe_process, (), 5)] * 2)
        assert get_settings() == expected
    assert {count for result in results for count in result["thread_counts"]} == {1}
    if jobs > 1:
        assert not {"numba", "pandas", "pydantic", "scipy"} & set(results[0]["modules"])


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="CPU affinity needs Linux")
def test_default_jobs_respect_cpu_affinity():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert ProcessPool(None).max_worker_count == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("size", [10, 100_000])
def test_shared_argument_reaches_each_worker_once(tmp_path, size):
    argument = tasks.CountedPickle(tmp_path / "log", size)
    engine = Engine(2, checkpoints=Checkpoints(tmp_path / "checkpoints", tmp_path))
    results = engine.run_tasks("Stage", [Task(tasks.describe_process, (argument,), 1)] * 12)
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(get_pids(results))
    assert {path.name for path in tmp_path.iterdir()} == {"log", "checkpoints"}


def test_tasks_of_a_killed_worker_are_retried(tmp_path):
    progress = RecordedProgress()
    killing_task = Task(tasks.kill_process, (tmp_path / "log", 1), 5)
    first, *squares = Engine(2, progress=progress).run_tasks("Stage", [killing_task, *make_squares(10)])
    assert first["attempts"] == 2
    assert [int(result["square"]) for result in squares] == [value**2 for value in range(10)]
    assert progress.messages == ["Stage: a worker process died; retrying its tasks"]


def test_retries_are_bounded(tmp_path):
    killing_task = Task(tasks.kill_process, (tmp_path / "log", 100), 5)
    with pytest.raises(ExecutionError, match="lower --jobs"):
        Engine(2).run_tasks("Stage", [killing_task, *make_squares(10)])
    assert len((tmp_path / "log").read_text()) == MAX_TASK_ATTEMPTS


def test_engine_is_usable_after_a_task_raises():
    with Engine(2).keep_workers() as engine:
        with pytest.raises(ValueError, match="requested failure"):
            engine.run_tasks("First", [Task(tasks.fail_if, (index == 3,), 1) for index in range(20)])
        assert engine.run_tasks("Second", make_squares(4))[3]["square"] == 9


def test_api_runs_in_a_script_without_a_main_guard(parallel_config, expected_files, tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, emorun\n"
        "print('started')\n"
        "emorun.run_experiment(sys.argv[1], output=sys.argv[2], jobs=2)\n"
    )
    with start_python(tmp_path / "script.py", parallel_config, tmp_path / "out") as process:
        assert finish_process(process) == ("started\n", "")
    assert {name: (tmp_path / "out" / name).read_bytes() for name in expected_files} == expected_files
