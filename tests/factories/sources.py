"""A small config of each kind of source, with its input files."""

import json

import numpy as np

from tests.factories.corpora import write_audio, write_manifest
from tests.factories.voices import make_noise, make_voice

EVENT_HEADER = "file,subject,emotion,onset,duration"


def write_speech_config(directory, **settings):
    """Write a manifest of 3 speakers × 2 labels × 3 recordings."""
    lines = ["file,speaker,label"]
    for index in range(18):
        signal = make_voice(120 + 90 * (index % 2) + index, 0.3) + 0.1 * make_noise(0.3, index)
        write_audio(directory / f"wav/{index}.wav", signal)
        lines.append(f"wav/{index}.wav,0{index // 6},{('calm', 'fear')[index % 2]}")
    write_manifest(directory, *lines)
    path = directory / "speech.yaml"
    path.write_text(json.dumps({"audio": {"path": "manifest.csv"}, "instance_selection": "none"} | settings))
    return path


def write_recordings_config(directory):
    """Write an event table of 4 subjects × 4 trials of skin temperature."""
    rng = np.random.default_rng(0)
    lines = [EVENT_HEADER]
    for subject in range(4):
        values = 33 + rng.normal(0, 0.01, 800).cumsum()
        np.savetxt(directory / f"s{subject}.csv", values, "%.4f", header="skin", comments="")
        lines += [f"s{subject}.csv,{subject},{('calm', 'fear')[i % 2]},{50 * i},30" for i in range(4)]
    (directory / "events.csv").write_text("\n".join(lines))
    settings = {"path": "events.csv", "channels": {"temperature": "skin"}, "sampling_rate": 4}
    path = directory / "recordings.yaml"
    path.write_text(json.dumps({"recordings": settings}))
    return path
