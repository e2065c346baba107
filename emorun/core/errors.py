"""Errors caused by the user's input, and helpers that compose their messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Invalid input (exit status 2). The message names the file, the row or key, and the remedy.

    Examples
    --------
    >>> from emorun import load_model
    >>> load_model("absent.emorun")
    Traceback (most recent call last):
    emorun.core.errors.InputError: absent.emorun: model file not found. Pass the file that ...
    """


def format_names(names: Iterable[object], max_count: int = 20) -> str:
    """Join `names` with commas, abbreviated after `max_count`."""
    texts = [str(name) for name in names]
    remainder = f" and {len(texts) - max_count} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + remainder


def suggest_name(name: str, valid_names: Sequence[str]) -> str:
    """Return a sentence that gives the valid name nearest to `name` and lists the valid names."""
    by_normalized_name = {valid_name.casefold(): valid_name for valid_name in valid_names}
    matches = get_close_matches(name.casefold(), by_normalized_name, n=1, cutoff=0.5)
    suggestion = f"Did you mean {by_normalized_name[matches[0]]!r}? " if matches else ""
    return f"{suggestion}Available: {format_names(valid_names)}."


def import_extra(module_name: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error with the command that installs `extra`."""
    try:
        return import_module(module_name)
    except ImportError as error:
        raise InputError(
            f'{module_name} cannot be imported ({error}). Install it with: pip install "emorun[{extra}]"'
        ) from error
