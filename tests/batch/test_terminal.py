"""Progress, help and closed pipes."""

import os
import pty
import re
import sys
import termios
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from emorun.cli import progress
from tests.batch.helpers import finish_process, start_python, write_config


def report_progress(monkeypatch, step_count):
    """Report a stage whose steps take one second each."""
    clock = iter(range(step_count + 1))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    display = progress.create_progress()
    for step in range(step_count + 1):
        display.update_stage("Fitting", step, step_count)


def test_log_has_a_few_plain_lines(monkeypatch, capsys):
    report_progress(monkeypatch, 1000)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Fitting: 1%, 0:16:30 remaining"
    assert lines[-1] == "Fitting: done in 1000.0 s"
    assert len(lines) == 6


def test_terminal_shows_a_bar_within_its_width(monkeypatch):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, 44))
    with os.fdopen(writer, "w") as terminal, monkeypatch.context() as patch:
        patch.setenv("TERM", "xterm")
        patch.setattr(sys, "stderr", terminal)
        report_progress(patch, 4)
        output = ""
        while "\n" not in output:
            output += os.read(reader, 10_000).decode()
    os.close(reader)
    lines = output.split("\r\x1b[K")
    assert "Fitting [#####-----] 50%, 0:00:02 remaining" in lines
    assert lines[-1] == "Fitting: done in 4.0 s\r\n"
    assert max(map(len, lines)) < 44


@given(st.text("ab ", max_size=60), st.floats(0, 1), st.integers(1, 200))
def test_bar_fits_any_width_and_keeps_the_status(stage, fraction, width):
    status = "42%, 0:01:23 remaining"
    line = progress.format_bar(stage, fraction, status, width)
    assert len(line) <= width
    assert line.endswith(status[:width])


def test_closed_pipe_does_not_stop_the_run(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ("run", write_config(tmp_path / "study.yaml"), "-o", tmp_path / "out")
    with start_python("-m", "emorun", *arguments, stdout=writer, stderr=writer) as process:
        os.close(writer)
        finish_process(process)
    assert (tmp_path / "out/report.html").exists()


def test_help_is_ordered_and_imports_no_heavy_library():
    with start_python("-X", "importtime", "-m", "emorun", "--help") as process:
        stdout, stderr = finish_process(process)
    assert re.search(r"\n  reproduce .*\n  run .*\n  report .*\n  datasets ", stdout, re.DOTALL)
    assert not re.search(r"\| +(numpy|pandas|joblib|pydantic|rich)\n", stderr)
