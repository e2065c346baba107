"""Formats that emorun recognises but does not read."""

from pathlib import Path

from emorun.core.errors import InputError

SUPPORTED_FORMATS = "delimited text, BIOPAC, LabChart text, OpenSignals text, EDF, WFDB, BIDS or Empatica E4"

_EXPORT_REMEDY = "Export it as CSV with a time column, or as EDF."
# The name, the suffixes, the first bytes and the remedy of each format. A suffix is the more specific.
_FORMATS: list[tuple[str, tuple[str, ...], tuple[bytes, ...], str]] = [
    (
        "An Excel or OpenDocument workbook",
        (".xlsx", ".xls", ".ods"),
        (b"\xd0\xcf\x11\xe0",),
        "Save it as CSV.",
    ),
    (
        "An archive",
        (".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz", ".zst"),
        (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"),
        "Unpack it, and name the file or directory.",
    ),
    (
        "Avro",
        (".avro",),
        (b"Obj\x01",),
        "Convert it to one CSV file for each sensor, and name their directory.",
    ),
    (
        "LabChart's binary format",
        (".adicht", ".adibin", ".adidat"),
        (b"CFWB",),
        "Export it as LabChart text.",
    ),
    ("MATLAB", (".mat",), (b"MATLAB",), _EXPORT_REMEDY),
    ("HDF5", (".h5", ".hdf5", ".nwb"), (b"\x89HDF",), _EXPORT_REMEDY),
    ("XDF", (".xdf", ".xdfz"), (b"XDF:",), _EXPORT_REMEDY),
    ("BrainVision", (".vhdr", ".vmrk", ".eeg"), (b"Brain Vision", b"BrainVision"), _EXPORT_REMEDY),
    ("EEGLAB", (".set", ".fdt"), (), _EXPORT_REMEDY),
    ("FIF", (".fif",), (), _EXPORT_REMEDY),
    ("GDF", (".gdf",), (b"GDF ",), _EXPORT_REMEDY),
    ("Spike2", (".smr", ".smrx"), (), _EXPORT_REMEDY),
    ("TDMS", (".tdms",), (b"TDSm",), _EXPORT_REMEDY),
    ("FIT", (".fit",), (), _EXPORT_REMEDY),
    ("Polar HRM", (".hrm",), (b"[Params]",), "Export the RR intervals as text."),
    ("A Siemens physiological log", (".puls", ".resp", ".ext"), (), "Convert it to BIDS."),
    ("NumPy", (".npy", ".npz"), (b"\x93NUMPY",), _EXPORT_REMEDY),
    ("Pickle", (".pkl", ".pickle"), (), _EXPORT_REMEDY),
    ("Parquet", (".parquet",), (b"PAR1",), _EXPORT_REMEDY),
    ("SQLite", (".db", ".sqlite"), (b"SQLite",), _EXPORT_REMEDY),
    ("SPSS", (".sav",), (b"$FL2", b"$FL3"), _EXPORT_REMEDY),
    ("ARFF", (".arff",), (b"@relation", b"@RELATION"), _EXPORT_REMEDY),
    ("Audio", (".wav", ".flac", ".mp3"), (b"RIFF", b"fLaC"), _EXPORT_REMEDY),
    ("JSON", (".json", ".jsonl"), (b'{"', b"{\n", b"{\r", b"[{"), _EXPORT_REMEDY),
    ("XML", (".xml", ".tcx", ".gpx"), (b"<?xml",), _EXPORT_REMEDY),
]


def refuse_unsupported_format(path: Path) -> None:
    """Raise an error that names the format of `path`, if it is one of _FORMATS."""
    is_gzip = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if is_gzip else path).suffix.lower()
    with path.open("rb") as file:
        signature = b"" if is_gzip else file.read(16)
    matches = [item for item in _FORMATS if suffix in item[1]]
    matches += [item for item in _FORMATS if signature.startswith(item[2])]
    if matches:
        name, _, _, remedy = matches[0]
        raise InputError(f"{path}: {name} is not a supported recording format. {remedy}")
