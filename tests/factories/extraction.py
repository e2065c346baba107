"""Writes recordings and event tables, and measures them."""

import numpy as np
import pandas as pd

from emorun.config.loader import build_config
from emorun.engine.executor import Engine
from emorun.features.physiology.measures import map_measures, measure_recording
from emorun.readers.recordings.signal import Signal
from emorun.workflows.extract.runner import execute_extraction
from tests.factories.signals import make_ecg, make_eda, make_times

CHANNELS = {"ecg": "ECG", "eda": "EDA"}


def analyze_signal(signal_type, *arguments, probe_times=()):
    """Return the Analysis of the Signal with `arguments`."""
    signals = {signal_type: Signal(*arguments)}
    return measure_recording(signals, np.zeros((0, 2)), np.array(probe_times, float)).analyses[signal_type]


def measure_signals(windows, probe_times=(), **signals):
    """Return the values and the problems by measure. A signal is (values, rate) or (values, rate, unit)."""
    signals = {name: Signal(*arguments) for name, arguments in signals.items()}
    measures = measure_recording(signals, np.array(windows, float), np.array(probe_times, float))
    names = list(map_measures(signals))
    return dict(zip(names, measures.values.T, strict=True)), dict(
        zip(names, measures.problems.T, strict=True)
    )


def extract_events(directory, events, channels, **settings):
    """Run an extraction of the event rows `events`, and return its tables."""
    pd.DataFrame(events).to_csv(directory / "events.csv", index=False)
    config = build_config(
        {"recordings": {"path": "events.csv", "channels": channels, **settings}}, directory=directory
    )
    return execute_extraction(config, "test", Engine(), directory / "output", overwrite=True)[0].tables


def make_event(file, onset, duration, **columns):
    return {
        "file": str(file),
        "subject": "01",
        "emotion": "calm",
        "onset": onset,
        "duration": duration,
        **columns,
    }


def write_recording(path, seed=0):
    """Write four trials of 10 s of baseline and 30 s of film; the heart rate rises in the first and third."""
    times = make_times(162, 100)
    heart_rates = 65 + 2 * np.sin(times / 4 + seed) + 12 * ((times % 80 > 10) & (times % 80 < 40))
    beats = times[np.flatnonzero(np.diff(np.cumsum(heart_rates / 6000) // 1))]
    eda = make_eda(times, np.random.default_rng(seed).uniform(0, 160, 9))
    pd.DataFrame({"time": times, "ECG": make_ecg(times, beats), "EDA": eda}).round(4).to_csv(
        path, index=False
    )


def list_events(file_name, subject):
    columns = {"subject": subject, "baseline_duration": 10}
    return [
        make_event(
            file_name,
            40 * trial + 10,
            30,
            baseline_onset=40 * trial,
            stimulus_set=trial // 2,
            emotion=["fear", "<b>calm"][trial % 2],
            **columns,
        )
        for trial in range(4)
    ]
