"""Settings of speech recordings and their features."""

import re
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, ValidationInfo, field_validator, model_validator

from emorun.config.base import Choices, InputPath, Section, make_key_error
from emorun.core.errors import suggest_name

PATTERN_GROUPS = ("speaker", "label", "true_label", "stimulus")


class EmbeddingSettings(Section):
    """Mean-pooled hidden states of a pretrained speech model (extra `embeddings`)."""

    embedding: str
    """A Whisper or wav2vec2 model: a Hugging Face name such as `openai/whisper-tiny`, or a directory."""
    layer: NonNegativeInt | None = None
    """The encoder layer whose output is pooled; 0 is the input of the first. Default: the middle one."""

    @field_validator("embedding")
    @classmethod
    def resolve_directory(cls, name: str, info: ValidationInfo) -> str:
        """Make a local directory absolute, and leave a hub name as it is."""
        path = (info.context["directory"] if info.context else Path()) / Path(name).expanduser()
        return str(path.resolve()) if path.is_dir() or name.startswith((".", "~")) else name


class AudioSettings(Section):
    """The recordings and their labels."""

    path: InputPath
    """A manifest, a directory, or one annotated recording. `<synthetic>` is the simulated speech study."""
    speakers: Choices[str] | None = None
    """The speakers to use. Default: all."""
    filename_pattern: str | None = None
    """For a directory: a regular expression with the named groups `speaker` and `label`, and optionally
    `stimulus` and `true_label`. It is searched in the file name or, if it contains `/`, the relative path."""
    annotation_tier: str | None = None
    """The tier that holds the labels, in a TextGrid or ELAN file beside each recording."""
    features: Literal["mfcc", "functionals"] | EmbeddingSettings = "mfcc"
    """What `extract` computes for each segment: `mfcc` (their means), `functionals` (statistics of MFCCs,
    energy, F0 and deltas), or `{embedding: NAME, layer: N}`. `audio-select` always uses MFCC frames."""

    @field_validator("features", mode="before")
    @classmethod
    def check_features(cls, value: Any, info: ValidationInfo) -> Any:
        """Choose the member of the union, so that an error describes that member alone."""
        if isinstance(value, dict):
            return EmbeddingSettings.model_validate(value, context=info.context)
        if not isinstance(value, EmbeddingSettings) and value not in ("mfcc", "functionals"):
            suggestion = suggest_name(str(value), ["mfcc", "functionals", "{embedding: NAME, layer: N}"])
            raise ValueError(f"unknown features {value!r}. {suggestion}")
        return value

    @model_validator(mode="after")
    def check_filename_pattern(self) -> Self:
        if self.filename_pattern is None:
            return self
        try:
            groups = re.compile(self.filename_pattern).groupindex
        except re.error as error:
            message = f"invalid regular expression: {error}. Write a group as (?P<speaker>...)."
            raise make_key_error("filename_pattern", message) from error
        for group in groups:
            if group not in PATTERN_GROUPS:
                message = f"unknown group {group!r}. {suggest_name(group, PATTERN_GROUPS)}"
                raise make_key_error("filename_pattern", message)
        for group in ("speaker",) if self.annotation_tier else ("speaker", "label"):
            if group not in groups:
                raise make_key_error("filename_pattern", f"no group {group!r}. Add (?P<{group}>...).")
        return self
