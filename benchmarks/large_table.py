"""Time and memory for a table of the size of IEMOCAP with the ComParE features: 10,039 × 6,373."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measurement import EMORUN, measure_process, report_target

ROW_COUNT, FEATURE_COUNT, SUBJECT_COUNT, CLASS_COUNT = 10_039, 6_373, 10, 4
CONFIG = """\
data: {path: table.csv}
models: {centroid: {estimator: sklearn.neighbors.NearestCentroid}}
cv: {subject: {n_splits: 2}}
"""
READ_TABLE = "import sys, pathlib, emorun.readers.tables.table as t; t.read_table(pathlib.Path(sys.argv[1]))"


def write_study(directory: Path) -> None:
    rng = np.random.default_rng(0)
    row_format = ",".join(["%.6e"] * FEATURE_COUNT)  # as openSMILE writes numbers
    with (directory / "table.csv").open("w") as file:
        print("subject", "emotion", *(f"x{index}" for index in range(FEATURE_COUNT)), sep=",", file=file)
        for index in range(ROW_COUNT):
            label = rng.integers(CLASS_COUNT)
            values = row_format % tuple(rng.normal(0.02 * label, 1, FEATURE_COUNT).tolist())
            print(f"s{index % SUBJECT_COUNT}", f"c{label}", values, sep=",", file=file)
    (directory / "study.yaml").write_text(CONFIG)


def measure_study(directory: Path) -> None:
    report_target("file size", (directory / "table.csv").stat().st_size / 1e6, "MB")
    config_path = directory / "study.yaml"
    commands = {
        "reading": (sys.executable, "-c", READ_TABLE, directory / "table.csv"),
        "validate": (*EMORUN, "validate", config_path, "--jobs", 1),
        "run": (*EMORUN, "run", config_path, "--jobs", 1, "--output", directory / "out"),
    }
    for name, arguments in commands.items():
        measurement = measure_process(arguments)
        report_target(f"{name}: CPU time", measurement.cpu_seconds, "s")
        report_target(f"{name}: peak memory", measurement.peak_megabytes, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_study(Path(name))
        measure_study(Path(name))
