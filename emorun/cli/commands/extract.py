"""`extract`."""

from pathlib import Path
from typing import Annotated

import typer

from emorun.cli import options
from emorun.cli.console import print_line


def register_commands(app: typer.Typer) -> None:
    app.command("extract")(extract_features)


def extract_features(
    config_path: Annotated[Path, typer.Argument(metavar="CONFIG", help="A `recordings` or `audio` config.")],
    jobs: options.Jobs = None,
    overrides: options.Overrides = None,
    output: options.OutputDirectory = None,
    overwrite: options.Overwrite = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Turn physiological recordings or speech into a feature table."""
    import shlex

    from emorun.config.loader import load_config
    from emorun.workflows.extract.plan import QUALITY_PAGE
    from emorun.workflows.extract.runner import RUN_CONFIG_FILE, execute_extraction
    from emorun.workflows.inputs import collect_inputs

    config, engine = load_config(config_path, overrides or ()), options.create_engine(jobs, scheduler)
    inputs = collect_inputs([config], [config_path])
    extraction, directory = execute_extraction(config, config_path.stem, engine, output, overwrite, inputs)
    print_line("\n".join([*extraction.summary, "", f"Results: {directory}"]))
    if QUALITY_PAGE in extraction.files:
        print_line(f"Signals: {directory / QUALITY_PAGE}")
    print_line(f"Next:    emorun run {shlex.quote(str(directory / RUN_CONFIG_FILE))}")
