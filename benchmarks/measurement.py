"""Measures whole processes, and reports a figure against its target."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass

EMORUN = (sys.executable, "-m", "emorun")


@dataclass(frozen=True)
class Measurement:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float  # of the largest process


def measure_process(arguments: Sequence[object], environment: dict[str, str] | None = None) -> Measurement:
    """Run a command to its end. Its CPU time includes the child processes that it waited for."""
    variables = {**os.environ, **(environment or {})}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # users run with cached bytecode
    with tempfile.TemporaryFile() as log:
        start_time = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdout=log, stderr=log, env=variables)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{arguments} exited with status {process.returncode}:\n{log.read().decode()}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Measurement(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss * bytes_per_unit / 1e6)


def report_target(
    name: str, value: float, unit: str, *, at_least: float | None = None, at_most: float | None = None
) -> None:
    """Print a measured value, with its target and whether it was met."""
    verdict = ""
    if at_least is not None:
        verdict = f"target >= {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        verdict = f"target <= {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    print(f"{name:<72} {value:>10.2f} {unit:<4} {verdict}".rstrip(), flush=True)
