"""Speaker-independent speech runs on noise: the mean score, and how often the interval covers chance."""

import pandas as pd

from benchmarks.measurement import report_target
from emorun.output.speech.tables import build_tables
from tests.speech.helpers import NULL_DESIGNS, evaluate_speakers, make_noise_dataset

DATASET_COUNT = 200


def measure_speech_calibration() -> None:
    for name, speaker_labels in NULL_DESIGNS.items():
        datasets = (make_noise_dataset(seed, speaker_labels) for seed in range(DATASET_COUNT))
        runs = (evaluate_speakers(dataset, instance_selection="none") for dataset in datasets)
        rows = pd.DataFrame([build_tables(results)["summary"].iloc[0] for results in runs])
        chance = rows["chance_score"]
        coverage = ((rows["ci_lower"] <= chance) & (chance <= rows["ci_upper"])).mean()
        details = f"mean {100 * rows['balanced_accuracy'].mean():.1f}%, chance {100 * chance.mean():.1f}%"
        report_target(f"{name} ({details}): coverage", 100 * coverage, "%", at_least=92)


if __name__ == "__main__":
    measure_speech_calibration()
