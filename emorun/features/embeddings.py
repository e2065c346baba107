"""Mean-pooled hidden states of a Whisper or wav2vec2 encoder (extra `embeddings`)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import numpy as np

from emorun.core.errors import InputError, format_names, import_extra
from emorun.readers.audio import SAMPLING_RATE

# Whisper's context. It also bounds the memory of attention, which grows with the square of the length.
MAX_CHUNK_SECONDS = 30
MODEL_TYPES = ("whisper", "wav2vec2")


def inspect_model(model_name: str, layer: int | None) -> tuple[int, int]:
    """Check the model, and return `layer` (by default the middle one) and the number of its units."""
    with _import_transformers(model_name) as transformers:
        config = transformers.AutoConfig.from_pretrained(model_name, trust_remote_code=False)
    if config.model_type not in MODEL_TYPES:
        raise InputError(
            f"audio.features.embedding: {model_name} is a {config.model_type} model. "
            f"Use one of these types: {format_names(MODEL_TYPES)}."
        )
    n_layers = config.num_hidden_layers
    if layer is not None and layer > n_layers:
        raise InputError(
            f"audio.features.layer={layer}: {model_name} has {n_layers} layers. Use 0 to {n_layers}."
        )
    return (n_layers // 2 if layer is None else layer), config.hidden_size


def compute_embedding(model_name: str, layer: int, signal: np.ndarray, *_: object) -> np.ndarray:
    """Return the mean hidden state of the whole segment, whose pauses are part of the model's input.

    The further arguments of an extractor are unused: `signal` is already limited to the analysed band.
    """
    encode_chunk = _load_encoder(model_name, layer)
    chunks = np.array_split(signal, -(-len(signal) // (MAX_CHUNK_SECONDS * SAMPLING_RATE)))
    torch = import_extra("torch", "embeddings")
    with torch.inference_mode():
        states = (encode_chunk(chunk)[0] for chunk in chunks)
        sums, counts = zip(*((state.double().sum(0).numpy(), len(state)) for state in states), strict=True)
    return np.sum(sums, axis=0) / sum(counts)


@contextmanager
def _import_transformers(model_name: str) -> Iterator[Any]:
    """Yield the silenced library, and report its failure to load `model_name` as invalid input."""
    import_extra("torch", "embeddings")
    transformers = import_extra("transformers", "embeddings")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except MemoryError:
        raise
    except Exception as error:  # the hub, safetensors and torch each raise their own types
        raise InputError(
            f"audio.features.embedding: {model_name} cannot be loaded: {str(error).strip().splitlines()[0]} "
            "Give a Hugging Face name such as openai/whisper-tiny, or a directory written by save_pretrained."
        ) from error


@lru_cache(maxsize=1)
def _load_encoder(model_name: str, layer: int) -> Callable[[np.ndarray], Any]:
    """Return a function from a signal to the hidden states (1, n_steps, n_units) after `layer` layers."""
    with _import_transformers(model_name) as transformers:
        preprocessor = transformers.AutoFeatureExtractor.from_pretrained(model_name, trust_remote_code=False)
        model, loading_info = transformers.AutoModel.from_pretrained(
            model_name, trust_remote_code=False, weights_only=True, output_loading_info=True
        )
    # Missing weights would be initialised at random. The mask embedding serves training only.
    if missing := sorted(
        key for key in loading_info["missing_keys"] if not key.startswith(("decoder.", "masked_spec_embed"))
    ):
        raise InputError(
            f"audio.features.embedding: {model_name} lacks the weights {format_names(missing, 3)}. "
            "Use a complete checkpoint."
        )
    model = model.float().eval()
    if model.config.model_type == "whisper":
        return partial(_encode_whisper, preprocessor, model.encoder, layer)
    # Hidden state i is the input of layer i, so the layers after that one are not needed.
    model.encoder.layers = model.encoder.layers[: layer + 1]
    return partial(_encode_wav2vec2, preprocessor, model, layer)


def _encode_whisper(preprocessor: Any, encoder: Any, layer: int, signal: np.ndarray) -> Any:
    """Run the encoder's layers on the unpadded signal; its own forward method requires 30 s."""
    gelu = import_extra("torch", "embeddings").nn.functional.gelu
    inputs = preprocessor(signal, sampling_rate=SAMPLING_RATE, padding="longest", return_tensors="pt")
    states = gelu(encoder.conv2(gelu(encoder.conv1(inputs.input_features)))).transpose(1, 2)
    states = states + encoder.embed_positions.weight[: states.shape[1]]
    for encoder_layer in encoder.layers[:layer]:
        states = encoder_layer(states, None)
    return encoder.layer_norm(states) if layer == len(encoder.layers) else states


def _encode_wav2vec2(preprocessor: Any, model: Any, layer: int, signal: np.ndarray) -> Any:
    inputs = preprocessor(signal, sampling_rate=SAMPLING_RATE, return_tensors="pt")
    return model(inputs.input_values, output_hidden_states=True).hidden_states[layer]
