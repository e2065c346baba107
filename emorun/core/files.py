"""Atomic file writes, cache directories, and the digests of files and of the installed source code."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

TEMPORARY_SUFFIX = ".emorun-tmp"


@contextmanager
def open_atomic(path: Path, temporary_directory: Path | None = None) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is completely on disk.

    `temporary_directory` (default: that of `path`) must be on the same file system.
    """
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
        with path.open("wb") as file:
            yield file
        return
    temporary_path = (temporary_directory or path.parent) / f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}"
    temporary_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with attribute_errors(path), temporary_path.open("wb") as file:
            yield file
            sync_file(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        with attribute_errors(path):
            temporary_path.replace(path)
        _sync_directory(path.parent)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


@contextmanager
def attribute_errors(path: Path) -> Iterator[None]:
    """Name `path` in an OSError that names no file, as after a failed write, or a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or str(error.filename).endswith(TEMPORARY_SUFFIX)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def sync_file(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _sync_directory(path: Path) -> None:
    """Make a rename survive a power loss. Windows and some network file systems refuse the call."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@cache
def create_cache_directory(path: Path) -> Path:
    """Create and return `path` or, if it is not writable, a temporary directory that lasts until exit."""
    with suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
    if not os.access(path, os.W_OK):
        path = Path(tempfile.mkdtemp(prefix="emorun-cache-"))
        atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


def compute_file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def compute_source_digest(subpackage: str = "") -> str:
    """Hash the package's source files, so that no cache outlives the code that filled it."""
    digest, directory = hashlib.sha256(), Path(__file__).parent.parent / subpackage
    if not (paths := sorted(directory.rglob("*.py"))):
        raise ValueError(f"subpackage={subpackage!r}: {directory} holds no Python source file.")
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def describe_files(paths: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Identify large input files by name, size and modification time, without reading them."""
    return [(path.name, (status := path.stat()).st_size, status.st_mtime_ns) for path in paths]
