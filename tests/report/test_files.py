"""The files and the terminal output of a run."""

import json
import re

import pandas as pd

from emorun.report.table.presenter import TABLE_NAMES
from tests.factories.cli import run_cli
from tests.factories.paths import PROJECT_DIRECTORY
from tests.factories.tables import simulate_table

CONFIG = "data: {path: trials.csv}\nmodels: [lda, knn]\ncv: [subject]\nn_permutations: 2\n"


def test_a_run_writes_documented_files_that_a_rebuild_reproduces(tmp_path):
    frame = simulate_table(effect=1).replace({"class0": "=1+1", "class1": "[/min]"})
    frame.to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "config.yaml").write_text(CONFIG)
    output = run_cli("run", "config.yaml", "-o", "first", "--jobs", 1, cwd=tmp_path).stdout
    assert "For new subjects and these stimuli, balanced accuracy is" in output
    run_cli("report", "first", "-o", "second", cwd=tmp_path)

    page = (PROJECT_DIRECTORY / "docs/outputs.md").read_text(encoding="utf-8")
    documented_names = {*re.findall(r"`([\w.]+)`", page), "param_nodes"}
    for name in TABLE_NAMES:
        first, second = (tmp_path / directory / f"{name}.csv" for directory in ("first", "second"))
        assert first.read_bytes() == second.read_bytes()
        assert {first.name, *pd.read_csv(first)} <= documented_names
    assert set(json.loads((tmp_path / "first/run.json").read_bytes())) <= documented_names
    assert pd.read_csv(tmp_path / "first/per_class.csv")["class"][:2].tolist() == ["'=1+1", "[/min]"]
