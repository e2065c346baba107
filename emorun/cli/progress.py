"""Progress on standard error: a bar on a terminal, a few plain lines elsewhere."""

import os
import sys
import time
from contextlib import suppress
from datetime import timedelta

from emorun.cli.console import print_line, print_status
from emorun.tasks import Progress

_REFRESH_SECONDS = 0.2
_LOG_SECONDS = 10.0
_LOG_FRACTION = 0.2
_MAX_SILENT_SECONDS = 3600.0
_MIN_BAR_WIDTH, _MAX_BAR_WIDTH = 8, 30


class _TimedProgress(Progress):
    """Extrapolates the time remaining from the share of estimated work that is done."""

    _start_time = _display_time = _display_fraction = 0.0

    def show_message(self, message: str) -> None:
        print_line(message, is_message=True)

    def update_stage(self, stage: str, completed: float, total: float) -> None:
        now = time.monotonic()
        if completed == 0:
            self._start_time = self._display_time = now
            self._display_fraction = 0.0
        fraction = completed / total if total else 1.0
        elapsed = now - self._start_time
        if fraction >= 1:
            status = f"done in {elapsed:.1f} s"
        elif fraction > 0:
            status = (
                f"{int(fraction * 100)}%, {timedelta(seconds=round(elapsed / fraction - elapsed))} remaining"
            )
        else:
            status = "started"
        if fraction in (0, 1) or self._is_due(now - self._display_time, fraction - self._display_fraction):
            self._display_time, self._display_fraction = now, fraction
            self._show_status(stage, fraction, status)

    def _is_due(self, seconds: float, fraction: float) -> bool:
        has_advanced = fraction >= _LOG_FRACTION or self._display_fraction == 0
        return seconds >= (_LOG_SECONDS if has_advanced else _MAX_SILENT_SECONDS)

    def _show_status(self, stage: str, fraction: float, status: str) -> None:
        if fraction > 0:
            self.show_message(f"{stage}: {status}")


class _BarProgress(_TimedProgress):
    def _is_due(self, seconds: float, fraction: float) -> bool:
        return seconds >= _REFRESH_SECONDS

    def _show_status(self, stage: str, fraction: float, status: str) -> None:
        if fraction >= 1:
            self.show_message(f"{stage}: {status}")
        else:
            with suppress(OSError):  # the terminal can be closed during a run
                # A line that fills the last column would wrap, and could not be replaced.
                width = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
                print_status(format_bar(stage, fraction, status, width))


def format_bar(stage: str, fraction: float, status: str, width: int) -> str:
    """Return a line of at most `width` characters. The bar shrinks first, then the name of the stage."""
    bar_width = min(width - len(f"{stage} [] {status}"), _MAX_BAR_WIDTH)
    if bar_width >= _MIN_BAR_WIDTH:
        return f"{stage} [{('#' * int(fraction * bar_width)).ljust(bar_width, '-')}] {status}"
    return f"{stage[: max(width - len(status) - 1, 0)]} {status}".lstrip()[:width]


def create_progress() -> Progress:
    is_terminal = sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return _BarProgress() if is_terminal else _TimedProgress()
