"""Turns Ctrl-C and a scheduler's SIGTERM into an exception, so that a run stops its workers and unlocks."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_received_signals: list[signal.Signals] = []


class Interrupt(BaseException):
    """Not a KeyboardInterrupt, which typer and some scikit-learn estimators catch."""

    def __init__(self, received: signal.Signals) -> None:
        super().__init__(received)
        self.signal = received


def check_interrupt() -> None:
    """Raise a received signal again: a C callback or a finalizer can discard or replace the exception."""
    if _received_signals:
        raise Interrupt(_received_signals[0])


@contextmanager
def raise_on_signals() -> Iterator[None]:
    """Raise Interrupt on the first SIGINT or SIGTERM. A second Ctrl-C ends the process at once."""

    def handle_signal(number: int, frame: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        sys.unraisablehook = lambda _: None
        _received_signals.append(signal.Signals(number))
        if len(_received_signals) == 1:
            check_interrupt()

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as SIGINT is for a script's background job
            signal.signal(number, handle_signal)
    try:
        yield
    finally:
        check_interrupt()
