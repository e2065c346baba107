"""Task results on disk, so that an interrupted run resumes."""

import hashlib
import re
import struct
from io import BytesIO
from pathlib import Path

import numpy as np

from emorun.core.files import attribute_errors
from emorun.engine.tasks import Arrays

_HEADER = struct.Struct("<QQ32s")  # task index, payload size, checksum


class Checkpoints:
    """An append-only log for each stage. `directory` belongs to one config, dataset and source digest.

    Each record has a checksum, so a write needs to be neither atomic nor synchronous.
    """

    def __init__(self, directory: Path, temporary_directory: Path | None = None) -> None:
        self.directory = directory
        self.temporary_directory = temporary_directory  # cleared by the next run, unlike that of the system

    def load_results(self, stage: str) -> dict[int, Arrays]:
        """Return the stored results by task index, and truncate the log at the first damaged record."""
        results: dict[int, Arrays] = {}
        path = self._get_path(stage)
        if not path.is_file():
            return results
        file_size, offset = path.stat().st_size, 0
        with path.open("r+b") as file:
            while offset + _HEADER.size <= file_size:
                index, size, checksum = _HEADER.unpack(file.read(_HEADER.size))
                payload = file.read(min(size, file_size))
                if len(payload) != size or checksum != _compute_checksum(stage, index, payload):
                    break
                results[index] = _decode_arrays(payload)
                offset = file.tell()
            file.truncate(offset)
        return results

    def save_result(self, stage: str, index: int, result: Arrays) -> None:
        payload, path = _encode_arrays(result), self._get_path(stage)
        self.directory.mkdir(parents=True, exist_ok=True)
        with attribute_errors(path), path.open("ab") as file:
            file.write(_HEADER.pack(index, len(payload), _compute_checksum(stage, index, payload)) + payload)

    def _get_path(self, stage: str) -> Path:
        # Stage names can hold users' text, and can differ in punctuation or case alone.
        name = re.sub(r"[^a-z0-9]+", "-", stage.lower())[:40]
        return self.directory / f"{name}-{hashlib.sha256(stage.encode()).hexdigest()[:8]}.log"


def _compute_checksum(stage: str, index: int, payload: bytes) -> bytes:
    return hashlib.sha256(f"{stage} {index} {len(payload)} ".encode() + payload).digest()


def _encode_arrays(arrays: Arrays) -> bytes:
    buffer = BytesIO()
    for array in (np.array(list(arrays), str), *arrays.values()):
        np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _decode_arrays(payload: bytes) -> Arrays:
    buffer = BytesIO(payload)
    return {name: np.load(buffer) for name in np.load(buffer).tolist()}
