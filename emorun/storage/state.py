"""The record of which run an output directory holds, and of the checksum of each file written there."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from emorun.core.files import open_atomic

METADATA_FILE = "run.json"

Checksums = dict[str, str | None]  # by file name; None in format version 1, which recorded none

_DAMAGE_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError)
_PLACEHOLDER = "0" * 64


def write_state(path: Path, run_id: str | None, checksums: Checksums) -> None:
    state = {"run_id": run_id, "files": list(checksums), "checksums": checksums}
    with open_atomic(path) as file:
        file.write(json.dumps(state | {"checksum": _compute_state_checksum(state)}).encode())


def read_state(path: Path) -> tuple[str, Checksums] | None:
    """Return the run id and the checksums of the state file, unless it is absent or damaged."""
    with suppress(*_DAMAGE_ERRORS):
        state = json.loads(path.read_bytes())
        if state.pop("checksum") == _compute_state_checksum(state):
            return state["run_id"], _get_checksums(state)
    return None


def render_metadata(metadata: dict[str, Any], checksums: Checksums) -> str:
    """Return the text of run.json with its files. Its own checksum is that of the text with zeros there."""
    names = sorted(checksums.keys() - {METADATA_FILE})
    listed = {name: checksums[name] for name in names} | {METADATA_FILE: _PLACEHOLDER}
    text = json.dumps(metadata | {"files": names, "checksums": listed}, indent=2, ensure_ascii=False) + "\n"
    return _hash_bytes(text.encode()).join(text.rsplit(_PLACEHOLDER, 1))


def read_metadata(directory: Path) -> tuple[str, Checksums] | None:
    """Return the same from run.json, which serves a copy made without the hidden state directory."""
    with suppress(*_DAMAGE_ERRORS):
        content = (directory / METADATA_FILE).read_bytes()
        metadata = json.loads(content)
        if "emorun" in metadata["versions"]:
            checksum = metadata.get("checksums", {}).get(METADATA_FILE)
            if checksum == _hash_bytes(content.replace(str(checksum).encode(), _PLACEHOLDER.encode())):
                checksum = _hash_bytes(content)
            return str(metadata["run_id"]), _get_checksums(metadata) | {METADATA_FILE: checksum}
    return None


def _get_checksums(record: dict[str, Any]) -> Checksums:
    return {name: record.get("checksums", {}).get(name) for name in map(str, record["files"])}


def _compute_state_checksum(state: dict[str, Any]) -> str:
    return _hash_bytes(json.dumps(state).encode())[:16]


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
