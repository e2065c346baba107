import pytest

import emorun
from tests.factories.batch import PARALLEL_SETTINGS, read_files, write_config


@pytest.fixture(scope="session")
def parallel_config(tmp_path_factory):
    return write_config(tmp_path_factory.mktemp("parallel") / "study.yaml", **PARALLEL_SETTINGS)


@pytest.fixture(scope="session")
def expected_files(parallel_config):
    """The CSV files of an uninterrupted run of `parallel_config` in one process."""
    output_directory = parallel_config.parent / "expected"
    emorun.run_experiment(parallel_config, output=output_directory, jobs=1)
    return read_files(output_directory)
