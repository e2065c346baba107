"""The entry points of a speech experiment, its worker processes and its imports."""

import pytest

from emorun import run_experiment
from emorun.engine import executor
from tests.factories.cli import run_cli
from tests.factories.corpora import write_corpus


@pytest.fixture(scope="module")
def manifest_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpus")
    return write_corpus(directory, n_speakers=2, n_files=3, labels=("a", "b", "c"), effect=0.3, seconds=0.4)


def read_csv_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.csv")}


def test_worker_processes_write_identical_csv_files(manifest_path, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "MIN_PARALLEL_SECONDS", 0)  # dispatch even short stages to workers
    config = {"audio": {"path": manifest_path}, "reduction_rates": 0.5, "write_selected_frames": True}
    for jobs in (1, 2):
        run_experiment(config, jobs=jobs, output=tmp_path / str(jobs))
    expected = read_csv_files(tmp_path / "1")
    assert "selected_frames.csv" in expected
    assert read_csv_files(tmp_path / "2") == expected


def test_run_adds_the_controls_and_imports_no_scikit_learn(manifest_path, tmp_path):
    config_path = tmp_path / "speech.yaml"
    config_path.write_text(
        f"audio:\n  path: {manifest_path}\ninstance_selection: [confidence]\nreduction_rates: [0.5]\n"
    )
    process = run_cli("run", config_path, "-o", tmp_path / "output", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(f"\n{name} " in process.stdout for name in ("none", "confidence 0.5", "random 0.5"))
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numba" in modules
    assert "sklearn" not in modules
