"""Speakers and labels from the paths of the audio files in a directory."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from emorun.config.audio import AudioSettings
from emorun.core.dataset import Exclusion
from emorun.core.errors import InputError, format_names
from emorun.datasets.speech.layout import infer_layout
from emorun.datasets.speech.segments import LoadDiagnostics, Segment
from emorun.readers.audio import AUDIO_SUFFIXES

UNSUPPORTED_FORMAT = "not a supported audio format"


@dataclass(frozen=True)
class NamingScheme:
    """A regular expression whose named groups are fields of Segment."""

    description: str
    pattern: str
    labels: dict[str, str] = field(default_factory=dict)  # the label that each code stands for

    def parse_name(self, file_name: str) -> dict[str, str] | None:
        """Return the fields of a relative POSIX path, or None if it does not follow the scheme."""
        match = re.search(self.pattern, file_name if "/" in self.pattern else file_name.rpartition("/")[2])
        if not match or not match["speaker"]:
            return None
        fields = {name: text.strip() for name, text in match.groupdict("").items()}
        label = fields.get("label", "")
        return {**fields, "label": self.labels.get(label, label)}


def _map_codes(codes: str, labels: str) -> dict[str, str]:
    return dict(zip(codes.split(), labels.split(), strict=True))


EMODB_SCHEME = NamingScheme(
    "EmoDB file names",
    r"^(?P<speaker>\d\d)(?P<stimulus>[ab]\d\d)(?P<label>[WLEAFTN])[a-z]\.",
    _map_codes("W L E A F T N", "anger boredom disgust fear happiness sadness neutral"),
)
RAVDESS_SCHEME = NamingScheme(
    "RAVDESS file names",
    r"^\d\d-\d\d-(?P<label>0[1-8])-\d\d-(?P<stimulus>\d\d)-\d\d-(?P<speaker>\d\d)\.",
    _map_codes("01 02 03 04 05 06 07 08", "neutral calm happy sad angry fearful disgust surprised"),
)
CREMA_D_SCHEME = NamingScheme(
    "CREMA-D file names",
    r"^(?P<speaker>\d{4})_(?P<stimulus>[A-Z]{3})_(?P<label>ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]{1,2}\.",
    _map_codes("ANG DIS FEA HAP NEU SAD", "anger disgust fear happiness neutral sadness"),
)
# Annotations, tables, documents and emorun's own output, which nobody expects to be read as a recording.
_COMPANION_PATTERN = re.compile(
    r"\.(textgrid|eaf|pfsx|lab|txt|csv|tsv|xlsx?|json|xml|ya?ml|md|html|pdf|docx?|svg|png|jpe?g|npz|emorun|log"
    r"|py|ini|db)$|(^|/)(readme|licen[cs]e)[^/]*$",
    re.IGNORECASE,
)


def list_audio_files(directory: Path, diagnostics: LoadDiagnostics) -> list[str]:
    """Return the sorted relative POSIX paths of the audio files below `directory`, except hidden ones.

    Any other file that may be a recording is excluded.
    """
    # Unlike Path.glob, glob.glob follows symbolic links and skips hidden names.
    paths = map(Path, glob.glob("**/*", root_dir=directory, recursive=True))  # noqa: PTH207
    names, skipped = [], []
    for name in sorted(path.as_posix() for path in paths if not (directory / path).is_dir()):
        if PurePosixPath(name).suffix.lower() in AUDIO_SUFFIXES:
            names.append(name)
        elif not _COMPANION_PATTERN.search(name):
            skipped.append(name)
    if not names:
        others = f" Files of other formats: {format_names(skipped, 3)}." if skipped else ""
        raise InputError(f"{directory}: no WAV, FLAC, OGG or MP3 file found. Check the path.{others}")
    diagnostics.exclusions.extend(Exclusion("file", name, UNSUPPORTED_FORMAT) for name in skipped)
    return names


def parse_file_names(
    file_names: Sequence[str], settings: AudioSettings, diagnostics: LoadDiagnostics
) -> list[Segment]:
    """Return a segment for each file whose name follows the scheme, and exclude the other files."""
    scheme = _choose_scheme(file_names, settings, diagnostics)
    segments = []
    for row_number, name in enumerate(file_names, 1):
        if fields := scheme.parse_name(name):
            texts = (fields.get(key, "") for key in ("speaker", "label", "true_label", "stimulus"))
            segments.append(Segment(name, *texts, row_number=row_number))  # type: ignore[arg-type, misc]
        else:
            diagnostics.exclusions.append(
                Exclusion("file", name, f"its path does not match {scheme.description}")
            )
    if not segments:
        raise InputError(
            f"{settings.path}: no path, such as {file_names[0]}, matches {scheme.description}. "
            "Set audio.filename_pattern, or pass a manifest with the columns file, speaker and label."
        )
    fields_read = "Speakers" if settings.annotation_tier else "Speakers and labels"
    diagnostics.notes.append(f"{fields_read} were read from {scheme.description}.")
    _check_spellings(segments, settings.path)
    return _remove_other_formats(segments, diagnostics)


def _check_spellings(segments: Sequence[Segment], directory: Path) -> None:
    """Refuse names such as `1` beside `001`, as a manifest's columns are checked."""
    import pandas as pd

    from emorun.readers.tables.table import convert_frame

    names = {"speaker": [item.speaker for item in segments], "label": [item.label for item in segments]}
    table = convert_frame(pd.DataFrame(names), f"the paths in {directory}")
    for column in table.column_names:
        table.get_categories(column)


def _remove_other_formats(segments: list[Segment], diagnostics: LoadDiagnostics) -> list[Segment]:
    """Keep one format of a recording that has several, such as a video and its extracted audio."""

    def get_take(segment: Segment) -> tuple[str, ...]:
        stem = PurePosixPath(segment.file_name).stem
        # The first field of a RAVDESS name is the modality: audio, video or both.
        take = stem[3:] if RAVDESS_SCHEME.parse_name(segment.file_name) else stem
        return segment.speaker, segment.label, take

    def get_rank(segment: Segment) -> int:
        return AUDIO_SUFFIXES.index(PurePosixPath(segment.file_name).suffix.lower())

    originals = {get_take(segment): segment for segment in sorted(segments, key=get_rank, reverse=True)}
    kept = []
    for segment in segments:
        original = originals[get_take(segment)]
        if get_rank(segment) == get_rank(original):
            kept.append(segment)
        else:
            diagnostics.exclusions.append(segment.make_exclusion(f"another format of {original.file_name}"))
    return kept


def _choose_scheme(
    file_names: Sequence[str], settings: AudioSettings, diagnostics: LoadDiagnostics
) -> NamingScheme:
    if settings.filename_pattern:
        return NamingScheme("audio.filename_pattern", settings.filename_pattern)
    for scheme in (EMODB_SCHEME, RAVDESS_SCHEME, CREMA_D_SCHEME):
        speakers = {name: fields["speaker"] for name in file_names if (fields := scheme.parse_name(name))}
        if 2 * len(speakers) > len(file_names) and not _is_label_layout(speakers):
            return scheme
    layout = infer_layout(file_names, not settings.annotation_tier, settings.path)
    diagnostics.notes.extend(layout.notes)
    return NamingScheme(layout.description, layout.pattern)


def _is_label_layout(speakers: dict[str, str]) -> bool:
    """Whether files of a known corpus, given with their speakers, were sorted into speaker/label/."""
    directories = [PurePosixPath(name).parent.parts for name in speakers]
    if any(len(parts) < 2 for parts in directories):
        return False
    pairs = {(parts[0], speaker) for parts, speaker in zip(directories, speakers.values(), strict=True)}
    is_one_to_one = len(pairs) == len({parts[0] for parts in directories}) == len(set(speakers.values()))
    return is_one_to_one and len({parts[1] for parts in directories}) > 1
