"""Results to standard output, messages to standard error. Text is never interpreted as markup."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from emorun.errors import InputError
from emorun.output.document import Block, Heading, Paragraph, TextTable

INVALID_INPUT_STATUS = 2
FAILURE_STATUS = 1
# Failures that are not defects of emorun, and so are reported without a traceback.
REPORTED_ERRORS = (InputError, OSError, MemoryError)

_CONTROL_PATTERN = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_NUMBER_PATTERN = re.compile(r"[-–−+<\[(]?[\d\s.,±%*†/\[\]()–−+-]*(to [\d.]+)?")


def escape_controls(text: str) -> str:
    """Replace the control characters that a terminal would execute by their escape sequences."""
    return _CONTROL_PATTERN.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_line(text: str = "", *, is_message: bool = False) -> None:
    stream = sys.stderr if is_message else sys.stdout
    stream.write(f"{escape_controls(text)}\n".encode(stream.encoding, "replace").decode(stream.encoding))
    stream.flush()


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print headings, paragraphs and tables. Only a terminal wraps them."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000
    )
    for block in blocks:
        if isinstance(block, Heading | Paragraph):
            print_line(block.text)
        elif isinstance(block, TextTable):
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
            for index, name in enumerate(block.header):
                is_numeric = all(_NUMBER_PATTERN.fullmatch(row[index]) for row in block.rows)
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


def report_error(error: BaseException) -> int:
    """Print one of REPORTED_ERRORS, and return its exit status."""
    reason = f"out of memory. Lower --jobs. {error}" if isinstance(error, MemoryError) else error
    print_line(f"Error: {reason}", is_message=True)
    is_invalid_input = isinstance(error, InputError | FileNotFoundError | IsADirectoryError | PermissionError)
    return INVALID_INPUT_STATUS if is_invalid_input else FAILURE_STATUS


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except REPORTED_ERRORS as error:
        sys.exit(report_error(error))
