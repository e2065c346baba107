from itertools import product

import numpy as np
import pytest

from emorun.config.loader import build_config
from emorun.datasets.speech.features import compute_segment_features
from emorun.engine.executor import Engine
from emorun.features.functionals import FUNCTIONAL_NAMES
from emorun.storage.csv_files import write_csv
from emorun.workflows.extract.speech import build_run_config, build_tables
from emorun.workflows.run.runner import prepare_experiment
from tests.factories.corpora import write_audio, write_manifest
from tests.factories.datasets import load_dataset
from tests.factories.voices import make_noise, make_voice


def write_corpus(directory, speakers, has_stimuli=True):
    """Write two takes of three sentences in two emotions by each speaker, and a silent file."""
    rows = []
    for index, (speaker, label, sentence, _) in enumerate(
        product(speakers, ("low", "high"), "abc", range(2))
    ):
        f0 = index + (120 if label == "low" else 240)
        write_audio(directory / f"{index}.wav", make_voice(f0, 0.2) + 0.05 * make_noise(0.2, index))
        rows.append(f"{index}.wav,{speaker},{label},{sentence if has_stimuli else ''}")
    write_audio(directory / "silent.wav", np.zeros(4000))
    return write_manifest(directory, "file,speaker,label,stimulus", *rows, f"silent.wav,{speakers[0]},low,a")


@pytest.mark.parametrize(
    ("speakers", "has_stimuli", "schemes", "trial_count"),
    [
        (["01", "02", "03"], True, ["subject", "subject-stimulus"], 18),
        (["01", "02", "03"], False, ["subject"], 36),
        (["01"], False, ["leave-one-out"], 12),
    ],
)
def test_run_config_loads_the_table_with_only_its_features(
    tmp_path, speakers, has_stimuli, schemes, trial_count
):
    config = build_config(
        {"audio": {"path": write_corpus(tmp_path, speakers, has_stimuli), "features": "functionals"}}
    )
    features = compute_segment_features(config.audio)
    tables = build_tables(features)
    assert tables["exclusions.csv"]["name"].tolist() == ["silent.wav"]
    roles = ["subject", "stimulus_set", "emotion", *([] if has_stimuli else ["trial"])]
    assert list(tables["trials.csv"]) == [*roles, *FUNCTIONAL_NAMES]
    with (tmp_path / "trials.csv").open("wb") as file:
        write_csv(file, tables["trials.csv"])

    run_config = build_config(build_run_config(features, config), directory=tmp_path)
    dataset = prepare_experiment(run_config, Engine()).plan.dataset
    assert list(run_config.cv) == schemes
    assert dataset.subject_names == tuple(speakers)
    assert len(np.unique(dataset.trials)) == trial_count


def test_mfcc_features_are_the_means_of_the_study_frames(tmp_path):
    path = write_corpus(tmp_path, ["01"])
    features = compute_segment_features(build_config({"audio": {"path": path}}).audio)
    frames = load_dataset(path).frames
    expected = [frames.X[frames.trials == index].mean(axis=0) for index in range(12)]
    np.testing.assert_allclose(features.trials.iloc[:, -20:], expected)
    assert features.segments["file"].tolist() == [f"{index}.wav" for index in range(12)]
