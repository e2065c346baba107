"""WAV and MP3 files whose header understates their length, at which libsndfile would stop reading."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from emorun.core.limits import check_limit

_MAX_CHUNK_BYTES = 2**32 - 1
_MAX_CHUNK_COUNT = 100  # before the samples
# Fewer bytes after the samples that a header states are padding.
_MAX_PADDING_BYTES = 1024
# The sync word of MPEG 1, 2 or 2.5 layer III, and a valid bit rate and sampling rate.
_MP3_FRAME_PATTERN = re.compile(
    rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][%b]"
    % b"".join(rb"\x%x0-\x%xb" % (index, index) for index in range(1, 15))
)
_MP3_SEARCH_BYTES = 65_536
_ID3V1_BYTES = 128


@dataclass(frozen=True)
class HeaderRepair:
    """Bytes that replace those before `offset`."""

    header: bytes
    offset: int
    n_added_samples: int = 0  # decoded from `header`; with any, the stated length is only an upper bound


class RepairedFile(io.RawIOBase):
    """A read-only view of `file` with a repaired header."""

    def __init__(self, file: BinaryIO, repair: HeaderRepair) -> None:
        self._file, self._header = file, repair.header
        self._shift = repair.offset - len(repair.header)
        self._size = file.seek(0, io.SEEK_END) - self._shift
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._header[self._position : self._position + len(buffer)]
        if len(content) < len(buffer):
            self._file.seek(self._position + len(content) + self._shift)
            content += self._file.read(len(buffer) - len(content))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)


def find_header_repair(file: BinaryIO, path: Path) -> HeaderRepair | None:
    """Return the repair that makes libsndfile read all of `file`, or None if it needs none."""
    signature = _read_at(file, 0, 12)
    if signature[:4] == b"RIFF" and signature[8:] == b"WAVE":
        return _repair_wav(file, path)
    if signature[:3] == b"ID3" or _MP3_FRAME_PATTERN.match(signature):
        return _repair_mp3(file)
    return None


def _read_at(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def _repair_wav(file: BinaryIO, path: Path) -> HeaderRepair | None:
    """A recorder that is interrupted leaves the size of the data chunk at 0, or at its last update."""
    file_size, start = file.seek(0, io.SEEK_END), 12
    for _ in range(_MAX_CHUNK_COUNT):
        if start + 8 > file_size:
            return None
        name, size = struct.unpack("<4sI", _read_at(file, start, 8))
        start += 8
        if name == b"data":
            break
        start += size + size % 2
    else:
        return None
    end = start + size
    if file_size - end <= (_MAX_PADDING_BYTES if size else 0):
        return None
    if any(_is_metadata(file, offset, file_size) for offset in (end, end + size % 2)):
        return None
    check_limit(file_size - 8, _MAX_CHUNK_BYTES, f"{path}: the size in bytes", "Convert it to FLAC.")
    sizes = struct.pack("<I", file_size - 8), struct.pack("<I", file_size - start)
    return HeaderRepair(b"RIFF" + sizes[0] + _read_at(file, 8, start - 12) + sizes[1], start)


def _is_metadata(file: BinaryIO, offset: int, file_size: int) -> bool:
    """Whether a RIFF chunk or an ID3v2 tag starts at `offset`."""
    header = _read_at(file, offset, 8)
    is_chunk = re.match(rb"[\w ]{4}", header) and int.from_bytes(header[4:], "little") <= file_size - offset
    return bool(is_chunk) or header.startswith(b"ID3")


def _repair_mp3(file: BinaryIO) -> HeaderRepair | None:
    """Without a Xing frame the length is estimated from the first frame's size, so a smallest one is added.

    The same applies to concatenated files, whose Xing frame counts the first part only.
    """
    start = _skip_tags(file, 0)
    content = _read_at(file, start, _MP3_SEARCH_BYTES).lstrip(b"\0")
    if not _MP3_FRAME_PATTERN.match(content):
        return None
    start = file.tell() - len(content)
    if xing := re.search(rb"(?s)(?:Xing|Info)\0\0\0(.)(.{8})", content[:54]):
        has_counts = xing[1][0] & 3 == 3  # of frames, then of bytes
        end = _skip_tags(file, start + int.from_bytes(xing[2][4:]))
        if not (has_counts and _MP3_FRAME_PATTERN.match(_read_at(file, end, 3))):
            return None
    version, rate_index = content[1] >> 3 & 3, content[2] >> 2 & 3
    sampling_rate = (44_100, 48_000, 32_000)[rate_index] // {3: 1, 2: 2, 0: 4}[version]
    n_samples, bit_rate = (1152, 32_000) if version == 3 else (576, 8000)
    # The first frame's format with no checksum, the lowest bit rate and no padding; zeros decode to silence.
    header = bytes([0xFF, content[1] | 1, 0x10 | rate_index << 2, content[3]])
    return HeaderRepair(header.ljust(n_samples * bit_rate // 8 // sampling_rate, b"\0"), start, n_samples)


def _skip_tags(file: BinaryIO, offset: int) -> int:
    """Return the offset after an ID3v1 tag and an ID3v2 tag at `offset`, where present."""
    if _read_at(file, offset, 3) == b"TAG":
        offset += _ID3V1_BYTES
    header = _read_at(file, offset, 10)
    if not header.startswith(b"ID3"):
        return offset
    return offset + 10 + sum(byte << 7 * index for index, byte in enumerate(reversed(header[6:])))
