"""The output directory of a run: its lock, its identity, and the files that emorun wrote there."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from emorun.errors import InputError
from emorun.files import TEMPORARY_SUFFIX, open_atomic, sync_file

STATE_DIRECTORY = ".emorun"
_METADATA_FILE = "run.json"
_REMEDY = "Move it, or choose another --output."


class OutputDirectory:
    """A locked directory. Its state file records the run's id, and each file before it appears."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state_directory = path / STATE_DIRECTORY
        self._state_path = self.state_directory / "state.json"
        self._checkpoint_root = self.state_directory / "checkpoints"
        self.run_id: str | None
        self.run_id, listed_names = _read_state(self._state_path) or _read_metadata(path) or (None, [])
        self.file_names = [name for name in listed_names if self._is_stored(name)]
        self._replaced_names: list[str] = []  # the files of the run that this one overwrites

    @property
    def checkpoint_path(self) -> Path:
        return self._checkpoint_root / str(self.run_id)[:16]

    def claim(self, run_id: str, overwrite: bool, expected_names: Sequence[str]) -> None:
        """Take the directory for `run_id`, which will write `expected_names`; the same run resumes.

        A name that ends in `/` is a subdirectory. Nothing is written or deleted: another run's files
        remain until this run has a file to store.
        """
        for name in expected_names:
            self._check_ownership(name)
        if self.run_id == run_id and self.file_names:
            return
        self.run_id = run_id
        is_resumed = self.checkpoint_path.exists()
        has_checkpoints = any(path.stat().st_size for path in self._checkpoint_root.glob("*/*"))
        if not overwrite and (self.file_names or (has_checkpoints and not is_resumed)):
            kind = "different" if self.file_names else "different, unfinished"
            raise InputError(
                f"{self.path} holds a {kind} run (another config, data or emorun version). "
                "Choose another --output, or pass --overwrite to replace it."
            )
        self._replaced_names, self.file_names = self.file_names, []

    @contextmanager
    def open_file(self, name: str) -> Iterator[BinaryIO]:
        """Write the file `name`, a relative POSIX path, atomically."""
        self._check_ownership(name)
        with open_atomic(self.path / name, self.state_directory) as file:
            yield file
            if self._replaced_names:
                sync_file(file)
                self._delete_replaced_files()
            if name not in self.file_names:
                self.file_names.append(name)
            self._save_state()

    def write_text(self, name: str, text: str) -> None:
        with self.open_file(name) as file:
            file.write(text.encode())

    def delete_checkpoints(self, of_all_runs: bool = False) -> None:
        shutil.rmtree(self._checkpoint_root if of_all_runs else self.checkpoint_path, ignore_errors=True)
        _delete_empty_directories([self._checkpoint_root])

    def _is_stored(self, name: str) -> bool:
        """Whether `name` is a regular file inside the directory. emorun writes nothing else."""
        relative_path = PurePosixPath(name)
        if relative_path.is_absolute() or ".." in relative_path.parts:
            return False
        path = self.path.resolve() / name
        return path.is_file() and path.resolve() == path

    def _check_ownership(self, name: str) -> None:
        *subdirectories, file_name = name.split("/")
        for depth in range(len(subdirectories)):
            _check_subdirectory(self.path.joinpath(*subdirectories[: depth + 1]))
        if (
            file_name
            and name not in self.file_names + self._replaced_names
            and os.path.lexists(self.path / name)
        ):
            raise InputError(f"{self.path / name} was not written by emorun and would be replaced. {_REMEDY}")

    def _delete_replaced_files(self) -> None:
        for name in self._replaced_names:
            if self._is_stored(name):
                (self.path / name).unlink()
                _delete_empty_directories([self.path / parent for parent in Path(name).parents[:-1]])
        self._replaced_names = []

    def _save_state(self) -> None:
        state = {"run_id": self.run_id, "files": self.file_names}
        with open_atomic(self._state_path) as file:
            file.write(json.dumps(state | {"checksum": _compute_checksum(state)}).encode())


@contextmanager
def lock_directory(path: Path) -> Iterator[OutputDirectory]:
    """Create and lock an output directory, refusing one that another run is using.

    If nothing is stored, the directories created for the lock are removed again.
    """
    state_directory = path / STATE_DIRECTORY
    lock_path = state_directory / "lock"
    with ExitStack() as stack:
        try:
            _check_subdirectory(state_directory)
            new_directories = [item for item in (path, *path.parents) if not item.exists()]
            stack.callback(_delete_empty_directories, [state_directory, *new_directories])
            state_directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(lock_path).acquire(blocking=False))
        except Timeout as error:
            raise InputError(
                f"{path} is in use by another run. Wait for it, or choose another --output."
            ) from error
        except OSError as error:
            raise InputError(
                f"{path} is not a writable directory ({error.strerror}). Choose another --output."
            ) from error
        stack.callback(_delete_unused_lock, lock_path)
        _delete_temporary_files(state_directory)
        yield OutputDirectory(path)


def _read_state(path: Path) -> tuple[str, list[str]] | None:
    """Return the run id and file names of the state file, unless it is absent or damaged."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        state = json.loads(path.read_bytes())
        if state.pop("checksum") == _compute_checksum(state):
            return state["run_id"], state["files"]
    return None


def _read_metadata(directory: Path) -> tuple[str, list[str]] | None:
    """Return the same from run.json, which also serves a copy made without the hidden state directory."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        metadata = json.loads((directory / _METADATA_FILE).read_bytes())
        if "emorun" in metadata["versions"]:
            return str(metadata["run_id"]), [*map(str, metadata["files"]), _METADATA_FILE]
    return None


def _compute_checksum(state: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16]


def _check_subdirectory(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        kind = "symbolic link" if path.is_symlink() else "file"
        raise InputError(f"{path} is a {kind}, where emorun needs a directory. {_REMEDY}")


def _delete_temporary_files(state_directory: Path) -> None:
    """Delete what a killed run left."""
    for path in state_directory.glob(f"*{TEMPORARY_SUFFIX}"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def _delete_unused_lock(lock_path: Path) -> None:
    # filelock detects a lock file that is deleted between its open and flock calls.
    with suppress(OSError):
        if list(lock_path.parent.iterdir()) == [lock_path]:
            lock_path.unlink()


def _delete_empty_directories(paths: Sequence[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.rmdir()
