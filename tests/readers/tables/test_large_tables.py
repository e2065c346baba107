"""A large text table is read as a stream, with the result of a small one."""

import tracemalloc

import numpy as np
import pytest

from emorun.core.errors import InputError
from emorun.readers.tables import delimited, text_file
from emorun.readers.tables.grid import check_shape
from emorun.readers.tables.table import read_table

ROW_COUNT = 3000


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(text_file, "_MAX_HELD_BYTES", 0)
    monkeypatch.setattr(text_file, "_CHUNK_BYTES", 1024)
    monkeypatch.setattr(delimited, "_HEAD_LENGTH", 20_000)


def write_table(path, last_unit="µS", encoding="utf-8", newline="\n"):
    rows = [f"{index:04};{index},5;mV" for index in range(ROW_COUNT - 1)]
    lines = ["A title", "id;value;unit", *rows, f"0000;1,25;{last_unit}"]
    path.write_bytes(newline.join(lines).encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encoding_that_only_the_last_row_shows(tmp_path, encoding, newline):
    table = read_table(write_table(tmp_path / "table.csv", encoding=encoding, newline=newline))
    assert list(table.get_text("unit")[-2:]) == ["mV", "µS"]
    assert list(table.get_text("id")[:2]) == ["0000", "0001"]
    np.testing.assert_array_equal(table.get_numbers("value"), [*np.arange(ROW_COUNT - 1) + 0.5, 1.25])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", ["a", "ab", "abc"])
def test_sample_can_end_within_a_character(tmp_path, encoding, header):
    (tmp_path / "table.csv").write_bytes((f"{header},x\n" + f"{'µ€' * 20},1\n" * 1000).encode(encoding))
    assert set(read_table(tmp_path / "table.csv").get_text(header)) == {"µ€" * 20}


def test_nul_byte_in_the_last_row_is_refused(tmp_path):
    with pytest.raises(InputError, match="NUL bytes"):
        read_table(write_table(tmp_path / "table.csv", "\0"))


def test_file_that_changes_while_it_is_read_is_refused(tmp_path):
    table = read_table(write_table(tmp_path / "table.csv"))
    write_table(tmp_path / "table.csv", "another unit")
    with pytest.raises(InputError, match="changed while it was read"):
        table.get_text("id")


def test_memory_does_not_hold_the_text(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b\n" + f"{0.5:.400f},{1:.400f}\n" * 25_000)
    tracemalloc.start()
    try:
        assert read_table(path).n_rows == 25_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_limit_admits_a_corpus_of_functionals_but_not_twice_that():
    check_shape("table.csv", 10_039, 6_376)
    with pytest.raises(InputError, match="number of cells"):
        check_shape("table.csv", 2 * 10_039, 6_376)
