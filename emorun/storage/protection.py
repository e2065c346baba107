"""No file is lost: an input is never replaced, and a file that the user changed is kept."""

import filecmp
import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from emorun.core.errors import InputError
from emorun.core.files import compute_file_checksum, open_atomic

EDITED = "edited"  # differs from the checksum that emorun recorded
PREVIOUS = "previous"  # has no recorded checksum

logger = logging.getLogger(__name__)


class InputFiles:
    """The files that a command reads. They are listed only once there is a file to replace."""

    def __init__(self, list_paths: Callable[[], Iterable[Path]] = tuple) -> None:
        self.list_paths = list_paths

    @cached_property
    def _file_ids(self) -> set[tuple[int, int] | None]:
        return set(map(_get_file_id, self.list_paths()))

    def check_output(self, path: Path) -> None:
        """Refuse to replace or delete `path` if it is an input under any spelling."""
        if (file_id := _get_file_id(path)) and file_id in self._file_ids:
            raise InputError(
                f"{path} is an input of this command, so it is never replaced or deleted. "
                "Choose another --output."
            )


def _get_file_id(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def find_unused_path(directory: Path, stem: str, suffix: str = "") -> Path:
    """Return the first of `STEM.SUFFIX`, `STEM-2.SUFFIX`, … that does not exist in `directory`."""
    stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(path for item in stems if not os.path.lexists(path := directory / f"{item}{suffix}"))


def find_backup_path(path: Path, marker: str) -> Path:
    return find_unused_path(path.parent, f"{path.stem}.{marker}", path.suffix)


def keep_edited_file(path: Path) -> None:
    """Rename `methods.md` to `methods.edited.md`, a name that emorun never writes."""
    backup_path = find_backup_path(path, EDITED)
    path.rename(backup_path)
    _report_backup(path, backup_path, EDITED)


def _report_backup(path: Path, backup_path: Path, marker: str) -> None:
    reason = "was changed" if marker == EDITED else "may hold your changes"
    logger.warning("%s %s, so it is kept as %s.", path, reason, backup_path.name)


@contextmanager
def protect_file(path: Path) -> Iterator[None]:
    """Keep a copy of the file that the block replaces, unless it is as emorun wrote it.

    This serves a file outside an output directory. Its checksum is recorded in the user's cache.
    """
    record_name = hashlib.sha256(os.fsencode(path.parent.resolve() / path.name)).hexdigest()[:32]
    record_path = user_cache_path("emorun") / "checksums" / record_name
    recorded_checksum = None
    with suppress(OSError, ValueError):
        recorded_checksum = record_path.read_text("ascii")
    marker = EDITED if recorded_checksum else PREVIOUS
    backup_path = None
    if path.is_file() and path.stat().st_size and compute_file_checksum(path) != recorded_checksum:
        backup_path = find_backup_path(path, marker)
        with path.open("rb") as source, open_atomic(backup_path) as backup:
            shutil.copymode(path, backup.name)
            shutil.copyfileobj(source, backup)
    try:
        yield
    finally:
        if backup_path and path.is_file() and filecmp.cmp(path, backup_path, shallow=False):
            backup_path.unlink()
        elif backup_path:
            _report_backup(path, backup_path, marker)
    with suppress(OSError):  # without the record, the next command keeps a copy
        record_path.parent.mkdir(parents=True, exist_ok=True)
        record_path.write_text(compute_file_checksum(path), "ascii")
