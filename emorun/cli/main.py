"""The `emorun` application. Commands import their libraries when they run, so `--help` is fast."""

import os
import pkgutil
from importlib import import_module
from typing import Annotated

import typer

import emorun
from emorun.cli import commands
from emorun.cli.console import exit_on_error, print_line

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print_line(f"emorun {emorun.__version__}")
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Emotion recognition experiments on physiology and speech."""


def create_app() -> typer.Typer:
    """Return the application with the commands of every module in `commands`."""
    app = typer.Typer(
        callback=_parse_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register_commands(app)
    return app


def main() -> None:
    # Parallelism comes from --jobs alone. BLAS reads these variables when NumPy is imported.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    with exit_on_error():
        create_app()(prog_name="emorun")
