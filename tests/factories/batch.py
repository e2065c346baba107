"""Small experiments, and processes that a test starts and stops."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
from typer.testing import CliRunner

from emorun.cli.main import create_app
from emorun.engine.tasks import Progress
from tests.factories.paths import PROJECT_DIRECTORY
from tests.factories.tasks import BLOCK_VARIABLE

TIMEOUT_SECONDS = 120


class RecordedProgress(Progress):
    def __init__(self):
        self.messages = []

    def show_message(self, message):
        self.messages.append(message)


def make_centroid_model(**param_grid):
    return {"estimator": "tests.factories.batch_estimators.CentroidClassifier", "param_grid": param_grid}


# 36 tasks, whose estimated time is long enough for worker processes.
PARALLEL_SETTINGS = {
    "models": {"centroid": make_centroid_model(noise=[0.1 * index for index in range(16)])},
    "cv": ["leave-one-out"],
    "tuning": ["non-nested"],
}


def write_config(path, **settings):
    """Write a config, by default of LDA alone, with its table of 12 subjects × 6 trials."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    rows = [
        f"s{subject},{stimulus},{emotion}," + ",".join(f"{value:.4f}" for value in rng.normal(mean, 1, 3))
        for subject in range(12)
        for stimulus in "abc"
        for mean, emotion in enumerate(("calm", "fear"))
    ]
    (path.parent / "trials.csv").write_text("\n".join(["subject,stimulus_set,emotion,HR,SCL,RR", *rows]))
    path.write_text(
        json.dumps({"data": {"path": "trials.csv"}, "models": ["lda"], "cv": ["subject"]} | settings)
    )
    return path


def read_files(directory, pattern="*.csv"):
    """Return the content of the matching files by relative path. There is at least one."""
    paths = [path for path in directory.rglob(pattern) if path.is_file()]
    assert paths
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def wait_until(get_value):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.02)
    return value


def wait_for_blocked_pids(block_directory, count):
    wait_until(lambda: len(list(block_directory.iterdir())) >= count)
    return [int(path.name) for path in block_directory.iterdir()]


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def make_environment(block_directory=None, **variables):
    """Return variables with which a process imports this checkout and its tests."""
    if block_directory:
        block_directory.mkdir(exist_ok=True)
        variables[BLOCK_VARIABLE] = block_directory
    return {name: str(value) for name, value in {"PYTHONPATH": PROJECT_DIRECTORY, **variables}.items()}


@contextmanager
def start_python(*arguments, env=None, **options):
    """Start Python in its own process group, and kill whatever is left of that group on exit."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command, environment = [sys.executable, *map(str, arguments)], os.environ | (env or make_environment())
    with subprocess.Popen(command, env=environment, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)


def finish_process(process, expected_status=0):
    """Return the standard output and error of `process`, after checking its status and for a traceback."""
    stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == expected_status, stderr
    assert "Traceback" not in (stderr or ""), stderr
    return stdout, stderr


def invoke_cli(command):
    """Run a command in this process and return its messages. An InputError propagates."""
    result = CliRunner().invoke(create_app(), shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stderr
