"""False-positive rates and interval coverage on simulated designs, as the tables of docs/statistics.md."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import emorun
from benchmarks import designs
from emorun.config.table import BEST
from emorun.statistics.significance import ALPHA

MAX_FALSE_POSITIVE_RATE, MIN_COVERAGE = 0.075, 0.92
TESTS = ("t", "corrected-t", "permutation")
NEW_STIMULI = ["stimulus", "subject-stimulus"]
TRIAL_FOLDS = {"leave-one-out": {"n_splits": 10}}
BALANCED_SCHEMES = ["subject", *NEW_STIMULI, TRIAL_FOLDS]
GRID = {"models": {"lda": {}, "qda": {}, "knn": {"nodes": [3, 5, 7, 9, 13, 17]}}}
TRIALS = {"data": {"trial_column": "trial"}}
PERMUTED = {"n_permutations": 19}


@dataclass(frozen=True)
class Scenario:
    name: str
    simulate: Callable[[np.random.Generator], pd.DataFrame]
    cv: list
    settings: dict = field(default_factory=dict)
    has_effect: bool = False  # the interval must then cover the mean score of all tables, not chance

    def evaluate(self, seed: int) -> pd.DataFrame:
        """Return, for each scheme, the score and interval of `best`, and the p-value of each test."""
        frame = self.simulate(np.random.default_rng(seed))
        settings = {"models": ["lda"], "cv": self.cv, **self.settings}
        tables = emorun.run_experiment(frame, seed=seed, jobs=1, **settings)
        accuracy, tests = (tables[name].query(f"model == '{BEST}'") for name in ("accuracy", "significance"))
        p_values = tests.pivot(index="cv", columns="test", values="p_value")
        primary = tests[tests["is_primary"]].set_index("cv")["p_value"]
        return accuracy.set_index("cv").join(p_values).assign(primary=primary)


def make_film_scenario(shape: tuple[int, int, int], film_sd: float, cv: list = NEW_STIMULI) -> Scenario:
    name = f"{' × '.join(map(str, shape))}, film SD {film_sd:g}"
    folds = [{scheme: {"n_splits": 5}} if "subject" in scheme else scheme for scheme in cv]
    return Scenario(name, partial(designs.simulate_films, shape=shape, film_sd=film_sd), folds)


# The null of each of these matches the claim of its schemes.
CHECKED_SCENARIOS = (
    Scenario("24 × 2 × 3", designs.simulate_films, BALANCED_SCHEMES, PERMUTED),
    Scenario("24 × 2 × 3, nested best of 8", designs.simulate_films, BALANCED_SCHEMES, GRID),
    make_film_scenario((30, 2, 3), 0.5),
    make_film_scenario((100, 2, 3), 0.5),
    make_film_scenario((100, 2, 2), 0.5),
    make_film_scenario((30, 2, 2), 2),
    make_film_scenario((30, 8, 2), 0.5),
    Scenario(
        "24 × 6 × 2, film SD 0.5, film ids",
        partial(designs.simulate_films, shape=(24, 6, 2), film_sd=0.5, has_film_ids=True),
        ["stimulus"],
        PERMUTED,
    ),
    Scenario("self-reported labels", designs.simulate_self_reports, NEW_STIMULI),
    Scenario("unequal subjects", designs.simulate_unequal_subjects, ["subject"]),
    Scenario("groups of 12 and 12", designs.simulate_groups, ["subject"], TRIALS | PERMUTED),
    Scenario("groups of 8 and 22", partial(designs.simulate_groups, sizes=(8, 22)), ["subject"], TRIALS),
    Scenario(
        "groups of 2, 12 and 12", partial(designs.simulate_groups, sizes=(2, 12, 12)), ["subject"], TRIALS
    ),
    *(
        Scenario(
            f"groups, {share:.0%} random labels",
            partial(designs.simulate_groups, other_share=share),
            ["subject"],
            TRIALS | PERMUTED,
        )
        for share in (0.1, 0.5)
    ),
    Scenario("blocks of trials", designs.simulate_blocks, ["subject", TRIAL_FOLDS], TRIALS | PERMUTED),
    Scenario(
        "rated windows",
        designs.simulate_rated_windows,
        ["subject", TRIAL_FOLDS],
        {"data": {"label_bins": {"low": -100, "high": 0}}} | PERMUTED,
    ),
    Scenario(
        "30 × 2 × 3, film SD 0.3, effect 2",
        partial(designs.simulate_films, shape=(30, 2, 3), film_sd=0.3, effect=2),
        ["subject-stimulus"],
        has_effect=True,
    ),
    Scenario(
        "unequal subjects, effect 5",
        partial(designs.simulate_unequal_subjects, effect=5),
        ["subject"],
        has_effect=True,
    ),
    Scenario("groups, effect 3", partial(designs.simulate_groups, effect=3), ["subject"], TRIALS, True),
)
# Settings that are no default, and a claim about the stimuli used, whose null is false.
CONTRAST_SCENARIOS = (
    Scenario("24 × 2 × 3, single trials", designs.simulate_films, ["leave-one-out"], PERMUTED),
    Scenario("groups, single subjects", designs.simulate_groups, [{"subject": {"n_splits": 24}}], TRIALS),
    Scenario("non-nested best of 8", designs.simulate_films, ["subject"], GRID | {"tuning": "non-nested"}),
    make_film_scenario((30, 2, 3), 0.5, ["subject"]),
)


def compute_rates(scenario: Scenario, table_count: int, jobs: int) -> pd.DataFrame:
    """Return for each scheme the mean score, the share of significant tables by test, and the coverage."""
    table = pd.concat(Parallel(jobs)(delayed(scenario.evaluate)(seed) for seed in range(table_count)))
    mean_scores = table.groupby("cv")["score"].transform("mean")
    true_scores = mean_scores if scenario.has_effect else table["chance_score"]
    outcomes = (table.filter(["primary", *TESTS]) <= ALPHA).assign(
        score=table["score"],
        chance_score=table["chance_score"],
        coverage=true_scores.between(table["ci_lower"], table["ci_upper"]),
    )
    return outcomes.groupby("cv", sort=False).mean()


def format_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="tables per row (default: 200)")
    parser.add_argument("--jobs", type=int, default=-1, help="processes (default: all cores)")
    parser.add_argument("--only", default="", help="run the designs whose name contains this text")
    arguments = parser.parse_args()
    header = ["design", "cv", "score", "chance", *(f"`{test}`" for test in TESTS), "coverage"]
    failures = []
    for scenarios in (CHECKED_SCENARIOS, CONTRAST_SCENARIOS):
        print(f"\n{format_line(header)}\n{'|---' * len(header)}|")
        for scenario in (item for item in scenarios if arguments.only in item.name):
            for scheme, row in compute_rates(scenario, arguments.tables, arguments.jobs).iterrows():
                columns = ("score", "chance_score", *TESTS, "coverage")
                cells = [f"{100 * row[name]:.1f}" if name in row else "–" for name in columns]
                print(format_line([scenario.name, f"`{scheme}`", *cells]), flush=True)
                rate = 0 if scenario.has_effect else row[["primary", "corrected-t"]].max()
                is_calibrated = rate <= MAX_FALSE_POSITIVE_RATE and row["coverage"] >= MIN_COVERAGE
                if scenarios is CHECKED_SCENARIOS and not is_calibrated:
                    failures.append(f"{scenario.name} ({scheme})")
    if failures:
        sys.exit(
            f"More than {MAX_FALSE_POSITIVE_RATE:.1%} false positives, or less than {MIN_COVERAGE:.0%} "
            f"coverage: {'; '.join(failures)}"
        )


if __name__ == "__main__":
    main()
