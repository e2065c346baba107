import pytest

from tests.factories.reports import make_frame, run_report


@pytest.fixture(scope="session")
def grid_run(tmp_path_factory):
    """The directory, tables and page of a small run that has every table and figure."""
    directory = tmp_path_factory.mktemp("grid")
    frame = make_frame(8).assign(age=lambda frame: 20 + frame.index // 6)
    frame.loc[0, "SCL"] = None
    tables, page = run_report(
        directory,
        frame,
        models={"lda": None, "knn": {"nodes": [3, 5, 7]}},
        cv=["subject", "subject-stimulus"],
        feature_selection=["none", "sfs", "majority", "intersection"],
        tuning=["nested", "non-nested"],
        complete_case_analysis=True,
        n_permutations=5,
    )
    return directory, tables, page
