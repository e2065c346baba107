"""Speakers and labels from the paths of the audio files in a directory."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from emorun.config.audio import AudioSettings
from emorun.dataset import Exclusion
from emorun.datasets.speech.segments import Findings, Segment
from emorun.errors import InputError
from emorun.readers.audio import AUDIO_SUFFIXES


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
_LABEL_LAYOUT = NamingScheme("the layout speaker/label/file", r"^(?P<speaker>[^/]+)/(?P<label>[^/]+)/")
_SPEAKER_LAYOUT = NamingScheme("the layout speaker/file or speaker.wav", r"^(?P<speaker>[^/]+)(/|\.\w+$)")


def list_audio_files(directory: Path) -> list[str]:
    """Return the sorted relative POSIX paths of the audio files below `directory`, except hidden ones."""
    # Unlike Path.glob, glob.glob follows symbolic links and skips hidden names.
    paths = map(Path, glob.glob("**/*.*", root_dir=directory, recursive=True))  # noqa: PTH207
    return sorted(path.as_posix() for path in paths if path.suffix.lower() in AUDIO_SUFFIXES)


def parse_file_names(file_names: Sequence[str], settings: AudioSettings, findings: Findings) -> list[Segment]:
    """Return a segment for each file whose name follows the scheme, and exclude the other files."""
    if not file_names:
        raise InputError(f"{settings.path}: no WAV, FLAC, OGG or MP3 file found. Check audio.path.")
    scheme = _choose_scheme(file_names, settings)
    segments = []
    for row_number, name in enumerate(file_names, 1):
        if fields := scheme.parse_name(name):
            texts = (fields.get(key, "") for key in ("speaker", "label", "true_label", "stimulus"))
            segments.append(Segment(name, *texts, row_number=row_number))  # type: ignore[arg-type, misc]
        else:
            findings.exclusions.append(
                Exclusion("file", name, f"its path does not match {scheme.description}")
            )
    if not segments:
        raise InputError(
            f"{settings.path}: no path, such as {file_names[0]}, matches {scheme.description}. "
            "Set audio.filename_pattern, or pass a manifest with the columns file, speaker and label."
        )
    fields_read = "Speakers" if settings.annotation_tier else "Speakers and labels"
    findings.notes.append(f"{fields_read} were read from {scheme.description}.")
    return segments


def _choose_scheme(file_names: Sequence[str], settings: AudioSettings) -> NamingScheme:
    if settings.filename_pattern:
        return NamingScheme("audio.filename_pattern", settings.filename_pattern)
    for scheme in (EMODB_SCHEME, RAVDESS_SCHEME, CREMA_D_SCHEME):
        speakers = {name: fields["speaker"] for name in file_names if (fields := scheme.parse_name(name))}
        if 2 * len(speakers) > len(file_names) and not _is_label_layout(speakers):
            return scheme
    return _SPEAKER_LAYOUT if settings.annotation_tier else _LABEL_LAYOUT


def _is_label_layout(speakers: dict[str, str]) -> bool:
    """Whether files of a known corpus, given with their speakers, were sorted into speaker/label/."""
    directories = [PurePosixPath(name).parent.parts for name in speakers]
    if any(len(parts) < 2 for parts in directories):
        return False
    pairs = {(parts[0], speaker) for parts, speaker in zip(directories, speakers.values(), strict=True)}
    is_one_to_one = len(pairs) == len({parts[0] for parts in directories}) == len(set(speakers.values()))
    return is_one_to_one and len({parts[1] for parts in directories}) > 1
