"""Simulated designs for the calibration. Without `effect`, no feature depends on the class itself."""

import numpy as np
import pandas as pd

FEATURE_COUNT = 6
SUBJECT_SD, STIMULUS_SET_SD = 1.0, 0.5  # the noise of a trial has SD 1


def draw_effects(rng: np.random.Generator, codes: np.ndarray, sd: float) -> np.ndarray:
    """Return random features that the rows of each code share."""
    return rng.normal(0, sd, (codes.max() + 1, FEATURE_COUNT))[codes]


def create_table(
    rng: np.random.Generator, subjects: np.ndarray, y: np.ndarray, effects: np.ndarray | float, **columns
) -> pd.DataFrame:
    X = rng.normal(size=(len(y), FEATURE_COUNT)) + draw_effects(rng, subjects, SUBJECT_SD) + effects
    return pd.DataFrame(X).add_prefix("x").assign(subject=subjects, emotion=y, **columns)


def simulate_films(
    rng: np.random.Generator,
    shape: tuple[int, int, int] = (24, 2, 3),
    film_sd: float = 0.0,
    effect: float = 0.0,
    has_film_ids: bool = False,
) -> pd.DataFrame:
    """Return one trial for each subject, stimulus set and class, whose counts are `shape`."""
    subjects, sets, y = np.indices(shape).reshape(3, -1)
    films = sets * shape[2] + y
    set_sd = 0 if has_film_ids else STIMULUS_SET_SD
    effects = draw_effects(rng, sets, set_sd) + draw_effects(rng, films, film_sd)
    effects += effect * np.eye(shape[2], FEATURE_COUNT)[y]
    return create_table(rng, subjects, y, effects, stimulus_set=films if has_film_ids else sets)


def simulate_unequal_subjects(rng: np.random.Generator, effect: float = 0.0) -> pd.DataFrame:
    """Return ten subjects with 9 to 90 trials."""
    return simulate_films(rng, (10, 30, 3), effect=effect).query("stimulus_set < 3 * (subject + 1)")


def simulate_groups(
    rng: np.random.Generator, sizes: tuple[int, ...] = (12, 12), other_share: float = 0.0, effect: float = 0.0
) -> pd.DataFrame:
    """Return six trials for each subject of groups of `sizes`. `other_share` of them get a random label."""
    subjects, trials = np.indices((sum(sizes), 6)).reshape(2, -1)
    y = np.repeat(np.arange(len(sizes)), sizes)[subjects]
    y = np.where(rng.random(len(y)) < other_share, rng.permutation(y), y)
    return create_table(rng, subjects, y, effect * np.eye(len(sizes), FEATURE_COUNT)[y], trial=trials)


def simulate_self_reports(rng: np.random.Generator, agreement: float = 1.0) -> pd.DataFrame:
    """Return 24 subjects' own labels of 8 films. `agreement` is the SD of the films' mean ratings."""
    subjects, films = np.indices((24, 8)).reshape(2, -1)
    ratings = agreement * rng.normal(size=8)[films] + rng.normal(size=len(films))
    y = (ratings > np.median(ratings)).astype(int)
    return create_table(rng, subjects, y, draw_effects(rng, films, 0.5), stimulus_set=films)


def simulate_rated_windows(rng: np.random.Generator) -> pd.DataFrame:
    """Return 12 subjects × 4 recordings of 10 windows, whose features and ratings are random walks."""
    subjects, films, _ = np.indices((12, 4, 10)).reshape(3, -1)
    walks = rng.normal(0, 0.7, (48, 10, FEATURE_COUNT + 1)).cumsum(axis=1).reshape(len(films), -1)
    return create_table(rng, subjects, walks[:, 0], walks[:, 1:], stimulus_set=films)


def simulate_blocks(rng: np.random.Generator) -> pd.DataFrame:
    """Return 8 subjects × 8 blocks of 5 trials, which share their label and a random effect."""
    subjects, blocks, trials = np.indices((8, 8, 5)).reshape(3, -1)
    effects = draw_effects(rng, subjects * 8 + blocks, 2.0)
    return create_table(rng, subjects, blocks % 2, effects, trial=blocks * 5 + trials, trial_block=blocks)
