"""Permutation tests at each level, on noise with the structure that a test on rows mistakes for an effect."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import emorun
from tests.factories.results import get_p_value

LEVELS = ("subject", "stimulus", "trial")


def simulate_design(level, seed, effect):
    """Return 25 rows per subject and film. The rows of each unit at `level` share a large random effect."""
    rng = np.random.default_rng(seed)
    subjects, films, _ = np.indices((12, 12, 25)).reshape(3, -1)
    units = {"subject": subjects, "stimulus": films, "trial": subjects * 12 + films}[level]
    y = units % 2
    X = rng.normal(0, 0.5, (len(y), 3)) + rng.normal(size=(units.max() + 1, 3))[units] + effect * y[:, None]
    stimuli = films // 2 if level == "trial" else films
    return pd.DataFrame(X).add_prefix("x").assign(subject=subjects, stimulus_set=stimuli, emotion=y)


def compute_p_value(level, seed, effect, n_permutations):
    frame = simulate_design(level, seed, effect)
    settings = {"models": ["lda"], "cv": {"subject": {"n_splits": 2}}, "n_permutations": n_permutations}
    return get_p_value(emorun.run_experiment(frame, seed=seed, jobs=1, **settings), "permutation")


@pytest.mark.parametrize("level", LEVELS)
def test_p_values_are_uniform_on_noise(level):
    p_values = [compute_p_value(level, seed, effect=0, n_permutations=4) for seed in range(40)]
    counts = np.bincount(np.rint(5 * np.array(p_values)).astype(int), minlength=6)[1:]
    assert stats.chisquare(counts).pvalue > 0.01


@pytest.mark.parametrize("level", LEVELS)
def test_p_values_are_small_on_signal(level):
    assert compute_p_value(level, seed=0, effect=3, n_permutations=39) <= 0.05
