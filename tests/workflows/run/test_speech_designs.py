"""Speech experiments with few speakers, few frames or unevenly distributed classes."""

import pandas as pd
import pytest
from scipy import stats

from emorun import InputError, run_experiment
from tests.factories.corpora import write_corpus, write_manifest_frame


@pytest.fixture
def manifest(tmp_path):
    return pd.read_csv(write_corpus(tmp_path, n_files=3, labels=("a", "b", "c"), seconds=0.4), dtype=str)


def run_manifest(directory, manifest, **settings):
    config = {"audio": {"path": write_manifest_frame(directory, manifest)}, "reduction_rates": 0.5}
    return run_experiment(config | settings, jobs=1, output=directory / "output")


def read_output(directory, name):
    return (directory / "output" / name).read_text()


def test_a_class_of_an_excluded_speaker_is_removed(tmp_path, manifest):
    manifest = manifest[(manifest["speaker"] == "00") == (manifest["label"] == "a")]
    tables = run_manifest(tmp_path, manifest.assign(true_label=manifest["label"]))
    assert set(tables["per_class"]["class"]) == {"b", "c"}
    predictions = tables["predictions"].merge(manifest, on="file")
    assert (predictions["y_true"] == predictions["label"]).all()
    assert (predictions["true_label"] == predictions["label"]).all()
    assert "in 2 classes" in read_output(tmp_path, "methods.md")


def test_a_class_without_training_frames_is_named(tmp_path, manifest):
    manifest = manifest[(manifest["speaker"] == "00") | (manifest["label"] != "c")]
    run_manifest(tmp_path, manifest, evaluation="speaker-independent")
    assert "In 1 of 3 folds a tested class (c) had no training frame" in read_output(tmp_path, "methods.md")


def test_a_speaker_with_one_frame_per_class_is_named(tmp_path, manifest):
    with pytest.raises(InputError, match=r"Speaker '00' has too few speech frames \(2\)"):
        run_manifest(tmp_path, manifest.iloc[[0, 3]].assign(onset=0, duration=0.04))


def test_the_report_of_one_speaker_has_no_spread_and_counts_exclusions_by_kind(tmp_path, manifest):
    run_manifest(tmp_path, manifest.iloc[:10])
    report = read_output(tmp_path, "report.html")
    assert "± SD" not in report
    assert "Left out: 1 speaker;" in report


@pytest.mark.parametrize(("speaker_count", "has_note"), [(6, True), (7, False)])
def test_the_report_states_when_no_difference_can_be_significant(tmp_path, speaker_count, has_note):
    manifest = pd.read_csv(write_corpus(tmp_path, speaker_count, n_files=2, seconds=0.3), dtype=str)
    run_manifest(tmp_path, manifest)
    smallest_p_value = 2 * stats.wilcoxon(range(1, speaker_count + 1)).pvalue  # Holm, two comparisons
    assert (smallest_p_value >= 0.05) == has_note
    assert ("no difference can be significant" in read_output(tmp_path, "report.html")) == has_note


def test_chance_of_a_speaker_dependent_model_counts_the_classes_of_its_speaker(tmp_path, manifest):
    accuracy = run_manifest(tmp_path, manifest.iloc[:15])["accuracy"]
    assert accuracy.groupby("speaker")["chance_score"].mean().tolist() == pytest.approx([1 / 3, 1 / 2])
