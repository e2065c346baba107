"""A recording, a directory or a manifest, to the spans of audio that a trained model predicts."""

from pathlib import Path

from emorun.core.errors import InputError
from emorun.datasets.speech.directory import list_audio_files
from emorun.datasets.speech.manifest import read_manifest
from emorun.datasets.speech.recordings import bound_segments, resolve_file
from emorun.datasets.speech.segments import LoadDiagnostics, Segment
from emorun.readers.audio import AUDIO_SUFFIXES, read_audio_info
from emorun.readers.audio_decoders import check_decoder


def list_unlabelled_segments(
    path: Path, max_frequency: float = 0.0, diagnostics: LoadDiagnostics | None = None
) -> dict[Path, list[Segment]]:
    """Return the segments of each file, or raise one error that lists every invalid row and file.

    A file is invalid if its band ends below `max_frequency`, in Hz.
    """
    diagnostics = diagnostics or LoadDiagnostics()
    directory, segments = _list_segments(path, diagnostics)
    by_path: dict[Path, list[Segment]] = {}
    for segment in segments:
        by_path.setdefault(resolve_file(directory, segment.file_name), []).append(segment)
    for file_path, file_segments in by_path.items():
        check_decoder(file_path)
        try:
            info = read_audio_info(file_path)
        except InputError as error:
            diagnostics.errors.extend(segment.format_error(error) for segment in file_segments)
            continue
        bound_segments(file_segments, info.duration, diagnostics)
        if info.max_frequency < max_frequency:
            diagnostics.errors.append(
                f"{file_path}: its sampling rate of {info.format_sampling_rate()} gives a band up to "
                f"{info.max_frequency:,.0f} Hz, but the model was trained up to {max_frequency:,.0f} Hz. "
                "Train a model on recordings of the same kind; upsampling restores nothing."
            )
    diagnostics.raise_errors()
    return by_path


def _list_segments(path: Path, diagnostics: LoadDiagnostics) -> tuple[Path, list[Segment]]:
    """Return the directory that file names are relative to, and the segments."""
    if path.is_dir():
        names = list_audio_files(path, diagnostics)
        return path, [Segment(name, "", "", row_number=number) for number, name in enumerate(names, 1)]
    if not path.exists():
        raise InputError(f"{path}: not found. Pass a recording, a directory of recordings or a manifest.")
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return path.parent, [Segment(path.name, "", "", row_number=1)]
    remedy = "The model was trained on speech, so it needs a manifest of recordings."
    return path.parent, read_manifest(path, ("file",), diagnostics, remedy)
