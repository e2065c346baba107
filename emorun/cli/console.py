"""Results to standard output, messages to standard error. Text is never interpreted as markup."""

import errno
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from emorun.cli.signals import check_interrupt
from emorun.core.errors import InputError
from emorun.report.document import Block, Heading, Paragraph, TextTable

INVALID_INPUT_STATUS = 2
FAILURE_STATUS = 1
# Failures that are not defects of emorun, and so are reported without a traceback.
REPORTED_ERRORS = (InputError, OSError, MemoryError)
RESUME_HINT = "Repeat the command to resume."

_STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_CONTROL_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")

live_displays = ExitStack()  # erased from the terminal before each line of output


def escape_controls(text: str) -> str:
    """Replace the control characters that a terminal would execute by their escape sequences."""
    return _CONTROL_PATTERN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_line(text: str = "", *, is_message: bool = False) -> None:
    with suppress(OSError):  # the terminal can be closed during a run
        live_displays.close()
    _write_text(sys.stderr if is_message else sys.stdout, f"{escape_controls(text)}\n")


class MessageHandler(logging.Handler):
    """Prints the package's log records as messages."""

    def emit(self, record: logging.LogRecord) -> None:
        print_line(record.getMessage(), is_message=True)


def _write_text(stream: TextIO | None, text: str) -> None:
    """Write `text`. A closed pipe or an unwritable log does not stop a run, whose results go to files."""
    if stream is None:
        return
    try:
        stream.write(text.encode(stream.encoding, "replace").decode(stream.encoding))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, "standard output") from error


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print headings, paragraphs and tables. Only a terminal wraps them."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(
        markup=False,
        emoji=False,
        highlight=False,
        width=None if sys.stdout and sys.stdout.isatty() else 10_000,
    )
    for block in blocks:
        if isinstance(block, Heading | Paragraph):
            print_line(block.text)
        elif isinstance(block, TextTable):
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for index, name in enumerate(block.header):
                is_numeric = block.is_numeric_column(index)
                table.add_column(
                    escape_controls(name), justify="right" if is_numeric else "left", overflow="fold"
                )
            for row in block.rows:
                table.add_row(*map(escape_controls, row))
            with console.capture() as capture:
                console.print(table)
            lines = [re.sub(r"\x1b\[[\d;]*m", "", line).rstrip() for line in capture.get().splitlines()]
            print_line("\n".join(filter(None, [block.caption, *lines, block.footnote])))
        print_line()


def print_results(summary: Iterable[Block], directory: Path) -> None:
    print_blocks(summary)
    print_line(f"Results: {directory}")
    print_line(f"Report:  {directory / 'report.html'}")


def describe_error(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. Lower --jobs. {error}".strip()
    if isinstance(error, OSError) and error.errno in _STORAGE_ERRNOS:
        name = error.filename or "A file"
        return f"{name} cannot be written: {error.strerror}. Free disk space. {RESUME_HINT}"
    if isinstance(error, SystemExit):
        return f"an estimator called sys.exit({error.code!r})."
    if isinstance(error, ChildProcessError):
        return f"{error} {RESUME_HINT}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, REPORTED_ERRORS) else f"{type(error).__name__}: {error}"


def report_error(error: BaseException) -> int:
    """Print `error`, with its traceback if it is a defect, and return its exit status."""
    check_interrupt()  # an extension module can turn the interrupt into another error
    if not isinstance(error, (*REPORTED_ERRORS, SystemExit)):
        print_line("".join(traceback.format_exception(error)).rstrip(), is_message=True)
    print_line(f"Error: {describe_error(error)}", is_message=True)
    is_invalid_input = isinstance(error, InputError | FileNotFoundError | IsADirectoryError | PermissionError)
    return INVALID_INPUT_STATUS if is_invalid_input else FAILURE_STATUS


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except REPORTED_ERRORS as error:
        sys.exit(report_error(error))
