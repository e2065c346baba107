"""Skin conductance level, and the rate of skin conductance responses."""

import numpy as np
from scipy import signal as scipy_signal

from emorun.features.physiology.base import (
    Analysis,
    detect_gaps,
    filter_band,
    make_mean_measure,
    reduce_rate,
    require_quality,
    require_sampling_rate,
    select_events,
)
from emorun.readers.recordings.signal import Signal

MIN_RESPONSE_AMPLITUDE = 0.02  # µS

_MIN_RATE_SECONDS = 5.0
_CHORD_SECONDS = 4.0
_NOISE_FACTOR = 7.0
_MIN_GAP_SECONDS = 1.5  # interpolation over a shorter one leaves no corner


def analyze_eda(signal: Signal, is_missing: np.ndarray) -> Analysis:
    """A response is a phasic peak of at least MIN_RESPONSE_AMPLITUDE that stands out of the noise."""
    reduced = reduce_rate(signal, 20)
    rate = reduced.sampling_rate
    smoothed = filter_band(reduced.values, rate, high=1, order=4)
    phasic = filter_band(smoothed, rate, low=0.05)
    # White noise leaves this SD below 1 Hz; it is estimated robustly from the second differences.
    differences = np.diff(reduced.values, 2) if len(reduced.values) > 2 else np.zeros(1)
    noise = 1.4826 * np.median(np.abs(differences)) / np.sqrt(6) * np.sqrt(2 / rate)
    threshold = max(MIN_RESPONSE_AMPLITUDE, _NOISE_FACTOR * noise)
    peaks, _ = scipy_signal.find_peaks(phasic, prominence=threshold, wlen=max(3, round(30 * rate)))
    # The high-pass filter also peaks where a recovery flattens. A response stands above its chord.
    before, after = (
        smoothed.take(peaks + sign * round(_CHORD_SECONDS / 2 * rate), mode="clip") for sign in (-1, 1)
    )
    is_response = smoothed[peaks] - (before + after) / 2 >= threshold
    peak_times = reduced.convert_to_times(peaks)
    margin = _MIN_GAP_SECONDS / 2
    is_response &= ~detect_gaps(
        signal, is_missing, peak_times - margin, peak_times + margin, _MIN_GAP_SECONDS
    )
    times = peak_times[is_response]

    def measure_response_rate(start: float, end: float) -> float:
        require_sampling_rate(signal, 3)
        require_quality(signal.unit == "µS", f"responses are defined in µS, not in {signal.unit}")
        require_quality(end - start >= _MIN_RATE_SECONDS - 1e-6, f"shorter than {_MIN_RATE_SECONDS:g} s")
        return 60 * len(times[select_events(times, start, end)]) / (end - start)

    is_raised = threshold > MIN_RESPONSE_AMPLITUDE
    note = f"noise raised the response threshold to {threshold:.2g} µS" if is_raised else ""
    return Analysis(
        {"SCL": make_mean_measure(signal, signal.values), "SRR": measure_response_rate},
        "responses",
        times,
        note,
        peak_times[~is_response],
    )
