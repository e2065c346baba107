"""The physiology study: speed-up, memory, parallel efficiency, compilation and permutations."""

import tempfile
from pathlib import Path

from benchmarks.measurement import EMORUN, measure_process, report_target
from benchmarks.workloads import PAPER_GRID, compare_with_loop, create_config, measure_run, simulate_table


def measure_step_1() -> None:
    with create_config("<synthetic>", PAPER_GRID) as path:
        run = compare_with_loop("step 1, synthetic study", path, n_samples=18, at_least=150)
        report_target("step 1: peak memory", run.peak_megabytes, "MB", at_most=600)
        report_target(
            "step 1: two jobs against one",
            run.wall_seconds / measure_run(path, 2).wall_seconds,
            "x",
            at_least=1.8,
        )
    with create_config(simulate_table(34, 14), PAPER_GRID) as path:
        compare_with_loop("step 1, another 204 x 14 table", path, n_samples=18, at_least=150)


def measure_whole_study() -> None:
    with tempfile.TemporaryDirectory() as directory:
        study = measure_process([*EMORUN, "reproduce", "kolodyazhniy", "--jobs", 1, "--output", directory])
        report = measure_process([*EMORUN, "report", directory])
    report_target("whole study, with nested tuning and complete cases", study.cpu_seconds, "s")
    report_target("whole study: peak memory", study.peak_megabytes, "MB", at_most=600)
    share = report.cpu_seconds / (study.cpu_seconds - report.cpu_seconds)
    report_target("whole study: added by statistics and report", 100 * share, "%", at_most=10)


def measure_compilation() -> None:
    settings = {"models": PAPER_GRID["models"], "cv": ["stimulus"], "tuning": "non-nested"}
    with create_config("<synthetic>", settings) as path:
        command = [*EMORUN, "run", path, "--jobs", 1, "--output", Path(path.parent, "cold")]
        cold = measure_process(command, {"NUMBA_CACHE_DIR": str(path.with_name("cache"))})
    report_target("first run of all five models, compilation included", cold.wall_seconds, "s", at_most=45)


def measure_permutations() -> None:
    settings = {"models": ["lda"], "cv": ["subject"], "feature_selection": ["sfs"], "n_permutations": 999}
    with create_config("<synthetic>", settings) as path:
        run = compare_with_loop("999 permutations of LDA with SFS", path, n_samples=34)
    report_target("999 permutations of LDA with SFS", run.cpu_seconds, "s", at_most=60)


if __name__ == "__main__":
    measure_step_1()
    measure_whole_study()
    measure_compilation()
    measure_permutations()
