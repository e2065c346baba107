"""Task results on disk, so that an interrupted run resumes."""

import re
from pathlib import Path

import numpy as np

from emorun.archive import DAMAGE_ERRORS
from emorun.engine.tasks import Arrays
from emorun.files import open_atomic


class Checkpoints:
    """One npz file per task. `directory` belongs to one config, dataset and source digest."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def load_result(self, stage: str, index: int) -> Arrays | None:
        """Return the stored result, or None if it is absent or damaged."""
        try:
            with self._get_path(stage, index).open("rb") as file, np.load(file) as arrays:
                return dict(arrays)
        except (FileNotFoundError, *DAMAGE_ERRORS):
            return None

    def save_result(self, stage: str, index: int, result: Arrays) -> None:
        with open_atomic(self._get_path(stage, index)) as file:
            np.savez(file, allow_pickle=False, **result)

    def _get_path(self, stage: str, index: int) -> Path:
        stage_name = re.sub(r"\W+", "-", stage.lower())
        return self.directory / f"{stage_name}-{index}.npz"
