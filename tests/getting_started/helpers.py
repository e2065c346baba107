"""Tables and in-process commands that the tests of `init`, `validate` and the docs share."""

import numpy as np
import pandas as pd
import yaml
from typer.testing import CliRunner

from emorun.cli.main import create_app

LABELS = ("fear", "sadness", "neutral")
FEATURES = ["HR", "SCL", "Corrugator"]


def make_study(names=("Participant", "Film Set", "Condition"), n_subjects=8, n_rows=1, labels=LABELS, seed=0):
    """Return subjects × 2 sets × labels × `n_rows`, with the role columns `names`. HR predicts labels."""
    levels = [[f"P{index:02}" for index in range(n_subjects)], ["A", "B"], labels, range(n_rows)]
    frame = pd.MultiIndex.from_product(levels, names=[*names, "row"]).to_frame(index=False)
    values = np.random.default_rng(seed).normal(size=(len(frame), len(FEATURES)))
    values[:, 0] += 4 * pd.factorize(frame[names[2]])[0]
    return frame.drop(columns="row").join(pd.DataFrame(values.round(4), columns=FEATURES))


def invoke_cli(*arguments):
    """Run a command in this process and return its standard output. An InputError propagates."""
    result = CliRunner().invoke(create_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def initialize_config(directory, frame, *options):
    """Save `frame`, run `init` on it, and return the config as another YAML reader sees it, and its text."""
    frame.to_csv(directory / "data.csv", index=False)
    invoke_cli("init", directory / "data.csv", "--output", directory / "data.yaml", "--overwrite", *options)
    text = (directory / "data.yaml").read_text(encoding="utf-8")
    return yaml.safe_load(text), text
