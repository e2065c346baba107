"""Settings of feature extraction from physiological recordings."""

from pydantic import PositiveFloat, PositiveInt

from emorun.config.base import InputPath, Section


class RecordingSettings(Section):
    """The recordings, their channels and their events."""

    path: InputPath
    """The event table."""
    channels: dict[str, str]
    """The channel name of each signal type."""
    sampling_rate: PositiveFloat | None = None
    """In Hz, for files that do not carry one."""
    n_intervals: PositiveInt = 3
    """Equal intervals per trial."""


class RecordingsConfig(Section):
    """Feature extraction from physiological recordings."""

    recordings: RecordingSettings
    """The recordings, their channels and their events."""
