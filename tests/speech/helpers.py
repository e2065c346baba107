"""Small speech corpora for the tests."""

import numpy as np
import pandas as pd
import soundfile

SAMPLING_RATE = 16_000


def synthesize_voice(rng, seconds, tilt):
    """Return a noisy harmonic sound whose pitch is random, and whose spectrum falls by `tilt`."""
    times = np.arange(int(seconds * SAMPLING_RATE)) / SAMPLING_RATE
    harmonics = np.arange(1, 21)[:, None]
    amplitudes = harmonics**-tilt * rng.lognormal(0, 0.3, harmonics.shape)
    signal = (amplitudes * np.sin(2 * np.pi * rng.uniform(110, 190) * harmonics * times)).sum(axis=0)
    return 0.05 * signal + 0.003 * rng.normal(size=len(times))


def write_corpus(directory, n_speakers=3, n_files=6, labels=("calm", "tense"), effect=1.0, seconds=0.8):
    """Write `n_files` recordings for each speaker and label, and return the path of their manifest."""
    rng = np.random.default_rng(0)
    rows = []
    for speaker, label, take in np.ndindex(n_speakers, len(labels), n_files):
        name = f"{speaker}-{label}-{take}.wav"
        soundfile.write(directory / name, synthesize_voice(rng, seconds, 0.5 + effect * label), SAMPLING_RATE)
        rows.append({"file": name, "speaker": f"0{speaker}", "label": labels[label]})
    return write_manifest(directory, pd.DataFrame(rows))


def write_manifest(directory, manifest, name="manifest.csv"):
    manifest.to_csv(directory / name, index=False)
    return directory / name
