"""Public speech corpora: download, verification, and a manifest and config that are ready to run."""

import csv
import hashlib
import io
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from emorun.core.errors import InputError, suggest_name
from emorun.core.files import open_atomic
from emorun.datasets.speech.directory import EMODB_SCHEME, RAVDESS_SCHEME, NamingScheme

MANIFEST_NAME = "manifest.csv"
AUDIO_DIRECTORY = "wav"

_MANIFEST_COLUMNS = ("file", "speaker", "label", "stimulus")
_CONFIG_TEMPLATE = """\
# {corpus.description}
# Licence: {corpus.licence}
# Cite: {corpus.citation}
#
# Instance selection and rejection:   emorun audio-select {corpus.config_name}
# A feature table for `emorun run`:   emorun extract {corpus.config_name}
audio:
  path: manifest.csv             # one row per file: file, speaker, label, stimulus (the sentence)
  features: functionals          # for extract; or {{embedding: openai/whisper-tiny, layer: 2}}
  # speakers: ["03", "08"]       # default: all
evaluation: speaker-dependent    # one model per speaker; or speaker-independent
instance_selection: [none, confidence, random]
reduction_rates: [0.8, 0.9, 0.98]
"""


@dataclass(frozen=True)
class Corpus:
    name: str
    description: str
    licence: str
    citation: str
    url: str
    checksum: str  # of the zip archive, as `algorithm:hex digest`
    size: int  # bytes
    naming_scheme: NamingScheme

    @property
    def config_name(self) -> str:
        return f"{self.name}.yaml"


CORPORA = (
    Corpus(
        name="emodb",
        description="EmoDB: 535 German utterances, 10 actors, 7 emotions",
        licence="CC BY 4.0",
        citation="F. Burkhardt, A. Paeschke, M. Rolfes, W. F. Sendlmeier and B. Weiss, "
        '"A database of German emotional speech", Interspeech 2005, pp. 1517-1520.',
        url="https://zenodo.org/records/7447302/files/emodb.zip",
        checksum="md5:9d21362dbc5676ef3ab4745d83ced0db",
        size=39_981_818,
        naming_scheme=EMODB_SCHEME,
    ),
    Corpus(
        name="ravdess",
        description="RAVDESS speech: 1,440 English utterances, 24 actors, 8 emotions",
        licence="CC BY-NC-SA 4.0 (non-commercial use only)",
        citation='S. R. Livingstone and F. A. Russo, "The Ryerson Audio-Visual Database of Emotional Speech '
        "and Song (RAVDESS): A dynamic, multimodal set of facial and vocal expressions in North American "
        'English", PLoS ONE 13(5), e0196391, 2018.',
        url="https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip?download=1",
        checksum="md5:bc696df654c87fed845eb13823edef8a",
        size=208_468_073,
        naming_scheme=RAVDESS_SCHEME,
    ),
)


def get_corpus(name: str) -> Corpus:
    for corpus in CORPORA:
        if corpus.name == name.lower():
            return corpus
    raise InputError(f"Unknown dataset {name!r}. {suggest_name(name, [corpus.name for corpus in CORPORA])}")


def download_archive(corpus: Corpus, cache_directory: Path) -> Path:
    """Return the verified archive in `cache_directory`, which emorun owns, downloading it if needed."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    for partial_download in cache_directory.glob("tmp*"):  # left by a killed process
        partial_download.unlink()
    try:
        return Path(pooch.retrieve(corpus.url, corpus.checksum, f"{corpus.name}.zip", cache_directory))
    except (OSError, ValueError) as error:
        reason = error if isinstance(error, OSError) else f"its checksum is not {corpus.checksum}"
        raise ConnectionError(
            f"{corpus.url}: the download failed ({reason}). Run the command again, "
            "or download the file in a browser and pass it with --archive."
        ) from error


def verify_archive(corpus: Corpus, path: Path) -> Path:
    """Return `path` if it is the archive of `corpus`."""
    algorithm, expected_digest = corpus.checksum.split(":")
    with path.open("rb") as file:
        if hashlib.file_digest(file, algorithm).hexdigest() != expected_digest:
            raise InputError(f"{path}: its checksum is not {corpus.checksum}. Download {corpus.url} again.")
    return path


def unpack_corpus(corpus: Corpus, archive_path: Path, directory: Path) -> list[Path]:
    """Write the recordings, manifest and config. Return the changed files that were kept as they are."""
    rows = {}
    is_current = {}
    with ZipFile(archive_path) as archive:
        for member in archive.namelist():
            # Only the last part of a member's path is used, so nothing is written outside `directory`.
            name = f"{AUDIO_DIRECTORY}/{PurePosixPath(member).name}"
            if name.endswith(".wav") and (fields := corpus.naming_scheme.parse_name(name)):
                rows[name] = [name, *(fields[column] for column in _MANIFEST_COLUMNS[1:])]
                is_current[name] = _write_file(directory / name, archive.read(member))
    if not rows:
        raise InputError(f"{archive_path}: holds no WAV file with {corpus.naming_scheme.description}.")
    manifest = io.StringIO()
    csv.writer(manifest, lineterminator="\n").writerows([_MANIFEST_COLUMNS, *sorted(rows.values())])
    texts = {MANIFEST_NAME: manifest.getvalue(), corpus.config_name: _CONFIG_TEMPLATE.format(corpus=corpus)}
    for name, text in texts.items():
        is_current[name] = _write_file(directory / name, text.encode())
    return [directory / name for name, is_written in is_current.items() if not is_written]


def _write_file(path: Path, content: bytes) -> bool:
    """Write `content` unless that would lose a change, and return whether the file now holds it."""
    if path.exists():
        existing = path.read_bytes()
        if existing == content:
            return True
        is_truncated_audio = path.suffix == ".wav" and content.startswith(existing)
        if not is_truncated_audio:
            return False
    with open_atomic(path) as file:
        file.write(content)
    return True
