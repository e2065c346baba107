"""The fold results of a speech experiment: the stored values from which every table and figure derives."""

from dataclasses import dataclass

from emorun.config.speech import SpeechConfig


@dataclass(frozen=True)
class SpeechResults:
    config: SpeechConfig
