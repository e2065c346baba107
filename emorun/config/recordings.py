"""Settings of feature extraction from physiological recordings."""

import zoneinfo
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from emorun.config.base import Choices, InputPath, Section, make_key_error

SignalType = Literal[
    "ecg",
    "ppg",
    "ibi",
    "icg",
    "bp",
    "eda",
    "resp",
    "co2",
    "temperature",
    "activity",
    "startle",
    "corrugator",
    "zygomaticus",
]


class RecordingSettings(Section):
    """The recordings, their channels and their events."""

    path: InputPath
    """The event table: one row for each trial."""
    channels: Annotated[dict[SignalType, Choices[str]], Field(min_length=1)]
    """The channel name of each signal type. `icg` is dZ/dt, `ibi` heart periods; `activity` can list axes."""
    sampling_rate: PositiveFloat | None = None
    """In Hz, for files that do not carry one."""
    time_column: str | None = None
    """The column of time stamps in delimited text, or `none` to count rows. Default: by name and content."""
    time_unit: Literal["s", "ms", "us", "ns", "min", "sample"] | None = None
    """The unit of a numeric time column. Default: from its header, its values or `sampling_rate`."""
    time_zone: str | None = None
    """The zone of dates that state none, such as `Europe/Berlin`, to compare them with Unix times."""
    onset_origin: Literal["recording", "first-sample"] = "recording"
    """Where onsets in seconds count from: time 0 of the recording's own times, or its first sample."""
    units: dict[SignalType, str] = Field(default_factory=dict)
    """The unit of a signal type, where its files give none or a wrong one, such as `{corrugator: uV}`."""
    rectified_emg: bool | None = None
    """Whether the EMG channels are already rectified. Default: judged from each signal's distribution."""
    n_intervals: Annotated[int, Field(ge=1, le=1000)] = 3
    """Equal intervals of each trial."""

    @property
    def ignores_timestamps(self) -> bool:
        return (self.time_column or "").lower() == "none"

    @field_validator("time_unit", mode="before")
    @classmethod
    def replace_micro_sign(cls, unit: object) -> object:
        return "us" if unit in ("µs", "μs") else unit

    @field_validator("time_zone")
    @classmethod
    def check_time_zone(cls, name: str) -> str:
        try:
            zoneinfo.ZoneInfo(name)
        except (zoneinfo.ZoneInfoNotFoundError, OSError, ValueError):
            raise ValueError(
                f"{name!r} is not a time zone. Use a name such as UTC or Europe/Berlin."
            ) from None
        return name

    @model_validator(mode="after")
    def check_channels(self) -> Self:
        for signal_type, names in self.channels.items():
            if len(names) > 1 and signal_type != "activity":
                raise make_key_error("channels", f"{signal_type} lists {len(names)} channels. Name one.")
        if "icg" in self.channels and "ecg" not in self.channels:
            raise make_key_error("channels", "icg gives PEP only together with ecg. Add the ECG channel.")
        for signal_type in self.units.keys() - self.channels.keys():
            raise make_key_error("units", f"{signal_type} is not in `channels`. Add it there, or remove it.")
        if self.time_unit == "sample" and self.sampling_rate is None:
            raise make_key_error("time_unit", "a sample counter needs sampling_rate. Set it.")
        return self


class RecordingsConfig(Section):
    """Feature extraction from physiological recordings."""

    recordings: RecordingSettings
    """The recordings, their channels and their events."""
