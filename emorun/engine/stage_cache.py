"""The results of whole stages, for a command that would compute one stage repeatedly."""

import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

from emorun.core.files import attribute_errors
from emorun.engine.tasks import Arrays, Task


class StageCache:
    """Keeps results in an unnamed temporary file, which even a killed process does not leave behind."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._offsets: dict[bytes, int] = {}

    def get_or_compute(self, tasks: Sequence[Task], compute: Callable[[], list[Arrays]]) -> list[Arrays]:
        """Return the stored results of equal `tasks`, or store and return `compute()`."""
        key = hashlib.sha256(pickle.dumps(tasks)).digest()
        if key in self._offsets:
            self._file.seek(self._offsets[key])
            return pickle.load(self._file)
        results = compute()
        with attribute_errors(Path(gettempdir())):
            offset = self._file.seek(0, os.SEEK_END)
            pickle.dump(results, self._file)
            self._file.flush()
        self._offsets[key] = offset
        return results

    def close(self) -> None:
        self._file.close()
