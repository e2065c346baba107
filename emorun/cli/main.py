"""The `emorun` application. Commands import their libraries when they run, so `--help` is fast."""

import atexit
import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import emorun
from emorun.cli import commands
from emorun.cli.console import RESUME_HINT, MessageHandler, exit_on_error, print_line
from emorun.cli.signals import Interrupt, raise_on_signals
from emorun.engine.threads import SINGLE_THREAD_ENVIRONMENT

_COLLECTION_THRESHOLD = 100_000
_COMMAND_ORDER = (
    "reproduce",
    "init",
    "validate",
    "run",
    "audio-select",
    "report",
    "extract",
    "train",
    "predict",
)
_EPILOG = """\b
Examples:
  emorun reproduce kolodyazhniy
  emorun init trials.csv --output study.yaml
  emorun run study.yaml --jobs 8

`emorun COMMAND --help` describes a command."""


class _CommandGroup(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for command in self.commands.values():  # wrap a long summary instead of truncating it
            command.short_help = " ".join((command.help or "").partition("\n\n")[0].split())

    def list_commands(self, ctx: Any) -> list[str]:
        """Return the commands in the order in which a study uses them."""
        names = dict.fromkeys([*_COMMAND_ORDER, *self.commands])
        return [name for name in names if name in self.commands]


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print_line(f"emorun {emorun.__version__}")
        raise typer.Exit


def _parse_global_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Emotion recognition experiments on physiology and speech."""
    _redirect_library_caches()
    logger, handler = logging.getLogger("emorun"), MessageHandler()
    logger.addHandler(handler)
    context.call_on_close(lambda: logger.removeHandler(handler))


def _redirect_library_caches() -> None:
    """Without a writable user cache, point the libraries of this process and its workers to the fallback."""
    from platformdirs import user_cache_path

    from emorun.core.files import create_cache_directory

    cache_path = user_cache_path("emorun")
    if (directory := create_cache_directory(cache_path)) != cache_path:
        for variable in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR"):
            os.environ.setdefault(variable, str(directory))


def create_app() -> typer.Typer:
    """Return the application with the commands of every module in `commands`."""
    app = typer.Typer(
        cls=_CommandGroup,
        epilog=_EPILOG,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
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
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    # Imports create many lasting objects, which the collector would scan repeatedly, and again at exit.
    gc.set_threshold(_COLLECTION_THRESHOLD)
    atexit.register(gc.freeze)
    try:
        with raise_on_signals(), exit_on_error():
            create_app()(prog_name="emorun")
    except Interrupt as interrupt:
        print_line(f"Interrupted by {interrupt.signal.name}. {RESUME_HINT}", is_message=True)
        sys.exit(128 + interrupt.signal)
