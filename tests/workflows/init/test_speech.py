"""`init` and `validate` on speech."""

import numpy as np
import pandas as pd
import pytest
import yaml

from emorun.core.errors import InputError
from emorun.readers.tables.table import convert_frame
from emorun.workflows.init.speech import is_manifest
from tests.factories.cli import invoke_cli
from tests.factories.corpora import write_manifest, write_noise_files

FILE_NAMES = [
    f"{speaker}/{label}/{take}.wav"
    for speaker in ("03", "08")
    for label in ("no", "yes")
    for take in range(6)
]


@pytest.mark.parametrize("input_name", ["audio", "audio/manifest.csv"])
def test_speech_config_validates(tmp_path, input_name):
    write_noise_files(tmp_path / "audio", FILE_NAMES)
    rows = (",".join([name, *name.split("/")[:2]]) for name in FILE_NAMES)
    write_manifest(tmp_path / "audio", "File,Speaker,Label", *rows)
    invoke_cli("init", tmp_path / input_name, "-o", tmp_path / "speech.yaml", "--set", "audio.speakers=[03]")
    config = yaml.safe_load((tmp_path / "speech.yaml").read_text("utf-8"))
    assert config["audio"] == {"path": input_name, "speakers": ["03"], "features": "mfcc"}
    assert "Estimated time: about" in invoke_cli("validate", tmp_path / "speech.yaml")
    output = invoke_cli("validate", tmp_path / "speech.yaml", "--set", "audio.features=functionals")
    assert "Classes: no 6, yes 6" in output
    assert "Next: emorun extract" in output


def test_one_label_per_speaker_is_evaluated_on_new_speakers(tmp_path):
    names = [f"{speaker}/{'ab'[speaker % 2]}/{take}.wav" for speaker in range(4) for take in range(2)]
    write_noise_files(tmp_path / "audio", names)
    invoke_cli("init", tmp_path / "audio", "-o", tmp_path / "speech.yaml")
    assert "2 speaker-independent folds" in invoke_cli("validate", tmp_path / "speech.yaml")


def test_feature_table_with_file_names_is_not_a_manifest():
    frame = pd.DataFrame({"file": FILE_NAMES, "speaker": "03", "label": "no", "onset": 0.5, "duration": 1.5})
    assert is_manifest(convert_frame(frame))
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(len(frame), 3))).add_prefix("mfcc")
    assert not is_manifest(convert_frame(frame.join(features)))


def test_event_table_points_to_extract():
    with pytest.raises(InputError, match="emorun extract"):
        is_manifest(convert_frame(pd.DataFrame({"file": ["a.acq"], "baseline_onset": [0]})))
