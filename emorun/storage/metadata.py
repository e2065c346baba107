"""The identity and provenance of a run, and run.json."""

import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version

from pydantic import BaseModel

import emorun
from emorun.core.archive import compute_digest
from emorun.core.files import compute_source_digest
from emorun.storage.directory import OutputDirectory
from emorun.storage.state import METADATA_FILE, render_metadata

FORMAT_VERSION = 2

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pandas", "librosa")


@dataclass(frozen=True)
class RunInfo:
    name: str
    run_id: str
    data_hash: str
    versions: dict[str, str]
    start_time: str  # ISO 8601
    wall_seconds: float = 0.0  # of the fitting; after an interruption, of its last part


@cache
def get_versions() -> dict[str, str]:
    libraries = {library: version(library) for library in _LIBRARIES}
    return {"emorun": emorun.__version__, "python": platform.python_version(), **libraries}


def compute_run_id(config: BaseModel, data_digest: str) -> str:
    """Hash everything that determines the results: settings, data, source code and library versions."""
    # The data's content identifies it, not its location.
    settings = config.model_dump(
        mode="json", exclude={section: {"path"} for section in ("data", "audio", "recordings")}
    )
    return compute_digest([settings, data_digest, compute_source_digest(), get_versions()])


def create_run_info(config: BaseModel, name: str, data_digest: str) -> RunInfo:
    start_time = datetime.now(UTC).isoformat(timespec="seconds")
    return RunInfo(name, compute_run_id(config, data_digest), data_digest, get_versions(), start_time)


def write_metadata(
    directory: OutputDirectory, info: RunInfo, config: BaseModel, details: dict[str, object], prefix: str = ""
) -> None:
    """Write run.json. `details` holds what is particular to the kind of run, such as its counts of fits."""
    checksums = {
        name.removeprefix(prefix): checksum
        for name, checksum in directory.checksums.items()
        if name.startswith(prefix)
    }
    metadata = {
        "format_version": FORMAT_VERSION,
        **vars(info),
        **details,
        "config": config.model_dump(mode="json"),
    }
    directory.write_text(prefix + METADATA_FILE, render_metadata(metadata, checksums))
