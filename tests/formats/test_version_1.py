"""Results and models of format version 1 open whole."""

import io
import shutil

import pandas as pd
import pytest

import emorun
from emorun.storage.csv_files import write_csv
from tests.factories.cli import run_cli
from tests.factories.paths import FIXTURES, RUN_NAMES

MODEL_NAMES = [
    *("lda", "qda", "knn", "mlp", "rbfn", "svm", "logistic", "shrinkage-lda", "random-forest", "ridge"),
    *("standardized", "intervals", "speech"),
]
MODEL_INPUTS = {"intervals": "new_intervals.csv", "speech": "a.flac"}


def read_tables(directory):
    paths = directory.rglob("*.csv")
    return {path.relative_to(directory).with_suffix("").as_posix(): pd.read_csv(path) for path in paths}


def convert_to_stored_form(table):
    file = io.BytesIO()
    write_csv(file, table)
    return pd.read_csv(io.BytesIO(file.getvalue()))


def assert_contains_table(actual, expected, name=""):
    """`actual` may have further columns."""
    pd.testing.assert_frame_equal(actual[expected.columns], expected, rtol=1e-4, atol=1e-6, obj=name)


def drop_inference(table):
    """Intervals and the corrected t-test are derived from the stored predictions by the current rules."""
    if "test" in table:
        table = table[table["test"] != "corrected-t"]
    return table.drop(columns=["ci_lower", "ci_upper", "is_primary"], errors="ignore")


def assert_contains_run(tables, run_name):
    expected_tables = read_tables(FIXTURES / run_name)
    assert {"accuracy", "predictions"} <= expected_tables.keys() <= tables.keys()
    if run_name == "speaker_independent_run":
        # Format 1 wrote the means over speakers of these two; they are now pooled.
        expected_tables["summary"] = expected_tables["summary"].drop(columns=["f1_macro", "aurc"])
    for name, expected in expected_tables.items():
        assert_contains_table(drop_inference(tables[name]), drop_inference(expected), name)


@pytest.mark.parametrize("run_name", RUN_NAMES)
def test_load_results_returns_every_stored_table(run_name):
    tables = emorun.load_results(FIXTURES / run_name)
    assert_contains_run({name: convert_to_stored_form(table) for name, table in tables.items()}, run_name)


@pytest.mark.parametrize("run_name", RUN_NAMES)
def test_report_rebuilds_the_directory(run_name, tmp_path):
    directory = shutil.copytree(FIXTURES / run_name, tmp_path / "run")
    run_cli("report", directory)
    assert "<svg" in (directory / "report.html").read_text(encoding="utf-8")
    assert (directory / "fold_results.npz").read_bytes() == (
        FIXTURES / run_name / "fold_results.npz"
    ).read_bytes()

    run_cli("report", directory, "--output", tmp_path / "copy")
    assert_contains_run(read_tables(tmp_path / "copy"), run_name)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_model_predicts_as_it_did(name):
    model = emorun.load_model(FIXTURES / "models" / f"{name}.emorun")
    data = FIXTURES / "inputs" / MODEL_INPUTS.get(name, "new_trials.csv")
    predictions = model.predict(data, threshold=0.6, level="frame" if name == "speech" else None)
    expected = pd.read_csv(FIXTURES / "models" / f"{name}.csv")
    assert_contains_table(convert_to_stored_form(predictions), expected)
    assert 0 < model.score.chance_score < model.score.value <= 1


def test_predict_command_opens_a_model(tmp_path):
    paths = FIXTURES / "models" / "ridge.emorun", FIXTURES / "inputs" / "new_trials.csv"
    run_cli("predict", *paths, "--threshold", 0.6, "--output", tmp_path / "predictions.csv")
    expected = pd.read_csv(FIXTURES / "models" / "ridge.csv")
    assert_contains_table(pd.read_csv(tmp_path / "predictions.csv"), expected)
