"""Settings of an instance selection experiment on speech."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from emorun.config.audio import AudioSettings
from emorun.config.base import Choices, Section, Seed
from emorun.config.table import Scoring

InstanceSelection = Literal["none", "confidence", "segment-confidence", "random"]


class SvmSettings(Section):
    """The RBF support vector machine."""

    C: PositiveFloat = 2.0
    """The penalty of margin violations."""
    gamma: PositiveFloat = 4e-3
    """The kernel is exp(−gamma · squared distance)."""


class PublishedResult(Section):
    """A published result, shown beside the run's own."""

    reduction_rate: float
    """The share of training frames that `confidence` removed; 0 for the unreduced model."""
    threshold: float
    """The confidence below which predictions were rejected."""
    accuracy: float
    """The accuracy of the accepted frames, as a fraction."""
    f1_macro: float
    """The macro-averaged F1 of the accepted frames."""
    coverage: float
    """The share of frames that were accepted."""


class PublishedSpeechStudy(Section):
    """The figures of the paper that a config reproduces."""

    citation: str
    """The authors and year, as the summary prints them."""
    results: list[PublishedResult]
    """One entry for each row of the comparison."""


class SpeechConfig(Section):
    """An experiment on speech recordings."""

    audio: AudioSettings
    """The recordings and their labels."""
    evaluation: Literal["speaker-dependent", "speaker-independent"] = "speaker-dependent"
    """One model per speaker, or models tested on unseen speakers."""
    instance_selection: Choices[InstanceSelection] = ["none", "confidence", "random"]
    """The methods that choose the training frames. `none` and the `random` control stand beside any other."""
    reduction_rates: Choices[Annotated[float, Field(gt=0, lt=1)]] = [0.8, 0.9, 0.98]
    """The shares of training frames to remove."""
    svm: SvmSettings = Field(default_factory=SvmSettings)
    """The classifier."""
    thresholds: Choices[Annotated[float, Field(ge=0, le=1)]] = [step / 20 for step in range(20)]
    """The confidences below which a prediction is rejected."""
    n_splits: Annotated[int, Field(ge=2)] = 5
    """Outer folds; fewer where the recordings, or the speakers of a class, are too few to fill them."""
    n_inner_splits: Annotated[int, Field(ge=2)] = 5
    """Inner folds, for ranking and calibration."""
    scoring: Scoring = "balanced_accuracy"
    """`balanced_accuracy` divides the probabilities by the class frequencies."""
    seed: Seed = 0
    """The seed of folds and random selection."""
    write_selected_frames: bool = False
    """Writes the frames that each fold selected to `selected_frames.csv`."""
    published: PublishedSpeechStudy | None = None
    """Published figures to show beside the results; the shipped study sets it."""
