"""Segments that belong together stay in one fold, or the finding says that a recording was cut."""

import numpy as np
import pandas as pd
import pytest

from emorun import InputError, run_experiment
from emorun.config.loader import build_config, load_config
from emorun.engine.executor import Engine
from emorun.report.speech.summary import format_finding
from emorun.splits.frames import find_divided_units
from emorun.statistics.uncertainty import count_independent_units
from emorun.tables.speech.tables import build_tables
from emorun.workflows.run.runner import prepare_experiment
from tests.factories.cli import run_cli
from tests.factories.corpora import write_manifest, write_noise_files
from tests.factories.datasets import get_reasons, load_dataset

HEADER = "file,speaker,label,onset,duration"


def prepare_rows(directory, rows, header=HEADER, **settings):
    write_noise_files(directory, sorted({row.split(",")[0] for row in rows}), seconds=12)
    config = {"audio": {"path": write_manifest(directory, header, *rows)}, "instance_selection": "none"}
    return prepare_experiment(build_config(config | settings), Engine())


def get_finding(experiment):
    results = experiment.evaluate(Engine())
    return format_finding(results, build_tables(results))


def list_segment_rows(labels, file_name="a.wav", speaker="s"):
    return [f"{file_name},{speaker},{label},{index / 2},0.5" for index, label in enumerate(labels)]


def count_divided(experiment, units):
    return len(find_divided_units([split for _, _, split in experiment.splits], units))


def test_successive_segments_of_one_label_stay_in_one_fold(tmp_path):
    experiment = prepare_rows(tmp_path, list_segment_rows("aaaabbbb" * 3)[::-1])
    assert count_divided(experiment, (experiment.dataset.frame_onsets // 2).astype(int)) == 0
    assert "holds within that recording" in get_finding(experiment)


def test_a_single_run_is_cut_between_segments_in_order_of_time_with_a_gap(tmp_path):
    rows = np.random.default_rng(0).permutation(list_segment_rows("a" * 12 + "b" * 12)).tolist()
    experiment = prepare_rows(tmp_path, rows, n_splits=3)
    onsets, y = experiment.dataset.frame_onsets, experiment.dataset.frames.y
    assert len(experiment.splits) == 3
    assert count_divided(experiment, experiment.dataset.frames.trials) == 0
    for (_, _, split), label in zip(experiment.splits * 2, [0, 0, 0, 1, 1, 1], strict=True):
        test, train = (onsets[rows[y[rows] == label]] for rows in (split.test_indices, split.train_indices))
        assert np.ptp(test) < 2
        assert np.abs(train[:, None] - test).min() > 0.5
    assert "contiguous blocks" in " ".join(experiment.notes)


def test_files_of_a_given_trial_stay_in_one_fold(tmp_path):
    rows = [f"{index:02}.wav,s,{'ab'[index // 6]},0,0.3,t{index // 2}" for index in range(12)]
    experiment = prepare_rows(tmp_path, rows, f"{HEADER},trial")
    assert count_divided(experiment, experiment.dataset.frame_files // 2) == 0
    assert "recording" not in get_finding(experiment)


def test_the_finding_counts_the_speakers_whose_recording_was_cut(tmp_path):
    rows = [f"{index}.wav,t,{'ab'[index % 2]},0,0.5" for index in range(4)]
    finding = get_finding(prepare_rows(tmp_path, rows + list_segment_rows("ab")))
    assert "for 1 of 2 speakers a single recording was cut" in finding
    assert ". " not in finding


@pytest.mark.parametrize(("file_count", "is_divided"), [(1, True), (3, False)])
def test_speakers_of_one_recording_stay_in_one_fold_where_there_are_others(tmp_path, file_count, is_divided):
    rows = [
        f"{file}.wav,s{file}{index // 2},{'ab'[index % 2]},{index},0.5"
        for file, index in np.ndindex(file_count, 4)
    ]
    experiment = prepare_rows(tmp_path, rows, evaluation="speaker-independent")
    assert count_divided(experiment, experiment.dataset.frame_files) == is_divided
    assert ("holds within that recording" in get_finding(experiment)) == is_divided


def test_the_same_audio_under_two_speakers_is_refused(tmp_path):
    write_noise_files(tmp_path, ["a.wav", "b.wav"])
    (tmp_path / "copy.wav").write_bytes((tmp_path / "a.wav").read_bytes())
    path = write_manifest(tmp_path, "file,speaker,label", "a.wav,s,x", "b.wav,s,y", "copy.wav,t,x")
    with pytest.raises(InputError, match=r"copy\.wav \(speaker t\) is identical to a\.wav \(speaker s\)"):
        run_experiment({"audio": {"path": path}}, jobs=1)


@pytest.mark.parametrize(("trials", "block_size"), [("", 3), ("111111222222333333", 6)])
def test_extract_keeps_runs_and_given_trials_in_blocks(tmp_path, trials, block_size):
    write_noise_files(tmp_path, ["a.wav"], seconds=9)
    rows = [f"{row},{trials[index : index + 1]}" for index, row in enumerate(list_segment_rows("aaabbb" * 3))]
    write_manifest(tmp_path, f"{HEADER},trial", *rows)
    (tmp_path / "config.yaml").write_text("audio: {path: manifest.csv}")
    run_cli("extract", "config.yaml", "-o", "features", "--jobs", 1, cwd=tmp_path)
    assert pd.read_csv(tmp_path / "features" / "trials.csv")["stimulus_set"].nunique() == 1
    dataset = prepare_experiment(load_config(tmp_path / "features" / "config.yaml"), Engine()).plan.dataset
    assert len(dataset.feature_names) == 20
    assert dataset.trials.tolist() == list(range(18))
    assert dataset.blocks.tolist() == [index // block_size for index in range(18)]


def test_validate_shows_the_design_caveats_of_run(tmp_path):
    write_noise_files(tmp_path, ["a.wav", "b.wav"], seconds=2)
    write_manifest(tmp_path, HEADER, *list_segment_rows("abc"), *list_segment_rows("ab", "b.wav", "t"))
    (tmp_path / "config.yaml").write_text("audio: {path: manifest.csv}")
    text = " ".join(run_cli("validate", "config.yaml", cwd=tmp_path).stdout.split())
    for caveat in ("within one recording", "A class is missing", "no difference can be", "new speakers"):
        assert caveat in text


def test_overlapping_segments_of_a_copied_file_are_excluded(tmp_path):
    write_noise_files(tmp_path, ["a.wav"], seconds=4)
    (tmp_path / "copy.wav").write_bytes((tmp_path / "a.wav").read_bytes())
    rows = ["a.wav,s,x,0,1", "a.wav,s,y,2,1", "copy.wav,t,x,1,1", "copy.wav,t,y,2.5,1"]
    assert get_reasons(load_dataset(write_manifest(tmp_path, HEADER, *rows))) == {
        "copy.wav at 2.5 s": "it overlaps a.wav at 2 s (speaker s), in an identical file"
    }


def test_the_interval_counts_whole_blocks_but_the_segments_of_a_cut_one(tmp_path):
    for labels, expected in (("aaaabbbb" * 3, 6), ("a" * 12 + "b" * 12, 24)):
        results = prepare_rows(tmp_path, list_segment_rows(labels)).evaluate(Engine())
        assert count_independent_units(results.dataset.divide_blocks(results.split_indices)) == expected
