import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorun.features.functionals import FUNCTIONAL_NAMES, compute_deltas, compute_functionals
from emorun.features.mfcc import compute_mfccs, detect_speech
from emorun.features.pitch import estimate_f0
from emorun.readers.audio import read_audio
from tests.factories.paths import get_shared_path
from tests.factories.voices import make_noise, make_voice


def compute_named_functionals(signal):
    return dict(zip(FUNCTIONAL_NAMES, compute_functionals(signal, detect_speech(signal)), strict=True))


@given(st.floats(62, 590))
def test_f0_of_a_noisy_harmonic_tone(f0):
    np.testing.assert_allclose(estimate_f0(make_voice(f0, 0.2) + 0.05 * make_noise(0.2)), f0, rtol=0.01)


@pytest.mark.parametrize("signal", [make_noise(), np.zeros(2000), np.ones(2000)])
def test_aperiodic_signal_is_unvoiced(signal):
    assert np.isnan(estimate_f0(signal)).all()


def test_f0_agrees_with_librosa_on_real_speech():
    signal = read_audio(get_shared_path("data/audio/emodb/wav/08a02Na.wav"))
    expected = librosa.yin(
        signal, fmin=60, fmax=600, sr=16_000, frame_length=640, hop_length=320, center=False
    )
    f0 = estimate_f0(signal)
    is_voiced = ~np.isnan(f0)
    assert is_voiced.mean() > 0.4
    assert np.mean(np.abs(f0 / expected - 1)[is_voiced] < 0.05) > 0.9


def test_deltas_equal_librosa():
    values = np.random.default_rng(0).normal(size=(30, 3))
    np.testing.assert_allclose(
        compute_deltas(values), librosa.feature.delta(values, width=5, axis=0, mode="nearest")
    )


def test_functionals_describe_the_speech_frames_alone():
    voice = make_voice(220, seconds=4)
    values = compute_named_functionals(np.concatenate([voice, np.zeros(32_000)]))
    assert values["f0_mean"] == pytest.approx(36, abs=0.02)
    assert values["f0_sd"] < 0.05
    assert values["speech_fraction"] == pytest.approx(2 / 3, abs=0.01)
    assert values["energy_mean"] == pytest.approx(10 * np.log10(voice.var()), abs=0.05)
    assert values["mfcc1_mean"] == pytest.approx(compute_mfccs(voice)[:, 1].mean(), abs=0.05)


def test_one_unvoiced_frame_lacks_only_f0():
    values = compute_named_functionals(make_noise(0.04))
    assert all(np.isnan(value) == ("f0" in name) for name, value in values.items())
    assert values["voiced_fraction"] == 0


def test_pitch_glide_gives_its_percentiles_and_slope():
    octaves = np.arange(32_000) / 32_000
    values = compute_named_functionals(0.1 * np.sin(2 * np.pi * np.cumsum(110 * 2**octaves) / 16_000))
    for percentile in (20, 50, 80):
        assert values[f"f0_p{percentile}"] == pytest.approx(24 + 12 * percentile / 100, abs=0.2)
    assert values["delta_f0_mean"] == pytest.approx(12 / 100, rel=0.03)
