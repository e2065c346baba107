"""`emorun run` with several configs."""

import gc
import re

import soundfile

import emorun
from emorun.core.dataset import Dataset
from emorun.engine.executor import Engine
from emorun.storage.protection import InputFiles
from emorun.workflows.run.batch import execute_entry, open_batch_engine, validate_configs
from tests.factories.batch import finish_process, make_centroid_model, read_files, start_python, write_config
from tests.factories.cli import run_cli
from tests.factories.configs import write_speech_study


def test_every_invalid_config_is_listed_and_nothing_runs(tmp_path):
    paths = [
        write_config(tmp_path / "key.yaml", modles=["lda"]),
        write_config(tmp_path / "valid.yaml"),
        write_config(tmp_path / "column.yaml", data={"path": "trials.csv", "label_column": "mood"}),
        tmp_path / "absent.yaml",
    ]
    stderr = run_cli("run", *paths, cwd=tmp_path, expected_status=2).stderr
    for text in ("modles", "mood", "absent.yaml: config file not found", "3 of 4 configs failed validation"):
        assert text in stderr
    assert not (tmp_path / "results").exists()


def test_batch_continues_past_failures_and_separates_equal_names(tmp_path):
    write_config(tmp_path / "one/study.yaml")
    write_config(tmp_path / "two/study.yaml", seed=1)
    write_config(tmp_path / "kill.yaml", models={"centroid": make_centroid_model(failure=["kill"])})
    write_config(tmp_path / "exit.yaml", models={"centroid": make_centroid_model(failure=["exit"])})
    paths = ("one/study.yaml", "exit.yaml", "kill.yaml", "two/study.yaml", "one/study.yaml")
    arguments = ("-m", "emorun", "run", *paths, "-o", "out", "-j", 1)
    with start_python(*arguments, cwd=tmp_path) as process:
        stdout, stderr = finish_process(process, 1)
    assert re.search(
        r"Summary: 2 finished, 2 failed\n"
        r"  one/study.yaml +finished  out/study-\w{8}\n"
        r"  exit.yaml +failed    .*sys.exit.*\n"
        r"  kill.yaml +failed    Fitting: a worker process died.*\n"
        r"  two/study.yaml +finished  out/study-\w{8}\n\Z",
        stdout,
    )
    assert [(path / "accuracy.csv").exists() for path in (tmp_path / "out").iterdir()] == [True, True]
    assert not re.search("[\r\x1b]", stderr)


def test_validation_keeps_no_dataset(tmp_path):
    def count_datasets():
        gc.collect()
        return sum(type(item) is Dataset for item in gc.get_objects())

    paths = [write_config(tmp_path / "valid.yaml"), write_config(tmp_path / "invalid.yaml", min_features=9)]
    expected_count = count_datasets()
    entries = list(validate_configs(paths, [], Engine()))
    assert [entry.error is None for entry in entries] == [True, False]
    assert count_datasets() == expected_count


def test_batch_decodes_each_recording_once(tmp_path):
    first_path, second_path = write_speech_study(tmp_path), tmp_path / "second.yaml"
    second_path.write_text(first_path.read_text() + "seed: 1\n")
    emorun.run_experiment(second_path, output=tmp_path / "expected", jobs=1)
    with open_batch_engine(Engine()) as engine:
        entries = validate_configs([first_path, second_path], [], engine)
        assert next(entries).error is None
        for path in tmp_path.glob("wav/*.wav"):  # a second decoding would find only silence
            samples, sampling_rate = soundfile.read(path)
            soundfile.write(path, 0 * samples, sampling_rate)
        entry = execute_entry(next(entries), engine, tmp_path / "out", False, InputFiles())
    assert entry.error is None
    assert read_files(entry.directory) == read_files(tmp_path / "expected")
