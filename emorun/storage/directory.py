"""The output directory of a run: its lock, its identity, and the files that emorun wrote there."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from filelock import FileLock, Timeout

from emorun.core.errors import InputError
from emorun.core.files import TEMPORARY_SUFFIX, compute_file_checksum, open_atomic, sync_file
from emorun.storage.protection import PREVIOUS, InputFiles, find_unused_path, keep_edited_file, logger
from emorun.storage.state import Checksums, read_metadata, read_state, write_state

STATE_DIRECTORY = ".emorun"
_REMEDY = "Move it, or choose another --output."


class OutputDirectory:
    """A locked directory. Its state file records the run's id, and each file before it appears.

    Only a file that still has its recorded checksum is replaced or deleted.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state_directory = path / STATE_DIRECTORY
        self._state_path = self.state_directory / "state.json"
        self._checkpoint_root = self.state_directory / "checkpoints"
        self.run_id: str | None
        self.run_id, checksums = read_state(self._state_path) or read_metadata(path) or (None, {})
        self.checksums = {name: checksum for name, checksum in checksums.items() if self._is_stored(name)}
        self._replaced_checksums: Checksums = {}  # of the run that this one overwrites
        self._previous_directory: Path | None = None

    @property
    def checkpoint_path(self) -> Path:
        return self._checkpoint_root / str(self.run_id)[:16]

    def assign_run(
        self, run_id: str, overwrite: bool, expected_names: Sequence[str], inputs: InputFiles
    ) -> None:
        """Take the directory for `run_id`, which will write `expected_names`; the same run resumes.

        A name that ends in `/` is a subdirectory. Nothing is written or deleted: another run's files
        remain until this run has a file to store.
        """
        for name in [*self.checksums, *expected_names]:
            if not name.endswith("/"):
                inputs.check_output(self.path / name)
        for name in expected_names:
            self._check_ownership(name)
        if self.run_id == run_id and self.checksums:
            return
        self.run_id = run_id
        is_resumed = self.checkpoint_path.exists()
        has_checkpoints = any(path.stat().st_size for path in self._checkpoint_root.glob("*/*"))
        if not overwrite and (self.checksums or (has_checkpoints and not is_resumed)):
            kind = "different" if self.checksums else "different, unfinished"
            raise InputError(
                f"{self.path} holds a {kind} run (another config, data or emorun version). "
                "Choose another --output, or pass --overwrite to replace it."
            )
        self._replaced_checksums, self.checksums = self.checksums, {}

    @contextmanager
    def open_file(self, name: str) -> Iterator[BinaryIO]:
        """Write the file `name`, a relative POSIX path, atomically."""
        self._check_ownership(name)
        with open_atomic(self.path / name, self.state_directory) as file:
            yield file
            sync_file(file)
            checksum = compute_file_checksum(Path(file.name))
            self._delete_replaced_files()
            if name in self.checksums:
                self._keep_changed_file(name, self.checksums[name], checksum)
            self.checksums[name] = checksum
            write_state(self._state_path, self.run_id, self.checksums)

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
        is_recorded = name in self.checksums or name in self._replaced_checksums
        if file_name and os.path.lexists(self.path / name) and not (is_recorded and self._is_stored(name)):
            raise InputError(f"{self.path / name} was not written by emorun and would be replaced. {_REMEDY}")

    def _delete_replaced_files(self) -> None:
        for name, checksum in self._replaced_checksums.items():
            if self._is_stored(name):
                self._keep_changed_file(name, checksum)
                (self.path / name).unlink(missing_ok=True)
                _delete_empty_directories([self.path / parent for parent in Path(name).parents[:-1]])
        self._replaced_checksums = {}

    def _keep_changed_file(self, name: str, recorded_checksum: str | None, new_checksum: str = "") -> None:
        """Move the file `name` away, unless it is as emorun wrote it or equals its replacement."""
        path = self.path / name
        if not path.exists() or compute_file_checksum(path) in (recorded_checksum, new_checksum):
            return
        if recorded_checksum:
            keep_edited_file(path)
            return
        if self._previous_directory is None:
            self._previous_directory = find_unused_path(self.path, PREVIOUS)
            logger.warning(
                "The old files of %s have no checksums and may hold your changes, so they are kept in %s.",
                self.path,
                self._previous_directory,
            )
        (self._previous_directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.rename(self._previous_directory / name)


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
