"""Runs on an empty or unwritable cache."""

import os
import shutil
from contextlib import ExitStack

import pytest

from emorun.core.files import compute_source_digest
from tests.factories.batch import finish_process, make_environment, read_files, start_python, write_config
from tests.factories.paths import PROJECT_DIRECTORY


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


@pytest.mark.parametrize("subpackage", ["absent", "files.py"])
def test_source_digest_refuses_a_path_without_source(subpackage):
    with pytest.raises(ValueError, match=f"subpackage='{subpackage}'.* no Python source"):
        compute_source_digest(subpackage)


def test_compiling_a_kernel_leaves_the_numba_code_of_the_caller_unchanged(tmp_path):
    (tmp_path / "script.py").write_text("""
import numba, numpy as np

def sum_values(values):
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total

def print_addition_count(compile_function):
    function = compile_function(sum_values)
    function(np.ones(3))
    print(function.inspect_llvm(function.signatures[0]).count("fadd"))

print_addition_count(numba.njit)
from emorun.models.kernels.compilation import compile_kernel
print_addition_count(compile_kernel)
print_addition_count(numba.njit)
""")
    env = make_environment(NUMBA_CACHE_DIR=tmp_path / "cache")
    with start_python(tmp_path / "script.py", env=env) as process:
        count_before, kernel_count, count_after = map(int, finish_process(process)[0].split())
    assert count_after == count_before
    if kernel_count == count_before:
        pytest.skip("LLVM does not unroll the loop for this processor")
    assert kernel_count < count_before
