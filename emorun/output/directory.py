"""The output directory of a run: its lock, its identity, and the files that emorun wrote there."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from emorun.errors import InputError
from emorun.files import TEMPORARY_SUFFIX, open_atomic

STATE_DIRECTORY = ".emorun"


class OutputDirectory:
    """A locked directory. Its state file records the run's id and each file before it is written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint_path = path / STATE_DIRECTORY / "checkpoints"
        self._state_path = path / STATE_DIRECTORY / "state.json"
        state = json.loads(self._state_path.read_bytes()) if self._state_path.exists() else {}
        self.run_id: str | None = state.get("run_id")
        self.file_names: list[str] = state.get("files", [])

    def claim(self, run_id: str, overwrite: bool, expected_names: Sequence[str]) -> None:
        """Take the directory for `run_id`, which will write `expected_names`; the same run resumes."""
        for name in expected_names:
            self._check_ownership(name)
        if self.run_id == run_id:
            return
        if self.run_id is not None and not overwrite:
            raise InputError(
                f"{self.path} holds a different run (another config, data or emorun version). "
                "Choose another --output, or pass --overwrite to replace it."
            )
        self._delete_files()
        self.run_id = run_id
        self._save_state()

    @contextmanager
    def open_file(self, name: str) -> Iterator[BinaryIO]:
        """Write the file `name`, a relative POSIX path, atomically."""
        if name not in self.file_names:
            self._check_ownership(name)
            self.file_names.append(name)
            self._save_state()
        with open_atomic(self.path / name) as file:
            yield file

    def write_text(self, name: str, text: str) -> None:
        with self.open_file(name) as file:
            file.write(text.encode())

    def delete_checkpoints(self) -> None:
        shutil.rmtree(self.checkpoint_path, ignore_errors=True)

    def _check_ownership(self, name: str) -> None:
        if name not in self.file_names and (self.path / name).exists():
            raise InputError(
                f"{self.path / name} was not written by emorun and would be replaced. "
                "Move it, or choose another --output."
            )

    def _delete_files(self) -> None:
        self.delete_checkpoints()
        root = self.path.resolve()
        for name in self.file_names:
            path = root / name
            if path.parent.resolve().is_relative_to(root):
                path.unlink(missing_ok=True)
                for temporary_path in path.parent.glob(f".*{TEMPORARY_SUFFIX}"):
                    temporary_path.unlink()
                for parent in Path(name).parents[:-1]:
                    with suppress(OSError):
                        (root / parent).rmdir()
        self.file_names = []

    def _save_state(self) -> None:
        with open_atomic(self._state_path) as file:
            file.write(json.dumps({"run_id": self.run_id, "files": self.file_names}).encode())


@contextmanager
def lock_directory(path: Path) -> Iterator[OutputDirectory]:
    """Create and lock an output directory, refusing one that another run is using."""
    try:
        (path / STATE_DIRECTORY).mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / STATE_DIRECTORY / "lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"{path} is in use by another run. Wait for it, or choose another --output."
        ) from error
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(
            f"{path} is not a writable directory ({error.strerror}). Choose another --output."
        ) from error
    with lock:
        yield OutputDirectory(path)
