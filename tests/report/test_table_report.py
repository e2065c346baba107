"""The content of a table experiment's report, checked against its CSV tables."""

import re

import yaml

from emorun.config.loader import build_config
from emorun.workflows.run.runner import rebuild_outputs
from tests.factories.reports import Page, make_frame, read_figure_texts, read_methods, run_report

HEADLINE = "cv == 'subject-stimulus' and tuning == 'nested' and model == 'best'"
STUDY_TUNING = "cv == 'subject-stimulus' and tuning == 'non-nested'"


def test_page_opens_with_the_nested_score_then_design_and_exclusions(grid_run):
    _, tables, page = grid_run
    row = tables["accuracy"].query(HEADLINE).iloc[0]
    finding = page.texts[1]
    assert "new subjects and new stimuli" in finding
    assert all(
        f"{100 * row[name]:.1f}" in finding for name in ("score", "ci_lower", "ci_upper", "chance_score")
    )
    assert page.text.index("48 trials from 8 subjects") < page.text.index("of the whole procedure")
    assert page.find_table("Exclusions")[1][:2] == ["column", "age"]


def test_only_non_nested_scores_are_marked(grid_run):
    header, *rows = grid_run[2].find_table("Balanced accuracy (%) of the whole procedure")
    marks = {(row[header.index("tuning")], row[header.index("score")].endswith("*")) for row in rows}
    assert marks == {("nested", False), ("non-nested", True)}


def test_table_5_has_the_best_step_1_score_and_majority_subset_of_each_model(grid_run):
    _, tables, page = grid_run
    rows = {row[0]: row[1:] for row in page.find_table("Selected features, subject-stimulus")}
    step_1 = tables["cv_results"].query("cv == 'subject-stimulus' and feature_selection in ['none', 'sfs']")
    majority = tables["selected_features"].query(f"{STUDY_TUNING} and feature_selection == 'majority'")
    for column, model in enumerate(["lda", "knn"]):
        best = step_1.loc[step_1["model"] == model, "accuracy"].max()
        assert rows["Validation accuracy (%)"][column] == f"{100 * best:.1f}*"
        expected = majority.loc[
            (majority["model"] == model) & (majority["selection_frequency"] == 1), "feature"
        ]
        assert [name for name in ("HR", "SCL", "RR") if rows[name][column]] == expected.tolist()


def test_table_6_has_each_fixed_subset_and_table_7_each_scheme(grid_run):
    _, tables, page = grid_run
    rows = page.find_table("Fixed feature subsets, subject-stimulus")[1:]
    expected = tables["accuracy"].query(f"{STUDY_TUNING} and feature_selection not in ['sfs', 'best']")
    assert sorted((row[0], row[3].rstrip("*")) for row in rows) == sorted(
        (row.feature_selection, f"{100 * row.accuracy:.1f} ± {100 * row.accuracy_std:.1f}")
        for row in expected.itertuples()
    )
    assert all(row[3].endswith("*") for row in rows if row[0] != "none")
    assert {"subject", "subject-stimulus"} <= {row[0] for row in page.find_table("Best result")}


def test_comparisons_name_the_higher_score_first(grid_run):
    _, tables, page = grid_run
    nested = tables["accuracy"].query("cv == 'subject-stimulus' and tuning == 'nested'")
    scores = {
        f"{row.model} {row.feature_selection}".removesuffix(" none"): row.score for row in nested.itertuples()
    }
    rows = page.find_table("Model comparisons")[1:]
    assert len(rows) == 4
    assert all(row[2] == f"{100 * (scores[row[0]] - scores[row[1]]):.1f}" for row in rows)


def test_figures_show_the_headline_result(grid_run):
    directory, tables, page = grid_run
    figures = read_figure_texts(directory)
    names = {"scores", "nodes", "selection_frequency", "confusion_matrix", "per_subject", "permutations"}
    assert figures.keys() == names
    assert page.tags["svg"] == len(names)
    counts = tables["confusion_matrix"].query(HEADLINE)["count"]
    assert [text for text in figures["confusion_matrix"] if text.isdigit()] == [
        f"{100 * count / 16:.0f}" for count in counts
    ]
    assert any("Non-nested tuning (optimistic)" in text for text in figures["scores"])


def test_page_is_self_contained_with_unique_ids_and_working_links(grid_run):
    directory, _, page = grid_run
    ids = page.list_values("id")
    assert len(ids) == len(set(ids))
    assert not page.tags.keys() & {"script", "link", "img", "image", "iframe"}
    targets = page.list_values("href", "xlink:href")
    targets += re.findall(r"url\((.*?)\)", (directory / "report.html").read_text(encoding="utf-8"))
    assert {target for target in targets if target[1:] not in ids} == {"complete_case/report.html"}
    assert "42 trials from 7 subjects" in Page(directory / "complete_case/report.html").text


def test_rebuilt_files_are_identical(grid_run, tmp_path):
    directory = grid_run[0]
    rebuild_outputs(directory, tmp_path)
    paths = [path for pattern in ("*.svg", "*.html", "*.md") for path in directory.rglob(pattern)]
    assert len(paths) == 16
    for path in paths:
        assert path.read_bytes() == (tmp_path / path.relative_to(directory)).read_bytes(), path


def test_embedded_config_loads_and_omits_the_data_directory(tmp_path):
    make_frame().to_csv(tmp_path / "trials.csv", index=False)
    settings = {
        "data": {"path": str(tmp_path / "trials.csv")},
        "models": {"knn": {"nodes": [3, 4]}},
        "seed": 7,
    }
    _, page = run_report(tmp_path / "out", settings)
    (listing,) = (text for text in page.texts if "n_inner_splits" in text)
    config = build_config(yaml.safe_load(listing))
    assert (config.seed, config.models["knn"].nodes, config.data.path.name) == (7, [3, 4], "trials.csv")
    assert str(tmp_path) not in page.text


def test_non_nested_tuning_alone_is_labelled_in_every_figure(tmp_path):
    run_report(tmp_path, make_frame(), models=["knn"], feature_selection=["sfs"], tuning="non-nested")
    figures = read_figure_texts(tmp_path)
    assert len(figures) == 5
    assert all("optimistic" in " ".join(texts).lower() for texts in figures.values())
    assert "optimistically biased" in read_methods(tmp_path)


def test_synthetic_data_and_label_dependent_reactivity_are_named_in_every_output(tmp_path):
    settings = {"models": ["lda"], "cv": ["stimulus"], "preprocessing": {"reactivity": "label-dependent"}}
    _, page = run_report(tmp_path, {"data": {"path": "<synthetic>"}}, **settings)
    figures = read_figure_texts(tmp_path)
    assert "permutations" in figures
    for texts in figures.values():
        assert {"Synthetic data", "Optimistic: label-dependent reactivity"} <= set(texts)
    assert "synthetic" in page.texts[0]
    assert "holds for" not in page.text
    assert re.search("were synthetic.*leaks the label", read_methods(tmp_path))


def test_failed_candidates_are_listed(tmp_path):
    models = {"lda": None, "logistic": {"param_grid": {"C": [-1]}}}
    _, page = run_report(tmp_path, make_frame(), models=models, cv=["subject"])
    assert page.find_table("Candidates that failed")[1][1:4] == [
        "logistic(C=-1) none",
        "failed",
        "6 of 6 outer",
    ]
    assert "1 logistic candidate could not be fitted" in read_methods(tmp_path)


def test_single_subject_has_no_interval(tmp_path):
    _, page = run_report(tmp_path, make_frame(1, n_sets=6), models=["lda"], cv=["leave-one-out"])
    assert not re.search(r"\bnan\b", page.text)
    assert "confidence intervals" not in read_methods(tmp_path)


def test_large_run_is_abbreviated(tmp_path):
    frame = make_frame(200, [f"c{index}" for index in range(21)], [f"f{index}" for index in range(70)], 1)
    subsets = {f"subset{index}": [f"f{index}"] for index in range(45)}
    _, page = run_report(
        tmp_path,
        frame,
        models=["lda"],
        cv={"subject": {"n_splits": 2}},
        tuning="non-nested",
        feature_selection=["sfs"],
        max_features=1,
        feature_subsets=subsets,
    )
    assert max(map(len, page.tables.values())) == 201
    assert "comparisons.csv has all" in page.text
    assert max(map(len, read_figure_texts(tmp_path).values())) < 60
