"""How often the table loader excludes a simulated column, or refuses a table for copied rows."""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset
from emorun.core.errors import InputError
from emorun.datasets.tables.loader import load_table_dataset

CONFIG = TableConfig.model_validate({"data": {"path": "simulated"}})
SHAPES = ((8, 6), (20, 6), (40, 30))  # subjects, rows of each
Generator = np.random.Generator
# From a generator and the subject of each row: a column, and the labels.
ColumnSimulator = Callable[[Generator, np.ndarray], tuple[np.ndarray, np.ndarray]]


def simulate_response(draw: Callable[[Generator, np.ndarray], np.ndarray]) -> ColumnSimulator:
    def simulate(rng: Generator, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y = rng.integers(0, 2, len(subjects))
        return draw(rng, y), y

    return simulate


def simulate_counts(low: float, high: float) -> ColumnSimulator:
    return simulate_response(lambda rng, y: rng.poisson(np.where(y, high, low)))


def simulate_shift(effect: float, subject_sd: float = 0.0) -> ColumnSimulator:
    def simulate(rng: Generator, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, y = simulate_response(lambda rng, y: rng.normal(effect * y))(rng, subjects)
        return values + rng.normal(0, subject_sd, subjects.max() + 1)[subjects], y

    return simulate


def simulate_rating(maximum: int, step: float, shape: float = 1.0, error_count: int = 0) -> ColumnSimulator:
    """A rating from a symmetric beta distribution, split in the middle of its scale."""

    def simulate(rng: Generator, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.round(maximum * rng.beta(shape, shape, len(subjects)) / step) * step
        return values, (values > maximum / 2) ^ (np.arange(len(values)) < error_count)

    return simulate


def simulate_subject_split(rng: Generator, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = pd.Series(rng.normal(50, 15, subjects.max() + 1)[subjects] + rng.normal(0, 15, len(subjects)))
    return values.to_numpy(), (values > values.groupby(subjects).transform("median")).to_numpy()


COLUMNS = {
    **{f"count, mean {a} and {b}": simulate_counts(a, b) for a, b in ((2, 4), (0.2, 2), (1, 5), (2, 8))},
    **{f"count, mean {a} and {b}": simulate_counts(a, b) for a, b in ((0.1, 4), (2, 12), (10, 30), (1, 30))},
    **{f"normal, d = {effect}": simulate_shift(effect) for effect in (2, 3, 4, 5, 6, 8, 30)},
    **{f"normal, d = {effect}, subject SD 3": simulate_shift(effect, 3) for effect in (4, 6)},
    "log-normal, d = 4": simulate_response(lambda rng, y: rng.lognormal(4 * y)),
    "log-normal, d = 6": simulate_response(lambda rng, y: rng.lognormal(3 * y, 0.5)),
    "code with an error": simulate_response(lambda rng, y: y ^ (np.arange(len(y)) == 0)),
    "block number": simulate_response(lambda rng, y: 2 * rng.integers(0, 3, len(y)) + y),
    "rating 0–8": simulate_rating(8, 1),
    "rating 0–8, half points": simulate_rating(8, 0.5),
    "rating 0–100": simulate_rating(100, 1),
    "rating 0–100, bell-shaped": simulate_rating(100, 1, 3),
    "rating 0–100, U-shaped": simulate_rating(100, 1, 0.5),
    "rating 0–100, with an error": simulate_rating(100, 1, error_count=1),
    "rating split at each subject's median": simulate_subject_split,
}


def add_subject_levels(rng: Generator, subjects: np.ndarray, count: int, sd: float) -> np.ndarray:
    return rng.normal(size=(len(subjects), count)) + rng.normal(0, sd, (subjects.max() + 1, count))[subjects]


FEATURES: dict[str, Callable[[Generator, np.ndarray], np.ndarray]] = {
    "1 count": lambda rng, s: rng.poisson(3, (len(s), 1)),
    "3 counts": lambda rng, s: rng.poisson(3, (len(s), 3)),
    "10 counts": lambda rng, s: rng.poisson(3, (len(s), 10)),
    "12 correlated flags": lambda rng, s: (
        rng.normal(2 * add_subject_levels(rng, s, 1, 1), 1, (len(s), 12)) > 2
    ),
    "1 integer with subject levels": lambda rng, s: (3 * add_subject_levels(rng, s, 1, 10)).round(),
    "3 integers with subject levels": lambda rng, s: add_subject_levels(rng, s, 3, 5).round(),
    "3 functions of 1 integer": lambda rng, s: rng.integers(2, 500, (len(s), 1)) ** np.array([1, -1, 0.5]),
    "1 continuous": lambda rng, s: add_subject_levels(rng, s, 1, 1).round(6),
    "2 continuous": lambda rng, s: add_subject_levels(rng, s, 2, 1).round(4),
    "6 continuous": lambda rng, s: add_subject_levels(rng, s, 6, 1).round(2),
}


def load_table(X: np.ndarray, y: np.ndarray, subjects: np.ndarray, **data: list[str]) -> Dataset:
    frame = (
        pd.DataFrame(X).add_prefix("x").assign(subject=subjects, emotion=y.astype(int), trial=range(len(y)))
    )
    settings = CONFIG.data.model_copy(update={"trial_column": "trial", **data})
    return load_table_dataset(CONFIG.model_copy(update={"data": settings}), frame)


def is_excluded(simulate: ColumnSimulator, rng: Generator, subjects: np.ndarray) -> bool:
    values, y = simulate(rng, subjects)
    X = np.column_stack([values, rng.normal(size=len(y))])
    return "x0" not in load_table(X, y, subjects).feature_names


def is_refused(X: np.ndarray, subjects: np.ndarray, has_copy: bool) -> bool:
    if has_copy:
        X[subjects == 1] = X[subjects == 0]
    try:
        load_table(X.astype(float), np.arange(len(X)) % 2, subjects, feature_columns=["*"])
    except InputError as error:
        return "same features" in str(error)
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="tables for each cell")
    table_count, rng = parser.parse_args().tables, np.random.default_rng(0)
    designs = [np.repeat(np.arange(subject_count), row_count) for subject_count, row_count in SHAPES]

    def print_rates(name: str, check: Callable[[np.ndarray], bool]) -> None:
        rates = [np.mean([check(subjects) for _ in range(table_count)]) for subjects in designs]
        print(f"| {name} | {' | '.join(f'{100 * rate:.1f}' for rate in rates)} |", flush=True)

    print(f"| % of tables | {' | '.join(f'{len(item)} rows' for item in designs)} |\n|---|---|---|---|")
    for name, simulate in COLUMNS.items():
        print_rates(f"excluded: {name}", lambda subjects, f=simulate: is_excluded(f, rng, subjects))
    for name, draw in FEATURES.items():
        for has_copy in (False, True):
            print_rates(
                f"refused: {name}{', one subject copied' if has_copy else ''}",
                lambda subjects, f=draw, flag=has_copy: is_refused(f(rng, subjects), subjects, flag),
            )


if __name__ == "__main__":
    main()
