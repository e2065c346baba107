"""The files of a WFDB record."""

from emorun.readers.recordings.formats import list_recording_files


def test_a_wfdb_record_consists_of_the_files_that_its_headers_name(tmp_path):
    (tmp_path / "a.hea").write_text("# two segments\na/2 1 100 400\nb 200\n~ 200\n")
    (tmp_path / "b.hea").write_text("b 1 100 200\nsignals.dat 16 200 16 0 0 0 0 EDA\n")
    for name in ("signals.dat", "a2.dat"):
        (tmp_path / name).touch()
    assert [path.name for path in list_recording_files(tmp_path / "a.hea")] == [
        "a.hea",
        "b.hea",
        "signals.dat",
    ]
