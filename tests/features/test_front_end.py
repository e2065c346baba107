import librosa
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from emorun.core.errors import InputError
from emorun.datasets.speech.loader import load_speech_frames
from emorun.features.mfcc import compute_mfccs, detect_speech, make_mel_filters
from emorun.readers import audio
from tests.factories.corpora import write_audio
from tests.factories.paths import get_shared_path
from tests.factories.voices import make_noise, make_voice


def test_mel_filters_equal_librosa():
    expected = librosa.filters.mel(sr=16_000, n_fft=640, n_mels=20, dtype=np.float64)
    np.testing.assert_allclose(make_mel_filters(), expected, atol=1e-15)


def test_mfccs_equal_librosa():
    signal = make_voice(seconds=6) + 0.1 * make_noise(6)
    energies = librosa.feature.melspectrogram(
        y=signal, sr=16_000, n_fft=640, hop_length=320, n_mels=20, center=False
    )
    expected = librosa.feature.mfcc(S=np.log(energies), n_mfcc=20).T
    np.testing.assert_allclose(compute_mfccs(signal), expected, atol=1e-5)


@given(st.integers(0, 3000))
def test_only_whole_frames_are_returned(length):
    signal = make_noise()[:length]
    frame_count = len(range(0, length - 639, 320))
    assert compute_mfccs(signal).shape == (frame_count, 20)
    assert len(detect_speech(signal)) == frame_count


@given(st.floats(0.05, 5), st.floats(-0.3, 0.3))
def test_speech_detection_ignores_gain_and_dc_offset(gain, dc_offset):
    signal = np.concatenate([make_noise() * 10 ** (-decibels / 20) for decibels in (0, 27, 33)])
    is_speech = detect_speech(gain * signal + dc_offset)
    assert is_speech[:99].all()
    assert not is_speech[100:].any()


def test_click_does_not_raise_the_speech_threshold():
    signal = 0.02 * make_noise(2)
    signal[8000:8300] = np.resize([1, -1], 300)
    assert detect_speech(signal).all()


@pytest.mark.parametrize(
    ("suffix", "sampling_rate", "n_channels", "tolerance"),
    [
        (".wav", 16_000, 2, 0),
        (".flac", 16_000, 1, 0.02),
        (".wav", 44_100, 2, 0.05),
        (".wav", 48_000, 6, 0.05),
    ],
)
def test_stereo_or_resampled_copy_gives_the_same_frames(
    tmp_path, suffix, sampling_rate, n_channels, tolerance
):
    original = load_speech_frames(write_audio(tmp_path / "original.wav", make_voice()))
    channels = np.tile(make_voice(sampling_rate=sampling_rate)[:, None], n_channels)
    copy = load_speech_frames(write_audio(tmp_path / f"copy{suffix}", channels, sampling_rate))
    np.testing.assert_array_equal(copy.onsets, original.onsets)
    np.testing.assert_allclose(copy.X, original.X, atol=tolerance, rtol=0)


def test_resampled_copy_of_real_speech_gives_nearly_the_same_frames(tmp_path):
    path = get_shared_path("data/audio/emodb/wav/03a01Wa.wav")
    resampled = librosa.resample(soundfile.read(path)[0], orig_sr=16_000, target_sr=44_100)
    original = load_speech_frames(path)
    copy = load_speech_frames(write_audio(tmp_path / "copy.wav", resampled, 44_100, "FLOAT"))
    np.testing.assert_array_equal(copy.onsets, original.onsets)
    assert np.abs(copy.X - original.X).mean() < 0.01 * original.X.std(axis=0).mean()


@pytest.mark.parametrize("suffix", [".ogg", ".mp3"])
def test_lossy_formats_are_decoded(tmp_path, suffix):
    signal = make_voice()
    decoded = audio.read_audio(write_audio(tmp_path / f"voice{suffix}", signal))
    assert np.corrcoef(decoded, signal)[0, 1] > 0.98


@pytest.mark.parametrize("sampling_rate", [8000, 44_100])
def test_block_resampling_equals_resampling_the_whole(tmp_path, monkeypatch, sampling_rate):
    monkeypatch.setattr(audio, "_BLOCK_SECONDS", 2)
    signal = np.random.default_rng(0).uniform(-0.5, 0.5, round(4.3 * sampling_rate)).astype(np.float32)
    path = write_audio(tmp_path / "noise.wav", signal, sampling_rate, "FLOAT")
    expected = librosa.resample(signal, orig_sr=sampling_rate, target_sr=16_000)
    np.testing.assert_allclose(audio.read_audio(path), expected, atol=1e-5)


def test_recording_past_the_duration_limit_is_refused(tmp_path):
    path = write_audio(tmp_path / "long.wav", np.zeros(50_000), sampling_rate=1)
    with pytest.raises(InputError, match="duration in seconds is 50,000, above the limit"):
        audio.read_audio_info(path)
