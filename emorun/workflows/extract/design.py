"""The cross-validation that an extracted table supports."""

import numpy as np
import pandas as pd

from emorun.config.table import BLOCK_COLUMN
from emorun.core.dataset import combine_codes, create_design
from emorun.splits.design import count_balanced_trial_folds, list_default_schemes


def list_supported_schemes(trials: pd.DataFrame, has_stimuli: bool = True) -> list[str] | dict[str, object]:
    """Return the `cv` setting for a table of subject, stimulus_set, emotion and, optionally, blocks."""
    y, subjects, stimuli = (pd.factorize(trials[name])[0] for name in ("emotion", "subject", "stimulus_set"))
    ids = pd.factorize(trials[BLOCK_COLUMN])[0] if BLOCK_COLUMN in trials else np.arange(len(trials))
    design = create_design(y, subjects, stimuli * has_stimuli, combine_codes(subjects, stimuli, ids))
    if subjects.any():
        return list_default_schemes(design)
    return {"leave-one-out": {"n_splits": count_balanced_trial_folds(design)}}
