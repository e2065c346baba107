"""An Empatica E4 session: a directory with one CSV file for each sensor."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from emorun.errors import InputError
from emorun.readers.recordings.signal import Signal, find_channel

# The unit of each sensor, and the factor that converts its values to it.
_SENSORS = {"ACC": ("g", 1 / 64), "BVP": ("", 1.0), "EDA": ("µS", 1.0), "TEMP": ("°C", 1.0)}


def read_empatica(directory: Path, names: Sequence[str]) -> list[Signal]:
    """Each file starts with its start time and its sampling rate. Time 0 is the earliest start."""
    paths = {path.stem.upper(): path for path in sorted(directory.iterdir()) if path.stem.upper() in _SENSORS}
    if not paths:
        raise InputError(
            f"{directory}: a directory must be an Empatica E4 session, with EDA.csv or BVP.csv. Name a file."
        )
    sensors = [list(paths)[find_channel(name, list(paths), directory)] for name in names]
    tables = [pd.read_csv(paths[sensor], header=None).to_numpy(np.float64) for sensor in sensors]
    session_start = min(table[0, 0] for table in tables)
    signals = []
    for sensor, table in zip(sensors, tables, strict=True):
        unit, factor = _SENSORS[sensor]
        values = factor * (table[2:] if table.shape[1] > 1 else table[2:, 0])
        signals.append(Signal(values, float(table[1, 0]), unit, float(table[0, 0] - session_start)))
    return signals
