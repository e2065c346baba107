"""The unit of work, and the interface through which a run reports its progress."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
# Picklable functions that prepare a worker for its tasks. Each receives a function that logs a message.
WorkerSetup = tuple[Callable[[Callable[[str], None]], None], ...]


@dataclass(frozen=True, slots=True)
class Task:
    """A call of a pure, module-level function that returns named arrays.

    An argument object that several tasks share is sent to each worker once.
    """

    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    estimated_seconds: float  # rough CPU time: orders the tasks and weights the progress


class ExecutionError(ChildProcessError):
    """Workers or their scheduler failed. The input is valid, and the finished tasks are kept."""


class Progress:
    """Receives messages and progress. This base class discards them."""

    def show_message(self, message: str) -> None:
        """Report one line."""

    def update_stage(self, stage: str, completed: float, total: float) -> None:
        """Report the estimated seconds of work done in `stage`; the last call has `completed == total`."""
