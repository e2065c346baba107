"""Whatever stops the command, the same command resumes and gives the same bytes."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

import emorun
from tests.factories.batch import (
    finish_process,
    is_running,
    make_environment,
    read_files,
    start_python,
    wait_for_blocked_pids,
    wait_until,
)


def start_run(config_path, tmp_path, jobs):
    """Start a run whose workers block after their first task."""
    env = make_environment(tmp_path / "blocked")
    arguments = ("run", config_path, "--output", tmp_path / "out", "--jobs", jobs)
    return start_python("-m", "emorun", *arguments, env=env)


def get_checkpoint_size(tmp_path):
    return sum(path.stat().st_size for path in tmp_path.glob("out/.emorun/checkpoints/*/*"))


def interrupt_run(config_path, tmp_path, jobs, send_signal, signal_number, expected_status):
    """Signal a run once it has stored another task and its workers are blocked; return its messages."""
    previous_size = get_checkpoint_size(tmp_path)
    with start_run(config_path, tmp_path, jobs) as process:
        wait_for_blocked_pids(tmp_path / "blocked", jobs)
        wait_until(lambda: get_checkpoint_size(tmp_path) > previous_size)
        with pytest.raises(emorun.InputError, match="in use by another run"):
            emorun.run_experiment(config_path, output=tmp_path / "out")
        children = psutil.Process(process.pid).children(recursive=True)
        send_signal(process.pid, signal_number)
        _, stderr = finish_process(process, expected_status)
        wait_until(lambda: not any(map(is_running, children)))
    shutil.rmtree(tmp_path / "blocked")
    return stderr


def test_run_resumes_after_each_signal_and_a_full_disk(parallel_config, expected_files, tmp_path):
    stderr = interrupt_run(parallel_config, tmp_path, 2, os.killpg, signal.SIGINT, 130)
    assert stderr.endswith("Interrupted by SIGINT. Repeat the command to resume.\n")
    stderr = interrupt_run(parallel_config, tmp_path, 2, os.kill, signal.SIGKILL, -9)
    assert re.search(r"resuming after \d+ of", stderr)
    stderr = interrupt_run(parallel_config, tmp_path, 1, os.killpg, signal.SIGTERM, 143)
    assert stderr.endswith("Interrupted by SIGTERM. Repeat the command to resume.\n")

    max_size = get_checkpoint_size(tmp_path) + 100  # within the next record
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (max_size, max_size))
    env = make_environment(PYTHONDONTWRITEBYTECODE=1)
    arguments = ("run", parallel_config, "-o", tmp_path / "out", "--jobs", 1)
    with start_python("-m", "emorun", *arguments, env=env, preexec_fn=limit_file_size) as process:
        _, stderr = finish_process(process, 1)
    assert re.search(r"Error: .*out/.* cannot be written: .* Free disk space.*\n\Z", stderr)

    with pytest.raises(emorun.InputError, match="different, unfinished run"):
        emorun.run_experiment(parallel_config, output=tmp_path / "out", seed=1)
    emorun.run_experiment(parallel_config, output=tmp_path / "out", jobs=1)
    assert read_files(tmp_path / "out") == expected_files
    assert set(read_files(tmp_path / "out/.emorun", "*")) <= {"lock", "state.json"}


def test_worker_inside_a_kernel_exits_with_its_killed_parent(tmp_path):
    script = """
import pathlib, sys
from emorun.engine.executor import Engine
from emorun.engine.tasks import Task
from tests.factories.tasks import run_endless_kernel

Engine(isolate_tasks=True).run_tasks("Stage", [Task(run_endless_kernel, (pathlib.Path(sys.argv[1]),), 1)])
"""
    pid_path = tmp_path / "pid"
    with start_python("-c", script, pid_path) as process:
        worker = psutil.Process(int(wait_until(lambda: pid_path.exists() and pid_path.read_text())))
        process.kill()
        wait_until(lambda: not is_running(worker))


def test_interrupt_while_workers_start_prints_no_traceback(parallel_config, tmp_path):
    with start_run(parallel_config, tmp_path, 2) as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) >= 4)  # two trackers, two workers
        os.killpg(process.pid, signal.SIGINT)
        finish_process(process, 130)


def test_interrupt_that_a_finalizer_discards_is_raised_again():
    script = """
import signal, time
from emorun.cli.signals import Interrupt, raise_on_signals

class Finalizer:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

try:
    with raise_on_signals():
        Finalizer()
        while True:
            time.sleep(0.01)
except Interrupt as interrupt:
    print(interrupt.signal.name)
"""
    with start_python("-c", script) as process:
        assert finish_process(process) == ("SIGTERM\n", "")


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="signal masks need POSIX")
def test_the_first_workers_of_a_process_start_with_interrupts_blocked():
    script = (
        "import signal; from emorun.engine.pool import ProcessPool; pool = ProcessPool(1)\n"
        "with pool.open_dispatch(1, ()) as call: mask = call(signal.pthread_sigmask, signal.SIG_BLOCK, [])\n"
        "pool.close(); print(signal.SIGINT in mask)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"
