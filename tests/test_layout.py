"""Tests share code through `tests.factories`, so that any test module can move."""

import re
from pathlib import Path


def test_no_module_imports_from_a_test_module():
    pattern = re.compile(r"^ *(?:from|import) (?:tests|\.)[\w., ]*\btest_\w+", re.MULTILINE)
    assert pattern.search("from tests.splits.test_schemes import make_design")
    paths = Path(__file__).parent.rglob("*.py")
    assert [path.name for path in paths if pattern.search(path.read_text("utf-8"))] == []
