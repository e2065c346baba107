"""Writes audio files, manifests, annotations and corpus archives."""

import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
import soundfile

from tests.factories.voices import SAMPLING_RATE, make_noise, make_random_voice

MEMBERS = {
    "emodb": [
        "emodb/wav/08a02Na.wav",
        "emodb/wav/03a01Wa.wav",
        "emodb/db.files.csv",
        "__MACOSX/._03a01Wa.wav",
    ],
    "ravdess": ["Actor_12/03-01-05-01-02-01-12.wav"],
}


def write_audio(path, signal, sampling_rate=SAMPLING_RATE, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, signal, sampling_rate, subtype)
    return path


def write_noise_files(directory, names, seconds=1.0):
    for seed, name in enumerate(names):
        write_audio(directory / name, make_noise(seconds, seed))


def write_manifest(directory, *lines, name="manifest.csv"):
    (directory / name).write_text("\n".join(lines) + "\n")
    return directory / name


def write_manifest_frame(directory, manifest, name="manifest.csv"):
    return write_manifest(directory, *manifest.to_csv(index=False).splitlines(), name=name)


def write_corpus(directory, n_speakers=3, n_files=6, labels=("calm", "tense"), effect=1.0, seconds=0.8):
    """Write `n_files` recordings for each speaker and label, and return the path of their manifest."""
    rng = np.random.default_rng(0)
    rows = []
    for speaker, label, take in np.ndindex(n_speakers, len(labels), n_files):
        name = f"{speaker}-{label}-{take}.wav"
        write_audio(directory / name, make_random_voice(rng, seconds, 0.5 + effect * label))
        rows.append({"file": name, "speaker": f"0{speaker}", "label": labels[label]})
    return write_manifest_frame(directory, pd.DataFrame(rows))


def write_textgrid(path, intervals, tier="emotion", encoding="utf-8"):
    """Write (start, end, label) intervals in Praat's short format."""
    end = intervals[-1][1]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, end, "<exists>", 1]
    lines += ['"IntervalTier"', f'"{tier}"', 0, end, len(intervals)]
    for start, stop, label in intervals:
        lines += [start, stop, f'"{label}"']
    path.write_text("\n".join(map(str, lines)) + "\n", encoding)
    return path


def make_archive(members):
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for seed, member in enumerate(members):
            recording = io.BytesIO()
            soundfile.write(recording, make_noise(0.2, seed), SAMPLING_RATE, format="WAV")
            archive.writestr(member, recording.getvalue())
    return content.getvalue()
