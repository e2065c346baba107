"""The caveats of a speech experiment that follow from its design, and so are known before any fit."""

import math
from collections.abc import Sequence

import numpy as np

from emorun.config.speech import SpeechConfig
from emorun.datasets.speech.loader import SpeechDataset
from emorun.evaluation.speech_results import SpeechCandidate
from emorun.report.blocks import format_count
from emorun.statistics.significance import ALPHA
from emorun.tables.speech.comparisons import CONTROLS


def describe_known_speakers(config: SpeechConfig) -> list[str]:
    if config.evaluation != "speaker-dependent":
        return []
    return ["Each model was trained and tested on one speaker, so the scores do not hold for new speakers."]


def describe_missing_classes(config: SpeechConfig, dataset: SpeechDataset) -> list[str]:
    """Return a sentence if scores that are averaged over speakers cover different classes."""
    class_counts = dataset.count_speaker_classes()
    count = np.count_nonzero(class_counts < len(np.unique(dataset.frames.y)))
    if config.evaluation != "speaker-dependent" or not count:
        return []
    return [
        f"A class is missing for {count} of {len(class_counts)} speakers. Balanced accuracy and F1 are "
        "computed within each speaker, so they weight the classes unequally; per_class.csv pools them."
    ]


def describe_test_power(dataset: SpeechDataset, candidates: Sequence[SpeechCandidate]) -> list[str]:
    """Return a sentence if no outcome could be significant: Wilcoxon's p is at least 2 / 2 ** speakers."""
    comparison_count = len(CONTROLS) * sum(item.instance_selection not in CONTROLS for item in candidates)
    if not comparison_count:
        return []
    speaker_count = len(dataset.frames.subject_names)
    required_count = int(math.log2(2 * comparison_count / ALPHA)) + 1
    if speaker_count >= required_count:
        return []
    return [
        f"With {format_count(speaker_count, 'speaker')} no difference can be significant: Wilcoxon's test "
        f"needs at least {required_count} for {comparison_count} comparisons."
    ]
