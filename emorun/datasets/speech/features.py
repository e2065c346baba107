"""Audio settings to a feature table with one row per segment."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from emorun.config.audio import AudioSettings, EmbeddingSettings
from emorun.core.dataset import Exclusion
from emorun.datasets.speech.analysis import Extractor, TaskRunner, analyse_segments
from emorun.datasets.speech.segments import LoadDiagnostics
from emorun.datasets.speech.trials import build_roles
from emorun.features import embeddings, functionals


@dataclass(frozen=True)
class SegmentFeatures:
    """Two tables with the same rows. Bookkeeping stays out of `trials`, where it could become a feature."""

    trials: pd.DataFrame  # subject, stimulus_set, emotion; trial and block where needed; then the features
    segments: pd.DataFrame
    n_features: int
    has_stimuli: bool
    exclusions: tuple[Exclusion, ...]
    notes: tuple[str, ...]


def compute_segment_features(settings: AudioSettings, run_tasks: TaskRunner | None = None) -> SegmentFeatures:
    """Compute `settings.features` for each segment that holds speech."""
    diagnostics = LoadDiagnostics()
    extractor, feature_names = _make_extractor(settings, diagnostics)
    analysed = analyse_segments(settings, extractor, diagnostics, run_tasks)
    segments = [item.segment for item in analysed]
    features = pd.DataFrame(np.array([item.features for item in analysed]), columns=feature_names)
    locations = pd.DataFrame(
        {
            "row_number": np.arange(1, len(segments) + 1),
            "file": [segment.file_name for segment in segments],
            "onset": [segment.start for segment in segments],
            "duration": [round(segment.end - segment.start, 9) for segment in segments],
            "n_speech_frames": [len(item.frame_onsets) for item in analysed],
            "true_label": [segment.true_label for segment in segments],
        }
    )
    return SegmentFeatures(
        trials=build_roles(segments).join(features),
        segments=locations,
        n_features=len(feature_names),
        has_stimuli=all(segment.stimulus for segment in segments),
        exclusions=tuple(diagnostics.exclusions),
        notes=tuple(diagnostics.notes),
    )


def _make_extractor(settings: AudioSettings, diagnostics: LoadDiagnostics) -> tuple[Extractor, list[str]]:
    """Return the extractor of `settings.features` and the names of its values."""
    features = settings.features
    if isinstance(features, EmbeddingSettings):
        layer, n_units = embeddings.inspect_model(features.embedding, features.layer)
        diagnostics.notes.append(
            f"The features are mean hidden states of {features.embedding}, layer {layer}."
        )
        compute_embedding = partial(embeddings.compute_embedding, features.embedding, layer)
        return Extractor(compute_embedding, 1e-2), [f"embedding{index}" for index in range(n_units)]
    if features == "functionals":
        return Extractor(functionals.compute_functionals, 2e-3), list(functionals.FUNCTIONAL_NAMES)
    return Extractor(functionals.compute_mfcc_means, 5e-4), list(functionals.MFCC_MEAN_NAMES)
