"""Atomic file writes, and the digest of the installed source code."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

TEMPORARY_SUFFIX = ".emorun-tmp"


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is completely written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}{TEMPORARY_SUFFIX}")
    try:
        with temporary_path.open("wb") as file:
            yield file
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@cache
def compute_source_digest(subpackage: str = "") -> str:
    """Hash the package's source files, so that no cache outlives the code that filled it."""
    digest = hashlib.sha256()
    for path in sorted((Path(__file__).parent / subpackage).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
