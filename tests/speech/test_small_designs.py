"""Speech experiments with few speakers, few frames or unevenly distributed classes."""

import pandas as pd
import pytest

from emorun import InputError, run_experiment
from tests.speech.helpers import write_corpus, write_manifest


@pytest.fixture
def manifest(tmp_path):
    return pd.read_csv(write_corpus(tmp_path, n_files=3, labels=("a", "b", "c"), seconds=0.4), dtype=str)


def run_manifest(directory, manifest, **settings):
    config = {"audio": {"path": write_manifest(directory, manifest)}, "reduction_rates": 0.5}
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
