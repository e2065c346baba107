"""Each instance selection method against the unreduced model and its random control, over speakers."""

import numpy as np
import pandas as pd

from emorun.evaluation.speech_results import SPEECH_KEY_COLUMNS
from emorun.statistics.comparisons import adjust_holm, compute_wilcoxon_p_value

CONTROLS = ("none", "random")
_COLUMNS = [
    *SPEECH_KEY_COLUMNS,
    "control",
    "metric",
    "score_difference",
    "n_speakers_better",
    "n_speakers",
    "p_value",
]


def build_comparisons(speakers: pd.DataFrame, scoring: str) -> pd.DataFrame:
    """Compare the score and the AURC, also against true labels. Holm's family is a level and a metric.

    `speakers` has a row for each speaker and key. A column `<metric>_weight` weights the mean difference.
    """
    names = (scoring, "aurc", "true_label_accuracy", "true_label_aurc")
    metrics = [name for name in names if name in speakers and speakers[name].notna().any()]
    scores = speakers[metrics].to_numpy()
    weights = speakers.reindex(columns=[f"{name}_weight" for name in metrics], fill_value=1).to_numpy()
    by_key = speakers.groupby(list(SPEECH_KEY_COLUMNS), sort=False).indices
    rows = []
    for method, rate, level in speakers[list(SPEECH_KEY_COLUMNS)].drop_duplicates().itertuples(index=False):
        for control in CONTROLS if method not in CONTROLS else ():
            control_rows = by_key[control, rate if control == "random" else 0.0, level]
            # Rounding gives equal fractions equal floats, which the test must see as ties.
            differences = (scores[by_key[method, rate, level]] - scores[control_rows]).round(12)
            for metric, values, weight in zip(metrics, differences.T, weights[control_rows].T, strict=True):
                better_count = np.count_nonzero(values < 0 if metric.endswith("aurc") else values > 0)
                mean = np.average(values, weights=weight)
                statistics = (mean, better_count, len(values), compute_wilcoxon_p_value(values))
                rows.append((method, rate, level, control, metric, *statistics))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    adjusted = np.zeros(len(table))
    for indices in table.groupby(["level", "metric"]).indices.values():
        adjusted[indices] = adjust_holm(table["p_value"].to_numpy()[indices])
    return table.assign(p_value_holm=adjusted)
