"""Synthetic voices and noise."""

import numpy as np

SAMPLING_RATE = 16_000


def sum_harmonics(f0, amplitudes, phases, seconds, sampling_rate=SAMPLING_RATE):
    times = np.arange(round(seconds * sampling_rate)) / sampling_rate
    harmonics = enumerate(zip(amplitudes, phases, strict=True), start=1)
    return sum(
        amplitude * np.sin(2 * np.pi * order * f0 * times + phase) for order, (amplitude, phase) in harmonics
    )


def make_voice(f0=150.0, seconds=1.0, sampling_rate=SAMPLING_RATE):
    """Return a harmonic tone that is the same band-limited function of time at every sampling rate."""
    orders = np.arange(1, int(7000 / f0) + 1)
    return sum_harmonics(f0, 0.1 / orders, orders, seconds, sampling_rate)


def make_random_voice(rng, seconds, tilt):
    """Return a noisy harmonic sound whose pitch is random, and whose spectrum falls by `tilt`."""
    amplitudes = 0.05 * np.arange(1, 21) ** -tilt * rng.lognormal(0, 0.3, 20)
    signal = sum_harmonics(rng.uniform(110, 190), amplitudes, np.zeros(20), seconds)
    return signal + 0.003 * rng.normal(size=len(signal))


def make_noise(seconds=1.0, seed=0):
    return 0.1 * np.random.default_rng(seed).standard_normal(round(seconds * SAMPLING_RATE))


def make_utterance(label, seconds=0.5, seed=0):
    return make_voice({"low": 110, "high": 400}[label] + seed % 7, seconds) + 0.3 * make_noise(seconds, seed)
