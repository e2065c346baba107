"""`emorun extract` for speech: a feature table, and the config that evaluates it."""

from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from emorun.config.audio import EmbeddingSettings
from emorun.config.speech import SpeechConfig
from emorun.core.archive import compute_digest
from emorun.core.files import describe_files
from emorun.datasets.speech.features import SegmentFeatures, compute_segment_features
from emorun.datasets.speech.recordings import list_recordings
from emorun.datasets.speech.segments import LoadDiagnostics
from emorun.engine.executor import Engine
from emorun.workflows.extract.design import list_supported_schemes
from emorun.workflows.extract.plan import Extraction, ExtractionPlan

_FILE_NAMES = ("trials.csv", "segments.csv", "exclusions.csv")


def plan_speech_extraction(config: SpeechConfig) -> ExtractionPlan:
    recordings = list_recordings(config.audio, LoadDiagnostics())
    paths = [recording.path for recording in recordings if recording.path]
    if isinstance(features := config.audio.features, EmbeddingSettings):
        paths += sorted(Path(features.embedding).glob("*.*"))  # a local model; a hub name has no files
    segments = [replace(segment, location="") for recording in recordings for segment in recording.segments]
    digest = compute_digest([segments, describe_files(paths)])
    return ExtractionPlan(digest, _FILE_NAMES, partial(_extract_features, config))


def build_tables(features: SegmentFeatures) -> dict[str, pd.DataFrame]:
    """Return the tables by file name."""
    exclusions = pd.DataFrame(map(astuple, features.exclusions), columns=["kind", "name", "reason"])
    return dict(zip(_FILE_NAMES, (features.trials, features.segments, exclusions), strict=True))


def build_run_config(features: SegmentFeatures, config: SpeechConfig) -> dict[str, Any]:
    """Return the settings of a logistic regression under the schemes that the design supports."""
    data = {"path": _FILE_NAMES[0]}
    if "trial" in features.trials:
        data["trial_column"] = "trial"
    return {
        "data": data,
        "preprocessing": {"standardization": "none"},
        "models": ["logistic"],
        "cv": list_supported_schemes(features.trials, features.has_stimuli),
        "seed": config.seed,
    }


def _extract_features(config: SpeechConfig, engine: Engine) -> Extraction:
    features = compute_segment_features(config.audio, engine.run_tasks)
    summary = [
        f"Extracted {features.n_features:,} features for {len(features.trials):,} segments.",
        *features.notes,
        *(f"Excluded {item.name}: {item.reason}" for item in features.exclusions),
    ]
    return Extraction(build_tables(features), build_run_config(features, config), summary)
