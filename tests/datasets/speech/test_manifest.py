import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.config.audio import AudioSettings
from emorun.core.archive import compute_digest, read_archive, write_archive
from emorun.core.errors import InputError
from emorun.datasets.speech.loader import (
    FRAME_SECONDS,
    SpeechDataset,
    load_speech_dataset,
    load_speech_frames,
)
from emorun.engine.checkpoints import Checkpoints
from emorun.engine.executor import Engine
from tests.factories.corpora import write_audio, write_manifest, write_noise_files
from tests.factories.datasets import describe_segments, get_reasons, load_dataset
from tests.factories.voices import make_noise

SEGMENT_HEADER = "file,speaker,label,onset,duration"


@pytest.fixture
def directory(tmp_path):
    write_noise_files(tmp_path, ["a.wav", "b.wav", "sub/c.wav"], seconds=2)
    return tmp_path


@pytest.fixture
def manifest(directory):
    return write_manifest(
        directory,
        f"{SEGMENT_HEADER},true_label,stimulus",
        "a.wav,03,no,0,1,no,x",
        "b.wav,08,NA,,,no,y",
        "a.wav,03,NA,1.01,0.5,NA,y",
    )


def test_segments_keep_their_order_names_and_times(manifest):
    dataset = load_dataset(manifest)
    assert describe_segments(dataset) == [("a.wav", "03", "no"), ("b.wav", "08", "NA"), ("a.wav", "03", "NA")]
    np.testing.assert_allclose(dataset.segment_onsets, [0, 0, 1.01])
    np.testing.assert_allclose(dataset.segment_durations, [1, 2, 0.5])
    assert dataset.segment_true_labels.tolist() == [0, 0, 1]
    assert dataset.frames.stimulus_names == ("x", "y")
    assert np.bincount(dataset.frames.trials).tolist() == [49, 99, 23]


def test_segment_frames_are_those_of_the_unlabelled_file(manifest):
    dataset = load_dataset(manifest)
    whole = load_speech_frames(manifest.parent / "a.wav")
    rows = dataset.frames.trials == 2
    np.testing.assert_allclose(dataset.frames.X[rows], whole.X[51:74], atol=1e-12)
    np.testing.assert_array_equal(dataset.frame_onsets[rows], whole.onsets[51:74])


def test_dataset_survives_checkpoints_and_the_archive(manifest, tmp_path):
    expected = compute_digest(load_dataset(manifest))
    engine = Engine(checkpoints=Checkpoints(tmp_path / "checkpoints"))
    for _ in range(2):
        dataset = load_speech_dataset(AudioSettings(path=manifest), engine.run_tasks)
        assert compute_digest(dataset) == expected
    with (tmp_path / "dataset.npz").open("wb") as file:
        write_archive(file, dataset, "speech", 1)
    assert compute_digest(read_archive(tmp_path / "dataset.npz", {"speech": SpeechDataset}, 1)) == expected


def test_select_speakers_recodes_segments_and_keeps_the_classes_of_true_labels(manifest):
    dataset = load_dataset(manifest).select_speakers(["08"], reason="one class")
    assert describe_segments(dataset) == [("b.wav", "08", "NA")]
    assert set(dataset.frames.y) == {1}
    assert dataset.segment_true_labels.tolist() == [0]
    assert get_reasons(dataset) == {"03": "one class"}


def test_speakers_setting_filters_before_files_are_checked(directory):
    path = write_manifest(directory, "file,speaker,label", "a.wav,03,x", "missing.wav,08,x")
    assert load_dataset(path, speakers=["03"]).file_names == ("a.wav",)
    with pytest.raises(InputError, match=r"no speaker '3'.*Did you mean '03'"):
        load_dataset(path, speakers=["3"])


def test_spreadsheet_spelling_gives_the_same_dataset(directory):
    clean = load_dataset(
        write_manifest(directory, SEGMENT_HEADER, "a.wav,1,x,0.5,1.25", "sub/c.wav,1,calm,0,1")
    )
    lines = [
        "Study 1;;;;",
        "File;Speaker; Label;Onset;Duration",
        "a.wav;1;x;0,5;1,25",
        ";;;;",
        r"sub\c.wav;1;calm ;0;1",
    ]
    saved = load_dataset(write_manifest(directory, *lines))
    np.testing.assert_array_equal(saved.frames.X, clean.frames.X)
    assert saved.frames.class_names == clean.frames.class_names


def test_unusable_recordings_are_excluded_by_name(directory):
    write_audio(directory / "silent.wav", np.zeros(16_000))
    write_audio(directory / "dither.wav", np.random.default_rng(0).integers(-1, 2, 16_000, np.int16))
    write_audio(directory / "short.wav", make_noise(0.03))
    write_audio(directory / "header.wav", np.zeros(0))
    (directory / "empty.wav").touch()
    expected = {
        "silent": "silent",
        "dither": "silent",
        "short": "too short",
        "header": "empty",
        "empty": "empty",
    }
    rows = [f"{name}.wav,1,x" for name in ["a", *expected]]
    dataset = load_dataset(write_manifest(directory, "file,speaker,label", *rows, "b.wav,1,"))
    assert dataset.file_names == ("a.wav",)
    for name, reason in {**expected, "b": "no label"}.items():
        assert reason in get_reasons(dataset)[f"{name}.wav"]
    with pytest.raises(InputError, match=r"no labelled speech.*silent\.wav"):
        load_dataset(write_manifest(directory, "file,speaker,label", "silent.wav,1,x"))


def test_one_error_lists_every_invalid_row(directory):
    (directory / "text.wav").write_text("not audio")
    rows = [
        "missing.wav,1,x,,",
        "text.wav,1,x,,",
        "a.wav,1,x,1.5,1",
        "b.wav,1,x,-1,1",
        "b.wav,,x,,",
        "b.wav,1,x,9,",
    ]
    with pytest.raises(InputError) as error:
        load_dataset(write_manifest(directory, SEGMENT_HEADER, *rows, "sub/c.wav,1,x,,"))
    lines = sorted(str(error.value).splitlines()[1:])
    causes = [
        "not found",
        "cannot be decoded",
        "past the end",
        "negative",
        "speaker is empty",
        "past the end",
    ]
    for row_number, (line, cause) in enumerate(zip(lines, causes, strict=True), 2):
        assert f"row {row_number}:" in line
        assert cause in line


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["file,speaker,emotion", "a.wav,1,x"], "no column 'label'"),
        (["file,speaker,label,start,end", "a.wav,1,x,0,1"], "'start' seems to hold segment times"),
        ([SEGMENT_HEADER, "a.wav,1,x,,1"], "row 2: onset is empty"),
        ([SEGMENT_HEADER, "a.wav,1,x,0:01,1"], "row 2.*in seconds"),
        (["file,speaker,label", "a.wav,1,x", "./a.wav,1,y"], "row 3.*shares 2 s with .*row 2"),
        (["file,speaker,label", "a.wav,1,x", "a.wav,2,x"], "row 3.*shares 2 s with .*row 2"),
        (["file,speaker,label,true_label", "a.wav,1,x,x", "b.wav,1,y,"], "row 3.*no true_label"),
        (["file,speaker,label,true_label", "a.wav,1,calm,clam"], "row 2.*Did you mean 'calm'"),
        (["file,speaker,label", "nan.wav,1,x"], "row 2.*NaN or infinite"),
    ],
)
def test_invalid_manifest_names_the_cause(directory, lines, message):
    write_audio(directory / "nan.wav", np.full(1000, np.nan), subtype="FLOAT")
    with pytest.raises(InputError, match=message):
        load_dataset(write_manifest(directory, *lines))


def test_repeated_audio_is_used_once(directory):
    shutil.copy(directory / "a.wav", directory / "copy.wav")
    rows = ["a.wav,1,x", "sub/../a.wav,1,x", "copy.wav,1,x", "b.wav,2,y"]
    dataset = load_dataset(write_manifest(directory, "file,speaker,label", *rows))
    assert dataset.file_names == ("a.wav", "b.wav")
    assert "already part of" in get_reasons(dataset)["sub/../a.wav"]
    assert "identical to a.wav" in get_reasons(dataset)["copy.wav"]


@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(100, 1000)), min_size=1, max_size=6))
def test_no_sample_lies_in_two_segments(tmp_path_factory, spans):
    directory = tmp_path_factory.mktemp("overlap")
    write_noise_files(directory, ["a.wav"], seconds=2)
    rows = [f"a.wav,1,x,{onset / 1000},{duration / 1000}" for onset, duration in spans]
    dataset = load_dataset(write_manifest(directory, SEGMENT_HEADER, *rows))
    onsets, trials = dataset.frame_onsets, dataset.frames.trials
    overlaps = np.abs(onsets[:, None] - onsets) < FRAME_SECONDS - 1e-9
    assert not (overlaps & (trials[:, None] != trials)).any()
    assert (onsets >= dataset.segment_onsets[trials] - 1e-9).all()
    assert (
        onsets + FRAME_SECONDS <= (dataset.segment_onsets + dataset.segment_durations)[trials] + 1e-9
    ).all()
