"""Simulated tables and configs, and their comparison with the plain loop."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.measurement import EMORUN, Measurement, measure_process, report_target
from benchmarks.plain_loop import estimate_loop_seconds
from emorun.config.loader import load_config
from emorun.config.table import SCHEMES
from emorun.models.registry import COMPILED_MODELS, compile_model
from emorun.workflows.run.table import prepare_table_experiment

PAPER_GRID = {
    "models": list(COMPILED_MODELS),
    "cv": list(SCHEMES),
    "feature_selection": ["none", "sfs", "sbs"],
    "selection_criterion": "train",
    "tuning": "non-nested",
}
TEN_FOLDS = {"cv": {"subject": {"n_splits": 10}}}


def simulate_table(
    n_subjects: int, n_features: int, n_classes: int = 3, is_tied: bool = False
) -> pd.DataFrame:
    """Return two stimulus sets of correlated features, five of which carry the class."""
    rng = np.random.default_rng([n_subjects, n_features, n_classes])
    subjects, sets, y = np.indices((n_subjects, 2, n_classes)).reshape(3, -1)
    X = rng.normal(size=(len(y), n_features)) + 0.4 * rng.normal(size=(n_subjects, n_features))[subjects]
    X += 0.3 * rng.normal(size=(len(y), 3)) @ rng.normal(size=(3, n_features))
    informative = rng.permutation(n_features)[:5]
    X[:, informative] += 0.8 * rng.normal(size=(n_classes, len(informative)))[y]
    values = rng.poisson(np.exp(0.5 * X)) if is_tied else X.round(5)
    design = pd.DataFrame({"subject": subjects, "stimulus_set": sets, "emotion": [f"class {c}" for c in y]})
    return pd.concat([design, pd.DataFrame(values).add_prefix("f")], axis=1)


@contextmanager
def create_config(table: pd.DataFrame | str, settings: dict) -> Iterator[Path]:
    """Yield a config for `table` (a frame or a path) in a temporary directory, with a warm compile cache."""
    for model in COMPILED_MODELS:
        compile_model(model, print)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "config.yaml")
        if isinstance(table, pd.DataFrame):
            table.to_csv(path.with_name("table.csv"), index=False)
        data = {"path": table if isinstance(table, str) else "table.csv"}
        path.write_text(yaml.safe_dump({"data": data, **settings}))
        yield path


def measure_run(config_path: Path, jobs: int = 1) -> Measurement:
    """Measure `emorun run` as a whole process, report included. It writes to `output-<jobs>`."""
    output_directory = config_path.with_name(f"output-{jobs}")
    return measure_process([*EMORUN, "run", config_path, "--jobs", jobs, "--output", output_directory])


def compare_with_loop(name: str, config_path: Path, n_samples: int, at_least: float = 1) -> Measurement:
    """Print the ratio of the plain loop's CPU time to that of the whole emorun process."""
    run = measure_run(config_path)
    loop_seconds = estimate_loop_seconds(prepare_table_experiment(load_config(config_path)).plan, n_samples)
    details = f"{run.cpu_seconds:.1f} s, {run.peak_megabytes:.0f} MB; loop {loop_seconds:,.0f} s"
    report_target(f"{name} ({details})", loop_seconds / run.cpu_seconds, "x", at_least=at_least)
    return run
