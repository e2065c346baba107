"""Data that the estimator and training tests share."""

import numpy as np
import pandas as pd

FEATURES = ["HR", "SCL", "noise_a", "noise_b"]
LABELS = ["sad", "fear", "calm"]


def make_frame(n_subjects=10, seed=0, effect=1.5):
    """Return subjects × 2 stimulus sets × 3 labels. HR marks fear, and SCL marks sadness."""
    frame = pd.MultiIndex.from_product(
        [[f"{index:03}" for index in range(n_subjects)], ["A", "B"], LABELS],
        names=["subject", "stimulus_set", "emotion"],
    ).to_frame(index=False)
    frame[FEATURES] = np.random.default_rng(seed).normal(size=(len(frame), len(FEATURES)))
    frame["HR"] = 70 + 10 * (frame["HR"] + effect * (frame["emotion"] == "fear"))
    frame["SCL"] += effect * (frame["emotion"] == "sad")
    return frame
