"""Training on speech, and the timeline of its predictions."""

from dataclasses import replace

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import emorun
from emorun import InputError
from emorun.storage.model_file import SpeechPipeline, write_model
from tests.factories.configs import write_speech_study
from tests.factories.corpora import write_audio, write_corpus, write_manifest
from tests.factories.paths import get_shared_path
from tests.factories.tables import make_trials
from tests.factories.voices import make_noise, make_voice


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return write_speech_study(tmp_path_factory.mktemp("speech")).parent


@pytest.fixture(scope="module")
def model(directory):
    return emorun.train_model(directory / "speech.yaml", jobs=1)


def test_windows_cover_the_recording_and_silence_has_no_prediction(model, directory, tmp_path):
    model.save(tmp_path / "model")
    timeline = emorun.load_model(tmp_path / "model").predict(directory / "session.wav")
    assert_frame_equal(timeline, model.predict(directory / "session.wav"))
    assert list(timeline["onset"]) == [0, 1, 2, 3]
    assert list(timeline["duration"]) == [1, 1, 1, 0.5]
    assert list(timeline["n_frames"]) == [50, 0, 26, 24]
    assert list(timeline["y_pred"].fillna("")) == ["low", "", "high", "high"]
    strict = model.predict(directory / "session.wav", threshold=1)
    assert list(strict["rejected"]) == [True, False, True, True]


def test_a_segment_pools_the_log_odds_of_its_frames(model, directory):
    frames, segment = (model.predict(directory / "wav/01.wav", level=name) for name in ("frame", "segment"))
    assert list(frames["onset"]) == pytest.approx(np.arange(24) * 0.02)
    assert set(frames["y_pred"]) == {"high"}
    log_odds = np.log(frames["confidence"] / (1 - frames["confidence"])).mean()
    assert segment["confidence"].item() == pytest.approx(1 / (1 + np.exp(-log_odds)))


def test_a_directory_and_a_manifest_agree(model, directory):
    listed, found = (model.predict(directory / name, level="segment") for name in ("manifest.csv", "wav"))
    assert list(listed["y_pred"]) == ["low", "high"] * 9
    assert list(listed["speaker"].unique()) == ["00", "01", "02"]
    assert_frame_equal(listed.drop(columns=["speaker", "file"]), found.drop(columns="file"))


@pytest.mark.parametrize("level", ["frame", "window", "segment"])
def test_manifest_spans_keep_their_order_and_need_no_speaker(model, directory, tmp_path, level):
    session = directory / "session.wav"
    (tmp_path / "empty.wav").touch()
    lines = [f"{session};2,6;", "empty.wav;;", f"{session};0,1;0,5", f"{session};0;0,01"]
    timeline = model.predict(write_manifest(tmp_path, "File;Onset;Duration", *lines), level=level)
    firsts = timeline.drop_duplicates("row_number")
    assert list(firsts["y_pred"].fillna("")) == ["high", "", "low", ""]
    assert list(firsts["onset"]) == [2.6, 0, 0.1, 0]
    assert list(timeline.groupby("row_number")["n_frames"].sum()) == [44, 0, 24, 0]


def test_invalid_input_is_refused(model, directory, tmp_path):
    session = directory / "session.wav"
    for lines, message in [
        (["subject,HR", "1,70"], "needs a manifest of recordings"),
        (["file", "absent.wav"], "row 2: .*audio file not found"),
        (["file,onset,duration", f"{session},3,2"], "past the end of the file"),
        (["file,onset,duration", f"{session},-1,2", f"{session},,2"], "(?s)negative.*onset is empty"),
        (["file,start,end", f"{session},0,1"], "seems to hold segment times"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(write_manifest(tmp_path, *lines))
    for data, options, message in [
        (tmp_path, {}, "no WAV"),
        (tmp_path / "absent", {}, "not found"),
        (make_trials(), {}, "takes no DataFrame"),
        (session, {"level": "windows"}, "Did you mean 'window'"),
    ]:
        with pytest.raises(InputError, match=message):
            model.predict(data, **options)


def test_inconsistent_arrays_are_refused(model, tmp_path):
    arrays = model.stored.speech.arrays
    for key, array in arrays.items():
        changes = [array[None], *(np.delete(array, 0, axis) for axis in range(array.ndim))]
        for changed in [*changes, array + 1 if array.dtype == np.int64 else array * np.nan]:
            stored = replace(model.stored, speech=SpeechPipeline(arrays | {key: np.asarray(changed)}))
            write_model(tmp_path / "model", stored, overwrite=True)
            with pytest.raises(InputError, match="damaged"):
                emorun.load_model(tmp_path / "model")


def test_a_listed_method_is_trained_without_the_controls(model, directory):
    reduced = emorun.train_model(directory / "speech.yaml", jobs=1, instance_selection="confidence")
    assert reduced.candidate == "svm(C=2, gamma=0.004) confidence 0.5"
    assert model.candidate.endswith("none")
    assert not np.array_equal(reduced.classifier.support_vectors, model.classifier.support_vectors)


@pytest.mark.parametrize("evaluation", ["speaker-dependent", "speaker-independent"])
def test_meaningless_labels_score_at_chance(tmp_path, evaluation):
    """Each file has its own pitch, so folds that divided a file would score near 1."""
    lines = []
    for index, f0 in enumerate(np.random.default_rng(0).uniform(100, 900, 60)):
        write_audio(tmp_path / f"{index}.wav", make_voice(f0, 0.3) + 0.01 * make_noise(0.3, index))
        lines.append(f"{index}.wav,{index // 15},{'ab'[index % 2]}")
    config = {"audio": {"path": write_manifest(tmp_path, "file,speaker,label", *lines)}, "n_inner_splits": 2}
    score = emorun.train_model(config, jobs=1, evaluation=evaluation, reduction_rates=0.8).score
    assert (score.scheme, score.chance_score) == (evaluation, 0.5)
    assert score.value == pytest.approx(0.5, abs=0.15)


def test_nested_score_equals_tuning_by_separate_runs(tmp_path):
    """With a fold for each speaker, a run on the training speakers gives the inner scores."""
    manifest = write_corpus(tmp_path, n_speakers=4, n_files=3, effect=0.05, seconds=0.4)
    methods, speakers = ["none", "confidence"], ["00", "01", "02", "03"]
    config = {
        "audio": {"path": manifest},
        "evaluation": "speaker-independent",
        "instance_selection": methods,
        "reduction_rates": 0.3,
    }

    def score_speakers(names):
        """Return the frame score of each speaker (rows) and method (columns). Their weights are equal."""
        rows = emorun.run_experiment(config, jobs=1, audio={"speakers": names})["accuracy"]
        rows = rows[rows["level"] == "frame"]
        return rows.pivot(index="speaker", columns="instance_selection", values="balanced_accuracy")[methods]

    scores = score_speakers(speakers)
    chosen = {name: score_speakers(sorted({*speakers} - {name})).mean().idxmax() for name in speakers}
    expected = np.mean([scores.loc[name, method] for name, method in chosen.items()])
    # Neither a fixed method nor tuning on the test speaker gives this score.
    assert all(abs(expected - other) > 0.02 for other in [*scores.mean(), scores.max(axis=1).mean()])
    model = emorun.train_model(config, jobs=1)
    assert model.score.value == pytest.approx(expected)
    assert scores.mean().idxmax() in model.candidate


def test_emodb_score_equals_that_of_a_run(tmp_path):
    path = tmp_path / "speech.yaml"
    manifest = get_shared_path("data/audio/emodb/anger-vs-calm.csv")
    path.write_text(f"audio: {{path: {manifest}, speakers: '10'}}\ninstance_selection: none\n")
    accuracy = emorun.run_experiment(path, jobs=1)["accuracy"].set_index("level")["balanced_accuracy"]
    assert emorun.train_model(path, jobs=1).score.value == pytest.approx(accuracy["frame"])
    assert accuracy["frame"] > 0.8
