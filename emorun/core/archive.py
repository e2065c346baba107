"""Dataclasses of arrays and plain values, stored as npz with a JSON index. Nothing is pickled."""

import hashlib
import json
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter

from emorun.core.errors import InputError

Value = TypeVar("Value")

# What NumPy, zipfile and pydantic raise on a damaged archive.
DAMAGE_ERRORS = (BadZipFile, EOFError, KeyError, NotImplementedError, TypeError, ValueError, zlib.error)
_ARRAY_KEY = "\0array"


def write_archive(file: BinaryIO, value: Any, kind: str, format_version: int) -> None:
    """Write `value`, tagged with its `kind` and `format_version`."""
    index, arrays = _flatten_value({"kind": kind, "format_version": format_version, "value": value})
    np.savez_compressed(file, *arrays, index=np.frombuffer(index, np.uint8), allow_pickle=False)


def read_archive(path: Path, value_types: dict[str, type[Value]], format_version: int) -> Value:
    """Read an archive whose kind is a key of `value_types`, refusing a damaged or newer one."""
    try:
        index = _read_index(path)
        if index["format_version"] <= format_version:
            # A list carries the config to the dataclasses inside it.
            list_type: Any = list.__class_getitem__(value_types[index["kind"]])
            adapter = TypeAdapter(list_type, config=ConfigDict(arbitrary_types_allowed=True))
            return adapter.validate_python([index["value"]])[0]
    except DAMAGE_ERRORS as error:
        kinds = " or ".join(value_types)
        raise InputError(f"{path}: damaged, or not an emorun file of {kinds}. Create it again.") from error
    raise InputError(
        f"{path}: format version {index['format_version']} is newer than the supported version "
        f"{format_version}. Upgrade emorun."
    )


def _read_index(path: Path) -> Any:
    """Return the JSON index with its arrays, after verifying every checksum."""
    with path.open("rb") as file:
        # NumPy parses an array before its checksum is known, and can stop short of that checksum.
        try:
            damaged_name = ZipFile(file).testzip()
        except Exception as error:  # the type depends on the damaged byte
            raise BadZipFile(error) from error
        if damaged_name is not None:
            raise BadZipFile(f"wrong checksum of {damaged_name}")
        file.seek(0)
        with np.load(file, allow_pickle=False) as arrays:
            return json.loads(
                arrays["index"].tobytes(),
                object_hook=lambda item: arrays[f"arr_{item[_ARRAY_KEY]}"] if _ARRAY_KEY in item else item,
            )


def compute_digest(value: Any) -> str:
    """Hash the content of any value that an archive can hold."""
    index, arrays = _flatten_value(value)
    digest = hashlib.sha256(index)
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).view(np.uint8).data if array.size else b"")
    return digest.hexdigest()


def _flatten_value(value: Any) -> tuple[bytes, list[np.ndarray]]:
    arrays: list[np.ndarray] = []

    def encode_item(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            arrays.append(item)
            return {_ARRAY_KEY: len(arrays) - 1}
        if isinstance(item, BaseModel):
            return item.model_dump(mode="json")
        if is_dataclass(item):
            return {field.name: getattr(item, field.name) for field in fields(item)}
        if isinstance(item, np.generic):
            return item.item()
        raise TypeError(f"{type(item).__name__} cannot be stored in an archive")

    return json.dumps(value, default=encode_item).encode(), arrays
