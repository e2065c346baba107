"""Every measure of one recording, for each window: a value, or the reason why there is none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from emorun.features.physiology import (
    beats,
    cycles,
    electrodermal,
    heart_periods,
    impedance,
    respiration,
    somatic,
)
from emorun.features.physiology.base import Analysis, QualityError, describe_inversion, require_quality
from emorun.features.physiology.quality import CheckedSignal, check_signal
from emorun.features.physiology.units import ConvertedSignal, convert_unit
from emorun.features.reactivity import PHYSIOLOGY_MEASURES
from emorun.readers.recordings.signal import Signal

# The signal types that give each measure, in order of precedence. PEP needs the ECG too.
_SOURCES = {
    "HR": ("ecg", "ppg", "ibi"),
    "RSA": ("ecg", "ibi"),
    "PEP": ("icg",),
    "SBP": ("bp",),
    "SCL": ("eda",),
    "SRR": ("eda",),
    "RR": ("resp",),
    "Vt": ("resp",),
    "pCO2": ("co2",),
    "FT": ("temperature",),
    "ACT": ("activity",),
    "SM": ("startle",),
    "CS": ("corrugator",),
    "ZM": ("zygomaticus",),
}
# Their range is checked in each window, because a sensor can work for only a part of the recording.
_PRESSURE_TYPES = ("bp", "co2")


@dataclass(frozen=True)
class RecordingMeasures:
    values: np.ndarray  # (n_windows, n_measures); NaN where `problems` has a reason
    problems: np.ndarray
    signals: dict[str, Signal]  # in the paper's units
    analyses: dict[str, Analysis]  # of the signals that could be processed
    notes: list[tuple[str, str]]  # a signal type, and an assumption that was made about it


def map_measures(signal_types: Iterable[str]) -> dict[str, str]:
    """Return the signal type of each measure that `signal_types` allow, in the paper's order."""
    available = set(signal_types)
    choices = {name: [item for item in _SOURCES[name] if item in available] for name in PHYSIOLOGY_MEASURES}
    return {name: items[0] for name, items in choices.items() if items}


def measure_recording(
    signals: dict[str, Signal], windows: np.ndarray, probe_times: np.ndarray
) -> RecordingMeasures:
    """Process each signal once, and measure it in `windows` (n_windows, 2): start and end in s."""
    sources = map_measures(signals)
    converted = {
        signal_type: convert_unit(signals[signal_type], signal_type) for signal_type in sources.values()
    }
    notes = [(signal_type, item.note) for signal_type, item in converted.items() if item.note]

    @cache
    def get_checked(signal_type: str) -> CheckedSignal:
        return check_signal(converted[signal_type].signal, signal_type)

    def find_dropouts(signal_type: str) -> np.ndarray:
        return get_checked(signal_type).find_dropouts()

    get_ecg_beats = cache(lambda: beats.detect_ecg_beats(get_checked("ecg").signal))
    analyzers: dict[str, Callable[[Signal], Analysis]] = {
        "ecg": lambda _: _analyze_beats(get_ecg_beats(), "the ECG"),
        "ppg": lambda signal: _analyze_beats(beats.detect_ppg_beats(signal), "the PPG"),
        "ibi": lambda signal: heart_periods.analyze_heart_periods(heart_periods.judge_period_series(signal)),
        "icg": lambda signal: impedance.analyze_icg(signal, get_checked("ecg").signal, get_ecg_beats()),
        "bp": cycles.analyze_blood_pressure,
        "eda": lambda signal: electrodermal.analyze_eda(signal, get_checked("eda").defects["missing"]),
        "resp": lambda signal: respiration.analyze_respiration(
            signal, get_checked("resp").defects["missing"]
        ),
        "co2": cycles.analyze_co2,
        "temperature": somatic.analyze_temperature,
        "activity": somatic.analyze_activity,
        "startle": lambda signal: somatic.analyze_startle(signal, probe_times, find_dropouts("startle")),
        "corrugator": lambda signal: somatic.analyze_emg(signal, "CS", find_dropouts("corrugator")),
        "zygomaticus": lambda signal: somatic.analyze_emg(signal, "ZM", find_dropouts("zygomaticus")),
    }
    analyses, failures = {}, {}
    for signal_type, item in converted.items():
        try:
            signal = get_checked(signal_type).signal
            require_quality(not item.problem or signal_type in _PRESSURE_TYPES, item.problem)
            analyses[signal_type] = analyzers[signal_type](signal)
        except QualityError as error:
            failures[signal_type] = _describe_problem(error, item)
    notes += [(signal_type, analysis.note) for signal_type, analysis in analyses.items() if analysis.note]

    values = np.full((len(windows), len(sources)), np.nan)
    problems = np.full(values.shape, "", object)
    for column, (name, signal_type) in enumerate(sources.items()):
        problems[:, column] = failures.get(signal_type, "")
        for row, (start, end) in enumerate(windows if signal_type in analyses else ()):
            try:
                for required in (signal_type, "ecg") if name == "PEP" else (signal_type,):
                    get_checked(required).check_window(start, end)
                values[row, column] = analyses[signal_type].measures[name](start, end)
            except QualityError as error:
                problems[row, column] = _describe_problem(error, converted[signal_type])
    return RecordingMeasures(
        values, problems.astype(str), {key: item.signal for key, item in converted.items()}, analyses, notes
    )


def _describe_problem(error: QualityError, converted: ConvertedSignal) -> str:
    """Return the reason of `error`, followed by the channel's wrong unit, which can be its cause."""
    return "; ".join(dict.fromkeys(filter(None, [str(error), converted.problem])))


def _analyze_beats(detected: beats.Beats, signal_name: str) -> Analysis:
    note = describe_inversion(signal_name, detected.is_inverted)
    return heart_periods.analyze_heart_periods(detected.heart_periods, note)
