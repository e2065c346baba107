"""The report of a speech experiment."""

import re

import numpy as np
import pandas as pd
import pytest
import soundfile

from emorun.workflows.run.runner import rebuild_outputs
from tests.factories.reports import (
    SPECIAL_NAMES,
    assert_citations_match,
    read_figure_texts,
    read_methods,
    run_report,
)

FIGURE_NAMES = {
    "accuracy_by_threshold",
    "f1_by_threshold",
    "risk_coverage",
    "confidence",
    "training_size",
    "timeline",
}


def write_manifest(directory, speakers, labels):
    """Write one noisy tone per speaker and label, and return the settings that read them."""
    times = np.arange(24_000) / 16_000
    rows = []
    for speaker in speakers:
        for index, label in enumerate(labels):
            noise = np.random.default_rng(len(rows)).normal(0, 0.1, len(times))
            rows.append({"file": f"{len(rows)}.wav", "speaker": speaker, "label": label})
            soundfile.write(
                directory / rows[-1]["file"], 0.1 * np.sin(2000 * (index + 1) * times) + noise, 16_000
            )
    pd.DataFrame(rows).to_csv(directory / "manifest.csv", index=False)
    return {"audio": {"path": str(directory / "manifest.csv")}}


@pytest.fixture(scope="module")
def synthetic_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("speech")
    settings = {"audio": {"path": "<synthetic>", "speakers": ["s1", "s2"]}, "reduction_rates": [0.8, 0.98]}
    return directory, *run_report(directory, settings, n_splits=2, n_inner_splits=2)


def test_every_output_names_synthetic_data(synthetic_run):
    directory, _, page = synthetic_run
    figures = read_figure_texts(directory)
    assert figures.keys() == FIGURE_NAMES | {"risk_coverage_true_labels"}
    assert all("Synthetic data" in texts for texts in figures.values())
    assert all("synthetic" in text for text in (*page.texts[:2], read_methods(directory)))


def test_page_matches_the_tables(synthetic_run):
    _, tables, page = synthetic_run
    scores = tables["accuracy"].query(
        "level == 'frame' and instance_selection == 'random' and reduction_rate == 0.8"
    )
    header, *rows = page.find_table("Frame balanced accuracy (%) of each speaker")
    assert [(row[0], row[header.index("random 0.8")]) for row in rows] == [
        (row.speaker, f"{100 * row.balanced_accuracy:.1f}") for row in scores.itertuples()
    ]
    ids = page.list_values("id")
    assert len(ids) == len(set(ids))


def test_methods_state_the_settings(synthetic_run):
    methods = read_methods(synthetic_run[0])
    for expected in (
        "of 2 speakers",
        "in 2 folds",
        "80% and 98%",
        "C = 2, γ = 0.004",
        "No segment was divided",
    ):
        assert expected in methods
    assert "coupling" not in methods
    assert_citations_match(methods)


def test_rebuilt_report_is_identical(synthetic_run, tmp_path):
    rebuild_outputs(synthetic_run[0], tmp_path)
    assert (tmp_path / "report.html").read_bytes() == (synthetic_run[0] / "report.html").read_bytes()


def test_blocks_within_one_recording_are_stated_and_names_stay_text(tmp_path):
    settings = write_manifest(tmp_path, ["<i>"], SPECIAL_NAMES)
    _, page = run_report(tmp_path / "out", settings, instance_selection=["none"], thresholds=[1])
    methods, figures = read_methods(tmp_path / "out"), read_figure_texts(tmp_path / "out")
    assert "within one recording" in page.text
    assert "within one recording" in methods
    assert not re.search("No segment was divided|selection|confidence interval", methods)
    assert figures.keys() == FIGURE_NAMES
    assert set(SPECIAL_NAMES) <= set(figures["timeline"])
    assert not page.tags.keys() & {"b", "i"}
    assert_citations_match(methods)


def test_speaker_independent_run_with_many_rates(tmp_path):
    settings = write_manifest(tmp_path, ["a", "b", "c"], ["calm", "angry"])
    settings |= {
        "evaluation": "speaker-independent",
        "instance_selection": ["confidence", "segment-confidence"],
    }
    _, page = run_report(tmp_path / "out", settings, reduction_rates=[step / 10 for step in range(1, 10)])
    assert "3 folds, each testing speakers that were absent" in read_methods(tmp_path / "out")
    assert "6 of 9 reduction rates" in page.text
    assert "do not hold for new speakers" not in page.text
