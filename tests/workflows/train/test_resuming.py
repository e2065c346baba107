"""`emorun train` resumes after its process is killed."""

import signal

import pytest

from tests.factories.batch import finish_process, invoke_cli, start_python, write_config
from tests.factories.configs import write_speech_study

# Runs the command, and kills it once it has stored one task of the stage `sys.argv[1]`.
KILL_SCRIPT = """
import signal, sys
from emorun.cli.main import main
from emorun.engine.checkpoints import Checkpoints

last_stage, save_result = sys.argv.pop(1), Checkpoints.save_result

def save_and_kill(self, stage, index, result):
    save_result(self, stage, index, result)
    if stage == last_stage:
        signal.raise_signal(signal.SIGKILL)

Checkpoints.save_result = save_and_kill
main()
"""


def write_table_study(directory):
    return write_config(directory / "study.yaml", models=["lda", "qda"], cv={"subject": {"n_splits": 3}})


def kill_training(config_path, model_path, stage):
    with start_python("-c", KILL_SCRIPT, stage, "train", config_path, "-o", model_path, "-j", 1) as process:
        finish_process(process, -signal.SIGKILL)
    assert not model_path.exists()


def train_model(config_path, model_path):
    return invoke_cli(f"train {config_path} -o {model_path} -j 1")


@pytest.mark.parametrize(
    ("write_study", "stages"),
    [
        (write_table_study, ["Fitting", "Tuning on all rows"]),
        (write_speech_study, ["Speech features", "Tuning", "Fitting"]),
    ],
)
def test_killed_training_resumes_and_gives_the_same_model(tmp_path, write_study, stages):
    config_path, output_directory = write_study(tmp_path), tmp_path / "models"
    kill_training(config_path, output_directory / "resumed", stages[-1])
    messages = train_model(config_path, output_directory / "resumed")
    assert all(f"{stage}: resuming after" in messages for stage in stages)
    assert f"{stages[-1]}: resuming after 1 of" in messages
    assert "resuming" not in train_model(config_path, output_directory / "expected")
    assert (output_directory / "resumed").read_bytes() == (output_directory / "expected").read_bytes()
    assert {path.name for path in output_directory.iterdir()} == {"expected", "resumed"}


def test_training_on_changed_data_reuses_nothing(tmp_path):
    config_path, table_path = write_table_study(tmp_path), tmp_path / "trials.csv"
    kill_training(config_path, tmp_path / "model", "Fitting")
    table_path.write_text(table_path.read_text().replace("calm", "rest"))
    assert "resuming" not in train_model(config_path, tmp_path / "model")
    assert {path.name for path in tmp_path.iterdir()} == {"study.yaml", "trials.csv", "model"}
