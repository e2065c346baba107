"""Helpers that several test modules share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT_DIRECTORY = Path(__file__).parent.parent
SHARED_DIRECTORY = Path(os.environ.get("EMORUN_SHARED_DIRECTORY", PROJECT_DIRECTORY.parent / "shared"))


def get_shared_path(relative_path):
    """Return a file of the shared reference data, or skip the test where it is absent."""
    path = SHARED_DIRECTORY / relative_path
    if not path.exists():
        pytest.skip(f"../shared/{relative_path} is absent")
    return path


def run_cli(*arguments, cwd=None, expected_status=0, env=None):
    """Run `emorun` as a process, and check its exit status and the absence of a traceback."""
    process = subprocess.run(
        [sys.executable, "-m", "emorun", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode == expected_status, process.stdout + process.stderr
    assert "Traceback" not in process.stderr
    return process
