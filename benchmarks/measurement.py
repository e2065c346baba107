"""Measures whole processes, and reports a figure against its target."""

import os
import resource
import subprocess
import sys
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
    # A process inherits its parent's peak memory, so the small interpreter of this module launches it.
    launcher = [sys.executable, __file__, *map(str, arguments)]
    process = subprocess.run(launcher, env=variables, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed:\n{process.stderr}")
    return Measurement(*map(float, process.stdout.split()))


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


def _launch_command(arguments: list[str]) -> None:
    start_time = time.perf_counter()
    subprocess.run(arguments, stdout=sys.stderr, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start_time, peak_bytes / 1e6)


if __name__ == "__main__":
    _launch_command(sys.argv[1:])
