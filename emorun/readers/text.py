"""Bytes to text."""

import chardet

from emorun.core.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


def detect_encoding(data: bytes) -> str:
    return chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) or 1)["encoding"] or "utf-8"


def decode_text(data: bytes, source: str) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252 without its byte order mark. `source` names the file."""
    try:
        return data.decode(detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: not a text file ({error}). Save it as UTF-8 text.") from error
