import sys

import numpy as np
import pytest

from emorun.config.loader import build_config
from emorun.core.errors import InputError
from emorun.features import embeddings
from tests.factories.voices import make_noise

WHISPER_SECONDS = 2


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch", reason="the extra `embeddings` is not installed").manual_seed(0)
    return pytest.importorskip("transformers", reason="the extra `embeddings` is not installed")


@pytest.fixture(scope="module")
def whisper(transformers):
    config = transformers.WhisperConfig(
        d_model=12,
        encoder_layers=2,
        decoder_layers=1,
        encoder_ffn_dim=8,
        decoder_ffn_dim=8,
        max_source_positions=50 * WHISPER_SECONDS,
    )
    model = transformers.WhisperModel(config).eval()
    return model, model.encoder, transformers.WhisperFeatureExtractor(chunk_length=WHISPER_SECONDS)


@pytest.fixture(scope="module")
def wav2vec2(transformers):
    config = transformers.Wav2Vec2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=8, conv_dim=[8] * 7
    )
    model = transformers.Wav2Vec2Model(config).eval()
    return model, model, transformers.Wav2Vec2FeatureExtractor()


def save_model(parts, directory):
    model, _, preprocessor = parts
    model.save_pretrained(directory)
    preprocessor.save_pretrained(directory)
    return str(directory)


@pytest.mark.parametrize("model_type", ["whisper", "wav2vec2"])
def test_embedding_equals_the_mean_hidden_state(request, tmp_path, model_type):
    parts = _, encoder, preprocessor = request.getfixturevalue(model_type)
    name = save_model(parts, tmp_path)
    signal = make_noise(WHISPER_SECONDS).astype(np.float32)
    inputs = preprocessor(signal, sampling_rate=16_000, return_tensors="pt")
    for layer, states in enumerate(encoder(**inputs, output_hidden_states=True).hidden_states):
        expected = states[0].mean(0).detach().numpy()
        np.testing.assert_allclose(
            embeddings.compute_embedding(name, layer, signal, None), expected, atol=1e-5
        )
    assert np.isfinite(embeddings.compute_embedding(name, 1, signal[:640], None)).all()


def test_long_segment_is_pooled_over_chunks(whisper, tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "MAX_CHUNK_SECONDS", WHISPER_SECONDS)
    name = save_model(whisper, tmp_path)
    signal = make_noise(3).astype(np.float32) * np.repeat(np.float32([1, 0.01]), 24_000)
    halves = [embeddings.compute_embedding(name, 1, half, None) for half in np.split(signal, 2)]
    np.testing.assert_allclose(embeddings.compute_embedding(name, 1, signal, None), np.mean(halves, axis=0))


def test_layer_is_checked_against_the_model(whisper, tmp_path):
    name = save_model(whisper, tmp_path)
    assert embeddings.inspect_model(name, None) == (1, 12)
    with pytest.raises(InputError, match="has 2 layers"):
        embeddings.inspect_model(name, 3)


def test_unusable_model_directory_is_refused(transformers, wav2vec2, tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        embeddings.inspect_model(str(tmp_path), 0)
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="is a bert model"):
        embeddings.inspect_model(str(tmp_path), 0)
    name = save_model(wav2vec2, tmp_path)
    transformers.Wav2Vec2Config.from_pretrained(name, num_hidden_layers=3).save_pretrained(name)
    with pytest.raises(InputError, match="lacks the weights"):
        embeddings.compute_embedding(name, 1, make_noise(), None)


def test_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install \"emorun\[embeddings\]\""):
        embeddings.inspect_model("openai/whisper-tiny", 2)


@pytest.mark.parametrize(("name", "is_local"), [("model", True), ("openai/whisper-tiny", False)])
def test_model_directory_is_relative_to_the_config(tmp_path, name, is_local):
    (tmp_path / "model").mkdir()
    config = build_config({"audio": {"path": "wav", "features": {"embedding": name}}}, directory=tmp_path)
    assert config.audio.features.embedding == (str(tmp_path / name) if is_local else name)
