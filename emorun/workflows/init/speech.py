"""Proposes the config of a speech manifest, directory or annotated recording."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import cast

import numpy as np

from emorun.config.loader import build_config
from emorun.config.speech import SpeechConfig
from emorun.core.errors import InputError
from emorun.engine.executor import Engine
from emorun.readers.audio import AUDIO_SUFFIXES
from emorun.readers.tables.table import Table
from emorun.report.config_file import ConfigDraft
from emorun.workflows.run.runner import Experiment, prepare_experiment

# A table with more columns holds features that were extracted from its audio files.
_MAX_MANIFEST_COLUMNS = 12
_SAMPLE_ROWS = 20
_WRITTEN_KEYS = {"instance_selection", "reduction_rates", "svm", "seed"}


def is_manifest(table: Table) -> bool:
    """Whether `table` lists audio files. An event table of physiological recordings is refused."""
    if table.find_column("file") and table.find_column("baseline_onset"):
        raise InputError(
            f"{table.source}: lists events of recordings, which have no features yet. Write a config with "
            "recordings.path and recordings.channels, such as {ecg: ECG100C}, run `emorun extract` on it, "
            "and pass its trials.csv to `emorun init`."
        )
    if len(table.column_names) > _MAX_MANIFEST_COLUMNS:
        return False
    sample = table.select_rows(np.arange(min(table.n_rows, _SAMPLE_ROWS)))
    has_audio = any(
        PurePosixPath(text).suffix.lower() in AUDIO_SUFFIXES
        for name in table.column_names
        for text in sample.get_text(name)
    )
    time_columns = (table.find_column("onset"), table.find_column("duration"))
    numbers = (sample.parse_numbers(name)[0] for name in table.column_names if name not in time_columns)
    return has_audio and sum(bool((values % 1 > 0).any()) for values in numbers) < 3


def propose_speech_config(
    path: Path, overrides: Sequence[str], engine: Engine, source: str
) -> tuple[ConfigDraft, Experiment]:
    """Return the first evaluation that the recordings support, with its prepared experiment."""
    errors = {}
    for evaluation in ("speaker-dependent", "speaker-independent"):
        settings = {"audio": {"path": path, "features": "mfcc"}, "evaluation": evaluation}
        config = cast(SpeechConfig, build_config(settings, overrides, source=source))
        if config.evaluation in errors:
            break
        try:
            # Other features are for `extract`, which reads the same segments.
            audio = config.audio.model_copy(update={"features": "mfcc"})
            experiment = prepare_experiment(config.model_copy(update={"audio": audio}), engine)
        except InputError as error:
            errors[config.evaluation] = error
            continue
        values = config.model_dump(mode="json", include=_WRITTEN_KEYS | config.model_fields_set)
        values["audio"] = config.audio.model_dump(mode="json", exclude_unset=True)
        return ConfigDraft(values), experiment
    raise next(iter(errors.values()))
