"""Seeded synthetic voices with the design of Meudt and Schwenker (2012).

Each speaker has one recording of two phases. An utterance is labelled with the emotion of its phase, but
some are spoken in the other one. A syllable is a pulse train with noise, shaped by the formants of a vowel;
arousal raises its pitch and level, flattens its spectrum and opens the jaw.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from emorun.core.seeding import derive_seed
from emorun.datasets.speech.segments import Recording, Segment
from emorun.readers.audio import SAMPLING_RATE

SPEAKERS = ("s1", "s2", "s3", "s4", "s5", "s6")
CLASS_NAMES = ("positive", "negative")  # low and high arousal
UTTERANCES_PER_PHASE = 24
MISLABELLED_PER_PHASE = (3, 7)
NOTE = "The voices are synthetic: these figures describe the method, not human speech."

_SYLLABLE_LENGTH = 3200  # samples
_SYLLABLE_COUNTS = (5, 9)  # per utterance; the upper bound is exclusive
_PAUSE_SYLLABLES = 1
_UTTERANCE_AROUSAL_SD = 0.2  # the classes lie at -0.5 and 0.5
_SYLLABLE_AROUSAL_SD = 0.4
_VOWEL_FORMANTS = np.array(
    [[730, 1090, 2440], [530, 1840, 2480], [300, 2250, 3000], [570, 840, 2410], [320, 870, 2240]]
)
_FORMANT_BANDWIDTHS = np.array([90, 120, 170])
_NOISE_AMPLITUDE = 3e-4


@dataclass(frozen=True)
class _Script:
    """What one speaker says: one value per utterance."""

    labels: np.ndarray
    true_labels: np.ndarray
    syllable_counts: np.ndarray
    first_syllables: np.ndarray  # position in the recording, in syllable lengths

    @property
    def length(self) -> int:
        """The length of the recording, in syllable lengths."""
        return int(self.first_syllables[-1] + self.syllable_counts[-1] + _PAUSE_SYLLABLES)


def make_recording(speaker: str) -> Recording:
    """Return the labelled utterances of one of SPEAKERS. The signal is synthesised when it is read."""
    script = _write_script(speaker)
    first_row_number = SPEAKERS.index(speaker) * len(script.labels) + 1
    segments = tuple(
        Segment(
            f"synthetic-{speaker}",
            speaker,
            CLASS_NAMES[script.labels[index]],
            CLASS_NAMES[script.true_labels[index]],
            start=int(first) * _SYLLABLE_LENGTH / SAMPLING_RATE,
            end=int(first + count) * _SYLLABLE_LENGTH / SAMPLING_RATE,
            is_whole_file=False,
            row_number=first_row_number + index,
        )
        for index, (first, count) in enumerate(
            zip(script.first_syllables, script.syllable_counts, strict=True)
        )
    )
    duration = script.length * _SYLLABLE_LENGTH / SAMPLING_RATE
    return Recording(partial(_synthesize_signal, speaker, script), duration, segments)


def _write_script(speaker: str) -> _Script:
    rng = np.random.default_rng(derive_seed("script", speaker))
    labels = np.repeat([0, 1], UTTERANCES_PER_PHASE)
    is_mislabelled = np.concatenate(
        [rng.permutation(UTTERANCES_PER_PHASE) < n for n in MISLABELLED_PER_PHASE]
    )
    counts = rng.integers(*_SYLLABLE_COUNTS, len(labels))
    return _Script(labels, labels ^ is_mislabelled, counts, np.cumsum(counts + _PAUSE_SYLLABLES) - counts)


def _synthesize_signal(speaker: str, script: _Script) -> np.ndarray:
    rng = np.random.default_rng(derive_seed("voice", speaker))
    utterance_arousal = rng.normal(script.true_labels - 0.5, _UTTERANCE_AROUSAL_SD)
    arousal = rng.normal(np.repeat(utterance_arousal, script.syllable_counts), _SYLLABLE_AROUSAL_SD)
    positions = np.concatenate(
        [
            first + np.arange(n)
            for first, n in zip(script.first_syllables, script.syllable_counts, strict=True)
        ]
    )
    signal = _NOISE_AMPLITUDE * (rng.random((script.length, _SYLLABLE_LENGTH), np.float32) - 0.5)
    signal[positions] += _synthesize_syllables(arousal[:, None], rng)
    return signal.ravel()


def _synthesize_syllables(arousal: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (n_syllables, _SYLLABLE_LENGTH) samples of one voice, given a column of arousal values."""

    def draw_factors(effect: float, spread: float) -> np.ndarray:
        return np.exp(rng.normal(effect * arousal, spread)).astype(np.float32)

    base_pitch = rng.uniform(100, 220)
    time = np.arange(_SYLLABLE_LENGTH, dtype=np.float32) / SAMPLING_RATE
    glide = (draw_factors(0, 0.1) - 1) / time[-1]
    cycles = np.floor(base_pitch * draw_factors(0.2, 0.05) * time * (1 + glide * time / 2))
    source = np.diff(cycles, prepend=cycles[:, :1]) + 0.1 * (rng.random(cycles.shape, np.float32) - 0.5)

    frequencies = np.fft.rfftfreq(_SYLLABLE_LENGTH, 1 / SAMPLING_RATE).astype(np.float32)
    formants = (
        _VOWEL_FORMANTS[rng.integers(len(_VOWEL_FORMANTS), size=len(arousal))] * (base_pitch / 120) ** 0.25
    )
    envelope = np.full((len(arousal), len(frequencies)), 0.02, np.float32)
    for formant, bandwidth, effect in zip(formants.T, _FORMANT_BANDWIDTHS, (0.08, 0.02, 0), strict=True):
        centre = formant[:, None].astype(np.float32) * draw_factors(effect, 0.04)
        envelope += 1 / (1 + ((frequencies - centre) / int(bandwidth)) ** 2)
    envelope /= 1 + frequencies / (600 * draw_factors(0.8, 0.15))

    syllables = np.fft.irfft(np.fft.rfft(source) * envelope)
    return syllables * draw_factors(0.4, 0.15) * (0.2 + np.sin(np.pi * time / time[-1]))
