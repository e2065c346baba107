"""Renders the commented config that `init` writes. Names keep their spelling, whatever they contain."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import yaml

from emorun.report.templating import create_environment

_PLAIN_PATTERN = re.compile(r"[^\W\d][\w./-]*|\.\./[\w./-]+")
# Words that some YAML reader takes for a boolean or for no value.
_RESERVED_WORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")
_COMMENT_COLUMN = 36


@dataclass(frozen=True)
class ConfigDraft:
    """Settings, and the comments that explain them."""

    settings: dict[str, Any]
    comments: Mapping[str, str] = field(default_factory=dict)  # by key
    feature_comments: Mapping[str, str] = field(default_factory=dict)
    excluded_columns: Mapping[str, str] = field(default_factory=dict)  # the reason for each
    unsupported_schemes: Mapping[str, str] = field(default_factory=dict)  # the reason for each
    suggestions: Sequence[tuple[str, Any, str]] = ()  # `data` keys to comment out: key, value and reason
    allows_standardization: bool = False


def render_config(draft: ConfigDraft) -> str:
    environment = create_environment(autoescape=False)
    environment.filters |= {"yaml": format_value, "comment": append_comment}
    template = environment.get_template(f"{'table' if 'data' in draft.settings else 'speech'}_config.yaml.j2")
    return template.render(draft=draft, settings=deepcopy(draft.settings))


def format_value(value: Any) -> str:
    """Return `value` as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_value(key)}: {format_value(value[key])}" for key in value) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(format_value, value))}]"
    if isinstance(value, str):
        if _PLAIN_PATTERN.fullmatch(value) and value.lower() not in _RESERVED_WORDS and value != "None":
            return value
        return yaml.dump(str(value), default_style='"', allow_unicode=True, width=float("inf")).rstrip("\n")
    return yaml.dump(value).split("\n")[0]


def append_comment(line: str, comment: str | None) -> str:
    """Return `line` with `comment`, whose line breaks and control characters are escaped."""
    if not comment:
        return line
    escaped = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in comment)
    return f"{line:<{_COMMENT_COLUMN - 2}}  # {escaped}"
