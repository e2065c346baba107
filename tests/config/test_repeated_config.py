"""The config that run.json records runs again, with the same results."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from emorun.config.loader import build_config, load_config
from emorun.core.errors import InputError
from tests.factories.batch import invoke_cli, read_files, write_config
from tests.factories.paths import FIXTURES, RUN_NAMES
from tests.factories.sources import write_recordings_config, write_speech_config

TABLE_SETTINGS = {
    "models": {"knn": None, "svm": {"param_grid": {"gamma": [1e-5, "scale"], "class_weight": [None]}}},
    "feature_selection": ["none", "sfs"],
    "max_features": 1,
    "cv": {"subject": {"n_splits": 2}},
}
SOURCES = {
    "table": ("run", lambda: write_config(Path("study.yaml"), **TABLE_SETTINGS)),
    "table with defaults": ("run", lambda: write_config(Path("study.yaml"), models=None, cv=None)),
    "speaker-dependent": ("audio-select", lambda: write_speech_config(Path())),
    "fewer speakers than the default folds": (
        "audio-select",
        lambda: write_speech_config(Path(), evaluation="speaker-independent"),
    ),
    "speech features": ("extract", lambda: write_speech_config(Path())),
    "recordings": ("extract", lambda: write_recordings_config(Path())),
}


def read_metadata(directory):
    return json.loads(Path(directory, "run.json").read_bytes())


@pytest.mark.parametrize("source", SOURCES)
def test_copied_config_is_the_same_run(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    command, write_source = SOURCES[source]
    invoke_cli(f"{command} {write_source()} -o first -j 1")
    metadata = read_metadata("first")
    Path("copies").mkdir()
    Path("copies/config.json").write_text(json.dumps(metadata["config"], indent=2))
    Path("copies/config.yaml").write_text(yaml.safe_dump(metadata["config"], sort_keys=False))
    paths = map(Path, ("copies/config.json", "copies/config.yaml", "first/run.json"))
    assert [load_config(path).model_dump(mode="json") for path in paths] == 3 * [metadata["config"]]
    invoke_cli(f"{command} copies/config.json -o second -j 1")
    assert read_metadata("second")["run_id"] == metadata["run_id"]
    assert read_files(Path("second")) == read_files(Path("first"))


@pytest.mark.parametrize("run_name", RUN_NAMES)
def test_config_of_format_1_runs_again(tmp_path, monkeypatch, run_name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FIXTURES / "inputs", "inputs")
    original = read_metadata(FIXTURES / run_name)
    Path("config.yaml").write_text(json.dumps(original["config"]))
    invoke_cli("run config.yaml -o out -j 1")
    assert read_metadata("out")["classes"] == original["classes"]


def test_json_escapes_keep_their_characters(tmp_path):
    config = build_config({"data": {"path": tmp_path / "µ.csv", "label_map": {"😀": ["😀", "é"]}}})
    (tmp_path / "config.json").write_text(json.dumps(config.model_dump(mode="json")))
    assert load_config(tmp_path / "config.json") == config


def test_error_in_run_json_names_its_line(tmp_path):
    metadata = {"format_version": 2, "run_id": "a", "config": {"seed": "many", "data": {"path": "t.csv"}}}
    (tmp_path / "run.json").write_text(json.dumps(metadata, indent=2))
    with pytest.raises(InputError, match="line 5: seed"):
        load_config(tmp_path / "run.json")
