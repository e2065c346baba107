"""Turns Ctrl-C and a scheduler's SIGTERM into an exception, so that a run stops its workers and unlocks."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_REPEAT_SECONDS = 0.2

_received_signals: list[signal.Signals] = []


class Interrupt(BaseException):
    """Not a KeyboardInterrupt, which typer and some scikit-learn estimators catch."""

    def __init__(self, received: signal.Signals) -> None:
        super().__init__(received)
        self.signal = received


def check_interrupt() -> None:
    """Raise Interrupt if a signal was received."""
    if _received_signals:
        raise Interrupt(_received_signals[0])


@contextmanager
def raise_on_signals() -> Iterator[None]:
    """Raise Interrupt on the first SIGINT or SIGTERM. A second Ctrl-C ends the process at once."""

    is_finished = threading.Event()

    def handle_signal(number: int, frame: Any) -> None:
        if not _received_signals:
            _received_signals.append(signal.Signals(number))
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            sys.unraisablehook = lambda _: None
            threading.Thread(target=repeat_signal, daemon=True).start()
        if not is_finished.is_set() and not _is_handling_interrupt():
            check_interrupt()

    def repeat_signal() -> None:
        """A finalizer or a C callback, as in numba's compiler, discards an exception raised inside it."""
        while not is_finished.wait(_REPEAT_SECONDS):
            _thread.interrupt_main(signal.SIGTERM)

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as SIGINT is for a script's background job
            signal.signal(number, handle_signal)
    try:
        yield
    finally:
        is_finished.set()
        check_interrupt()


def _is_handling_interrupt() -> bool:
    error = sys.exception()
    while error and not isinstance(error, Interrupt):
        error = error.__context__
    return error is not None
