"""Progress on standard error: a bar on a terminal, a few plain lines elsewhere."""

import sys
import time
from datetime import timedelta

from emorun.cli.console import print_line
from emorun.engine.tasks import Progress

_REFRESH_SECONDS = 0.2
_LOG_SECONDS = 10.0
_LOG_FRACTION = 0.2
_BAR_WIDTH = 24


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
            status = f"{fraction:.0%}, {timedelta(seconds=round(elapsed / fraction - elapsed))} remaining"
        else:
            status = "started"
        if fraction in (0, 1) or self._is_due(now - self._display_time, fraction - self._display_fraction):
            self._display_time, self._display_fraction = now, fraction
            self._show_status(stage, fraction, status)

    def _is_due(self, seconds: float, fraction: float) -> bool:
        return seconds >= _LOG_SECONDS and (fraction >= _LOG_FRACTION or self._display_fraction == 0)

    def _show_status(self, stage: str, fraction: float, status: str) -> None:
        if fraction > 0:
            self.show_message(f"{stage}: {status}")


class _BarProgress(_TimedProgress):
    def _is_due(self, seconds: float, fraction: float) -> bool:
        return seconds >= _REFRESH_SECONDS

    def _show_status(self, stage: str, fraction: float, status: str) -> None:
        bar = ("#" * round(fraction * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
        sys.stderr.write(f"\r\x1b[K{stage} [{bar}] {status}" + "\n" * (fraction >= 1))
        sys.stderr.flush()


def create_progress() -> Progress:
    return _BarProgress() if sys.stderr.isatty() else _TimedProgress()
