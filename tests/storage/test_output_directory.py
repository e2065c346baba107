"""What a run may replace, what it leaves behind, and how it treats damaged files."""

import errno
import os
import shutil

import numpy as np
import pytest

import emorun
from emorun.core.archive import compute_digest
from emorun.core.errors import InputError
from emorun.core.files import TEMPORARY_SUFFIX, open_atomic
from emorun.storage import metadata
from emorun.storage.directory import lock_directory
from emorun.storage.protection import InputFiles
from emorun.workflows.run import runner
from tests.factories.batch import make_centroid_model, read_files, write_config

FAILING_MODELS = {"centroid": make_centroid_model(failure=["raise"])}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    directory = tmp_path_factory.mktemp("original")
    emorun.run_experiment(write_config(directory / "study.yaml"), output=directory / "out")
    return directory


@pytest.fixture
def finished(original, tmp_path):
    """A copy of a finished output directory, beside its config and data."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def run_study(directory, **options):
    return emorun.run_experiment(directory.parent / "study.yaml", output=directory, **options)


def test_finished_run_is_reused_and_temporary_files_are_deleted(finished, monkeypatch):
    expected = read_files(finished, "*")
    (finished / ".emorun" / f".left{TEMPORARY_SUFFIX}").write_text("partial")
    (finished / "accuracy.csv").unlink()
    monkeypatch.delattr(runner, "evaluate_experiment")
    run_study(finished)
    assert read_files(finished, "*").keys() == expected.keys()
    assert (finished / "accuracy.csv").read_bytes() == expected["accuracy.csv"]


@pytest.mark.parametrize("change", ["config", "data", "source"])
def test_different_run_is_refused_and_changes_nothing(finished, monkeypatch, change):
    expected = read_files(finished, "*")
    table_path = finished.parent / "trials.csv"
    if change == "data":
        table_path.write_text(table_path.read_text() + "1")
    if change == "source":
        monkeypatch.setattr(metadata, "compute_source_digest", lambda: "other")
    with pytest.raises(InputError, match="--overwrite"):
        run_study(finished, seed=int(change == "config"))
    assert read_files(finished, "*") == expected


def test_overwrite_keeps_finished_results_if_the_run_fails(finished):
    expected = read_files(finished, "*")
    with pytest.raises(InputError, match="Every candidate failed"):
        run_study(finished, models=FAILING_MODELS, overwrite=True)
    assert read_files(finished, "*") == expected


def test_overwrite_keeps_finished_results_if_the_disk_is_full(finished, monkeypatch):
    def fail_sync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    expected = read_files(finished)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_sync)
        with pytest.raises(OSError, match=r"fold_results\.npz"):
            run_study(finished, cv="stimulus", overwrite=True)
    assert read_files(finished) == expected
    assert set(run_study(finished, cv="stimulus", overwrite=True)["accuracy"]["cv"]) == {"stimulus"}
    assert not (finished / ".emorun/checkpoints").exists()


def test_invalid_run_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="Every candidate failed"):
        emorun.run_experiment(
            write_config(tmp_path / "study.yaml", models=FAILING_MODELS), output=tmp_path / "new/out"
        )
    assert not (tmp_path / "new").exists()


def test_overwrite_deletes_only_what_emorun_wrote(tmp_path):
    output = tmp_path / "out"
    with lock_directory(output) as directory:
        directory.assign_run("first", False, [], InputFiles())
        for name in ("a.csv", "linked.csv", "figures/a.svg", "complete_case/a.csv", "old/a.csv"):
            directory.write_text(name, "first")
    (output / "linked.csv").unlink()
    (output / "linked.csv").symlink_to(tmp_path / "target")
    user_names = ["notes.txt", "figures/mine.svg", "complete_case/mine.csv", "linked.csv"]
    for name in user_names:
        (output / name).write_text("mine")
    with lock_directory(output) as directory:
        directory.assign_run("second", True, ["b.csv"], InputFiles())
        directory.write_text("b.csv", "second")
    assert read_files(output, "*.???") == dict.fromkeys(user_names, b"mine") | {"b.csv": b"second"}
    assert not (output / "old").exists()


@pytest.mark.parametrize(
    "name", ["accuracy.csv", "run.json", "figures", "complete_case/accuracy.csv", ".emorun"]
)
@pytest.mark.parametrize("is_symlink", [False, True])
def test_users_file_is_refused_before_fitting(tmp_path, monkeypatch, name, is_symlink):
    write_config(tmp_path / "study.yaml", complete_case_analysis=True)
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    path.symlink_to(tmp_path / "absent") if is_symlink else path.write_text("{}")
    expected_paths = sorted(tmp_path.rglob("*"))
    monkeypatch.delattr(runner, "evaluate_experiment")
    with pytest.raises(InputError, match="Move it"):
        run_study(tmp_path / "out", overwrite=True)
    assert sorted(tmp_path.rglob("*")) == expected_paths


def test_output_directory_can_be_a_symlink(finished):
    (finished.parent / "link").symlink_to(finished)
    run_study(finished.parent / "link", cv="stimulus", overwrite=True)
    assert b"\nstimulus," in (finished / "accuracy.csv").read_bytes()


@pytest.mark.parametrize(
    "content", [None, b"", b"\xff\0", b"[]", b'{"run_id": "x", "files": [], "checksum": ""}']
)
def test_damaged_state_file_is_recovered_from_run_json(finished, content):
    with lock_directory(finished) as directory:
        expected = directory.run_id, directory.checksums
    state_path = finished / ".emorun/state.json"
    state_path.unlink() if content is None else state_path.write_bytes(content)
    with lock_directory(finished) as directory:
        assert (directory.run_id, directory.checksums) == expected


def test_damaged_fold_results_are_computed_again(finished):
    expected = read_files(finished)
    (finished / "fold_results.npz").write_bytes((finished / "fold_results.npz").read_bytes()[:-50])
    with pytest.raises(InputError, match="damaged"):
        runner.rebuild_outputs(finished)
    run_study(finished)
    assert read_files(finished) == expected


def test_no_changed_byte_of_fold_results_gives_a_wrong_result(finished):
    path, rng = finished / "fold_results.npz", np.random.default_rng(0)
    content, expected = path.read_bytes(), compute_digest(runner.load_run(finished))
    digests = []
    for offset in rng.choice(len(content), 300, replace=False):
        path.write_bytes(
            content[:offset] + bytes([content[offset] ^ 1 << rng.integers(8)]) + content[offset + 1 :]
        )
        try:
            digests.append(compute_digest(runner.load_run(finished)))
        except InputError:
            digests.append("refused")
    assert set(digests) == {expected, "refused"}


def test_report_is_rebuilt_from_fold_results_alone(finished, tmp_path):
    (tmp_path / "copy").mkdir()
    shutil.copy(finished / "fold_results.npz", tmp_path / "copy")
    runner.rebuild_outputs(tmp_path / "copy")
    assert read_files(tmp_path / "copy") == read_files(finished)


def test_atomic_write_reaches_the_disk_before_it_replaces_the_file(tmp_path, monkeypatch):
    path, contents_at_sync = tmp_path / "file", []
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", lambda descriptor: contents_at_sync.append(path.read_text()))
    with open_atomic(path) as file:
        file.write(b"new")
    assert contents_at_sync == ["old", "new"]
    assert list(tmp_path.iterdir()) == [path]
