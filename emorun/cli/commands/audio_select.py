"""`audio-select`."""

from pathlib import Path
from typing import Annotated

import typer

from emorun.cli import options
from emorun.cli.commands.run import run_config
from emorun.core.errors import InputError


def register_commands(app: typer.Typer) -> None:
    app.command("audio-select")(select_audio)


def select_audio(
    source: Annotated[
        Path | None, typer.Argument(help="A config, a manifest or a directory. Default: synthetic voices.")
    ] = None,
    jobs: options.Jobs = None,
    overrides: options.Overrides = None,
    output: options.OutputDirectory = None,
    overwrite: options.Overwrite = False,
    scheduler: options.Scheduler = None,
    selected_frames: Annotated[
        bool, typer.Option("--selected-frames", help="Also write the frames that each fold selected.")
    ] = False,
) -> None:
    """Run instance selection and rejection on speech."""
    from emorun.config.base import SYNTHETIC_PATH
    from emorun.config.loader import CONFIG_SUFFIXES, build_config, load_config
    from emorun.config.speech import SpeechConfig

    overrides = [*(overrides or ()), *(["write_selected_frames=true"] if selected_frames else [])]
    if source and source.suffix.lower() in CONFIG_SUFFIXES:
        config = load_config(source, overrides)
    else:
        config = build_config({"audio": {"path": source or SYNTHETIC_PATH}}, overrides)
    if not isinstance(config, SpeechConfig):
        raise InputError(f"{source}: the config has no `audio` section. Run it with `emorun run`.")
    name = source.resolve().stem if source else "audio-select"
    run_config(
        config, name, options.create_engine(jobs, scheduler), output, overwrite, [source] if source else []
    )
