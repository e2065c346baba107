"""ARFF files are read as tables, and unsupported formats are named."""

import bz2
import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff, savemat

from emorun.core.errors import InputError
from emorun.readers.tables.table import read_table
from tests.factories.datasets import assert_same_dataset, load_file, load_frame
from tests.factories.tables import make_noise_table

HEADER = (
    "@relation r\n@attribute name string\n@attribute x numeric\n@attribute class {calm, 'high fear'}\n@data\n"
)


def read_content(directory, content, name="data.csv"):
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(directory / name)


def get_rows(table):
    return list(zip(*map(table.get_text, table.column_names), strict=True))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_arff_gives_the_dataset_of_its_table(tmp_path, encoding, newline):
    frame = make_noise_table()
    frame.loc[4, "HR"] = np.nan
    types = ["STRING", "{1,2}", "{fear,joy,None}", "REAL", "numeric", "real [-9,9]"]
    attributes = "".join(f"@ATTRIBUTE '{name}'\t{kind}\n" for name, kind in zip(frame, types, strict=True))
    rows = frame.to_csv(header=False, index=False, na_rep="?", lineterminator="\n")
    text = f"% It's a comment\n\n@RELATION 'a study'\n{attributes}\n@DATA\n% rows\n{rows}"
    (tmp_path / "data.arff").write_text(text, encoding, newline=newline)
    assert_same_dataset(load_file(tmp_path / "data.arff"), load_frame(frame))


def test_numbers_equal_those_of_scipy(tmp_path):
    text = "@relation r\n@attribute a[1] numeric\n@attribute b integer\n@data\n1.5e+02,3\n?, 4\n-0.25,?\n"
    table, expected = read_content(tmp_path, text), arff.loadarff(io.StringIO(text))[0]
    for name in expected.dtype.names:
        np.testing.assert_array_equal(table.get_numbers(name), expected[name])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("'a, 5% b', 1.5 , \"high fear\" % comment", ("a, 5% b", "1.5", "high fear")),
        ("O'Brien's,'2',?", ("O'Brien's", "2", "")),
        ("'?',?,calm,", ("?", "", "calm")),
        ("007\t3 'high fear'", ("007", "3", "high fear")),
        ("{0 'a b', 2 'high fear'}", ("a b", "0", "high fear")),
        ("{1 4}", ("", "4", "calm")),
        (r"'C:\data\a.wav',1,calm", (r"C:\data\a.wav", "1", "calm")),
    ],
)
def test_row_forms(tmp_path, line, expected):
    assert get_rows(read_content(tmp_path, HEADER + line)) == [expected]


def test_dates_and_unknown_types_are_text(tmp_path):
    header = '@relation r\n@attribute t date "yyyy-MM-dd HH:mm"\n@attribute e unknown\n@data\n'
    text = header + '"2020-01-02 03:04",?\n'
    assert get_rows(read_content(tmp_path, text)) == [("2020-01-02 03:04", "")]


@given(name=st.text("ab ,%{}'\"\\?", min_size=1).filter(lambda text: text == text.strip()))
def test_quoted_text_round_trips(tmp_path_factory, name):
    escaped = name.replace("\\", "\\\\").replace("'", "\\'")
    table = read_content(tmp_path_factory.mktemp("arff"), f"{HEADER}'{escaped}',1,calm\n")
    assert get_rows(table) == [(name, "1", "calm")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,1,calm\n\nb,2", "row 8: 2 values, but the ARFF header declares 3"),
        (HEADER + "a,high,calm", "row 6, column 'x': 'high' is not a number"),
        (HEADER + "a,1,calm,{5}", "instance weights"),
        (HEADER + "{3 1}", "indices from 0 to 2"),
        (HEADER + "{1 1", "not a sparse ARFF row"),
        (HEADER + "a,1,calm\n" + HEADER, "row 7: a second ARFF header"),
        (HEADER, "no data rows"),
        (HEADER.removesuffix("@data\n"), "no `@data`"),
        (HEADER.replace("@data", "a,1,calm"), "row 5: expected `@attribute"),
        (HEADER.replace("string", "relational"), "relational ARFF attribute 'name'"),
    ],
)
def test_arff_error_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_content(tmp_path, text).get_numbers("x")


def test_arff_row_limit(tmp_path):
    (tmp_path / "data.arff").write_text(HEADER + "{}\n" * 6)
    with pytest.raises(InputError, match="number of rows is 6"):
        read_table(tmp_path / "data.arff", max_rows=5)


def get_bytes(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def write_archive(file, member):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(member, "")


UNSUPPORTED = [
    ("JSON", make_noise_table().to_json()),
    ("JSON", make_noise_table().to_json(orient="records", indent=2)),
    ("JSON", make_noise_table().to_json(orient="records", lines=True).encode("utf-16")),
    ("HTML", make_noise_table().to_html()),
    ("XML", '<?xml version="1.0"?><Workbook/>'),
    ("MATLAB", get_bytes(lambda file: savemat(file, {"x": [1]}))),
    ("NumPy", get_bytes(lambda file: np.save(file, [1]))),
    ("NumPy", get_bytes(lambda file: np.savez(file, [1]))),
    ("Stata", get_bytes(make_noise_table()[["HR"]].to_stata)),
    ("pickle", pickle.dumps([1])),
    ("Parquet", b"PAR1\x15\x04\x15\x00"),
    ("ods", get_bytes(lambda file: write_archive(file, "content.xml"))),
    ("zip", get_bytes(lambda file: write_archive(file, "table.csv"))),
    ("gzip", gzip.compress(b"x\n1\n")),
    ("bzip2", bz2.compress(b"x\n1\n")),
]


@pytest.mark.parametrize(("name", "content"), UNSUPPORTED, ids=[name for name, _ in UNSUPPORTED])
def test_unsupported_format_is_named(tmp_path, name, content):
    with pytest.raises(InputError, match=f"{name}.* not supported"):
        read_content(tmp_path, content, "data.dta" if name == "Stata" else "data.csv")


@pytest.mark.parametrize("first_line", ["PAR1,x", "[Data]\nid,x", "% correct,x", "{id},x"])
def test_text_that_resembles_a_signature_is_delimited(tmp_path, first_line):
    assert read_content(tmp_path, f"{first_line}\na,1\nb,2\n", "data.mat").get_numbers("x").tolist() == [1, 2]
