"""False-positive rates and interval coverage on null tables, as the Markdown table of docs/statistics.md."""

import argparse
import sys
import time
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

import emorun
from emorun.config.table import BEST, SCHEMES
from emorun.statistics.significance import ALPHA

TESTS = ("t", "corrected-t", "huberty", "permutation")
N_SUBJECTS, N_STIMULUS_SETS, N_CLASSES, N_FEATURES = 24, 2, 3, 6
SUBJECT_SD, STIMULUS_SET_SD = 1.0, 0.5  # the noise of a trial has SD 1


@dataclass(frozen=True)
class Scenario:
    name: str
    settings: dict
    film_sd: float = 0.0  # of an effect for each stimulus set and class, which all subjects share


SCENARIOS = (
    Scenario("LDA", {"models": ["lda"], "n_permutations": 19}),
    Scenario(
        "best of 8",
        {
            "models": {"lda": {}, "qda": {}, "knn": {"nodes": [3, 5, 7, 9, 13, 17]}},
            "tuning": ["nested", "non-nested"],
        },
    ),
    Scenario("LDA, film effects", {"models": ["lda"]}, film_sd=0.3),
)


def simulate_null_table(seed: int, film_sd: float) -> pd.DataFrame:
    """Return one trial for each subject, stimulus set and class. No feature depends on the class itself."""
    rng = np.random.default_rng(seed)
    subjects, stimulus_sets, labels = np.indices((N_SUBJECTS, N_STIMULUS_SETS, N_CLASSES)).reshape(3, -1)
    X = rng.normal(size=(len(labels), N_FEATURES))
    films = stimulus_sets * N_CLASSES + labels
    for codes, sd in ((subjects, SUBJECT_SD), (stimulus_sets, STIMULUS_SET_SD), (films, film_sd)):
        X += rng.normal(0, sd, (codes.max() + 1, N_FEATURES))[codes]
    features = pd.DataFrame(X).add_prefix("x")
    return features.assign(subject=subjects, stimulus_set=stimulus_sets, emotion=labels)


def evaluate_null_table(scenario: Scenario, seed: int) -> pd.DataFrame:
    """Return, for each tuning and scheme, the score of `best`, each test's verdict and the coverage."""
    frame = simulate_null_table(seed, scenario.film_sd)
    tables = emorun.run_experiment(frame, cv=list(SCHEMES), seed=seed, jobs=1, **scenario.settings)
    index = ["tuning", "cv"]
    accuracy, significance = (
        tables[name].query(f"model == '{BEST}'") for name in ("accuracy", "significance")
    )
    accuracy = accuracy.set_index(index)
    verdicts = significance.pivot(index=index, columns="test", values="p_value") <= ALPHA
    is_covered = accuracy["chance_score"].between(accuracy["ci_lower"], accuracy["ci_upper"])
    return verdicts.assign(score=accuracy["score"], coverage=is_covered)


def format_rows(scenario: Scenario, n_tables: int) -> list[str]:
    outcomes = pd.concat(evaluate_null_table(scenario, seed) for seed in range(n_tables))
    rates = outcomes.groupby(["tuning", "cv"]).mean()
    lines = []
    for tuning, scheme in product(rates.index.unique("tuning"), SCHEMES):
        row = rates.loc[tuning, scheme]
        name = f"{scenario.name}, {tuning}" if "tuning" in scenario.settings else scenario.name
        cells = [
            f"{100 * row[column]:.1f}" if column in row else "–" for column in ("score", *TESTS, "coverage")
        ]
        lines.append(format_line([name, f"`{scheme}`", *cells]))
    return lines


def format_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="null tables per row (default: 200)")
    n_tables = parser.parse_args().tables
    header = ["procedure", "cv", "mean score", *(f"`{test}`" for test in TESTS), "coverage"]
    print(format_line(header), "|---" * len(header) + "|", sep="\n")
    for scenario in SCENARIOS:
        print("\n".join(format_rows(scenario, n_tables)), flush=True)
    print(f"{n_tables} tables per row, {time.process_time():.0f} s of CPU time", file=sys.stderr)


if __name__ == "__main__":
    main()
