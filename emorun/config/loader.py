"""A YAML file or a mapping, with `--set` overrides, to a validated config."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from emorun.config.parser import KeyPath, is_null, parse_yaml
from emorun.config.recordings import RecordingsConfig
from emorun.config.speech import SpeechConfig
from emorun.config.table import SHORT_FORMS, TableConfig
from emorun.core import limits
from emorun.core.errors import InputError, suggest_name

Config = TableConfig | SpeechConfig | RecordingsConfig

# The section that names the input decides the kind of config.
CONFIG_TYPES: dict[str, type[Config]] = {
    "data": TableConfig,
    "audio": SpeechConfig,
    "recordings": RecordingsConfig,
}
CONFIG_SUFFIXES = (".yaml", ".yml", ".json")


def get_study_path(name: str) -> Path:
    """Return the config file of a shipped study."""
    package = Path(__file__).parent.parent
    # The wheel holds `configs` inside the package, a checkout beside it.
    directory = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    names = sorted(path.stem for path in directory.glob("*.yaml"))
    if name.lower() not in names:
        raise InputError(f"Unknown study {name!r}. {suggest_name(name, names)}")
    return directory / f"{name.lower()}.yaml"


def load_config(
    path: Path,
    overrides: Sequence[str] = (),
    *,
    directory: Path | None = None,
    input_path: Path | None = None,
    replacements: Mapping[tuple[str, ...], Any] | None = None,
) -> Config:
    """Load a config file, or the config in a run.json.

    Paths are relative to `directory` (default: the file's own).
    `input_path` replaces the path of the data, audio or recordings section.
    """
    if not path.is_file():
        raise InputError(
            f"{path}: config file not found. Check the path, or write one with `emorun init DATA`."
        )
    remedy = "Pass a YAML config; `emorun init DATA` writes one."
    limits.check_limit(path.stat().st_size, limits.MAX_CONFIG_BYTES, f"{path}: the size in bytes", remedy)
    settings, lines = parse_yaml(path.read_bytes(), str(path))
    if isinstance(settings, dict) and {"format_version", "run_id", "config"} <= settings.keys():
        settings = settings["config"]
        lines = {key_path[1:]: line for key_path, line in lines.items() if key_path[:1] == ("config",)}
    if not isinstance(settings, dict):
        raise InputError(f"{path}: not a mapping of settings. {remedy}")
    for section in CONFIG_TYPES:
        if input_path and section in settings:
            _set_value(settings, [section, "path"], input_path.absolute())
    return build_config(
        settings,
        overrides,
        directory=directory or path.parent,
        source=str(path),
        lines=lines,
        replacements=replacements,
    )


def build_config(
    settings: Mapping[str, Any],
    overrides: Sequence[str] = (),
    *,
    directory: Path = Path(),
    source: str = "config",
    lines: Mapping[KeyPath, int] | None = None,
    replacements: Mapping[tuple[str, ...], Any] | None = None,
) -> Config:
    """Validate `settings` after setting `replacements` by key path, and `overrides` (`key.path=value`)."""
    values = deepcopy(dict(settings))
    for key_path, value in (replacements or {}).items():
        _set_value(values, list(key_path), value)
    locations = {key_path: f"{source}, line {line}" for key_path, line in (lines or {}).items() if key_path}
    for override in overrides:
        keys = _apply_override(values, override)
        locations = {path: text for path, text in locations.items() if path[: len(keys)] != keys}
        for length in range(1, len(keys) + 1):
            locations.setdefault(keys[:length], f"--set {override}")

    sections = [section for section in CONFIG_TYPES if section in values]
    if len(sections) > 1:
        raise InputError(
            f"{source}: {' and '.join(sections)} cannot be combined. Keep one of these sections."
        )
    # Without an input section, the type with the most known keys reports what is missing or misspelt.
    config_type = max(
        [CONFIG_TYPES[section] for section in sections] or CONFIG_TYPES.values(),
        key=lambda candidate: len(candidate.model_fields.keys() & values.keys()),
    )
    try:
        return config_type.model_validate(values, context={"directory": directory})
    except ValidationError as error:
        messages = [_format_error(details, locations, source) for details in error.errors()[:20]]
        raise InputError("\n".join(messages)) from error


def _apply_override(values: dict[str, Any], override: str) -> KeyPath:
    key_path, separator, text = override.partition("=")
    keys = key_path.strip().split(".")
    if not separator or not all(keys):
        raise InputError(f"--set {override}: expected key.path=value, such as --set models.knn.nodes=[3,5].")
    value, _ = parse_yaml(text, f"--set {override}")
    _set_value(values, keys, None if is_null(value) else value)
    return tuple(keys)


def _set_value(values: dict[str, Any], keys: list[str], value: Any) -> None:
    for key in keys[:-1]:
        values[key] = _convert_to_mapping(key, values.get(key))
        values = values[key]
    values[keys[-1]] = value


def _convert_to_mapping(key: str, value: Any) -> dict[str, Any]:
    """Return the mapping that `value` abbreviates, so that an override can add a key to it."""
    if isinstance(value, dict):
        return value
    return dict(SHORT_FORMS[key](value)) if value and key in SHORT_FORMS else {}


def _format_error(details: Mapping[str, Any], locations: Mapping[KeyPath, str], source: str) -> str:
    path = tuple(key for key in details["loc"] if key != "[key]")
    message = details["msg"].removeprefix("Value error, ")
    if details["type"] == "invalid_key":
        path = (*path, details["ctx"]["key"])
    elif details["type"] == "missing":
        message = "this key is required. Add it."
    elif details["type"] in ("model_type", "dict_type"):
        message = f"expected a mapping of keys to values, not {details['input']!r}."
    elif details["type"] != "value_error":
        message = f"{message.replace('Input should', 'must')}, not {details['input']!r}."
    prefixes = (path[:length] for length in range(len(path), 0, -1))
    location = next((locations[prefix] for prefix in prefixes if prefix in locations), source)
    return f"{location}: {'.'.join(key for key in path if isinstance(key, str))}: {message}"
