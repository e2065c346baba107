"""Simulated feature tables."""

import numpy as np
import pandas as pd

FEATURES = ["HR", "SCL", "noise_a", "noise_b"]
LABELS = ["sad", "fear", "calm"]
STUDY_FEATURES = ["HR", "SCL", "Corrugator"]
STUDY_LABELS = ("fear", "sadness", "neutral")


def make_crossed_table(subjects, sets, labels, features, n_rows_per_trial=1, seed=0):
    """Return subjects × stimulus sets × labels × `n_rows_per_trial`, with standard normal `features`."""
    levels = [subjects, sets, labels, range(n_rows_per_trial)]
    index = pd.MultiIndex.from_product(levels, names=["subject", "stimulus_set", "emotion", "repetition"])
    values = np.random.default_rng(seed).normal(size=(len(index), len(features)))
    return pd.DataFrame(values, index, features).reset_index().drop(columns="repetition")


def make_noise_table(n_subjects=6, n_rows_per_trial=1, labels=("fear", "joy", "None"), seed=0):
    """Return the noise features HR, SCL µS and skin_temp, with ids that resemble numbers and NA values."""
    subjects, features = [f"{index:03}" for index in range(n_subjects)], ["HR", "SCL µS", "skin_temp"]
    return make_crossed_table(subjects, ["1", "2"], labels, features, n_rows_per_trial, seed).round(5)


def make_trials(n_subjects=10, seed=0, effect=1.5):
    """Return subjects × 2 stimulus sets × 3 labels. HR marks fear, and SCL marks sadness."""
    subjects = [f"{index:03}" for index in range(n_subjects)]
    frame = make_crossed_table(subjects, ["A", "B"], LABELS, FEATURES, seed=seed)
    frame["HR"] = 70 + 10 * (frame["HR"] + effect * (frame["emotion"] == "fear"))
    frame["SCL"] += effect * (frame["emotion"] == "sad")
    return frame


def make_study(
    names=("Participant", "Film Set", "Condition"), n_subjects=8, n_rows=1, labels=STUDY_LABELS, seed=0
):
    """Return subjects × 2 sets × labels × `n_rows`, with the role columns `names`. HR predicts labels."""
    subjects = [f"P{index:02}" for index in range(n_subjects)]
    frame = make_crossed_table(subjects, ["A", "B"], labels, STUDY_FEATURES, n_rows, seed)
    frame["HR"] += 4 * pd.factorize(frame["emotion"])[0]
    return frame.round(4).set_axis([*names, *STUDY_FEATURES], axis=1)


def simulate_table(seed=0, n_subjects=12, n_sets=2, labels=(0, 1, 2), n_features=4, effect=0.0):
    """Return a row for each subject, stimulus set and entry of `labels`. Only x0 and x1 carry `effect`."""
    rng = np.random.default_rng(seed)
    subjects, sets, trials = np.indices((n_subjects, n_sets, len(labels))).reshape(3, -1)
    y = np.array(labels)[trials]
    X = rng.normal(size=(len(y), n_features)) + rng.normal(0, 0.5, (n_subjects, n_features))[subjects]
    X[:, :2] += effect * y[:, None]
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(
            subject=[f"s{code}" for code in subjects],
            stimulus_set=[f"set{code}" for code in sets],
            emotion=[f"class{code}" for code in y],
        )
    )


def make_noise_intervals(**options):
    frame = make_noise_table(n_rows_per_trial=4, **options)
    return frame.assign(interval=["baseline", "1", "2", "3"] * (len(frame) // 4))


def make_trial_intervals(seed=0, names=("baseline", "1", "2")):
    frame = make_trials(seed=seed)
    frame = frame.loc[frame.index.repeat(len(names))].assign(interval=list(names) * len(frame))
    frame.loc[frame["interval"] == "baseline", FEATURES] = [70.0, 0.0, 0.0, 0.0]
    frame[FEATURES] += np.random.default_rng(seed).normal(size=(len(frame), len(FEATURES)))
    return frame.reset_index(drop=True)


def make_wide_frame(frame, pattern):
    rows = {}
    for row in frame.to_dict("records"):
        fields = {
            "label": row.pop("emotion"),
            "stimulus": row.pop("stimulus_set"),
            "interval": row.pop("interval", ""),
        }
        cells = rows.setdefault(row["subject"], {"subject": row.pop("subject")})
        cells |= {pattern.format(feature=name, **fields): value for name, value in row.items()}
    return pd.DataFrame(rows.values())
