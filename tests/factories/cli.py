"""Runs commands, as a process or in this process."""

import os
import shlex
import subprocess
import sys

from typer.testing import CliRunner

from emorun.cli.main import create_app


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


def invoke_command(command):
    """Run a command line in this process, and return its result. An InputError propagates."""
    result = CliRunner().invoke(create_app(), shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def invoke_cli(*arguments):
    """Run a command in this process, and return its standard output."""
    return invoke_command(shlex.join(map(str, arguments))).stdout
