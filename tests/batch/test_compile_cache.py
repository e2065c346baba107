"""Runs on an empty or unwritable cache."""

import os
import shutil
from contextlib import ExitStack

from tests.batch.helpers import finish_process, make_environment, read_files, start_python, write_config
from tests.helpers import PROJECT_DIRECTORY


def test_simultaneous_runs_compile_once_and_write_nothing_to_the_installation(tmp_path):
    installation = tmp_path / "installation"
    shutil.copytree(
        PROJECT_DIRECTORY / "emorun", installation / "emorun", ignore=shutil.ignore_patterns("*.pyc")
    )
    expected_paths = sorted(installation.rglob("*"))
    env = make_environment(
        PYTHONPATH=installation, NUMBA_CACHE_DIR=tmp_path / "cache", PYTHONDONTWRITEBYTECODE=1
    )
    config_path = write_config(tmp_path / "study.yaml")
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                start_python("-m", "emorun", "run", config_path, "-o", name, env=env, cwd=tmp_path)
            )
            for name in "ab"
        ]
        messages = "".join(finish_process(process)[1] for process in processes)
    assert messages.count("Compiling the lda kernels") == 1
    assert read_files(tmp_path / "a") == read_files(tmp_path / "b")
    assert sorted(installation.rglob("*")) == expected_paths


def test_run_needs_no_writable_home_and_leaves_no_temporary_file(tmp_path, monkeypatch):
    for variable in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "tmp").mkdir()
    env = make_environment(HOME=os.devnull, TMPDIR=tmp_path / "tmp")  # not even root can write below a device
    arguments = ("run", write_config(tmp_path / "study.yaml"), "-o", tmp_path / "out")
    with start_python("-m", "emorun", *arguments, env=env) as process:
        _, stderr = finish_process(process)
    assert "MPLCONFIGDIR" not in stderr
    assert (tmp_path / "out/report.html").exists()
    assert not list((tmp_path / "tmp").iterdir())
