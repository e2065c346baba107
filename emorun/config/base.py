"""The base class and field types of every config section."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo
from pydantic import model_validator as validate_model
from pydantic_core import PydanticCustomError

from emorun.core.errors import suggest_name

SYNTHETIC_PATH = Path("<synthetic>")

Item = TypeVar("Item")


class Section(BaseModel):
    """A mapping of settings. An unknown key is an error, and a key without a value takes its default."""

    model_config = ConfigDict(
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @validate_model(mode="before")
    @classmethod
    def check_keys(cls, values: Any) -> Any:
        if values is None:
            return {}
        if not isinstance(values, dict):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise make_key_error(key, f"unknown key. {suggest_name(str(key), list(cls.model_fields))}")
        return {key: value for key, value in values.items() if value is not None}


def make_key_error(key: str, message: str) -> PydanticCustomError:
    """Return a validation error that the loader reports at `key`, below the section that raises it."""
    return PydanticCustomError("invalid_key", "{message}", {"key": key, "message": message})


def wrap_scalar(value: Any) -> Any:
    """Accept a single value where a list is expected."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _check_distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError(f"{values} repeats a value. List each value once.")
    return values


def _resolve_path(path: Path, info: ValidationInfo) -> Path:
    if path == SYNTHETIC_PATH or not info.context:
        return path
    return (info.context["directory"] / path.expanduser()).resolve()


Values = Annotated[list[Item], BeforeValidator(wrap_scalar)]
Choices = Annotated[
    list[Item], Field(min_length=1), AfterValidator(_check_distinct), BeforeValidator(wrap_scalar)
]
InputPath = Annotated[Path, AfterValidator(_resolve_path)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
