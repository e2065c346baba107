"""A registry entry is all that the rest of the package needs of a model."""

import shutil
from dataclasses import replace

import pytest

import emorun
from emorun.models.registry import MODELS
from tests.factories.paths import PROJECT_DIRECTORY
from tests.factories.results import get_best_row
from tests.factories.tables import simulate_table


def test_a_new_entry_runs_trains_and_predicts(monkeypatch, tmp_path):
    monkeypatch.setitem(
        MODELS, "voter", replace(MODELS["knn"], name="voter", description="a vote of {} rows")
    )
    frame, settings = simulate_table(effect=1), {"cv": ["subject"], "jobs": 1}
    expected = emorun.run_experiment(frame, models={"knn": {"nodes": [3, 5]}}, **settings)
    settings["models"] = {"voter": {"nodes": [3, 5]}}
    tables = emorun.run_experiment(frame, output=tmp_path / "run", **settings)
    assert get_best_row(tables["accuracy"])["score"] == get_best_row(expected["accuracy"])["score"]
    assert "a vote of 3, 5 rows" in (tmp_path / "run/methods.md").read_text("utf-8")
    assert (tmp_path / "run/figures/nodes.svg").exists()
    emorun.train_model(frame, **settings).save(tmp_path / "model")
    assert (emorun.load_model(tmp_path / "model").predict(frame)["y_pred"] == frame["emotion"]).mean() > 0.5


@pytest.mark.parametrize("name", ["ridge", "logistic"])
def test_a_stored_estimator_opens_after_its_name_became_a_compiled_model(monkeypatch, tmp_path, name):
    path = shutil.copy(PROJECT_DIRECTORY / f"tests/formats/version_1/models/{name}.emorun", tmp_path)
    monkeypatch.setitem(MODELS, name, replace(MODELS["lda"], name=name))
    assert type(emorun.load_model(path).classifier).__name__ == "FittedExternal"
