"""Task functions. Workers import this module, so it imports little."""

import itertools
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np

BLOCK_VARIABLE = "EMORUN_TEST_BLOCK_DIRECTORY"
UNBLOCKED_CALL_COUNT = 40

_call_counter = itertools.count(1)


def wait_while_blocked():
    """After some calls, create the file <pid> in the block directory, and wait until it is deleted."""
    if next(_call_counter) == UNBLOCKED_CALL_COUNT and Path(os.environ.get(BLOCK_VARIABLE, "")).is_absolute():
        path = Path(os.environ[BLOCK_VARIABLE], str(os.getpid()))
        path.touch()
        while path.exists():
            time.sleep(0.01)


def square_value(value):
    return {"square": np.array(value**2), "pid": np.array(os.getpid())}


def square_when_unblocked(value):
    wait_while_blocked()
    return square_value(value)


def log_pid(log_path, show_message):
    with log_path.open("a") as file:
        file.write(f"{os.getpid()}\n")


def run_endless_kernel(pid_path):
    """Create `pid_path`, and stay in compiled code."""
    from tests.factories.kernels import count_collatz_steps

    count_collatz_steps(1)
    pid_path.write_text(str(os.getpid()))
    count_collatz_steps(0)


def fail_if(should_fail):
    if should_fail:
        raise ValueError("requested failure")
    return {}


def kill_process(log_path, kill_count):
    """Kill the process on each of the first `kill_count` calls."""
    with log_path.open("a") as file:
        file.write("x")
    if len(log_path.read_text()) <= kill_count:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"attempts": np.array(len(log_path.read_text()))}


def describe_process(*arguments):
    from threadpoolctl import threadpool_info

    return {
        "pid": np.array(os.getpid()),
        "thread_counts": np.array([library["num_threads"] for library in threadpool_info()]),
        "modules": np.array(list(sys.modules)),
    }


class CountedPickle:
    """Records each time that it is unpickled."""

    def __init__(self, log_path, size):
        self.log_path = log_path
        self.values = np.zeros(size)

    def __setstate__(self, state):
        vars(self).update(state)
        with self.log_path.open("a") as file:
            file.write(f"{os.getpid()}\n")
