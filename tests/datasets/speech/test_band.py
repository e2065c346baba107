"""Recordings of different sampling rates are analysed in the band that all of them have."""

import dataclasses

import librosa
import numpy as np
import pytest
import soundfile
from scipy.signal import butter, resample_poly, sosfilt

from emorun import InputError, load_model, train_model
from emorun.config.audio import AudioSettings
from emorun.datasets.speech.features import compute_segment_features
from emorun.datasets.speech.loader import load_speech_frames
from emorun.features.mfcc import make_mel_filters
from emorun.readers.audio import read_audio, read_audio_info
from emorun.workflows.predict.speech import predict_speech
from tests.factories.corpora import write_audio, write_corpus, write_manifest
from tests.factories.datasets import load_dataset
from tests.factories.voices import make_noise, make_voice


@pytest.fixture
def mixed_manifest(tmp_path):
    signal = make_voice() + 0.1 * make_noise()
    for rate in (8000, 16_000, 48_000):
        write_audio(tmp_path / f"{rate}.wav", resample_poly(signal, rate, 16_000, window=("kaiser", 9)), rate)
    return write_manifest(tmp_path, "file,speaker,label", "8000.wav,s,a", "16000.wav,s,b", "48000.wav,s,b")


@pytest.mark.parametrize("kind", ["mfcc", "functionals"])
def test_one_voice_gives_the_same_features_at_every_rate(mixed_manifest, kind):
    features = compute_segment_features(AudioSettings(path=mixed_manifest, features=kind))
    assert np.ptp(features.trials.iloc[:, -features.n_features :].to_numpy(), axis=0).max() < 0.1
    assert "up to 3,600 Hz, because the sampling rate of 1 of 3 (8000.wav) was 8,000 Hz" in features.notes[0]


def test_frames_and_the_input_of_embeddings_share_the_band(mixed_manifest):
    narrow, *others = load_dataset(mixed_manifest).frames.X.reshape(3, -1, 20)
    assert np.abs(others - narrow).mean() < 0.02
    signal = read_audio(mixed_manifest.parent / "48000.wav", 3600)
    spectrum = np.abs(np.fft.rfft(signal * np.hanning(16_000)))
    assert spectrum[3750:].max() < 1e-5 * spectrum.max()


def test_mel_filters_of_a_narrow_band_equal_those_of_librosa():
    expected = librosa.filters.mel(sr=16_000, n_fft=640, n_mels=20, fmin=300, fmax=3600)
    np.testing.assert_allclose(make_mel_filters(3600), expected, atol=1e-8)


def test_a_sampling_rate_too_low_for_speech_is_refused(tmp_path):
    write_audio(tmp_path / "ann/sad/pulse.wav", make_noise(), 1000)
    with pytest.raises(InputError, match=r"pulse\.wav: the sampling rate is 1,000 Hz"):
        load_dataset(tmp_path)


def write_narrow_copy(source, path):
    return write_audio(path, resample_poly(soundfile.read(source)[0], 1, 2), 8000)


def write_upsampled_copy(source, path, rate=16_000):
    telephone = resample_poly(soundfile.read(source)[0], 1, 2)
    return write_audio(path, resample_poly(telephone, rate, 8000), rate)


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("silent_seconds", [0, 40])
def test_upsampled_telephone_speech_has_a_narrow_band(tmp_path, rate, silent_seconds):
    signal = np.append(np.zeros(silent_seconds * 16_000), make_voice() + 0.1 * make_noise())
    wide = write_audio(tmp_path / "wide.wav", signal)
    assert read_audio_info(wide).max_frequency == 8000
    assert read_audio_info(write_upsampled_copy(wide, tmp_path / "call.wav", rate)).max_frequency == 3600


@pytest.mark.parametrize("signal", [np.zeros(16_000), make_noise(0.01)])
def test_a_file_without_a_spectrum_does_not_narrow_the_band(tmp_path, signal):
    assert read_audio_info(write_audio(tmp_path / "a.wav", signal)).max_frequency == 8000


def test_an_upsampled_copy_gives_the_features_of_its_original(mixed_manifest):
    directory = mixed_manifest.parent
    write_upsampled_copy(directory / "16000.wav", directory / "8000.wav")
    features = compute_segment_features(AudioSettings(path=mixed_manifest))
    assert np.ptp(features.trials.iloc[:, -features.n_features :].to_numpy(), axis=0).max() < 0.3
    assert "1 of 3 (8000.wav) was 8,000 Hz before upsampling" in features.notes[0]


def test_the_high_pass_filter_of_a_telephone_does_not_shift_the_features(mixed_manifest):
    path = mixed_manifest.parent / "8000.wav"
    high_pass = butter(6, 300, "highpass", fs=8000, output="sos")
    write_audio(path, sosfilt(high_pass, soundfile.read(path)[0]), 8000)
    features = compute_segment_features(AudioSettings(path=mixed_manifest))
    assert np.ptp(features.trials.iloc[:, -features.n_features :].to_numpy(), axis=0).max() < 0.3


def train_corpus(manifest):
    return train_model({"audio": {"path": manifest}, "instance_selection": "none"}, jobs=1)


def test_a_model_refuses_a_narrower_band_and_limits_a_wider_one(tmp_path):
    manifest = write_corpus(tmp_path, n_speakers=1, n_files=3)
    wide = tmp_path / "0-1-0.wav"
    narrow = write_narrow_copy(wide, tmp_path / "narrow.wav")
    model = train_corpus(manifest)
    for path in (narrow, write_upsampled_copy(wide, tmp_path / "call.wav")):
        with pytest.raises(InputError, match=rf"{path.name}: .* 8,000 Hz .* trained up to 8,000 Hz"):
            model.predict(path)

    write_narrow_copy(tmp_path / "0-0-0.wav", tmp_path / "0-0-0.wav")
    train_corpus(manifest).save(tmp_path / "model.emorun")
    model = load_model(tmp_path / "model.emorun")
    predictions = [model.predict(path, level="frame") for path in (wide, narrow)]
    assert {*predictions[0]["y_pred"], *predictions[1]["y_pred"]} == {"tense"}
    np.testing.assert_allclose(predictions[0]["confidence"], predictions[1]["confidence"], atol=0.01)


@pytest.mark.parametrize("write_copy", [write_narrow_copy, write_upsampled_copy])
def test_a_model_without_a_stored_band_accepts_the_rate_that_it_was_trained_on(tmp_path, write_copy):
    model = train_corpus(write_corpus(tmp_path, n_speakers=1, n_files=3))
    narrow = write_copy(tmp_path / "0-0-0.wav", tmp_path / "narrow.wav")
    frames = np.resize(load_speech_frames(narrow).X, model.classifier.support_vectors.shape)
    classifier = dataclasses.replace(model.classifier, support_vectors=frames)
    assert predict_speech(model.stored.speech, classifier, narrow, "segment")[0]["n_frames"].item() == 39


def test_predict_lists_a_file_that_it_skips(tmp_path):
    model = train_corpus(write_corpus(tmp_path, n_speakers=1, n_files=3))
    (tmp_path / "memo.dss").write_text("content")
    predictions = model.predict(tmp_path, level="segment")
    assert predictions["file"][predictions["y_pred"].isna()].tolist() == ["memo.dss"]
