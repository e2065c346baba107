"""Cells, error locations and limits of the table reader."""

import zipfile

import numpy as np
import openpyxl
import pytest

from emorun.core import limits
from emorun.core.errors import InputError
from emorun.readers.tables.table import read_table


@pytest.fixture
def read_content(tmp_path):
    def read(content, *expected_columns, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, expected_columns, **options)

    return read


def test_ids_stay_text_without_expected_columns(read_content):
    table = read_content("x,id,label\n1.50,007,NA\n2,7,None\n")
    assert table.get_text("id").tolist() == ["007", "7"]
    assert table.get_text("x").tolist() == ["1.50", "2"]
    assert table.get_categories("label")[1] == ("NA", "None")


def test_categories_merge_spellings(read_content):
    codes, names = read_content("label,x\nFEAR,1\n1.0,1\n fear,1\nfear ,1\n,1\n1,1\n").get_categories("label")
    assert codes.tolist() == [0, 1, 0, 0, 2, 1]
    assert names == ("fear", "1.0", "")


@pytest.mark.parametrize("labels", [("a", "A"), ("fear", "fear.")])
def test_ambiguous_categories(read_content, labels):
    with pytest.raises(InputError, match=f"both '{labels[0]}' and '{labels[1]}'"):
        read_content("label,x\n{},1\n{},2\n".format(*labels)).get_categories("label")


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("n;x\na;1,234\nb;0,5\n", None, [1.234, 0.5]),
        ("n;x\n0,5;1,234\n1,5;2\n", None, [1.234, 2]),
        ("n;x\na;1.234,5\nb;1.234\n", None, [1234.5, 1234]),
        ('n,x\na,"1,234.5"\nb,"1,234"\n', None, [1234.5, 1234]),
        ("n;x\na;1,234\nb;2\n", ",", [1.234, 2]),
        ("n;x\na;1,234\nb;2\n", ".", [1234, 2]),
        ("x\n0,5\n1,25\n", None, [0.5, 1.25]),
    ],
)
def test_decimal_separator(read_content, content, decimal, expected):
    assert read_content(content, decimal=decimal).get_numbers("x").tolist() == expected


def test_na_values_match_text_and_numbers(read_content):
    table = read_content("x,y\n-99.0,lost\n1,-99\n2,3\n")
    np.testing.assert_array_equal(table.get_numbers("x", ["-99"]), [np.nan, 1, 2])
    np.testing.assert_array_equal(table.get_numbers("y", ["-99", "Lost"]), [np.nan, np.nan, 3])
    assert table.get_numbers("x")[0] == -99


def test_row_of_missing_values_is_kept(read_content):
    assert read_content("x,y\n1,2\nNA,NA\n\n3,4\n").n_rows == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nn,x\na,1\n\nb,high\n", "data.csv, row 6, column 'x': 'high' is not a number"),
        ("n,x\na,1\nb,-Inf\n", "row 3, column 'x': '-Inf' is infinite"),
        ("n,x\na,1e999\n", "row 2, column 'x': '1e999' is infinite"),
        ("n;x\na;1,234\n", "row 2, column 'x': '1,234' has a comma.*data.decimal"),
        ("n,x\na,1\nb,1,5\n", "row 3: more cells than the header"),
        ("n,x\n" + "a,1\n" * 300 + "b,1,5,6\n", "row 302: more cells than the header"),
        ("n,x\n" + "a,1\n" * 300 + '"b,1\nc,2\n', "row 302: a quote is never closed"),
        ("n,x,x\na,1,2\n", "columns 2 and 3 are both named 'x'"),
        ("n,xx\na,1\n", "no column 'x'. Did you mean 'xx'"),
        ("n,x\n", "no data rows"),
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff", "not a text"),
        (b"PK\x03\x04truncated", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_error_names_the_cause(read_content, content, message):
    with pytest.raises(InputError, match=message):
        read_content(content).get_numbers("x")


def test_selected_rows_keep_their_location(read_content):
    table = read_content("n,x\na,bad\nb,1\n\nc,2\n").select_rows(np.array([False, True, True]))
    assert table.get_numbers("x").tolist() == [1, 2]
    assert table.locate_row(1) == "data.csv, row 5"


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="not found"):
        read_table(tmp_path / "absent.csv")


def test_text_limits(read_content):
    assert read_content("x\n" + "1\n" * 5, max_rows=5).n_rows == 5
    with pytest.raises(InputError, match="number of rows is 6"):
        read_content("x\n" + "1\n" * 6, max_rows=5)
    with pytest.raises(InputError, match="number of rows"):
        read_content("x\n" + "1\n" * (2 * limits.MAX_TABLE_ROWS))
    with pytest.raises(InputError, match="number of columns"):
        read_content("x," * limits.MAX_TABLE_COLUMNS + "x\n")
    with pytest.raises(InputError, match="number of cells"):
        read_content(("x," * 5000 + "\n") * 200 + "1\n" * 20_000)


def test_workbook_with_a_distant_cell_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "x"
    workbook.active["ZZ900000"] = 1
    workbook.save(tmp_path / "sparse.xlsx")
    with pytest.raises(InputError, match="number of cells"):
        read_table(tmp_path / "sparse.xlsx")


def test_workbook_that_repeats_a_long_string_is_refused(tmp_path):
    rows = "".join(f'<row><c r="A{number}" t="s"><v>0</v></c></row>' for number in range(1, 20_000))
    with zipfile.ZipFile(tmp_path / "repeated.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 32_000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
    with pytest.raises(InputError, match="uncompressed size"):
        read_table(tmp_path / "repeated.xlsx")


def test_repeated_header_is_named(read_content):
    table = read_content("id,HR\n1,70\nid,HR\n2,80\n", "id")
    with pytest.raises(InputError, match="row 3, column 'HR': 'HR' repeats the header"):
        table.get_numbers("HR")
