"""The format of a table file, from its first bytes."""

import re
import zipfile
from pathlib import Path
from typing import Literal

from emorun.core.errors import InputError

TableFormat = Literal["workbook", "spss", "arff", "delimited"]

_HEAD_BYTES = 1 << 18
_ZIP_SIGNATURE = b"PK\x03\x04"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SPSS_SIGNATURES = (b"$FL2", b"$FL3")
_BYTE_ORDER_MARK_BYTES = b"\xef\xbb\xbf\xff\xfe"
_ARFF_PATTERN = re.compile(rb"(?:\s|%[^\r\n]*[\r\n])*@(?:relation|attribute)\s", re.IGNORECASE)

# Formats that are not read: patterns of the first bytes, of the first characters, and of a zip member.
_BINARY_PATTERNS = {
    "Parquet": rb"PAR1\x15",
    "Arrow (Feather)": rb"ARROW1\0|FEA1\0",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "HDF5": rb"\x89HDF",
    "NumPy": rb"\x93NUMPY",
    "Python pickle": rb"\x80[\x02-\x05]",
    "SQLite": rb"SQLite format 3\0",
    "Stata": rb"<stata_dta>",
    "SAS transport": rb"HEADER RECORD\*{7}",
    "R data": rb"RD[AX][23]\n",
    "PDF": rb"%PDF-",
}
_TEXT_PATTERNS = {
    "JSON": rb'\{\s*"[^"]*"\s*:|\[\s*[{\[]',
    "HTML": rb"(?i)<(!doctype html|html|table)\b",
    "XML": rb"<\?xml\b",
    "RTF": rb"\{\\rtf",
    "Octave": rb"# Created by Octave",
}
_MEMBER_PATTERNS = {
    "OpenDocument (ods)": r"content\.xml",
    "Excel binary (xlsb)": r"xl/workbook\.bin",
    "Apple Numbers": r"Index/.*\.iwa",
    "Word": r"word/document\.xml",
    "NumPy": r".*\.npy",
}
_COMPRESSION_PATTERNS = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
}
# Binary formats that are compressed, or have a variant without a signature.
_BINARY_SUFFIXES = {
    **dict.fromkeys([".rds", ".rda", ".rdata"], "R data"),
    ".mat": "MATLAB",
    ".dta": "Stata",
    ".sas7bdat": "SAS",
}


def detect_format(path: Path) -> TableFormat:
    """Return the format of `path`, or raise an error that names an unsupported one."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error
    if head.startswith(_ZIP_SIGNATURE):
        _check_archive(path)
    if head.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE)):
        return "workbook"
    if head.startswith(_SPSS_SIGNATURES):
        return "spss"
    # Without its NUL bytes, ASCII text is the same in every encoding that is read.
    text = head.replace(b"\0", b"").lstrip(_BYTE_ORDER_MARK_BYTES).lstrip()
    if _ARFF_PATTERN.match(text):
        return "arff"
    name = _match_patterns(_BINARY_PATTERNS, head) or _match_patterns(_TEXT_PATTERNS, text)
    if not name and b"\0" in head:
        name = _BINARY_SUFFIXES.get(path.suffix.lower())
    if name:
        raise _make_format_error(path, name)
    if compression := _match_patterns(_COMPRESSION_PATTERNS, head):
        raise InputError(
            f"{path.name}: compressed with {compression}, which is not supported. Decompress it."
        )
    return "delimited"


def _match_patterns(patterns: dict[str, bytes], data: bytes) -> str | None:
    return next((name for name, pattern in patterns.items() if re.match(pattern, data)), None)


def _check_archive(path: Path) -> None:
    """Refuse a zip archive that is not an xlsx file. The workbook reader reports a damaged one."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
    except zipfile.BadZipFile:
        return
    for name, pattern in _MEMBER_PATTERNS.items():
        if any(re.fullmatch(pattern, member) for member in members):
            raise _make_format_error(path, name)
    if not any(member.lower().startswith("xl/") for member in members):
        raise InputError(f"{path.name}: a zip archive, which is not supported. Extract the table from it.")


def _make_format_error(path: Path, name: str) -> InputError:
    return InputError(f"{path.name}: the {name} format is not supported. Save the table as CSV or xlsx.")
