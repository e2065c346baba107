"""Encodes the signals and events of one recording for the quality page. `quality/data.js` decodes them."""

import zlib
from typing import Any

import numpy as np

from emorun.features.physiology.base import Analysis
from emorun.readers.recordings.signal import Signal

# A faster signal is stored as the minimum and maximum of each bin, at this many bins per second or more.
_MIN_BIN_RATES = {
    **dict.fromkeys(("ecg", "icg"), 500),
    **dict.fromkeys(("ppg", "bp", "startle"), 250),
    **dict.fromkeys(("corrugator", "zygomaticus"), 50),
}
_DEFAULT_MIN_BIN_RATE = 25
# Each block has its own scale, so that an artefact does not reduce the resolution elsewhere.
_BLOCK_SECONDS = 4.0
_MIN_BLOCK_SIZE = 16
_MAX_CODE = 1023  # the code of a block's maximum; the next one marks a missing value
_CHUNK_SIZE = 2**17  # values quantised at once, which bounds the temporary arrays
_MAX_MAGNITUDE = 1e100  # larger values count as missing, as they do for the measures


class _Buffer:
    """Arrays in one zlib stream."""

    def __init__(self) -> None:
        # On differences of noisy samples, a search for longer matches costs time and saves no space.
        self._compressor = zlib.compressobj(1, strategy=zlib.Z_RLE)
        self._parts: list[bytes] = []
        self._size = 0

    def add_array(self, array: np.ndarray, dtype: str = "<f8") -> list[int]:
        """Append `array`, and return its first and its end offset in the uncompressed bytes."""
        content = np.asarray(array, dtype).tobytes()
        self._parts.append(self._compressor.compress(content))
        self._size += len(content)
        return [self._size - len(content), self._size]

    def finish_stream(self) -> bytes:
        return b"".join([*self._parts, self._compressor.flush()])


def encode_signals(
    signals: dict[str, Signal], analyses: dict[str, Analysis], windows: np.ndarray
) -> tuple[list[dict[str, Any]], bytes]:
    """Return a JSON description of each channel, and the compressed arrays to which its offsets refer.

    Events are counted in `windows` (n_windows, 2): start and end in s, or NaN.
    """
    buffer = _Buffer()
    channels = [
        {
            "type": signal_type,
            "unit": signal.unit,
            "start": float(signal.start_time),
            "end": float(signal.end_time),
            **_encode_samples(signal, signal_type, buffer),
            **_encode_events(analyses.get(signal_type, Analysis({})), windows, buffer),
        }
        for signal_type, signal in signals.items()
    ]
    return channels, buffer.finish_stream()


def _encode_events(analysis: Analysis, windows: np.ndarray, buffer: _Buffer) -> dict[str, Any]:
    description: dict[str, Any] = {"eventName": analysis.event_name}
    for key, times in (("accepted", analysis.event_times), ("rejected", analysis.rejected_times)):
        sorted_times = np.sort(times[np.isfinite(times)])
        description[key] = buffer.add_array(sorted_times)
        description[f"{key}Counts"] = np.diff(np.searchsorted(sorted_times, windows)).ravel().tolist()
    return description


def _encode_samples(signal: Signal, signal_type: str, buffer: _Buffer) -> dict[str, Any]:
    if signal.sample_times is not None:
        return {"times": buffer.add_array(signal.sample_times), "periods": buffer.add_array(signal.values)}
    bin_size = int(signal.sampling_rate // _MIN_BIN_RATES.get(signal_type, _DEFAULT_MIN_BIN_RATE))
    if bin_size <= 2:  # two extremes take as much space as two samples
        bin_size = 1
    block_size = max(_MIN_BLOCK_SIZE, round(_BLOCK_SECONDS * signal.sampling_rate / bin_size))
    axes = []
    for values in np.atleast_2d(signal.values.T):
        is_missing = ~((values > -_MAX_MAGNITUDE) & (values < _MAX_MAGNITUDE))
        series = [np.where(is_missing, np.nan, values) if is_missing.any() else values]
        if bin_size > 1:
            first_indices = np.arange(0, len(values), bin_size)
            series = [function.reduceat(series[0], first_indices) for function in (np.fmin, np.fmax)]
            is_missing = np.logical_or.reduceat(is_missing, first_indices)
        axes.append(
            {
                "series": [_encode_series(item, block_size, buffer) for item in series],
                "isMissing": buffer.add_array(is_missing, "u1") if is_missing.any() else None,
            }
        )
    return {
        "samplingRate": float(signal.sampling_rate),
        "binSize": bin_size,
        "blockSize": block_size,
        "maxCode": _MAX_CODE,
        "axes": axes,
    }


def _encode_series(values: np.ndarray, block_size: int, buffer: _Buffer) -> dict[str, list[int]]:
    """Quantise `values` between the extremes of each block, and store the differences of the codes."""
    first_indices = np.arange(0, len(values), block_size)
    minima = np.fmin.reduceat(values, first_indices)
    steps = (np.fmax.reduceat(values, first_indices) - minima) / _MAX_CODE
    divisors = np.where(steps > 0, steps, 1.0)
    codes = np.empty(len(values), np.int16)
    block_count = max(1, _CHUNK_SIZE // block_size)
    for first_block in range(0, len(first_indices), block_count):
        blocks = slice(first_block, first_block + block_count)
        samples = slice(blocks.start * block_size, blocks.stop * block_size)
        chunk = values[samples]
        offsets, scales = (array[blocks].repeat(block_size)[: len(chunk)] for array in (minima, divisors))
        scaled = np.minimum(np.rint((chunk - offsets) / scales), _MAX_CODE)
        codes[samples] = np.fmin(scaled, _MAX_CODE + 1)
    # With 128 added, the high byte of a small difference of either sign is 0.
    differences = (np.diff(codes, prepend=np.int16(0)) + 128).astype("<i2").view(np.uint8)
    return {
        "minima": buffer.add_array(minima),
        "steps": buffer.add_array(steps),
        "lowBytes": buffer.add_array(differences[::2], "u1"),
        "highBytes": buffer.add_array(differences[1::2], "u1"),
    }
