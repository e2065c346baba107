"""An hour of ECG, EDA, respiration and EMG at 1000 Hz, against neurokit2's `bio_process`."""

import tempfile
import time
import warnings
from pathlib import Path

import neurokit2
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measurement import EMORUN, measure_process, report_target

SAMPLING_RATE = 1000
CONFIG = """recordings:
  path: events.csv
  channels: {ecg: ecg, eda: eda, resp: rsp, corrugator: emg}
  sampling_rate: 1000
"""


def simulate_hour() -> pd.DataFrame:
    """Repeat two simulated minutes, with fresh noise."""
    options = {"duration": 120, "sampling_rate": SAMPLING_RATE, "random_state": 0}
    signals = {
        "ecg": neurokit2.ecg_simulate(**options),
        "eda": 5 + neurokit2.eda_simulate(scr_number=6, drift=0, **options),
        "rsp": neurokit2.rsp_simulate(**options),
        "emg": neurokit2.emg_simulate(burst_number=10, **options),
    }
    rng = np.random.default_rng(0)
    size = 3600 * SAMPLING_RATE
    return pd.DataFrame(
        {name: np.resize(values, size) + rng.normal(0, 0.002, size) for name, values in signals.items()}
    )


def measure_extraction() -> None:
    signals = simulate_hour().round(5)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        signals.to_csv(directory / "hour.csv", index=False)
        starts = 600 * np.arange(6)
        times = {"onset": starts + 120, "duration": 480, "baseline_onset": starts, "baseline_duration": 120}
        ids = {
            "file": "hour.csv",
            "subject": 1,
            "stimulus_set": [1, 1, 1, 2, 2, 2],
            "emotion": list("abcabc"),
        }
        pd.DataFrame(ids | times).to_csv(directory / "events.csv", index=False)
        (directory / "config.yaml").write_text(CONFIG)
        run = measure_process(
            [*EMORUN, "extract", directory / "config.yaml", "--jobs", 1, "-o", directory / "output"]
        )
        missing_count = pd.read_csv(directory / "output/intervals.csv").isna().sum(axis=None)
    start_time = time.process_time()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        neurokit2.bio_process(
            **{name: signals[name].to_numpy() for name in signals}, sampling_rate=SAMPLING_RATE
        )
    peer_seconds = time.process_time() - start_time
    details = f"{run.cpu_seconds:.1f} s, {missing_count} missing values; bio_process {peer_seconds:.0f} s"
    report_target(f"extract, one hour ({details})", peer_seconds / run.cpu_seconds, "x", at_least=20)
    report_target("extract, one hour: peak memory", run.peak_megabytes, "MB", at_most=2000)


if __name__ == "__main__":
    measure_extraction()
