"""The `train` and `predict` commands."""

import re
from pathlib import Path

import pandas as pd
import pytest

from emorun import InputError
from tests.factories.cli import invoke_command, run_cli
from tests.factories.configs import write_speech_study, write_table_study
from tests.factories.paths import PROJECT_DIRECTORY
from tests.factories.tables import make_trials


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table_study(tmp_path, make_trials().replace("fear", "=fear"))
    make_trials(seed=1).drop(columns="emotion").to_csv("new.csv", index=False)


def test_a_model_outlives_its_training_files():
    assert (
        "Nested cross-validation (subject): balanced accuracy"
        in invoke_command("train study.yaml -o m").stdout
    )
    Path("trials.csv").unlink()
    Path("study.yaml").unlink()
    process = run_cli("predict", "m", "new.csv", "--output", "out/y.csv", "--threshold", "0.7")
    table = pd.read_csv("out/y.csv", dtype={"subject": str})
    assert f"{table['rejected'].sum()} rejected" in process.stdout
    assert list(table["y_pred"].isna()) == list(table["confidence"] < 0.7)
    assert set(table["y_pred"].dropna()) == {"sad", "'=fear", "calm"}
    assert table["subject"][0] == "000"
    process = run_cli("predict", "new.csv", "new.csv", "-o", "y.csv", expected_status=2)
    assert "new.csv: damaged, or not an emorun file" in process.stderr


def test_outputs_are_replaced_only_on_request_and_inputs_never():
    invoke_command("train study.yaml -o m")
    invoke_command("predict m new.csv -o y.csv")
    contents = {path: path.read_bytes() for path in Path().iterdir()}
    for command, message in [
        ("train study.yaml -o m --set models=qda", "pass --overwrite"),
        ("train study.yaml -o trials.csv --overwrite", "is an input"),
        ("train study.yaml -o study.yaml --overwrite", "is an input"),
        ("train study.yaml -o .", "is a directory"),
        ("train study.yaml -o trials.csv/m", "not a writable directory"),
        ("predict m new.csv -o y.csv --threshold 1", "pass --overwrite"),
        ("predict m new.csv -o new.csv --overwrite", "is an input"),
        ("predict m new.csv -o m --overwrite", "is an input"),
        ("predict m study.yaml -o y.csv --overwrite", "study.yaml"),
    ]:
        with pytest.raises(InputError, match=message):
            invoke_command(command)
    assert {path: path.read_bytes() for path in Path().iterdir()} == contents
    invoke_command("train study.yaml -o m --set models=qda --overwrite")
    assert "Model: qda" in invoke_command("predict m new.csv -o y.csv --overwrite").stderr
    assert Path("y.csv").read_bytes() != contents[Path("y.csv")]


def test_training_names_the_trust_option_before_it_evaluates():
    import_path = "tests.factories.classifiers.ThirdPartyClassifier"
    messages = invoke_command(
        f"train study.yaml -o m --set 'models={{own: {{estimator: {import_path}}}}}'"
    ).stderr
    assert messages.index(f"--trust {import_path}") < messages.index("Fitting")
    assert "Rows: 60" in invoke_command(f"predict m new.csv -o y.csv --trust {import_path}").stdout


def test_documented_commands_run():
    write_speech_study(Path())
    text = (PROJECT_DIRECTORY / "docs" / "train-predict.md").read_text(encoding="utf-8")
    commands = re.findall(r"^emorun (.*)", text, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        invoke_command(command)
        assert Path(re.search(r"--output (\S+)", command)[1]).is_file()


def test_workbook_suffix_is_refused_for_predictions():
    with pytest.raises(InputError, match="written as CSV"):
        invoke_command("predict m new.csv -o y.xlsx")
