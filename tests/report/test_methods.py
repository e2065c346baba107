"""methods.md is true for the settings of its run, and cites what it lists."""

import re

import pytest

from emorun.report.references import REFERENCES
from tests.factories.reports import assert_citations_match, make_frame, read_methods, run_report


def test_each_reference_matches_its_citation():
    assert_citations_match("; ".join(REFERENCES) + "## References\n" + "\n".join(REFERENCES.values()))


def test_grid_states_sample_folds_tuning_and_tests(grid_run):
    methods = read_methods(grid_run[0])
    for expected in [
        "48 trials from 8 subjects and 2 stimulus sets",
        "fear (n = 16)",
        "not used as features (age)",
        "Missing feature values (1 of 144)",
        "repeated on the 7 subjects",
        "k = 3, 5, 7",
        "subject (8 folds, each leaving out one subject)",
        "subject-stimulus (16 folds",
        "from 8 candidates",
        "majority subset",
        "5 permutations",
        "conditional on the stimuli",
    ]:
        assert expected in methods
    assert_citations_match(methods)


def test_single_model_claims_nothing_that_did_not_run(tmp_path):
    run_report(tmp_path, make_frame(), models=["lda"], cv=["subject"])
    methods = read_methods(tmp_path)
    assert not re.search("ested|ermutation|selection|Wilcoxon|Missing|scikit|synthetic|weighted", methods)
    assert_citations_match(methods)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"cv": {"subject": {"n_splits": 3, "n_repeats": 2}}}, "random group of subjects, repeated 2 times"),
        ({"cv": {"subject-stimulus": {"n_splits": 2}}}, "4 folds, each testing a random group of subjects"),
        ({"preprocessing": {"standardization": "subject"}}, "whole session"),
        ({"scoring": "accuracy"}, "The score was accuracy"),
        (
            {"feature_selection": ["sffs"], "max_features": 2},
            "at most 2 features were chosen by sequential fl",
        ),
        ({"feature_selection": ["sfs"], "selection_criterion": "inner-cv"}, "score in up to 5 inner folds"),
        ({"models": ["lda", "qda"], "n_tuning_groups": 2, "cv": ["subject"]}, "formed 2 groups"),
        ({"models": {"svm": {"param_grid": {"C": [1, 10]}}}}, "C = 1, 10"),
        ({"data": {"exclude": {"subject": ["s0"]}}}, "left out (n = 6)"),
    ],
)
def test_setting_is_stated(tmp_path, settings, expected):
    run_report(tmp_path, make_frame(), **({"models": ["lda"]} | settings))
    assert expected in read_methods(tmp_path)
    assert_citations_match(read_methods(tmp_path))
