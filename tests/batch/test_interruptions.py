"""Whatever stops the command, the same command resumes and gives the same bytes."""

import os
import re
import resource
import signal

import psutil
import pytest

import emorun
from tests.batch.helpers import (
    finish_process,
    is_running,
    make_environment,
    read_files,
    start_python,
    wait_for_blocked_pids,
    wait_until,
)


def start_run(config_path, tmp_path, jobs, *, is_blocked=False, **options):
    env = make_environment(tmp_path / "blocked" if is_blocked else None)
    arguments = ("run", config_path, "--output", tmp_path / "out", "--jobs", jobs)
    return start_python("-m", "emorun", *arguments, env=env, **options)


def wait_for_checkpoint(tmp_path):
    wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("out/.emorun/checkpoints/*/*")))


def resume_run(config_path, tmp_path, expected_files):
    emorun.run_experiment(config_path, output=tmp_path / "out", jobs=1)
    assert read_files(tmp_path / "out") == expected_files
    assert set(read_files(tmp_path / "out/.emorun", "*")) <= {"lock", "state.json"}


@pytest.mark.parametrize(
    ("signal_number", "send_signal", "jobs", "expected_status"),
    [
        (signal.SIGINT, os.killpg, 2, 130),
        (signal.SIGINT, os.killpg, 1, 130),
        (signal.SIGTERM, os.killpg, 2, 143),
        (signal.SIGKILL, os.kill, 2, -9),
    ],
)
def test_run_resumes_after_signal(
    parallel_config, expected_files, tmp_path, signal_number, send_signal, jobs, expected_status
):
    with start_run(parallel_config, tmp_path, jobs, is_blocked=True) as process:
        wait_for_blocked_pids(tmp_path / "blocked", jobs)
        wait_for_checkpoint(tmp_path)
        with pytest.raises(emorun.InputError, match="in use by another run"):
            emorun.run_experiment(parallel_config, output=tmp_path / "out")
        children = psutil.Process(process.pid).children(recursive=True)
        send_signal(process.pid, signal_number)
        _, stderr = finish_process(process, expected_status)
        wait_until(lambda: not any(map(is_running, children)))
    if signal_number != signal.SIGKILL:
        assert stderr.endswith(f"Interrupted by {signal_number.name}. Repeat the command to resume.\n")
        assert "Warning" not in stderr
    with pytest.raises(emorun.InputError, match="different, unfinished run"):
        emorun.run_experiment(parallel_config, output=tmp_path / "out", seed=1)
    resume_run(parallel_config, tmp_path, expected_files)


def test_interrupt_while_workers_start_prints_no_traceback(parallel_config, tmp_path):
    with start_run(parallel_config, tmp_path, 2, is_blocked=True) as process:
        wait_until(lambda: len(psutil.Process(process.pid).children()) >= 4)  # two trackers, two workers
        os.killpg(process.pid, signal.SIGINT)
        finish_process(process, 130)


def test_run_resumes_after_full_disk(parallel_config, expected_files, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    with start_run(parallel_config, tmp_path, 2, preexec_fn=limit_file_size) as process:
        _, stderr = finish_process(process, 1)
    assert re.search(r"Error: .*out/.* cannot be written: .* Free disk space.*\n\Z", stderr)
    with start_run(parallel_config, tmp_path, 2) as process:
        _, stderr = finish_process(process)
    assert re.search(r"resuming after \d+ of", stderr)
    assert read_files(tmp_path / "out") == expected_files
