"""The locations of the checkout, the shared reference data and the stored format 1 files."""

import os
from pathlib import Path

import pytest

PROJECT_DIRECTORY = Path(__file__).parents[2]
SHARED_DIRECTORY = Path(os.environ.get("EMORUN_SHARED_DIRECTORY", PROJECT_DIRECTORY.parent / "shared"))
FIXTURES = PROJECT_DIRECTORY / "tests" / "formats" / "version_1"
RUN_NAMES = ["table_run", "group_run", "speech_run", "speaker_independent_run"]


def get_shared_path(relative_path):
    """Return a file of the shared reference data, or skip the test where it is absent."""
    path = SHARED_DIRECTORY / relative_path
    if not path.exists():
        pytest.skip(f"../shared/{relative_path} is absent")
    return path
