"""Writes configs with their input files."""

import numpy as np
import yaml

from tests.factories.cli import invoke_cli
from tests.factories.corpora import write_audio, write_manifest
from tests.factories.voices import make_utterance


def write_table_study(directory, frame):
    """Write `frame` as trials.csv, and study.yaml with LDA in subject folds."""
    frame.to_csv(directory / "trials.csv", index=False)
    (directory / "study.yaml").write_text("data: {path: trials.csv}\nmodels: [lda]\ncv: [subject]\n")


def write_speech_study(directory):
    """Write speech.yaml for 3 speakers × 2 labels × 3 files, and session.wav: low, silence, high."""
    lines = ["file,speaker,label"]
    for index in range(18):
        label = ("low", "high")[index % 2]
        write_audio(directory / "wav" / f"{index:02}.wav", make_utterance(label, seed=index))
        lines.append(f"wav/{index:02}.wav,0{index // 6},{label}")
    write_manifest(directory, *lines)
    session = [make_utterance("low", 1, 50), np.zeros(24_000), make_utterance("high", 1, 51)]
    write_audio(directory / "session.wav", np.concatenate(session))
    path = directory / "speech.yaml"
    path.write_text("audio: {path: manifest.csv}\nreduction_rates: 0.5\nn_splits: 3\nn_inner_splits: 2\n")
    return path


def initialize_config(directory, frame, *options):
    """Save `frame`, run `init` on it, and return the config as another YAML reader sees it, and its text."""
    frame.to_csv(directory / "data.csv", index=False)
    invoke_cli("init", directory / "data.csv", "--output", directory / "data.yaml", "--overwrite", *options)
    text = (directory / "data.yaml").read_text(encoding="utf-8")
    return yaml.safe_load(text), text
