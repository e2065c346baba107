"""Conversion of signals to the units of the paper's Table 3."""

import re
from dataclasses import replace

from emorun.readers.recordings.signal import Signal
from emorun.readers.tables.cells import fold_text

_VOLTAGE = ("mV", {"mv": 1, "millivolt": 1, "v": 1e3, "volt": 1e3, "uv": 1e-3, "microvolt": 1e-3})
_PRESSURES = {"mmhg": 1, "torr": 1, "kpa": 7.50062}
# By signal type: the target unit, and the factor from each spelling of a source unit.
_UNITS: dict[str, tuple[str, dict[str, float]]] = {
    "eda": (
        "µS",
        {
            "us": 1,
            "microsiemen": 1,
            "microsiemens": 1,
            "umho": 1,
            "micromho": 1,
            "ns": 1e-3,
            "ms": 1e3,
            "s": 1e6,
        },
    ),
    "bp": ("mmHg", dict(_PRESSURES)),
    "co2": ("mmHg", _PRESSURES | {"%": 7.6, "%co2": 7.6}),  # at sea level
    "resp": ("ml", {"ml": 1, "l": 1e3, "liter": 1e3, "litre": 1e3}),
    "temperature": ("°C", {"c": 1, "celsius": 1, "f": 5 / 9, "fahrenheit": 5 / 9, "k": 1, "kelvin": 1}),
    "activity": ("g", {"g": 1, "mg": 1e-3, "m/s2": 1 / 9.80665}),
    "startle": _VOLTAGE,
    "corrugator": _VOLTAGE,
    "zygomaticus": _VOLTAGE,
}
_TEMPERATURE_ZEROS = {"f": 32.0, "fahrenheit": 32.0, "k": 273.15, "kelvin": 273.15}


def convert_unit(signal: Signal, signal_type: str) -> tuple[Signal, str]:
    """Return `signal` in the paper's unit if its own can be converted, with a note on any assumption."""
    if signal_type not in _UNITS:
        return signal, ""
    target, factors = _UNITS[signal_type]
    spelling = re.sub(r"[\s°^]|deg(rees?)?", "", fold_text(signal.unit).replace("μ", "u"))
    if not spelling and signal_type == "resp":
        return signal, "no unit is given, so Vt is uncalibrated; see recordings.units"
    if not spelling:
        return replace(signal, unit=target), f"no unit is given, so {target} is assumed; see recordings.units"
    spelling = spelling if spelling in factors else spelling.removesuffix("s")
    if signal_type == "resp" and spelling in _VOLTAGE[1]:
        volts = signal.values * (_VOLTAGE[1][spelling] / 1e3)
        return replace(signal, values=volts, unit="V"), "the belt is uncalibrated, so Vt is in V"
    if spelling not in factors:
        return signal, f"{signal.unit} cannot be converted to {target}, so values stay in {signal.unit}"
    zero = _TEMPERATURE_ZEROS.get(spelling, 0.0)
    return replace(signal, values=(signal.values - zero) * factors[spelling], unit=target), ""
