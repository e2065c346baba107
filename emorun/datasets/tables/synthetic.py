"""A seeded simulation of the design of Kolodyazhniy et al. (2011). It contains no measured data."""

import numpy as np
import pandas as pd

from emorun.features.reactivity import PHYSIOLOGY_MEASURES

EMOTIONS = ("fear", "sadness", "neutral")
INTERVALS = ("baseline", "1", "2", "3")

# Resting mean, SD between subjects and SD between intervals, in the measure's unit; then the response to
# fear, sadness and neutral films, in SDs between intervals.
_PARAMETERS = {
    "HR": (70.0, 9.0, 1.8, 0.7, -0.5, -0.3),  # beats/min
    "RSA": (6.8, 0.9, 0.25, -0.5, -0.2, -0.1),  # ln ms²
    "PEP": (108.0, 11.0, 2.2, -1.5, 0.6, 0.3),  # ms
    "SBP": (114.0, 10.0, 2.5, 0.9, -0.1, -0.2),  # mmHg
    "SCL": (7.0, 2.2, 0.3, 0.9, 0.5, 0.0),  # µS
    "SRR": (4.0, 1.0, 0.45, 2.0, 1.1, 0.0),  # responses/min
    "RR": (15.5, 2.2, 0.7, 1.0, 0.6, 0.4),  # breaths/min
    "Vt": (480.0, 100.0, 25.0, -0.5, -0.4, -0.2),  # ml
    "pCO2": (37.5, 2.8, 0.5, -1.5, 0.1, 0.7),  # mmHg
    "FT": (31.0, 2.2, 0.3, -0.7, -0.1, 0.2),  # °C
    "ACT": (0.02, 0.005, 0.0015, 0.4, 0.1, 0.3),  # g
    "SM": (45.0, 14.0, 3.5, 0.5, 0.3, 0.1),  # µV
    "CS": (6.0, 1.8, 0.45, 1.4, 2.3, 0.1),  # µV
    "ZM": (3.0, 0.8, 0.22, 1.3, 0.0, 1.0),  # µV
}
# Measures that one sensor records, and that its failure loses together.
_SENSORS = (("HR", "RSA", "PEP"), ("SCL", "SRR"), ("RR", "Vt", "pCO2"), ("SM", "CS", "ZM"), ("SBP", "FT"))
_FAILURE_RATE = 1 / 3  # of an incomplete subject's trials


def simulate_physiology(
    n_subjects: int = 34, n_stimulus_sets: int = 2, n_incomplete_subjects: int = 6, seed: int = 0
) -> pd.DataFrame:
    """Return the baseline and three interval means of 14 measures, for each subject, film set and emotion."""
    generator = np.random.default_rng(seed)
    means, subject_sds, interval_sds, *effects = np.array(
        [_PARAMETERS[name] for name in PHYSIOLOGY_MEASURES]
    ).T
    # Axes: subject, stimulus set, emotion, interval, measure.
    shape = (n_subjects, n_stimulus_sets, len(EMOTIONS), len(INTERVALS), len(means))
    deviations = _simulate_deviations(generator, shape, np.array(effects))
    # Log-normal variation keeps every measure positive.
    levels = subject_sds * generator.normal(size=(n_subjects, 1, 1, 1, len(means)))
    values = means * np.exp((levels + interval_sds * deviations) / means)
    for subject in generator.permutation(n_subjects)[:n_incomplete_subjects]:
        _remove_values(generator, values[subject])
    index = pd.MultiIndex.from_product(
        [range(1, n_subjects + 1), range(1, n_stimulus_sets + 1), EMOTIONS, INTERVALS],
        names=["subject", "stimulus_set", "emotion", "interval"],
    )
    return pd.DataFrame(values.reshape(len(index), -1).round(5), index, PHYSIOLOGY_MEASURES).reset_index()


def _simulate_deviations(
    generator: np.random.Generator, shape: tuple[int, ...], effects: np.ndarray
) -> np.ndarray:
    """Return the deviations from each subject's resting level, in SDs between intervals."""

    def draw_normal(sd: float, *axes: int) -> np.ndarray:
        return generator.normal(0, sd, [size if axis in axes else 1 for axis, size in enumerate(shape)])

    # One arousal factor moves all measures in the direction of fear, which correlates them.
    arousal = np.sign(effects[0]) * (draw_normal(0.35, 0, 1, 2) + draw_normal(0.25, 0))
    intensity = np.exp(draw_normal(0.2, 0) + draw_normal(0.2, 0, 1, 2))
    response = (
        intensity * effects[:, None, :]
        + arousal
        + draw_normal(0.4, 0, 4)  # the subject's response to any film
        + draw_normal(0.4, 0, 2, 4)  # the subject's response to the emotion
        + draw_normal(0.15, 1, 2, 4)  # the film
    )
    time_course = np.array([0.0, 0.9, 1.1, 1.0])[:, None]
    noise_scale = np.array([0.6, 1.0, 1.0, 1.0])[:, None]
    drift = draw_normal(0.8, 0, 1, 2, 4)
    return time_course * response + drift + noise_scale * draw_normal(1.0, 0, 1, 2, 3, 4)


def _remove_values(generator: np.random.Generator, subject_values: np.ndarray) -> None:
    """Let two sensors fail, each in random trials, from the baseline or first interval on."""
    trials = subject_values.reshape(-1, *subject_values.shape[-2:])
    for sensor in generator.permutation(len(_SENSORS))[:2]:
        columns = [PHYSIOLOGY_MEASURES.index(name) for name in _SENSORS[sensor]]
        for trial in generator.permutation(len(trials))[: max(1, round(_FAILURE_RATE * len(trials)))]:
            trials[trial, generator.integers(2) :, columns] = np.nan
