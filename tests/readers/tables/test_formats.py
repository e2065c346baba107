"""A table gives the same dataset however it was saved."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.core.errors import InputError
from emorun.readers.tables.table import convert_frame, read_table
from emorun.storage.csv_files import write_csv
from tests.factories.datasets import assert_same_dataset, load_file, load_frame
from tests.factories.tables import make_noise_table


@pytest.fixture
def frame():
    frame = make_noise_table()
    frame.loc[4, "HR"] = np.nan
    return frame


def save_as_r_table(frame):
    return frame.to_csv(sep=" ", index_label=False, na_rep="NA")


TEXT_VARIANTS = {
    "tabs": lambda frame: frame.to_csv(sep="\t", index=False),
    "decimal-comma": lambda frame: frame.to_csv(sep=";", decimal=",", index=False),
    "quoted-decimal-comma": lambda frame: frame.to_csv(decimal=",", index=False),
    "row-names": lambda frame: frame.to_csv(),
    "r-table": save_as_r_table,
    "title": lambda frame: "Study 1, exported 2024\n\n" + frame.to_csv(index=False),
    "padded-title": lambda frame: "Subject;all;;;;\n;;;;;\n" + frame.to_csv(sep=";", index=False),
    "separator-hint": lambda frame: "sep=;\n" + frame.to_csv(sep=";", index=False),
    "empty-rows": lambda frame: frame.to_csv(index=False).replace("\n", "\n\n,,,,,\n  \n"),
    "spaces": lambda frame: frame.to_csv(index=False).replace(",", " , "),
    "trailing-delimiter": lambda frame: (
        frame.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "carriage-returns": lambda frame: frame.to_csv(index=False, lineterminator="\r"),
    "header-words": lambda frame: frame.to_csv(index=False).replace("stimulus_set", "Stimulus Set"),
    "label-case": lambda frame: frame.to_csv(index=False).replace("fear", " FEAR", 1),
    "unicode-minus": lambda frame: frame.to_csv(index=False).replace("-", "−"),
    **{
        f"missing-{text}": lambda frame, text=text: frame.to_csv(index=False, na_rep=text)
        for text in ("NA", "nan", ".", "#DIV/0!")
    },
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_text_variant_equals_frame(tmp_path, frame, variant):
    path = tmp_path / "trials.txt"
    path.write_bytes(TEXT_VARIANTS[variant](frame).encode())
    dataset = load_file(path)
    assert_same_dataset(dataset, load_frame(frame))
    assert dataset.row_numbers.tolist() == list(range(1, 37))
    assert dataset.subject_names[1] == "001"
    assert dataset.class_names == ("fear", "joy", "None")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding(tmp_path, frame, encoding):
    frame.to_csv(tmp_path / "trials.csv", index=False, encoding=encoding, lineterminator="\r\n")
    assert_same_dataset(load_file(tmp_path / "trials.csv"), load_frame(frame))


def test_workbook_with_title_notes_sheet_and_merged_cells(tmp_path, frame):
    path = tmp_path / "trials.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(writer, sheet_name="Notes")
        frame.set_index(["subject", "stimulus_set", "emotion"]).to_excel(
            writer, sheet_name="Data", startrow=2
        )
        writer.sheets["Data"]["A1"] = "Study 1"
    assert openpyxl.load_workbook(path)["Data"].merged_cells.ranges
    assert_same_dataset(load_file(path), load_frame(frame))
    assert read_table(path, ["emotion"]).locate_row(0) == "trials.xlsx, sheet Data, row 4"


def test_workbook_with_two_tables_needs_sheet(tmp_path, frame):
    path = tmp_path / "trials.xlsx"
    with pd.ExcelWriter(path) as writer:
        frame.head(12).to_excel(writer, sheet_name="Pilot", index=False)
        frame.to_excel(writer, sheet_name="Main", index=False)
    with pytest.raises(InputError, match=r"Pilot, Main.*data\.sheet"):
        load_file(path)
    with pytest.raises(InputError, match="Did you mean 'Main'"):
        load_file(path, sheet="Man")
    assert_same_dataset(load_file(path, sheet="main"), load_frame(frame))


def test_spss_value_labels(tmp_path, frame):
    pyreadstat = pytest.importorskip("pyreadstat")
    frame = frame.rename(columns={"SCL µS": "SCL"})
    coded = frame.assign(emotion=frame["emotion"].map({"fear": 1, "joy": 2, "None": 3}))
    labels = {"emotion": {1: "fear", 2: "joy", 3: "None"}, "SCL": {frame["SCL"].tolist()[0]: "threshold"}}
    pyreadstat.write_sav(coded, tmp_path / "trials.sav", variable_value_labels=labels)
    assert_same_dataset(load_file(tmp_path / "trials.sav"), load_frame(frame))


def test_own_output_reads_back(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "-x", "'quoted", "@b"], "value": [-1.5, 1 / 3, 1e-300, 4.0]})
    with (tmp_path / "own.csv").open("wb") as file:
        write_csv(file, frame)
    table = read_table(tmp_path / "own.csv")
    assert table.get_text("=a").tolist() == frame["=a"].tolist()
    assert table.get_numbers("value").tolist() == frame["value"].tolist()


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20),
    dialect=st.sampled_from([",.", ";,", "\t,", "\t."]),
)
def test_floats_survive_exactly(tmp_path_factory, values, dialect):
    path = tmp_path_factory.mktemp("floats") / "values.csv"
    frame = pd.DataFrame({"name": "a", "anchor": 0.5, "value": values})
    frame.to_csv(path, sep=dialect[0], decimal=dialect[1], index=False)
    assert read_table(path).get_numbers("value").tolist() == values
    assert convert_frame(frame).get_numbers("value").tolist() == values


def test_frame_types():
    frame = pd.DataFrame(
        {
            "id": [2**60, 2**60 + 1],
            "count": pd.array([1, None], "Int64"),
            "label": pd.Categorical(["a", None]),
            "mixed": [np.float32(0.5), "2"],
        },
        index=pd.Index(["x", "y"], name="subject"),
    )
    table = convert_frame(frame)
    assert table.get_text("id").tolist() == [str(2**60), str(2**60 + 1)]
    assert table.get_text("count").tolist() == ["1", ""]
    assert table.get_text("label").tolist() == ["a", ""]
    assert table.get_text("subject").tolist() == ["x", "y"]
    assert table.get_numbers("mixed").tolist() == [0.5, 2.0]
