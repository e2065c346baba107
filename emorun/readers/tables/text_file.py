"""The text of a delimited file as a stream, so that memory does not grow with the size of the file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from emorun.core.errors import InputError
from emorun.core.files import describe_files
from emorun.readers.text import detect_encoding

_CHUNK_BYTES = 1 << 20
_MAX_SAMPLE_CHUNKS = 16
_MAX_HELD_BYTES = 1 << 24


class TextFile:
    """A file and its encoding. A small file is held in memory, and a large one is read again on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._content = path.read_bytes() if path.stat().st_size <= _MAX_HELD_BYTES else None
        self._description = describe_files([path])
        self._encoding = detect_encoding(_read_sample(path))

    @contextmanager
    def open_text(self, character_offset: int = 0) -> Iterator[TextIO]:
        if self._content is None and describe_files([self.path]) != self._description:
            raise InputError(f"{self.path.name}: the file changed while it was read. Run the command again.")
        file = self.path.open("rb") if self._content is None else io.BytesIO(self._content)
        try:
            with io.TextIOWrapper(file, self._encoding, newline="") as text:
                text.read(character_offset)
                yield text
        except UnicodeDecodeError as error:
            raise InputError(
                f"{self.path.name}: not a text file ({error}). Save it as UTF-8 text."
            ) from error


def _read_sample(path: Path) -> bytes:
    """Return the start of the file and its first chunks that are not ASCII, which show the encoding."""
    with path.open("rb") as file:
        chunks = enumerate(iter(partial(file.read, _CHUNK_BYTES), b""))
        informative = (chunk for index, chunk in chunks if not (index and chunk.isascii()))
        sample = b"".join(islice(informative, _MAX_SAMPLE_CHUNKS))
        # An incomplete last character would rule out UTF-8.
        return sample.rstrip(bytes(range(128, 256))) if file.read(1) else sample


class RowStream(io.TextIOBase):
    """`first_line`, followed by the rest of `text`."""

    def __init__(self, first_line: str, text: TextIO, source: str) -> None:
        self._first_line, self._text, self._source = first_line, text, source

    def read(self, size: int | None = -1) -> str:
        chunk, self._first_line = self._first_line or self._text.read(size or -1), ""
        return check_text(chunk, self._source)


def check_text(text: str, source: str) -> str:
    if "\0" in text:
        raise InputError(f"{source}: not a text table (it has NUL bytes). Save it as CSV or xlsx.")
    return text
