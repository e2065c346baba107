"""Progress on standard error: a bar on a terminal, a few plain lines elsewhere."""

import os
import sys
import time
from contextlib import suppress
from datetime import timedelta

from emorun.cli.console import escape_controls, live_displays, print_line
from emorun.engine.tasks import Progress

_REFRESH_SECONDS = 0.2
_LOG_SECONDS = 10.0
_LOG_FRACTION = 0.2
_MAX_SILENT_SECONDS = 3600.0


class _LogProgress(Progress):
    """Extrapolates the time remaining from the share of estimated work that is done."""

    _start_time = _display_time = _display_fraction = 0.0

    def show_message(self, message: str) -> None:
        print_line(message, is_message=True)

    def update_stage(self, stage: str, completed: float, total: float) -> None:
        now = time.monotonic()
        if completed == 0:
            self._start_time = now
        fraction = completed / total if total else 1.0
        elapsed = now - self._start_time
        if fraction >= 1:
            self.show_message(f"{stage}: done in {elapsed:.1f} s")
        elif fraction == 0 or now - self._display_time >= self._get_interval(fraction):
            self._display_time, self._display_fraction = now, fraction
            remaining = timedelta(seconds=round(elapsed / fraction - elapsed)) if fraction else None
            status = f"{int(fraction * 100)}%, {remaining} remaining" if fraction else "started"
            self._show_status(stage, fraction, status)

    def _get_interval(self, fraction: float) -> float:
        has_advanced = fraction - self._display_fraction >= _LOG_FRACTION or self._display_fraction == 0
        return _LOG_SECONDS if has_advanced else _MAX_SILENT_SECONDS

    def _show_status(self, stage: str, fraction: float, status: str) -> None:
        if fraction > 0:
            self.show_message(f"{stage}: {status}")


class _BarProgress(_LogProgress):
    def __init__(self) -> None:
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=30),
            "{task.fields[status]}",
            console=console.Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._task_id = self._bar.add_task("", total=1)

    def _get_interval(self, fraction: float) -> float:
        return _REFRESH_SECONDS

    def _show_status(self, stage: str, fraction: float, status: str) -> None:
        self._bar.update(self._task_id, description=escape_controls(stage), completed=fraction, status=status)
        with suppress(OSError):  # the terminal can be closed during a run
            if not self._bar.live.is_started:
                live_displays.enter_context(self._bar)
                self._bar.console.show_cursor()  # a process that is killed cannot restore it
            self._bar.refresh()


def create_progress() -> Progress:
    is_terminal = sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return _BarProgress() if is_terminal else _LogProgress()
