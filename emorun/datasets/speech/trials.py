"""The trials and blocks of segments: which of them no fold may separate."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emorun.config.table import BLOCK_COLUMN
from emorun.core.dataset import encode_values
from emorun.datasets.blocks import add_trial_ids
from emorun.datasets.speech.segments import Segment

_DEFAULT_STIMULUS_SET = "1"


def build_roles(segments: Sequence[Segment]) -> pd.DataFrame:
    """Return subject, stimulus_set and emotion of each segment, with its trial and block where needed."""
    roles = pd.DataFrame(
        [(item.speaker, item.stimulus or _DEFAULT_STIMULUS_SET, item.label) for item in segments],
        columns=["subject", "stimulus_set", "emotion"],
    )
    if all(item.stimulus and not item.trial for item in segments):
        return roles  # the takes of one sentence by one speaker in one emotion are one trial
    return add_trial_ids(
        roles,
        recordings=np.array([item.file_name for item in segments], object),
        onsets=np.array([item.start for item in segments]),
        given_ids=np.array([item.trial for item in segments], object),
        has_baseline=np.zeros(len(segments), bool),
    )


def find_blocks(segments: Sequence[Segment]) -> np.ndarray:
    """Return the block code of each segment in the frame study, whose blocks may span stimuli."""
    if not any(item.trial for item in segments) and all(item.is_whole_file for item in segments):
        return np.arange(len(segments))
    # A given trial is local to its stimulus, as in a table.
    roles = build_roles(
        [
            replace(item, stimulus="", trial=item.trial and repr((item.stimulus, item.trial)))
            for item in segments
        ]
    )
    if BLOCK_COLUMN not in roles:
        return np.arange(len(segments))
    return encode_values(roles.groupby(["subject", BLOCK_COLUMN]).ngroup().to_numpy())[0]
