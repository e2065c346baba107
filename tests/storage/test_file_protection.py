"""No command deletes or replaces its input, or a generated file that the user changed."""

import hashlib
import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import emorun
from emorun.cli.batch import run_batch
from emorun.core.errors import InputError
from emorun.datasets.speech import public
from emorun.engine.executor import Engine
from emorun.storage.directory import lock_directory
from emorun.storage.protection import InputFiles
from emorun.workflows.run import runner
from tests.factories.batch import invoke_cli, read_files, write_config
from tests.factories.corpora import MEMBERS, make_archive
from tests.factories.paths import FIXTURES
from tests.factories.sources import EVENT_HEADER, write_recordings_config, write_speech_config

EDITED = b"An edited paragraph."


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("original")
    emorun.run_experiment(write_config(directory / "study.yaml"), output=directory / "out", jobs=1)
    invoke_cli(f"extract {write_recordings_config(directory)} -o {directory / 'features'} -j 1")
    return directory


@pytest.fixture(autouse=True)
def study_directory(original, tmp_path, monkeypatch):
    """A table with its run in `out`, and recordings with their extraction in `features`."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "study"))


def list_kept_files():
    return sorted(name for name in read_files(Path(), "*") if "edited" in name or "previous" in name)


def assert_refused(command):
    expected = read_files(Path(), "*")
    with pytest.raises(InputError, match="is an input"):
        invoke_cli(command)
    assert read_files(Path(), "*") == expected


@pytest.mark.parametrize("option", ["", "--overwrite"])
@pytest.mark.parametrize("has_state", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        "run features/config.yaml -o features",
        "run features/config.yaml -o link",
        "run link/config.yaml -o out/../features",
        "run features/config.yaml --set data.path=../copy.csv -o features",
        "run study.yaml --set data.path=link.csv -o features",
        "reproduce kolodyazhniy --data features/trials.csv -o features --set models=lda --set cv=subject",
        "run out/run.json -o out",
    ],
)
def test_input_in_the_output_directory_is_refused_before_fitting(monkeypatch, command, has_state, option):
    Path("link").symlink_to("features")
    Path("link.csv").symlink_to("features/trials.csv")
    shutil.copy("features/trials.csv", "copy.csv")
    if not has_state:
        shutil.rmtree("features/.emorun")
    monkeypatch.delattr(runner, "evaluate_experiment")
    assert_refused(f"{command} -j 1 {option}")


def test_api_refuses_its_config_and_its_table():
    for source in ("features/config.yaml", {"data": {"path": "features/trials.csv"}, "models": "lda"}):
        with pytest.raises(InputError, match="is an input"):
            emorun.run_experiment(source, output="features", overwrite=True)


def test_file_that_an_event_table_lists_is_refused():
    shutil.copy("s0.csv", "out/accuracy.csv")
    Path("events.csv").write_text(f"{EVENT_HEADER}\nout/accuracy.csv,1,calm,0,30")
    assert_refused("extract recordings.yaml -o out --overwrite -j 1")


def test_report_refuses_to_replace_the_table_of_its_run():
    invoke_cli("run features/config.yaml -o second -j 1")
    assert_refused("report second -o features --overwrite")


def test_input_beside_the_results_is_accepted():
    invoke_cli("run study.yaml -o . -j 1")
    invoke_cli("run study.yaml -o . -j 1 --set seed=1 --overwrite")
    assert json.loads(Path("run.json").read_text())["config"]["seed"] == 1
    assert not list_kept_files()


def test_batch_does_not_replace_the_input_of_another_config(capsys):
    invoke_cli("run study.yaml -j 1")
    [path] = Path("results").glob("*/predictions.csv")
    shutil.copy("trials.csv", path)
    write_config(Path("other.yaml"), data={"path": str(path)})
    assert run_batch([Path("study.yaml"), Path("other.yaml")], (), Engine(1), None, False) == 1
    assert "1 finished, 1 failed" in capsys.readouterr().out
    assert path.read_bytes() == Path("trials.csv").read_bytes()


@pytest.mark.parametrize("has_state", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        "report out",
        "run study.yaml -o out -j 1",
        "run study.yaml -o out -j 1 --overwrite",
        "run study.yaml -o out -j 1 --overwrite --set seed=1",
        "extract recordings.yaml -o out -j 1 --overwrite",
    ],
)
def test_changed_files_are_kept_under_new_names(command, has_state):
    if not has_state:
        shutil.rmtree("out/.emorun")
    metadata = Path("out/run.json").read_bytes().replace(b'"study"', b'"renamed"')
    contents = {"figures/scores.svg": EDITED, "methods.md": EDITED, "run.json": metadata}
    for name, content in contents.items():
        Path("out", name).write_bytes(content)
    assert "methods.md was changed, so it is kept as methods.edited.md" in invoke_cli(command)
    expected = {name.replace(".", ".edited."): content for name, content in contents.items()}
    assert read_files(Path("out"), "*.edited*") == expected
    assert "extract" in command or Path("out/methods.md").read_text(encoding="utf-8").startswith("# Methods")
    assert "kept" not in invoke_cli(command)
    assert len(list_kept_files()) == 3


def test_each_edit_is_kept_and_the_api_logs_it(caplog):
    for text in ("first", "second"):
        Path("out/methods.md").write_text(text)
        emorun.run_experiment("study.yaml", output="out")
    assert read_files(Path("out"), "methods.*.md") == {
        "methods.edited.md": b"first",
        "methods.edited-2.md": b"second",
    }
    assert "methods.edited-2.md" in caplog.text


def test_unchanged_copy_without_state_keeps_nothing():
    shutil.rmtree("out/.emorun")
    invoke_cli("run study.yaml -o out -j 1 --overwrite --set seed=1")
    assert not list_kept_files()


def test_extraction_keeps_an_edited_config_and_table():
    for name in ("config.yaml", "trials.csv"):
        Path("features", name).write_bytes(EDITED)
    invoke_cli("extract recordings.yaml -o features -j 1")
    assert Path("features/config.yaml").read_bytes() == EDITED
    invoke_cli("extract recordings.yaml -o features -j 1 --overwrite")
    assert read_files(Path("features"), "*.edited*") == {
        "config.edited.yaml": EDITED,
        "trials.edited.csv": EDITED,
    }


@pytest.mark.parametrize("has_state", [True, False])
@pytest.mark.parametrize("command", ["report old", "run study.yaml -o old -j 1 --overwrite"])
def test_format_1_directory_loses_no_content(command, has_state):
    ignore = None if has_state else shutil.ignore_patterns(".emorun")
    directory = shutil.copytree(FIXTURES / "table_run", Path("old"), ignore=ignore)
    (directory / "methods.md").write_bytes(EDITED)
    before = {name: content for name, content in read_files(directory, "*").items() if ".emorun" not in name}
    assert "old/previous" in invoke_cli(command)
    after = read_files(directory, "*")
    assert after["previous/methods.md"] == EDITED
    for name, content in before.items():
        assert content in (after.get(name), after.get(f"previous/{name}")), name
    assert "kept" not in invoke_cli(command)


_NAMES = st.sampled_from(["a.csv", "b.md", "figures/c.svg"])


@given(st.lists(st.tuples(st.sampled_from("xy"), st.sets(_NAMES, min_size=1), st.sets(_NAMES)), max_size=6))
def test_any_sequence_of_runs_keeps_exactly_the_edits(tmp_path_factory, steps):
    path, edits = tmp_path_factory.mktemp("sequence"), set()
    for index, (run_id, written_names, edited_names) in enumerate(steps):
        with lock_directory(path) as directory:
            directory.assign_run(run_id, True, [], InputFiles())
            for name in sorted(written_names):
                directory.write_text(name, f"generated {index}")
        for name in edited_names & written_names:
            (path / name).write_text(f"edit {index} of {name}")
            edits.add(f"edit {index} of {name}")
    files = {item.name: item.read_text() for item in path.rglob("*.*") if item.is_file()}
    assert {text for text in files.values() if text.startswith("edit")} == edits
    assert {text for name, text in files.items() if "edited" in name} <= edits


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("init trials.csv --set seed={}", "new.yaml"),
        ("train study.yaml -j 1 --set seed={}", "new.emorun"),
        ("predict model trials.csv --threshold {}", "new.csv"),
    ],
)
def test_single_file_is_kept_unless_emorun_wrote_it_so(command, name):
    invoke_cli("train study.yaml -j 1 -o model")
    path, command = Path(name), f"{command} -o {name} --overwrite"
    path.write_text("unknown")
    assert "may hold your changes" in invoke_cli(command.format(0))
    assert "kept" not in invoke_cli(command.format(1))
    path.write_bytes(EDITED)
    assert "was changed" in invoke_cli(command.format(1))
    assert path.read_bytes() != EDITED
    assert read_files(Path(), "new.*.*") == {
        f"new.previous{path.suffix}": b"unknown",
        f"new.edited{path.suffix}": EDITED,
    }


def test_fetch_restores_changed_files_and_keeps_them(monkeypatch):
    archive = make_archive(MEMBERS["emodb"])
    Path("emodb.zip").write_bytes(archive)
    checksum = f"md5:{hashlib.md5(archive).hexdigest()}"
    monkeypatch.setattr(public, "CORPORA", [replace(public.get_corpus("emodb"), checksum=checksum)])
    command = "datasets fetch emodb --archive emodb.zip -o corpus"
    invoke_cli(command)
    expected = read_files(Path("corpus"), "*")
    for name in ("manifest.csv", "wav/03a01Wa.wav"):
        Path("corpus", name).write_bytes(EDITED)
        expected[name.replace(".", ".edited.")] = EDITED
    assert "manifest.edited.csv" in invoke_cli(f"{command} --overwrite")
    assert read_files(Path("corpus"), "*") == expected


def test_resumed_run_keeps_a_file_edited_during_the_interruption(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("emorun.report.page.render_page", interrupt)
        with pytest.raises(KeyboardInterrupt):
            emorun.run_experiment("study.yaml", output="new", jobs=1)
    Path("new/methods.md").write_bytes(EDITED)
    emorun.run_experiment("study.yaml", output="new", jobs=1)
    assert list_kept_files() == ["new/methods.edited.md"]


def test_recordings_of_a_manifest_are_inputs_of_train_and_predict():
    write_speech_config(Path())
    assert_refused("train speech.yaml -j 1 -o wav/3.wav --overwrite")
    for data in ("manifest.csv", "wav"):
        assert_refused(f"predict {FIXTURES}/models/speech.emorun {data} -o wav/3.wav --overwrite")


def test_source_of_an_estimator_is_an_input(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("own_model.py").write_text("from sklearn.svm import SVC")
    assert_refused("train study.yaml --set models.own.estimator=own_model.SVC -o own_model.py --overwrite")


def test_saved_model_replaces_no_input_and_keeps_another_file():
    model = pickle.loads(pickle.dumps(emorun.train_model("study.yaml", jobs=1)))
    for name in ("study.yaml", "trials.csv"):
        with pytest.raises(InputError, match="is an input"):
            model.save(name, overwrite=True)
    Path("notes.txt").write_bytes(EDITED)
    emorun.load_model(FIXTURES / "models/lda.emorun").save("notes.txt", overwrite=True)
    assert Path("notes.previous.txt").read_bytes() == EDITED
