"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from emorun.engine.executor import Engine

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Cores to use. Default: all that are available."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY.PATH=VALUE", help="Override a config key with a YAML value. Repeatable."
    ),
]
OutputDirectory = Annotated[
    Path | None, typer.Option("--output", "-o", help="Output directory. Default: results/<name>-<hash>.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace another run at the output path. Changed files are kept.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the tasks on this Dask scheduler (extra `cluster`)."),
]


def create_engine(jobs: int | None, scheduler: str | None = None) -> "Engine":
    """Return an engine that reports its progress on standard error."""
    from emorun.cli.progress import create_progress
    from emorun.engine.executor import Engine

    return Engine(jobs, scheduler, create_progress())
