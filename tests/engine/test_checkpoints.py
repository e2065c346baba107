"""Checkpoints return exactly what was stored, or nothing."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emorun.core.archive import compute_digest
from emorun.engine.checkpoints import Checkpoints
from emorun.engine.executor import Engine
from emorun.engine.tasks import Task
from tests.factories import tasks

RESULTS = [
    {"values": np.arange(6.0).reshape(2, 3).T, "count": np.array(3)},
    {},
    {"text": np.array(["µS", ""]), "empty": np.zeros((0, 4), np.int8)},
]


@settings(max_examples=200)
@given(st.data())
def test_damaged_log_keeps_its_intact_prefix_and_accepts_new_records(data):
    with tempfile.TemporaryDirectory() as directory:
        checkpoints, end_offsets = Checkpoints(Path(directory)), []
        for index, result in enumerate(RESULTS):
            checkpoints.save_result("Stage", index, result)
            [path] = Path(directory).iterdir()
            end_offsets.append(path.stat().st_size)
        content = bytearray(path.read_bytes())
        offset = data.draw(st.integers(0, len(content) - 1))
        content[offset] ^= data.draw(st.integers(1, 255))
        path.write_bytes(content[:offset] if data.draw(st.booleans()) else content)

        intact_count = sum(end <= offset for end in end_offsets)
        assert list(checkpoints.load_results("Stage")) == list(range(intact_count))
        for index in range(intact_count, len(RESULTS)):
            checkpoints.save_result("Stage", index, RESULTS[index])
        assert compute_digest(list(checkpoints.load_results("Stage").values())) == compute_digest(RESULTS)


def test_similar_stage_names_do_not_collide(tmp_path):
    stages = ["Speaker a/b", "Speaker a b", "Speaker A B"]
    for index, stage in enumerate(stages):
        Checkpoints(tmp_path).save_result(stage, index, {})
    assert [list(Checkpoints(tmp_path).load_results(stage)) for stage in stages] == [[0], [1], [2]]


def test_finished_tasks_are_not_run_again(tmp_path):
    engine = Engine(checkpoints=Checkpoints(tmp_path))
    with pytest.raises(ValueError, match="requested failure"):
        engine.run_tasks("Stage", [Task(tasks.square_value, (3,), 2), Task(tasks.fail_if, (True,), 1)])
    results = engine.run_tasks("Stage", [Task(tasks.fail_if, (True,), 2), Task(tasks.square_value, (4,), 1)])
    assert [result["square"] for result in results] == [9, 16]
