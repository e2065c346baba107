"""`init`: proposes a config for a table or for speech, checks it, and writes it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emorun.config.base import SYNTHETIC_PATH
from emorun.config.loader import CONFIG_SUFFIXES, build_config
from emorun.config.parser import parse_yaml
from emorun.config.table import TableConfig
from emorun.core import limits
from emorun.core.errors import InputError
from emorun.core.files import open_atomic
from emorun.datasets.tables.source import read_source
from emorun.engine.executor import Engine
from emorun.readers.audio import AUDIO_SUFFIXES
from emorun.report.config_file import ConfigDraft, render_config
from emorun.workflows.init.speech import is_manifest, propose_speech_config
from emorun.workflows.init.table import propose_table_config
from emorun.workflows.init.vocabulary import HEADER_NAMES
from emorun.workflows.run.runner import Experiment, prepare_experiment


@dataclass(frozen=True)
class Proposal:
    draft: ConfigDraft
    text: str
    experiment: Experiment  # prepared from `text`


def propose_config(
    data_path: Path,
    config_path: Path,
    engine: Engine,
    data_settings: Mapping[str, Any] | None = None,
    overrides: Sequence[str] = (),
) -> Proposal:
    """Return a config for `config_path` that has passed every check. `data_settings` are `data` keys."""
    if data_path.suffix.lower() in CONFIG_SUFFIXES:
        raise InputError(f"{data_path}: is a config, not data. Pass the data, and the config as --output.")
    source = f"the config for {data_path.name}"
    data = {"path": data_path, **(data_settings or {})}
    table = None
    if not (data_path.is_dir() or data_path.suffix.lower() in AUDIO_SUFFIXES):
        data_overrides = [text for text in overrides if text.strip().startswith("data.")]
        config = build_config({"data": data}, data_overrides, source=source)
        assert isinstance(config, TableConfig)
        table = read_source(config.data, data_path, HEADER_NAMES)
    experiment = None
    if table is not None and not is_manifest(table):
        draft = propose_table_config(table, data, overrides, source)
    elif data_settings:
        raise InputError(
            f"{data_path}: holds speech, to which the column options do not apply. Remove them; a manifest "
            "needs the columns file, speaker and label."
        )
    else:
        draft, experiment = propose_speech_config(data_path, overrides, engine, source)
    del table
    draft.settings["audio" if experiment else "data"]["path"] = _get_relative_path(data_path, config_path)
    text = render_config(draft)
    remedy = "Shorten the column names, or remove columns."
    limits.check_limit(len(text.encode()), limits.MAX_CONFIG_BYTES, f"{source}: the size in bytes", remedy)
    config = build_config(parse_yaml(text, source)[0], directory=config_path.parent.resolve(), source=source)
    return Proposal(draft, text, experiment or prepare_experiment(config, engine))


def check_config_path(config_path: Path, overwrite: bool) -> None:
    """Refuse a path that holds a file, unless `overwrite` is set and the file can be a config."""
    if config_path.is_dir():
        raise InputError(
            f"{config_path}: is a directory. Pass --output with a file name, such as study.yaml."
        )
    if not os.path.lexists(config_path):
        return
    if config_path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{config_path}: exists and is not a .yaml file. Pass another --output.")
    if not overwrite:
        raise InputError(f"{config_path}: exists. Pass --overwrite to replace it, or another --output.")


def write_config(text: str, config_path: Path, overwrite: bool) -> None:
    check_config_path(config_path, overwrite)
    with open_atomic(config_path) as file:
        file.write(text.encode())


def _get_relative_path(data_path: Path, config_path: Path) -> str:
    """Return `data_path` as the config refers to it, so that both can be moved together."""
    if data_path == SYNTHETIC_PATH:
        return str(data_path)
    absolute_path = data_path.resolve() if data_path.is_dir() else data_path.parent.resolve() / data_path.name
    try:
        path = Path(os.path.relpath(absolute_path, config_path.parent.resolve()))
    except ValueError:  # on another drive
        path = absolute_path
    # A config would read a leading ~ as a home directory.
    return (absolute_path if str(path).startswith("~") else path).as_posix()
