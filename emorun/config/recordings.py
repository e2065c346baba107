"""Settings of feature extraction from physiological recordings."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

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
    units: dict[SignalType, str] = Field(default_factory=dict)
    """The unit of a signal type, where its files give none or a wrong one, such as `{corrugator: uV}`."""
    rectified_emg: bool | None = None
    """Whether the EMG channels are already rectified. Default: judged from each signal's distribution."""
    n_intervals: Annotated[int, Field(ge=1, le=1000)] = 3
    """Equal intervals of each trial."""

    @model_validator(mode="after")
    def check_channels(self) -> Self:
        for signal_type, names in self.channels.items():
            if len(names) > 1 and signal_type != "activity":
                raise make_key_error("channels", f"{signal_type} lists {len(names)} channels. Name one.")
        if "icg" in self.channels and "ecg" not in self.channels:
            raise make_key_error("channels", "icg gives PEP only together with ecg. Add the ECG channel.")
        for signal_type in self.units.keys() - self.channels.keys():
            raise make_key_error("units", f"{signal_type} is not in `channels`. Add it there, or remove it.")
        return self


class RecordingsConfig(Section):
    """Feature extraction from physiological recordings."""

    recordings: RecordingSettings
    """The recordings, their channels and their events."""
