"""`emorun extract` for speech: a feature table, and the config that evaluates it."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import pandas as pd

from emorun.config.audio import EmbeddingSettings
from emorun.config.speech import SpeechConfig
from emorun.datasets.speech_features import SegmentFeatures, compute_segment_features
from emorun.engine.executor import Engine

if TYPE_CHECKING:
    from emorun.experiment.extraction import Extraction

TRIALS_FILE = "trials.csv"


def extract_speech_features(config: SpeechConfig, engine: Engine) -> "Extraction":
    """Compute `config.audio.features` for each segment."""
    from emorun.experiment.extraction import Extraction

    features = compute_segment_features(config.audio, engine.run_tasks)
    for message in (
        *features.notes,
        *(f"Excluded {item.name}: {item.reason}" for item in features.exclusions),
    ):
        engine.progress.show_message(message)
    return Extraction(build_tables(features), {}, build_run_config(features, config))


def build_tables(features: SegmentFeatures) -> dict[str, pd.DataFrame]:
    """Return the tables by file name."""
    exclusions = pd.DataFrame(map(astuple, features.exclusions), columns=["kind", "name", "reason"])
    return {TRIALS_FILE: features.trials, "segments.csv": features.segments, "exclusions.csv": exclusions}


def build_run_config(features: SegmentFeatures, config: SpeechConfig) -> dict[str, Any]:
    """Return the settings of a logistic regression under the schemes that the design supports."""
    trials = features.trials
    schemes = ["subject" if trials["subject"].nunique() > 1 else "leave-one-out"]
    stimulus_counts = trials.groupby("emotion")["stimulus_set"].nunique()
    if schemes == ["subject"] and features.has_stimuli and stimulus_counts.min() > 1:
        schemes.append("subject-stimulus")
    # Z-scores within a speaker remove the voice, but also the emotion of a speaker who has only one.
    is_standardized = (
        not isinstance(config.audio.features, EmbeddingSettings)
        and trials.groupby("subject")["emotion"].nunique().min() > 1
    )
    return {
        "data": {"path": TRIALS_FILE},
        "preprocessing": {"standardization": "subject" if is_standardized else "none"},
        "models": ["logistic"],
        "cv": schemes,
        "seed": config.seed,
    }
