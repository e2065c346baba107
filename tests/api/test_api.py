"""`run_experiment`, `load_results`, the lazy public names, and the examples of docs/api.md."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import emorun
from tests.factories.configs import write_table_study
from tests.factories.paths import PROJECT_DIRECTORY
from tests.factories.tables import make_trials

SETTINGS = {"models": ["lda"], "cv": ["subject"]}


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table_study(tmp_path, make_trials())


def test_every_kind_of_source_gives_the_same_tables_and_no_file(tmp_path):
    frame = make_trials()
    expected = emorun.run_experiment("study.yaml")
    for tables in (
        emorun.run_experiment({"data": {"path": "trials.csv"}, **SETTINGS}),
        emorun.run_experiment(frame, **SETTINGS),
        emorun.run_experiment(frame, SETTINGS),
        emorun.run_experiment(frame, tmp_path / "study.yaml"),
    ):
        assert tables.keys() == expected.keys()
        for name in ("accuracy", "predictions"):
            assert_frame_equal(tables[name], expected[name])
    assert_frame_equal(frame, make_trials())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["study.yaml", "trials.csv"]


def test_settings_replace_top_level_keys_and_merge_into_data():
    tables = emorun.run_experiment("study.yaml", models="qda", data={"feature_columns": ["HR"]})
    assert list(tables["accuracy"]["model"]) == ["qda", "best"]
    assert set(tables["selected_features"]["feature"]) == {"HR"}


def test_loaded_results_equal_the_returned_and_the_written_ones():
    tables = emorun.run_experiment("study.yaml", output="run")
    loaded = emorun.load_results("run")
    assert loaded.keys() == tables.keys()
    for name, table in tables.items():
        assert_frame_equal(loaded[name], table)
    assert list(pd.read_csv("run/accuracy.csv")["accuracy"]) == pytest.approx(
        list(tables["accuracy"]["accuracy"])
    )
    with pytest.raises(emorun.InputError, match="different run"):
        emorun.run_experiment("study.yaml", output="run", seed=1)
    with pytest.raises(emorun.InputError, match=r"fold_results\.npz not found"):
        emorun.load_results(".")


@pytest.mark.parametrize("function", [emorun.run_experiment, emorun.train_model])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"modles": "lda"}, "Did you mean 'models'"),
        ({"jobs": 0}, "jobs=0"),
        ({"config": {}}, "Pass one config"),
    ],
)
def test_invalid_arguments_are_refused(function, arguments, message):
    with pytest.raises(emorun.InputError, match=message):
        function("study.yaml", **arguments)


def test_public_names_are_listed_and_resolve():
    assert all(getattr(emorun, name).__name__ == name for name in emorun.__all__)
    assert set(emorun.__all__) <= set(dir(emorun))
    assert not hasattr(emorun, "absent")


def test_built_in_models_train_and_predict_without_scikit_learn():
    code = (
        "import sys, emorun; assert 'numpy' not in sys.modules; "
        "emorun.train_model('study.yaml').save('model'); emorun.load_model('model').predict('trials.csv'); "
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_documented_examples_run():
    text = (PROJECT_DIRECTORY / "docs" / "api.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(examples) >= 5
    namespace = {}
    for example in examples:
        exec(example, namespace)
    assert namespace["search"].best_score_ > 0.45
    assert all(name in text for name in emorun.__all__)


def test_row_numbers_are_positions_in_a_frame_with_an_empty_row():
    frame = make_trials()
    frame = frame.reindex([0, -1, *frame.index[1:]])
    predictions = emorun.run_experiment(frame, jobs=1, **SETTINGS)["predictions"]
    assert list(frame["emotion"].iloc[predictions["row_number"] - 1]) == list(predictions["y_true"])


def test_ranges_and_arrays_stand_for_lists():
    frame, settings = make_trials(), {"cv": "subject", "feature_selection": "none", "jobs": 1}
    expected = emorun.run_experiment(
        frame, {"models": {"knn": {"nodes": [3, 4]}}}, data={"feature_columns": ["HR", "SCL"]}, **settings
    )
    for nodes in (range(3, 5), np.arange(3, 5)):
        data = {"feature_columns": pd.Index(["HR", "SCL"])}
        tables = emorun.run_experiment(frame, {"models": {"knn": {"nodes": nodes}}}, data=data, **settings)
        assert_frame_equal(tables["cv_results"], expected["cv_results"])


@pytest.mark.parametrize("function", ["run_experiment", "train_model"])
def test_arguments_of_another_type_are_refused(function):
    with pytest.raises(emorun.InputError, match="ndarray is not a config"):
        getattr(emorun, function)(np.zeros((4, 2)))
    with pytest.raises(emorun.InputError, match="jobs='2' is not a number"):
        getattr(emorun, function)("study.yaml", jobs="2")
