"""Progress, help and closed pipes."""

import os
import pty
import re
import sys
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from emorun.cli import progress
from tests.factories.batch import finish_process, start_python, write_config


def report_progress(monkeypatch, step_count, stage="Fitting"):
    """Report a stage whose steps take one second each."""
    clock = iter(range(step_count + 1))
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    display = progress.create_progress()
    for step in range(step_count + 1):
        display.update_stage(stage, step, step_count)


def test_log_has_a_few_plain_lines(monkeypatch, capsys):
    report_progress(monkeypatch, 1000)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "Fitting: 1%, 0:16:30 remaining"
    assert lines[-1] == "Fitting: done in 1000.0 s"
    assert len(lines) == 6


@pytest.mark.parametrize("stage", ["Fitting", "[/min] 心拍数"])
def test_terminal_shows_a_bar_within_its_width(monkeypatch, stage):
    reader, writer = pty.openpty()
    with os.fdopen(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
        patch.setenv("TERM", "xterm")
        patch.setenv("COLUMNS", "50")
        patch.delenv("NO_COLOR", raising=False)
        patch.setattr(sys, "stderr", terminal)
        report_progress(patch, 4, stage)
        output = b""
        while not output.endswith(b" s\r\n"):
            output += os.read(reader, 10_000)
    os.close(reader)
    *bars, last_line = (
        re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|[\r\n]", "", line) for line in output.decode().split("\x1b[2K")
    )
    assert any(re.fullmatch(rf"{re.escape(stage)} ━[━╸╺]+ 50%, 0:00:02 remaining", bar) for bar in bars)
    assert max(map(cell_len, bars)) == 50
    assert last_line == f"{stage}: done in 4.0 s"
    assert output.index(b"\x1b[?25h") < output.index(b"50%")  # the cursor is visible during the stage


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
