"""The files that a command reads, which its output must not replace."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from emorun.config.audio import AudioSettings, EmbeddingSettings
from emorun.config.base import Section
from emorun.config.recordings import RecordingSettings
from emorun.config.table import ModelSettings
from emorun.core.errors import InputError
from emorun.storage.protection import InputFiles


def collect_inputs(configs: Sequence[Section], paths: Sequence[Path] = ()) -> InputFiles:
    """Return `paths`, the files that `configs` name, and those that their manifests and event tables list."""
    return InputFiles(partial(list_paths, [paths, configs]))


def collect_speech_inputs(path: Path) -> InputFiles:
    """Return the recordings that a speech model predicts for a directory or a manifest."""
    from emorun.datasets.speech.unlabelled import list_unlabelled_segments

    return InputFiles(lambda: list_unlabelled_segments(path))


def list_paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Section):
        yield from list_paths(dict(value))
        with suppress(InputError):  # reported when the input is loaded
            yield from _list_indirect_paths(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from list_paths(item)


def _list_indirect_paths(settings: Section) -> Iterator[Path]:
    if isinstance(settings, AudioSettings):
        from emorun.datasets.speech.recordings import list_recordings
        from emorun.datasets.speech.segments import LoadDiagnostics
        from emorun.readers.annotations import find_annotation_file

        paths = [
            recording.path for recording in list_recordings(settings, LoadDiagnostics()) if recording.path
        ]
        yield from paths
        if settings.annotation_tier:
            yield from map(find_annotation_file, paths)
    elif isinstance(settings, RecordingSettings):
        from emorun.datasets.events import load_events
        from emorun.readers.recordings.formats import list_recording_files

        for recording in load_events(settings).recordings:
            yield from list_recording_files(recording.path)
    elif isinstance(settings, EmbeddingSettings):
        yield from Path(settings.embedding).glob("*")
    elif isinstance(settings, ModelSettings) and settings.estimator:
        with suppress(ImportError, ValueError):
            if (spec := find_spec(settings.estimator.rpartition(".")[0])) and spec.origin:
                yield Path(spec.origin)
