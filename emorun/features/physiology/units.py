"""Conversion of signals to the units of the paper's Table 3, and the check of their physiological range."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from emorun.core.errors import InputError, format_names
from emorun.readers.recordings.signal import ADC_COUNTS, Signal

_Conversion = Callable[[np.ndarray], np.ndarray]

_MAX_LEVEL_SAMPLES = 100_000
_MIN_RAIL_SHARE = 0.25
_MIN_CONDUCTANCE = 1e-4  # µS
# A wrong encoding turns µ, ° or Ω into `?` or other non-ASCII characters.
_SYMBOL = r"[^ ->@-~]+"
# Substitutions that are applied in order to a unit in lower case.
_SPELLINGS = [
    (r"[\s()\[\]^_*]|-(?!\d)", ""),
    (rf"^({_SYMBOL}|micro)(?=s|v|mho)", "u"),
    (rf"^({_SYMBOL}|deg(rees?)?\.?|grad|o)(?=[cfk])", ""),
    (r"^mega|^milli", "m"),
    (r"^kilo", "k"),
    (r"^nano", "n"),
    (r"(siemens?|mhos?)$", "s"),
    (r"volts?$", "v"),
    (rf"ohms$|^ω$|(?<=^[km]){_SYMBOL}$", "ohm"),
    (r"lit(er|re)s?$", "l"),
    (r"^(celsius|centigrade)$", "c"),
    (r"^fahrenheit$", "f"),
    (r"^kelvins?$", "k"),
    (r"^m(/s(ec)?2|/s/s|\.?s[-−]2)$", "m/s2"),
    (r"^(%|percent)(co2|vol)?$|^vol%$", "%"),
    (r"^((adc|adu)(counts?|units?)?|counts?|bits?|lsb|nounits?)$", "counts"),
    (r"^(n/?a|none|unknown|raw|\?)$", ""),
]


@dataclass(frozen=True)
class ConvertedSignal:
    signal: Signal
    note: str = ""  # the assumptions, and any problem
    problem: str = ""  # why the values cannot be in their unit, and which unit to set


def _scale_by(factor: float, zero: float = 0.0) -> _Conversion:
    return lambda values: (values - zero) * factor if (factor, zero) != (1, 0) else values


def _invert_resistance(microsiemens: float) -> _Conversion:
    """`microsiemens` is the conductance at a resistance of 1. Devices write 0 or -1 for no value."""
    return lambda values: microsiemens / np.where(values > 0, values, np.nan)


def _measure_median(signal: Signal, values: np.ndarray) -> float:
    return float(np.median(values))


def _measure_conductance(signal: Signal, values: np.ndarray) -> float:
    """Leave out the samples without skin contact, unless nearly all are that low."""
    has_contact = values >= _MIN_CONDUCTANCE
    return float(np.median(values[has_contact] if has_contact.mean() > 0.05 else values))


def _measure_peak(signal: Signal, values: np.ndarray) -> float:
    return float(np.quantile(values, 0.95))


def _measure_spread(signal: Signal, values: np.ndarray) -> float:
    return float(stats.iqr(values))


def _measure_magnitude(signal: Signal, values: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(values.reshape(len(values), -1), axis=1)))


def _measure_emg(signal: Signal, values: np.ndarray) -> float:
    """The offset of a raw EMG is not part of its amplitude, but the level of an envelope is."""
    is_envelope = signal.is_rectified
    if is_envelope is None:
        # Without its offset, a nearly constant signal loses no precision in the moments.
        is_envelope = 0 <= values.min() < values.max() and stats.skew(values - values.min()) > 0.5
    return float(np.median(np.abs(values - (0 if is_envelope else np.median(values)))))


@dataclass(frozen=True)
class _Quantity:
    unit: str
    conversions: dict[str, _Conversion]  # by source unit
    measure_level: Callable[[Signal, np.ndarray], float]
    level_range: tuple[float, float]  # of a recording, in `unit`
    sample_range: tuple[float, float] = (-np.inf, np.inf)


_VOLTAGES = {"mV": _scale_by(1), "µV": _scale_by(1e-3), "V": _scale_by(1e3), "nV": _scale_by(1e-6)}
_PRESSURES = {"mmHg": _scale_by(1), "Torr": _scale_by(1), "kPa": _scale_by(7.50062)}
_EMG = _Quantity("mV", _VOLTAGES, _measure_emg, (2e-5, 1.0))
_QUANTITIES = {
    "eda": _Quantity(
        "µS",
        {
            "µS": _scale_by(1),
            "nS": _scale_by(1e-3),
            "kOhm": _invert_resistance(1e3),
            "S": _scale_by(1e6),
            "Ohm": _invert_resistance(1e6),
            "mS": _scale_by(1e3),
            "MOhm": _invert_resistance(1),
        },
        _measure_conductance,
        (_MIN_CONDUCTANCE, 100.0),
        (-np.inf, 100.0),
    ),
    "temperature": _Quantity(
        "°C",
        {"°C": _scale_by(1), "°F": _scale_by(5 / 9, 32), "K": _scale_by(1, 273.15)},
        _measure_median,
        (5.0, 50.0),
        (5.0, 50.0),
    ),
    "bp": _Quantity("mmHg", _PRESSURES, _measure_peak, (20.0, 300.0)),
    # The percentage holds at sea level.
    "co2": _Quantity("mmHg", _PRESSURES | {"%": _scale_by(7.6)}, _measure_peak, (10.0, 100.0)),
    "resp": _Quantity("ml", {"ml": _scale_by(1), "l": _scale_by(1e3)}, _measure_spread, (10.0, 20_000.0)),
    "activity": _Quantity(
        "g",
        {"g": _scale_by(1), "m/s²": _scale_by(1 / 9.80665), "mg": _scale_by(1e-3)},
        _measure_magnitude,
        (0, 4.0),
    ),
    "startle": _EMG,
    "corrugator": _EMG,
    "zygomaticus": _EMG,
}


def convert_unit(signal: Signal, signal_type: str) -> ConvertedSignal:
    """Return `signal` in the paper's unit if its own can be converted, and check its physiological range."""
    converted = (
        _convert_values(signal, signal_type) if signal_type in _QUANTITIES else ConvertedSignal(signal)
    )
    return replace(converted, note="; ".join(filter(None, [signal.note, converted.note])))


def check_common_units(units: Mapping[str, Mapping[str, str]]) -> None:
    """Refuse recordings whose values would share a column in different units.

    `units` has the unit of each signal type, as it was read, by the name of the recording.
    """
    for signal_type in _QUANTITIES:
        names_by_unit: dict[str, list[str]] = {}
        for name, by_type in units.items():
            if signal_type in by_type:
                names_by_unit.setdefault(_get_result_unit(by_type[signal_type], signal_type), []).append(name)
        if len(names_by_unit) > 1:
            groups = (
                f"{units[names[0]][signal_type] or 'no unit'} in {format_names(names, 3)}"
                for names in names_by_unit.values()
            )
            raise InputError(
                f"The {signal_type} channel has units that cannot be converted into each other: "
                f"{'; '.join(groups)}. Set recordings.units.{signal_type} if these files have one unit, "
                "or else state each file's unit in its header, as in `EDA (uS)`."
            )


def _normalize_unit(unit: str) -> str:
    """Return the form in which the spellings and encodings of a unit are equal, such as `us` for µS."""
    text = unit.lower().replace("℃", "c").replace("℉", "f").replace("²", "2")
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text


def _find_conversion(unit: str, conversions: dict[str, _Conversion]) -> _Conversion | None:
    spelling = _normalize_unit(unit)
    return next((item for name, item in conversions.items() if _normalize_unit(name) == spelling), None)


def _get_result_unit(unit: str, signal_type: str) -> str:
    quantity = _QUANTITIES[signal_type]
    if _find_conversion(unit, quantity.conversions):
        return quantity.unit
    return "V" if signal_type == "resp" and _find_conversion(unit, _VOLTAGES) else _normalize_unit(unit)


def _convert_values(signal: Signal, signal_type: str) -> ConvertedSignal:
    quantity, spelling = _QUANTITIES[signal_type], _normalize_unit(signal.unit)
    if signal_type == "resp":
        if to_millivolts := _find_conversion(signal.unit, _VOLTAGES):
            volts = replace(signal, values=to_millivolts(signal.values) / 1e3, unit="V")
            return ConvertedSignal(volts, "the belt is uncalibrated, so Vt is in V")
        if not spelling:
            return ConvertedSignal(signal, "no unit is given, so Vt is uncalibrated; see recordings.units")
    elif spelling == "counts":
        problem = (
            f"the values are {ADC_COUNTS}, not {quantity.unit}; export calibrated values, or set "
            f"recordings.units.{signal_type} to a.u. to keep them"
        )
        return ConvertedSignal(signal, problem, problem)
    conversion = _find_conversion(signal.unit if spelling else quantity.unit, quantity.conversions)
    if not conversion:
        return ConvertedSignal(
            signal, f"{signal.unit} cannot be converted to {quantity.unit}, so values stay in {signal.unit}"
        )
    converted = replace(signal, values=conversion(signal.values), unit=quantity.unit)
    if problem := _describe_wrong_level(signal, signal_type, conversion):
        return ConvertedSignal(converted, problem, problem)
    notes = [] if spelling else [f"no unit is given, so {quantity.unit} is assumed; see recordings.units"]
    lower, upper = quantity.sample_range
    if (is_outside := (converted.values < lower) | (converted.values > upper)).any():
        converted = replace(converted, values=np.where(is_outside, np.nan, converted.values))
        bounds = f"outside {lower:g} to {upper:g}" if np.isfinite(lower) else f"above {upper:g}"
        notes.append(f"samples {bounds} {quantity.unit} count as missing")
    return ConvertedSignal(converted, "; ".join(notes))


def _remove_rails(values: np.ndarray) -> np.ndarray:
    """Return `values` without an extreme on which they rest, as those of a detached sensor do."""
    for extreme in (values.min(), values.max()) if values.ndim == 1 and len(values) else ():
        if _MIN_RAIL_SHARE < np.mean(values == extreme) < 1:
            values = values[values != extreme]
    return values


def _describe_wrong_level(signal: Signal, signal_type: str, conversion: _Conversion) -> str:
    """Return why the whole of `signal` cannot be in the unit that `conversion` takes, or an empty string."""
    quantity = _QUANTITIES[signal_type]
    lower, upper = quantity.level_range
    # A regular stride could fall in step with mains hum.
    rows = np.random.default_rng(0).integers(max(len(signal.values), 1), size=_MAX_LEVEL_SAMPLES)
    samples = signal.values[rows] if len(signal.values) > _MAX_LEVEL_SAMPLES else signal.values

    def measure_level(candidate: _Conversion) -> float:
        values = candidate(samples)
        values = _remove_rails(values[np.isfinite(values).all(axis=tuple(range(1, values.ndim)))])
        return quantity.measure_level(signal, values) if len(values) else np.nan

    level = measure_level(conversion)
    # A level of 0 or less is that of a detached sensor in any unit, which the quality checks report.
    if not level > 0 or lower <= level <= upper:
        return ""
    units = [name for name, item in quantity.conversions.items() if lower <= measure_level(item) <= upper]
    choices = f"{' or '.join(units[:2])} if that is the unit, or to " if units else ""
    return (
        f"the level of {level:,.5g} {quantity.unit} is outside the physiological range "
        f"({lower:g} to {upper:g}); set recordings.units.{signal_type} to {choices}"
        f"a.u. for uncalibrated values such as {ADC_COUNTS}"
    )
