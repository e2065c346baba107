"""Quality control that every signal shares: gaps, flat stretches, saturation and missing ends."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from emorun.features.physiology.base import require_quality
from emorun.readers.recordings.signal import Signal

MAX_DEFECT_SHARE = 0.1

# A constant run of this many seconds is a dropout. Temperature and activity have no limit.
_MAX_CONSTANT_SECONDS = {
    **dict.fromkeys(("ecg", "ppg", "icg", "bp", "co2"), 10.0),
    **dict.fromkeys(("startle", "corrugator", "zygomaticus"), 1.0),
    "resp": 5.0,
    "eda": 60.0,
}
# A step to a rail would shift the level of these signals, or count as a response or a cycle.
_INTERPOLATED_SATURATION_TYPES = ("eda", "temperature", "resp", "bp", "co2")
_MIN_FLAT_TEMPERATURE_SECONDS = 30.0  # a working thermometer repeats one value for several seconds
_MIN_CONTACT_LEVEL = 0.01  # µS
_CONTACT_MARGIN_SECONDS = 1.0  # covers the fall and rise of the amplifier
_RECTIFIABLE_TYPES = ("startle", "corrugator", "zygomaticus", "activity")
_PILE_UP_FACTOR = 10
_MIN_CAPNOGRAPH_RANGE = 60.0  # mmHg; an equal maximum below it is the alveolar plateau


@dataclass(frozen=True)
class CheckedSignal:
    signal: Signal  # with its gaps interpolated, so that filters can run
    defects: dict[str, np.ndarray]  # a mask of samples for each reason
    min_flat_seconds: float = 0.0  # a shorter window is extended to this duration to test for variation

    def find_dropouts(self) -> np.ndarray:
        """Return the mask of the samples that are missing or in a constant run."""
        return self.defects["missing"] | self.defects.get("flat", False)

    def check_window(self, start: float, end: float) -> None:
        """Raise QualityError unless the window is recorded, varies, and is nearly free of defects."""
        signal = self.signal
        if signal.sample_times is not None:  # the measures of heart periods check their coverage
            return
        tolerance = max(1 / signal.sampling_rate, 0.01 * (end - start))
        is_recorded = signal.start_time - tolerance <= start and end <= signal.end_time + tolerance
        require_quality(
            is_recorded, f"too short: the channel covers {signal.start_time:g} to {signal.end_time:g} s"
        )
        window = signal.get_slice(start, end)
        require_quality(len(signal.values[window]) > 1, "too short: fewer than two samples")
        for reason, mask in self.defects.items():
            share = mask[window].mean()
            require_quality(share <= MAX_DEFECT_SHARE, f"{reason} in {share:.0%} of the window")
        margin = max(0.0, self.min_flat_seconds - (end - start)) / 2
        extended = signal.get_slice(start - margin, end + margin)
        require_quality(np.ptp(signal.values[extended], axis=0).any(), "flat")


def check_signal(signal: Signal, signal_type: str) -> CheckedSignal:
    """Locate the defects of `signal`, and interpolate its gaps."""
    if signal.sample_times is not None:
        return CheckedSignal(signal, {})
    values = signal.values.reshape(
        len(signal.values), signal.values.shape[-1] if signal.values.ndim > 1 else 1
    )
    is_missing = ~(np.abs(values) < 1e100).all(axis=1)
    require_quality(not is_missing.all() or not len(values), "missing in the whole recording")
    require_quality(np.count_nonzero(~is_missing) > 1, "too short: fewer than two samples")
    values = _interpolate_samples(values, is_missing)
    require_quality(np.ptp(values, axis=0).any(), "flat")
    defects = {"missing": is_missing}
    if values.shape[1] == 1:
        defects["saturated"] = _find_saturation(values[:, 0], signal_type)
    if max_seconds := _MAX_CONSTANT_SECONDS.get(signal_type):
        defects["flat"] = _find_constant_runs(values[:, 0], max_seconds * signal.sampling_rate)
    if signal_type in _INTERPOLATED_SATURATION_TYPES and (is_saturated := defects["saturated"]).any():
        values = _interpolate_samples(values, is_saturated | is_missing)
    if signal_type == "eda" and signal.unit == "µS":
        size = 2 * round(_CONTACT_MARGIN_SECONDS * signal.sampling_rate) + 1
        defects["no skin contact"] = is_detached = signal.values < _MIN_CONTACT_LEVEL
        values = _interpolate_samples(values, ndimage.maximum_filter1d(is_detached, size))
    return CheckedSignal(
        replace(signal, values=values.reshape(signal.values.shape)),
        defects,
        _MIN_FLAT_TEMPERATURE_SECONDS if signal_type == "temperature" else 0.0,
    )


def _interpolate_samples(values: np.ndarray, is_invalid: np.ndarray) -> np.ndarray:
    """Replace the `is_invalid` rows of `values` (n_samples, n_axes) by linear interpolation."""
    if not is_invalid.any() or is_invalid.all():
        return values
    indices = np.arange(len(values))
    return np.column_stack([np.interp(indices, indices[~is_invalid], axis[~is_invalid]) for axis in values.T])


def _find_saturation(values: np.ndarray, signal_type: str) -> np.ndarray:
    """Mark the samples at an extreme on which they pile up, unlike those at the next level."""
    is_saturated = np.zeros(len(values), bool)
    # Inspired CO₂ rests on its minimum, as do rectified signals and slow, quantised ones.
    is_rectified = signal_type in _RECTIFIABLE_TYPES and values.min() >= 0
    is_slow = signal_type in ("eda", "temperature") and values.min() > 0
    has_lower_rail = not (signal_type == "co2" or is_rectified or is_slow)
    has_upper_rail = signal_type != "co2" or values.max() >= _MIN_CAPNOGRAPH_RANGE
    for sign, has_rail in ((1, has_upper_rail), (-1, has_lower_rail)):
        if not has_rail:
            continue
        oriented = sign * values
        is_extreme = oriented == oriented.max()
        next_level = oriented.max(where=~is_extreme, initial=-np.inf)
        if np.count_nonzero(is_extreme) > _PILE_UP_FACTOR * np.count_nonzero(oriented == next_level):
            is_saturated |= is_extreme
    return is_saturated


def _find_constant_runs(values: np.ndarray, min_length: float) -> np.ndarray:
    lengths = np.diff(np.flatnonzero(np.diff(values, prepend=np.nan)), append=len(values))
    return np.repeat(lengths >= min_length, lengths)
