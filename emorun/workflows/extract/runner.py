"""`emorun extract`: recordings to a feature table, beside the config that evaluates it."""

from pathlib import Path
from typing import Any

from emorun.config.loader import Config
from emorun.config.recordings import RecordingsConfig
from emorun.config.speech import SpeechConfig
from emorun.core.errors import InputError
from emorun.engine.executor import Engine
from emorun.report.config_file import format_value
from emorun.storage.csv_files import write_csv
from emorun.storage.metadata import create_run_info, write_metadata
from emorun.storage.protection import InputFiles
from emorun.storage.state import METADATA_FILE
from emorun.workflows.extract.plan import Extraction, ExtractionPlan
from emorun.workflows.inputs import collect_inputs
from emorun.workflows.run.runner import open_run

RUN_CONFIG_FILE = "config.yaml"


def execute_extraction(
    config: Config,
    name: str,
    engine: Engine,
    output_directory: Path | None = None,
    overwrite: bool = False,
    inputs: InputFiles | None = None,
) -> tuple[Extraction, Path]:
    """Extract or resume, write the files, and return the extraction and its directory."""
    plan = _plan_extraction(config)
    info = create_run_info(config, name, plan.data_digest)
    expected_names = [*plan.file_names, RUN_CONFIG_FILE, METADATA_FILE]
    inputs = inputs or collect_inputs([config])
    with open_run(
        config, name, plan.data_digest, output_directory, overwrite, engine, expected_names, inputs
    ) as (
        directory,
        run_engine,
    ):
        extraction = plan.extract_features(run_engine)
        for file_name, table in extraction.tables.items():
            with directory.open_file(file_name) as file:
                write_csv(file, table)
        for file_name, render_file in extraction.files.items():
            directory.write_text(file_name, render_file())
        # Users edit this file, so the same extraction leaves it as it is.
        if overwrite or not (directory.path / RUN_CONFIG_FILE).exists():
            directory.write_text(RUN_CONFIG_FILE, _render_run_config(extraction.run_settings))
        write_metadata(directory, info, config, {"notes": extraction.summary})
        return extraction, directory.path


def _plan_extraction(config: Config) -> ExtractionPlan:
    if isinstance(config, RecordingsConfig):
        from emorun.workflows.extract.physiology import plan_physiology_extraction

        return plan_physiology_extraction(config.recordings)
    if isinstance(config, SpeechConfig):
        from emorun.workflows.extract.speech import plan_speech_extraction

        return plan_speech_extraction(config)
    raise InputError(
        "A `data` config describes a table that already has its features. Run it with `emorun run`."
    )


def _render_run_config(settings: dict[str, Any]) -> str:
    lines = [
        f"# Run this with `emorun run {RUN_CONFIG_FILE}`.",
        f"# `emorun init {settings['data']['path']}` proposes a larger grid.",
    ]
    for key, value in settings.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {name}: {format_value(item)}" for name, item in value.items())]
        else:
            lines.append(f"{key}: {format_value(value)}")
    return "\n".join(lines) + "\n"
