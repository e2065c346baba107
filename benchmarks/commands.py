"""The other commands and the Python API, on a small and a large table, and growth at ten times the size."""

import time

from benchmarks.measurement import EMORUN, measure_process, report_target
from benchmarks.workloads import PAPER_GRID, TEN_FOLDS, create_config, measure_run, simulate_table
from emorun import run_experiment

SMALL_GRID = {"models": ["lda"], "feature_selection": ["none", "sfs"], **TEN_FOLDS}
LINEAR_MODELS = {"lda": {}, "qda": {}, "mlp": {"nodes": [4, 8]}, "rbfn": {"nodes": [6, 12]}}


def measure_start() -> None:
    report_target(
        "emorun --help",
        min(measure_process([*EMORUN, "--help"]).wall_seconds for _ in range(3)),
        "s",
        at_most=0.4,
    )
    with create_config(simulate_table(34, 14), {"models": ["lda"]}) as path:
        report_target("a small LDA run, report included", measure_run(path).wall_seconds, "s", at_most=5)


def measure_commands(n_subjects: int, n_features: int) -> None:
    table = simulate_table(n_subjects, n_features)
    shape = f"{len(table):,} x {n_features}"
    with create_config(table, SMALL_GRID) as path:
        data, model, output = (path.with_name(name) for name in ("table.csv", "model.npz", "output"))
        commands = {
            "init": [data, "-o", path.with_name("proposed.yaml")],
            "validate": [path],
            "run": [path, "--jobs", 1, "-o", output],
            "report": [output],
            "train": [path, "--jobs", 1, "-o", model],
            "predict": [model, data, "-o", path.with_name("predictions.csv")],
        }
        for name, arguments in commands.items():
            run = measure_process([*EMORUN, name, *arguments])
            report_target(f"{name}, {shape} ({run.peak_megabytes:.0f} MB)", run.cpu_seconds, "s")
    for _ in range(2):  # the first call also imports
        start_time = time.process_time()
        run_experiment(table, SMALL_GRID, jobs=1)
    report_target(f"run_experiment, {shape}", time.process_time() - start_time, "s")


def measure_growth() -> None:
    """These models take linear time in the rows, so the ideal ratio is 10; fixed costs lower it."""
    settings = PAPER_GRID | TEN_FOLDS | {"models": LINEAR_MODELS}
    runs = []
    for n_subjects in (340, 3400):
        with create_config(simulate_table(n_subjects, 14), settings) as path:
            runs.append(measure_run(path))
    report_target(
        "20,400 rows against 2,040: time", runs[1].cpu_seconds / runs[0].cpu_seconds, "x", at_most=10
    )
    report_target(
        "20,400 rows against 2,040: memory", runs[1].peak_megabytes / runs[0].peak_megabytes, "x", at_most=10
    )


if __name__ == "__main__":
    measure_start()
    measure_commands(34, 14)
    measure_commands(3334, 20)
    measure_growth()
