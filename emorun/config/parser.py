"""YAML to plain values that keep their spelling, with the line of every key."""

import re
from contextlib import suppress
from typing import Any

import yaml

from emorun.core import limits
from emorun.core.errors import InputError

KeyPath = tuple[str | int, ...]

_NULL_SPELLINGS = ("", "~", "null")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None}


class PlainText(str):
    """An unquoted scalar: text, unless its setting has another type."""


def parse_yaml(content: str | bytes, source: str) -> tuple[Any, dict[KeyPath, int]]:
    """Return the document, with every scalar as text, and the line number of each key path."""
    lines: dict[KeyPath, int] = {}

    def make_error(mark: Any, message: str) -> InputError:
        return InputError(f"{source}, line {mark.line + 1}: {message}")

    def convert_node(node: Any, path: KeyPath) -> Any:
        lines.setdefault(path, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return _join_surrogates(node.value) if node.style else PlainText(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [convert_node(item, (*path, index)) for index, item in enumerate(node.value)]
        mapping = {}
        for key, value_node in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise make_error(key.start_mark, "a key must be text. Quote a value that starts with {.")
            key.value = _join_surrogates(key.value)
            if key.value in mapping:
                first_line = lines[(*path, key.value)]
                raise make_error(
                    key.start_mark, f"duplicate key {key.value!r}. Merge it with line {first_line}."
                )
            lines[(*path, key.value)] = key.start_mark.line + 1
            value = convert_node(value_node, (*path, key.value))
            mapping[key.value] = None if is_null(value) else value
        return mapping

    try:
        depth = 0
        for event in yaml.parse(content, yaml.BaseLoader):
            if isinstance(event, yaml.AliasEvent):
                raise make_error(
                    event.start_mark, "aliases are not supported. Quote a value that starts with *."
                )
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            limits.check_limit(depth, limits.MAX_CONFIG_DEPTH, f"{source}: the nesting depth", "Flatten it.")
        root = yaml.compose(content, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        remedy = "Indent with spaces, and quote values that contain \\, :, * or {} with single quotes."
        raise make_error(error.problem_mark, f"invalid YAML: {error.problem}. {remedy}") from error
    except yaml.YAMLError as error:
        raise InputError(
            f"{source}: not a YAML text file ({str(error).splitlines()[0]}). Save it as UTF-8."
        ) from error
    return (None if root is None else convert_node(root, ())), lines


def _join_surrogates(text: str) -> str:
    """JSON escapes a character above U+FFFF as two surrogates, which YAML leaves separate."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def is_null(value: Any) -> bool:
    """Whether `value` is YAML's unquoted spelling of no value."""
    return isinstance(value, PlainText) and value in _NULL_SPELLINGS


def convert_scalars(value: Any) -> Any:
    """Type the unquoted scalars of a value that has no schema: numbers, booleans and null."""
    if isinstance(value, dict):
        return {key: convert_scalars(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_scalars(item) for item in value]
    if not isinstance(value, PlainText):
        return value.item() if hasattr(value, "item") else value
    if value == "None":
        return None
    if re.search(r"\d", value):
        for number_type in (int, float):
            with suppress(ValueError):
                return number_type(value)
    return _CONSTANTS.get(value.lower(), str(value))
