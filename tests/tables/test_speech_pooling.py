"""Speaker-independent runs pool their classes, in folds that keep the class balance."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

from benchmarks import speech_calibration
from benchmarks.speech_designs import NULL_DESIGNS, evaluate_noise, evaluate_speakers, make_noise_dataset
from emorun import InputError
from emorun.report.speech.summary import format_finding, list_caveats
from emorun.splits.frames import make_speaker_splits
from emorun.tables.speech.tables import build_tables
from tests.factories.results import select_key


@pytest.fixture(scope="module")
def four_class_run():
    dataset = make_noise_dataset(0, NULL_DESIGNS["two of four classes per speaker"] + [[0, 0, 0]])
    dataset.frames.X[:, 0] += 6 * dataset.frames.y
    results = evaluate_speakers(dataset, reduction_rates=0.5)
    return results, build_tables(results)


def test_scores_are_those_of_the_pooled_predictions(four_class_run):
    results, tables = four_class_run
    y_true, y_pred = results.dataset.frames.y, results.log_probabilities[0].argmax(axis=1)
    summary = tables["summary"].iloc[0]
    assert summary["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y_true, y_pred))
    assert summary["accuracy"] == pytest.approx(accuracy_score(y_true, y_pred))
    assert summary["f1_macro"] == pytest.approx(f1_score(y_true, y_pred, average="macro"))
    assert summary["ci_lower"] < summary["balanced_accuracy"] < summary["ci_upper"]
    finding = format_finding(results, tables)
    assert f"{100 * summary['balanced_accuracy']:.1f}% by frame" in finding
    assert "chance 25.0%" in finding
    assert list_caveats(results) == []

    is_accepted = np.exp(results.log_probabilities[0].max(axis=1)) >= 0.4
    row = select_key(tables["risk_coverage_summary"], instance_selection="none", level="frame", threshold=0.4)
    assert row["coverage"].item() == pytest.approx(is_accepted.mean())
    assert row["accuracy"].item() == pytest.approx((y_true == y_pred)[is_accepted].mean())


def test_comparisons_are_differences_of_pooled_scores(four_class_run):
    tables = four_class_run[1]
    summary = tables["summary"].set_index(["instance_selection", "level"])
    assert len(tables["comparisons"]) == 12
    for row in tables["comparisons"].itertuples():
        scores = summary[row.metric]
        expected = scores["confidence", row.level] - scores[row.control, row.level]
        assert row.score_difference == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("scoring", "expected"), [("balanced_accuracy", 1 / 2), ("accuracy", 3 / 5)])
def test_chance_with_one_label_per_speaker(scoring, expected):
    dataset = make_noise_dataset(0, [[0, 0]] * 3 + [[1, 1]] * 2)
    tables = build_tables(evaluate_speakers(dataset, scoring=scoring, instance_selection="none"))
    assert tables["summary"]["chance_score"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("design", ["one label per speaker", "one label for most speakers"])
def test_noise_scores_at_chance_within_its_interval(design):
    rows = evaluate_noise(design, 25, frames_per_segment=3)
    assert rows["balanced_accuracy"].mean() == pytest.approx(0.5, abs=0.04)
    assert ((rows["ci_lower"] <= 0.5) & (rows["ci_upper"] >= 0.5)).mean() >= 0.92


@given(st.integers(0, 999), st.integers(2, 12), st.integers(2, 3))
def test_folds_of_equal_groups_hold_every_class_equally(seed, group_size, n_classes):
    speakers = np.arange(group_size * n_classes).repeat(3)
    y = speakers % n_classes
    splits = make_speaker_splits(y, [speakers], 5, seed)
    assert sorted(np.concatenate([split.test_indices for split in splits])) == list(range(len(y)))
    for split in splits:
        assert not set(speakers[split.train_indices]) & set(speakers[split.test_indices])
        assert np.ptp(np.bincount(y[split.train_indices], minlength=n_classes)) == 0


@given(st.integers(0, 999))
def test_a_class_of_two_speakers_is_in_every_training_set(seed):
    speakers = np.arange(12).repeat(3)
    y = np.where(speakers < 2, np.arange(36) % 3, np.arange(36) % 2)
    assert all(2 in y[split.train_indices] for split in make_speaker_splits(y, [speakers], 3, seed))


@pytest.mark.parametrize("speaker_labels", [[[0], [1]], [[0], [1], [2]], [[0, 3], [1, 3], [2, 3]]])
def test_classes_that_their_training_set_lacks_are_refused(speaker_labels):
    with pytest.raises(InputError, match=r"classes c0, c1.* have one speaker each"):
        evaluate_speakers(make_noise_dataset(0, speaker_labels))


@pytest.mark.parametrize(
    ("above_count", "below_count", "is_calibrated"), [(15, 1, True), (16, 0, False), (0, 17, False)]
)
def test_calibration_exit_status(monkeypatch, capsys, above_count, below_count, is_calibrated):
    scores = np.repeat([0.7, 0.3, 0.5], [above_count, below_count, 200 - above_count - below_count])
    rows = pd.DataFrame({"balanced_accuracy": scores, "ci_lower": scores - 0.1, "ci_upper": scores + 0.1})
    monkeypatch.setattr(speech_calibration, "evaluate_noise", lambda *_: rows.assign(chance_score=0.5))
    with nullcontext() if is_calibrated else pytest.raises(SystemExit, match="one label per speaker"):
        speech_calibration.main()
    assert (
        f"| {above_count / 2:.1f} | {100 - (above_count + below_count) / 2:.1f} |" in capsys.readouterr().out
    )
