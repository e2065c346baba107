"""`init` and `validate`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emorun.cli import options
from emorun.cli.console import print_blocks, print_line

if TYPE_CHECKING:
    from emorun.workflows.init.writer import Proposal

_MAX_FEATURE_NOTES = 5


def register_commands(app: typer.Typer) -> None:
    app.command("init")(initialize_config)
    app.command("validate")(validate_configs)


def _make_column_option(role: str, description: str) -> Any:
    return typer.Option(f"--{role}", f"--{role}-column", metavar="COLUMN", help=description)


def initialize_config(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A table, a speech manifest or a directory of recordings.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The config to write. Default: <name of DATA>.yaml.")
    ] = None,
    subject: Annotated[str | None, _make_column_option("subject", "The column of subject ids.")] = None,
    label: Annotated[str | None, _make_column_option("label", "The column to predict.")] = None,
    stimulus: Annotated[
        str | None, _make_column_option("stimulus", "Stimulus ids or sets, or `none`.")
    ] = None,
    trial: Annotated[str | None, _make_column_option("trial", "Trial ids, or `none`.")] = None,
    interval: Annotated[
        str | None, _make_column_option("interval", "Marks `baseline` and interval rows, or `none`.")
    ] = None,
    wide_format: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="For one row per subject: '{feature}_{label}'.")
    ] = None,
    overrides: options.Overrides = None,
    jobs: options.Jobs = None,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace an existing config, keeping a copy if it was changed."),
    ] = False,
) -> None:
    """Write a commented config for your data. Roles without an option are proposed from the table."""
    from emorun.storage.protection import InputFiles, protect_file
    from emorun.workflows.init.writer import check_config_path, propose_config, write_config

    config_path = output or Path(f"{data.resolve().stem.strip('<>')}.yaml")
    check_config_path(config_path, overwrite)
    InputFiles(lambda: [data]).check_output(config_path)
    columns = {"subject": subject, "label": label, "stimulus": stimulus, "trial": trial, "interval": interval}
    settings = {f"{role}_column": name for role, name in columns.items()} | {"wide_format": wide_format}
    given = {key: value for key, value in settings.items() if value}
    proposal = propose_config(data, config_path, options.create_engine(jobs), given, overrides or ())
    with protect_file(config_path):
        write_config(proposal.text, config_path, overwrite)
    _print_proposal(proposal)
    quoted_path = shlex.quote(str(config_path))
    print_line(
        f"\nWrote {config_path}. Check it, then: emorun validate {quoted_path}, emorun run {quoted_path}"
    )


def validate_configs(
    config_paths: Annotated[list[Path], typer.Argument(metavar="CONFIG...", help="YAML configs.")],
    jobs: options.Jobs = None,
    overrides: options.Overrides = None,
) -> None:
    """Check a config and its data; show the design, features, folds and estimated time."""
    from emorun.config.loader import load_config
    from emorun.workflows.validate.description import is_extraction, validate_config

    for path in config_paths:
        config = load_config(path, overrides or ())
        print_blocks(validate_config(config, options.create_engine(jobs)))
        command = "extract" if is_extraction(config) else "run"
        print_line(f"{path} is valid. Next: emorun {command} {shlex.quote(str(path))}")


def _print_proposal(proposal: "Proposal") -> None:
    from emorun.report.config_file import format_value

    draft = proposal.draft
    for key, value in draft.settings.get("data", {}).items():
        if key in draft.comments:
            print_line(f"{key}: {format_value(value)} ({draft.comments[key]})")
    for line in proposal.experiment.describe_design():
        if not line.startswith("Excluded column"):
            print_line(line)
    for name, reason in draft.excluded_columns.items():
        print_line(f"Excluded column {name}: {reason}")
    for name, comment in list(draft.feature_comments.items())[:_MAX_FEATURE_NOTES]:
        print_line(f"Note: feature {name} {comment}.")
    for key, _, reason in draft.suggestions:
        print_line(f"Note: {reason}. See `{key}` in the config.")
