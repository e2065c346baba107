"""Oversized configs and grids are refused under a memory cap."""

import resource

import pytest

from tests.factories.batch import finish_process, start_python, write_config

MEMORY_CAP_BYTES = 1_500_000_000


def assert_refused(config_path, expected_text):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    directory = config_path.parent
    with start_python("-m", "emorun", "run", config_path, cwd=directory, preexec_fn=limit_memory) as process:
        assert expected_text in finish_process(process, 2)[1]
    assert not (directory / "results").exists()


def test_oversized_config_is_refused(tmp_path):
    with (tmp_path / "study.yaml").open("wb") as file:
        file.truncate(2 * MEMORY_CAP_BYTES)
    assert_refused(tmp_path / "study.yaml", "above the limit of 1,000,000")


@pytest.mark.parametrize(
    ("models", "expected_text"),
    [
        ({"mlp": {"nodes": {"min": 1, "max": 10**12}}}, "10000"),
        ({"svm": {"param_grid": {name: list(range(100)) for name in "abcdef"}}}, "number of combinations"),
        ({"mlp": {"nodes": {"min": 1, "max": 10_000}}, "lda": None}, "number of candidates is 10,001"),
    ],
)
def test_oversized_grid_is_refused(tmp_path, models, expected_text):
    assert_refused(write_config(tmp_path / "study.yaml", models=models), expected_text)
