"""`emorun datasets list` and `emorun datasets fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from emorun.cli.console import print_blocks, print_line
from emorun.core.errors import format_names
from emorun.report.document import TextTable


def register_commands(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Public speech corpora, ready to run.", no_args_is_help=True, rich_markup_mode=None
    )
    group.command("list")(list_datasets)
    group.command("fetch")(fetch_dataset)
    app.add_typer(group, name="datasets")


def list_datasets() -> None:
    """Show the corpora that can be fetched."""
    from emorun.datasets.speech.public import CORPORA

    rows = [(item.name, item.description, f"{item.size / 1e6:.0f} MB", item.licence) for item in CORPORA]
    header = ("name", "content", "download", "licence")
    print_blocks([TextTable("", header, rows, "Download one with: emorun datasets fetch NAME")])


def fetch_dataset(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name from `emorun datasets list`.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Output directory. Default: data/NAME.")
    ] = None,
    archive: Annotated[
        Path | None, typer.Option(help="Use this copy of the official zip archive instead of downloading it.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Restore changed files, keeping each under a new name.")
    ] = False,
) -> None:
    """Download a corpus, verify it, and write its manifest and config."""
    from emorun.datasets.speech import public
    from emorun.storage.directory import STATE_DIRECTORY, lock_directory
    from emorun.storage.protection import InputFiles, keep_edited_file

    corpus = public.get_corpus(name)
    directory = output or Path("data", corpus.name)
    print_line(f"{corpus.description}\nLicence: {corpus.licence}\nCite: {corpus.citation}")
    archive_path = archive and public.verify_archive(corpus, archive)
    with lock_directory(directory):
        if not archive_path:
            print_line(f"Fetching {corpus.url} ({corpus.size / 1e6:.0f} MB)", is_message=True)
            archive_path = public.download_archive(corpus, directory / STATE_DIRECTORY / "downloads")
        kept_paths = public.unpack_corpus(corpus, archive_path, directory)
        if overwrite and kept_paths:
            for path in kept_paths:
                InputFiles(lambda: [archive_path]).check_output(path)
                keep_edited_file(path)
            kept_paths = public.unpack_corpus(corpus, archive_path, directory)
    if kept_paths:
        message = f"Kept changed files: {format_names(kept_paths)}. Pass --overwrite to restore them."
        print_line(message, is_message=True)
    config_path = shlex.quote(str(directory / corpus.config_name))
    print_line(f"Checksum verified. Next: emorun audio-select {config_path}, or emorun extract {config_path}")
