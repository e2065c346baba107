import numpy as np
import pytest

from emorun.cli.console import print_blocks
from emorun.config.loader import get_study_path, load_config
from emorun.engine.executor import Engine
from emorun.report.document import TextTable, format_percent
from emorun.report.table.presenter import build_summary, build_tables, describe_run
from emorun.report.table.summary import build_study_table, format_finding
from emorun.workflows.run.table import prepare_table_experiment
from tests.factories.experiments import summarize_table
from tests.factories.results import get_best_row
from tests.factories.tables import simulate_table


@pytest.fixture(scope="module")
def study():
    """The physiology study on its synthetic data, with fewer candidates."""
    overrides = ["models={lda: {}, knn: {nodes: [7, 17]}}", "cv=[stimulus, subject]"]
    config = load_config(get_study_path("kolodyazhniy"), overrides)
    results = prepare_table_experiment(config).evaluate(Engine())
    return results, build_tables(results)


def print_tables(blocks, capsys):
    print_blocks(block for block in blocks if isinstance(block, TextTable))
    return capsys.readouterr().out


def test_finding_gives_the_nested_score_of_the_most_general_scheme(study):
    row = get_best_row(study[1]["accuracy"], cv="subject", tuning="nested")
    score, lower, upper = map(format_percent, row[["score", "ci_lower", "ci_upper"]])
    assert format_finding(*study) == (
        f"On synthetic data, for new subjects and these stimuli, balanced accuracy is {score}% "
        f"(95% CI {lower} to {upper}%; chance 33.3%; one-sided corrected t-test p < 0.001)."
    )
    assert describe_run(study[0])["synthetic"] is True


def test_study_table_has_the_best_step_2_result_beside_the_published_one(study):
    table = build_study_table(*study)
    nested, step_2, published = table.rows[3:]
    accuracy = study[1]["accuracy"].query("cv == 'subject' and tuning == 'non-nested'")
    highest = accuracy.query("feature_selection in ['none', 'majority', 'intersection']")["accuracy"].max()
    assert (nested[:2], step_2[1]) == (["subject", "nested"], "step 2*")
    assert step_2[3].startswith(format_percent(highest))
    assert published[1:] == [
        "published*",
        "rbfn(nodes=12)",
        "78.9 ± 13.8",
        "82.4/70.6/83.8",
        "PEP, SRR, pCO2, CS, ZM",
    ]
    assert "their own data" in table.footnote


def test_study_summary_fits_the_terminal_and_compares_complete_cases(study, capsys):
    text = print_tables(build_summary(*study), capsys)
    assert max(map(len, text.splitlines())) <= 100
    row = get_best_row(build_tables(study[0].complete_case)["accuracy"], cv="subject", tuning="nested")
    complete_case_text = text[text.index("Complete cases") :]
    assert "28 without missing values" in complete_case_text
    assert complete_case_text.rstrip().endswith(format_percent(row["score"]))


def test_a_large_grid_with_long_names_is_abbreviated(capsys):
    subsets = {f"{'sensor_' * 12}{index}": [f"x{index % 4}"] for index in range(40)}
    tables, _ = summarize_table(simulate_table(), feature_subsets=subsets, tuning=["non-nested"])
    assert [len(table.rows) for table in tables] == [20, 1]
    assert "of 41 rows" in tables[0].footnote
    assert max(map(len, print_tables(tables, capsys).splitlines())) <= 100


def test_non_nested_scores_are_labelled_only_where_candidates_competed():
    [table], text = summarize_table(simulate_table(), models=["lda", "qda"], tuning=["non-nested"])
    assert [row[table.header.index("score")].endswith("*") for row in table.rows] == [False, False, True]
    assert "Optimistic" in table.footnote
    assert "which is optimistic" in text
    assert "optimistic" not in summarize_table(simulate_table(), tuning=["non-nested"])[1]


def test_a_permutation_test_is_primary():
    [table], text = summarize_table(simulate_table(effect=2), n_permutations=19)
    assert table.rows[-1][-1] == "0.050"
    assert "permutation test p = 0.050" in text
    assert "reach" not in text
    assert "n_permutations=5 cannot reach" in summarize_table(simulate_table(), n_permutations=5)[1]


@pytest.mark.parametrize(("n_films", "has_too_few"), [(3, True), (4, False)])
def test_too_few_labelings_are_reported(n_films, has_too_few):
    """Exchanging the two classes gives the same score, so the 20 labelings of 3 + 3 films reach only 0.1."""
    frame = simulate_table(n_sets=n_films, labels=(0, 1))
    frame["stimulus_set"] += frame["emotion"]
    assert ("too few distinct labelings" in summarize_table(frame, n_permutations=19)[1]) == has_too_few


def test_empty_voted_subsets_are_reported():
    frame = simulate_table(labels=(0, 1))
    is_positive, is_first_set = frame["emotion"] == "class1", frame["stimulus_set"] == "set0"
    frame["x0"] += 20 * (is_positive & is_first_set)
    frame["x1"] += 20 * (is_positive & ~is_first_set)
    selections = ["sfs", "majority", "intersection"]
    _, text = summarize_table(frame, cv=["stimulus"], feature_selection=selections, tuning=["non-nested"])
    assert "The majority subset is empty for lda (stimulus), so step 2 skipped it" in text
    assert "The intersection subset is empty" in text


def test_failures_and_warnings_are_reported():
    models = {"qda": {}, "logistic": {"param_grid": {"C": [-1]}}}
    frame = simulate_table().assign(x4=lambda table: table["x0"] * 2)
    [table], text = summarize_table(frame, models=models, cv=["stimulus"])
    assert "logistic none (failed)" in table.rows[1]
    assert "1 logistic candidate failed" in text
    assert "1 qda candidate gave a warning" in text


def test_a_skipped_complete_case_analysis_is_reported():
    frame = simulate_table()
    frame.loc[::6, "x0"] = np.nan
    assert "complete-case analysis was skipped" in summarize_table(frame, complete_case_analysis=True)[1]


def test_a_single_subject_has_no_interval():
    _, text = summarize_table(simulate_table(n_subjects=1, n_sets=4, effect=1), cv=["leave-one-out"])
    assert "no interval" in text
    assert "nan" not in text


def test_a_leave_one_out_score_below_chance_is_explained():
    frame = simulate_table(n_subjects=30, n_sets=1)
    frame["x0"] += 100 * (frame.index // 3)
    frame[["x1", "x2", "x3"]] = frame[["x0"]].to_numpy() + frame[["x1", "x2", "x3"]]
    _, text = summarize_table(frame, models={"knn": {"nodes": [1]}}, cv=["leave-one-out"])
    assert "leave-one-out scores below chance" in text
