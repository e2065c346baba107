"""Whole speech experiments."""

import json

import numpy as np
import pandas as pd
import pytest

from emorun import InputError, run_experiment
from tests.factories.cli import run_cli
from tests.factories.corpora import write_corpus, write_manifest_frame
from tests.factories.paths import get_shared_path
from tests.factories.results import select_key

METHODS = ["none", "confidence", "segment-confidence", "random"]


def run_manifest(path, **settings):
    return run_experiment({"audio": {"path": path}}, jobs=1, **settings)


def read_manifest(path):
    return pd.read_csv(path, dtype=str)


def get_score(tables, column, method="none", rate=0.0, level="frame"):
    return select_key(tables["summary"], instance_selection=method, reduction_rate=rate, level=level)[
        column
    ].item()


def test_emodb_anger_against_calm_reaches_the_plain_accuracy():
    tables = run_manifest(get_shared_path("data/audio/emodb/anger-vs-calm.csv"), instance_selection="none")
    assert get_score(tables, "accuracy") == pytest.approx(0.915, abs=0.02)
    assert get_score(tables, "accuracy", level="segment") >= 0.97


def test_confidence_beats_random_against_the_true_labels_of_emodb():
    tables = run_manifest(get_shared_path("data/audio/emodb/noisy-labels.csv"), reduction_rates=0.9)
    scores = [get_score(tables, "true_label_accuracy", method, 0.9) for method in ("confidence", "random")]
    assert scores[0] - scores[1] >= 0.05


def test_selection_drops_mislabelled_recordings(tmp_path):
    manifest = read_manifest(write_corpus(tmp_path, n_files=16))
    is_mislabelled = (manifest.index % 2 == 0) & (manifest["label"] == "calm")
    path = write_manifest_frame(
        tmp_path, manifest.assign(label=manifest["label"].mask(is_mislabelled, "tense"))
    )
    tables = run_manifest(path, instance_selection=METHODS, reduction_rates=0.8, write_selected_frames=True)
    selected = select_key(tables["selected_frames"], label="tense")
    shares = (
        selected["file"].isin(manifest["file"][is_mislabelled]).groupby(selected["instance_selection"]).mean()
    )
    assert len(shares) == 2
    assert (shares < 0.1).all()  # a third before selection


@pytest.mark.parametrize("source", ["emodb", "generated"])
def test_labels_assigned_to_files_at_random_score_at_chance(source, tmp_path):
    if source == "emodb":
        path = get_shared_path("data/audio/emodb/anger-vs-calm.csv")
    else:
        path = write_corpus(tmp_path, n_speakers=10, n_files=12, effect=0, seconds=0.5)
    manifest = read_manifest(path).assign(file=lambda table: [path.parent / name for name in table["file"]])
    manifest["label"] = np.random.default_rng(0).permutation(manifest["label"])
    tables = run_manifest(
        write_manifest_frame(tmp_path, manifest), instance_selection=METHODS, reduction_rates=[0.5, 0.9]
    )
    assert len(tables["summary"]) == 21
    assert tables["summary"]["balanced_accuracy"].between(0.38, 0.58).all()


def test_true_labels_are_scored_and_never_trained_on(tmp_path):
    path = write_corpus(tmp_path, effect=0.3)
    manifest = read_manifest(path)
    flipped = manifest.assign(true_label=manifest["label"].map({"calm": "tense", "tense": "calm"}))
    plain, scored = (
        run_manifest(path)["accuracy"],
        run_manifest(write_manifest_frame(tmp_path, flipped))["accuracy"],
    )
    pd.testing.assert_series_equal(plain["accuracy"], scored["accuracy"])
    np.testing.assert_allclose(scored["true_label_accuracy"], 1 - scored["accuracy"], atol=1e-12)


def test_a_test_speaker_s_labels_do_not_change_its_predictions(tmp_path):
    path = write_corpus(tmp_path, n_speakers=4, n_files=3, labels=("a", "b", "c"), effect=0.5)
    manifest = read_manifest(path)
    changed = manifest.assign(label=manifest["label"].mask(manifest["speaker"] == "03", "a"))
    predictions = [
        select_key(run_manifest(source, evaluation="speaker-independent")["predictions"], speaker="03")
        for source in (path, write_manifest_frame(tmp_path, changed, "changed.csv"))
    ]
    pd.testing.assert_frame_equal(*(table[["y_pred", "confidence"]] for table in predictions))
    assert (predictions[0]["y_pred"] == predictions[0]["y_true"]).mean() > 0.6


def test_audio_select_names_exclusions_and_blocks_and_writes_the_selection(tmp_path):
    manifest = read_manifest(write_corpus(tmp_path, n_files=1, seconds=6)).iloc[:-1]
    output_directory = tmp_path / "output"
    process = run_cli(
        "audio-select", write_manifest_frame(tmp_path, manifest), "--selected-frames", "-o", output_directory
    )
    assert "contiguous blocks" in process.stdout
    assert "the random control" in process.stdout
    assert pd.read_csv(output_directory / "exclusions.csv", dtype=str).values.tolist() == [
        ["speaker", "02", "has one class"]
    ]
    selected = pd.read_csv(output_directory / "selected_frames.csv")
    accuracy = select_key(
        pd.read_csv(output_directory / "accuracy.csv"), instance_selection="confidence", level="frame"
    )
    assert len(selected) == round(5 * accuracy["n_train"].sum())
    assert (selected["confidence"] > 0.5).all()
    coverage = select_key(pd.read_csv(output_directory / "risk_coverage.csv"), level="frame")
    assert (select_key(coverage, threshold=0)[["coverage", "timeline_coverage"]] == 1).all(axis=None)


def test_reproduce_meudt_runs_on_synthetic_voices_and_says_so(tmp_path):
    process = run_cli("reproduce", "meudt", "-o", tmp_path)
    assert "synthetic voices" in process.stdout
    assert "/ 65.9" in process.stdout
    assert json.loads((tmp_path / "run.json").read_text())["synthetic"] is True
    assert run_cli("report", tmp_path).stdout == process.stdout


@pytest.mark.parametrize(
    ("n_speakers", "labels", "settings", "message"),
    [
        (2, ("a",), {}, "every segment has the label 'a'"),
        (1, ("a", "b"), {"evaluation": "speaker-independent"}, "single speaker"),
        (
            2,
            ("a", "b"),
            {"evaluation": "speaker-independent", "n_splits": 3},
            "exceeds the number of speakers",
        ),
    ],
)
def test_an_impossible_design_is_refused(tmp_path, n_speakers, labels, settings, message):
    with pytest.raises(InputError, match=message):
        run_manifest(write_corpus(tmp_path, n_speakers, 2, labels), **settings)
