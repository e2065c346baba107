"""The config that `init` writes: its features, schemes, grid, spelling and file."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from emorun.config.loader import load_config
from emorun.config.parser import parse_yaml
from emorun.core.errors import InputError
from emorun.evaluation.cost import estimate_config_seconds
from emorun.report.config_file import append_comment, format_value
from emorun.workflows.init.grid import BUDGET_SECONDS
from emorun.workflows.run.table import prepare_table_experiment
from tests.factories.cli import invoke_cli, run_cli
from tests.factories.configs import initialize_config
from tests.factories.paths import get_shared_path
from tests.factories.tables import STUDY_FEATURES, make_study


def make_plan(directory):
    return prepare_table_experiment(load_config(directory / "data.yaml")).plan


def test_non_responses_are_excluded_with_reasons(tmp_path):
    generator = np.random.default_rng(0)
    frame = make_study().assign(
        height=np.repeat(generator.normal(170, 9, 8), 6),
        SAM_valence=generator.integers(1, 10, 48),
        timestamp=generator.uniform(0, 900, 48),
        instruction=generator.choice(["view", "suppress"], 48),
    )
    config, text = initialize_config(tmp_path, frame)
    assert config["data"]["feature_columns"] == STUDY_FEATURES
    lines = {line.split()[2]: line for line in text.splitlines() if line.startswith("    # - ")}
    assert list(lines) == ["height", "SAM_valence", "timestamp", "instruction"]
    assert "constant within every subject" in lines["height"]
    assert "self-report" in lines["SAM_valence"]


def test_suspicious_values_are_noted(tmp_path):
    frame = make_study().assign(dose=np.random.default_rng(0).integers(0, 2, 48))
    frame.loc[0, "Condition"] = "faer"
    _, text = initialize_config(tmp_path, frame)
    assert "# exclude: {Condition: [faer]}" in text
    assert text.count("has only 2 values") == 1


def test_commented_settings_work_when_uncommented(tmp_path):
    frame = make_study(n_rows=2).assign(instruction=["view", "suppress"] * 48)
    frame.loc[0, "SCL"] = -99
    config, text = initialize_config(tmp_path, frame)
    assert "standardization" not in config["preprocessing"]
    for key in ("include", "na_values", "standardization", "boosting"):
        text = text.replace(f"# {key}:", f"{key}:")
    (tmp_path / "data.yaml").write_text(text, encoding="utf-8")
    plan = make_plan(tmp_path)
    assert (len(plan.dataset.y), plan.dataset.has_missing.sum()) == (48, 1)
    assert plan.config.preprocessing.standardization == "subject"
    assert "boosting" in plan.grids


@pytest.mark.parametrize(
    ("frame", "expected_schemes"),
    [
        (make_study(), ["subject", "subject-stimulus", "stimulus"]),
        (make_study().assign(**{"Film Set": lambda frame: frame["Condition"]}), ["subject"]),
        (make_study(n_subjects=1, n_rows=4), ["stimulus", "leave-one-out"]),
        (make_study().assign(Condition=np.repeat(["fear", "joy"], 24)), ["subject", "subject-stimulus"]),
        (make_study(n_subjects=2).iloc[[0, 1, 6, 7]], ["subject"]),
    ],
    ids=["crossed", "one film per label", "one subject", "one label per subject", "four rows"],
)
def test_schemes_follow_the_design(tmp_path, frame, expected_schemes):
    config, _ = initialize_config(tmp_path, frame)
    assert list(config["cv"]) == expected_schemes
    assert "selection_criterion" not in str(config)
    assert "is valid" in invoke_cli("validate", tmp_path / "data.yaml")


@pytest.mark.parametrize(("n_subjects", "n_rows", "n_features"), [(200, 20, 3), (30, 1, 600), (30, 4, 80)])
def test_grid_shrinks_to_the_budget(tmp_path, n_subjects, n_rows, n_features):
    frame = make_study(n_subjects=n_subjects, n_rows=n_rows)
    noise = np.random.default_rng(1).normal(size=(len(frame), n_features)).round(3)
    config, _ = initialize_config(tmp_path, frame.join(pd.DataFrame(noise).add_prefix("x")))
    plan = make_plan(tmp_path)
    assert estimate_config_seconds(plan.config, plan.dataset) <= BUDGET_SECONDS
    assert "mlp" not in config["models"]
    assert len(plan.schemes[0].splits) == (10 if n_subjects > 50 else n_subjects)


def test_overrides_are_written(tmp_path):
    overrides = [
        "seed=7",
        "models={svm: {param_grid: {C: [1e-3], kernel: [rbf]}}}",
        "preprocessing.standardization=subject",
    ]
    initialize_config(tmp_path, make_study(), *(f"--set={text}" for text in overrides))
    plan = make_plan(tmp_path)
    assert plan.grids == {"svm": [{"C": 0.001, "kernel": "rbf"}]}
    assert (plan.config.seed, plan.config.preprocessing.standardization) == (7, "subject")


def test_names_survive_yaml(tmp_path):
    names = [
        "no",
        "03",
        "a: b",
        "*",
        "x*",
        "two\nlines",
        "# 1",
        "null",
        "{a}",
        'it\'s "µS"',
        "1e3",
        "a\\b",
        "~",
    ]
    frame = make_study(("on", "Set", "- y: 1"), labels=("no", "03", "a\nseed: 5"))
    noise = np.random.default_rng(1).normal(size=(48, len(names))).round(3)
    frame = frame.join(pd.DataFrame(noise, columns=names)).assign(**{"text\nseed: 6": ["u\nv", "w"] * 24})
    config, _ = initialize_config(tmp_path, frame, "--subject", "on", "--label", "- y: 1")
    assert config["data"]["feature_columns"] == [*STUDY_FEATURES, *names]
    plan = make_plan(tmp_path)
    assert (plan.dataset.feature_names, plan.config.seed) == ((*STUDY_FEATURES, *names), 0)


@given(st.text(), st.text())
@example("a\u2028b\x85", "c\u2028d: 1\x00")
def test_any_text_round_trips(value, comment):
    line = append_comment(f"key: {format_value([value, {value: value}])}", comment)
    expected = {"key": [value, {value: value}]}
    assert parse_yaml(line.encode(), "test")[0] == yaml.safe_load(line) == expected


def test_config_moves_with_its_data(tmp_path, monkeypatch):
    (tmp_path / "first/data").mkdir(parents=True)
    make_study().to_csv(tmp_path / "first/data/my study.csv", index=False)
    monkeypatch.chdir(tmp_path)
    invoke_cli("init", "first/data/my study.csv", "-o", "first/configs/study.yaml")
    shutil.move("first", "second")
    assert "48 rows" in invoke_cli("validate", "second/configs/study.yaml")


def test_no_file_is_replaced_without_overwrite(tmp_path):
    make_study().to_csv(tmp_path / "study.csv", index=False)
    (tmp_path / "study.yaml").write_text("edited")
    process = run_cli("init", "study.csv", cwd=tmp_path, expected_status=2)
    assert "--overwrite" in process.stderr
    assert (tmp_path / "study.yaml").read_text() == "edited"
    with pytest.raises(InputError, match=r"not a \.yaml file"):
        invoke_cli("init", tmp_path / "study.csv", "-o", tmp_path / "study.csv", "--overwrite")


@pytest.mark.parametrize(
    ("name", "n_features", "n_trials"),
    [
        ("case/trials", 13, 240),
        ("case/windows", 6, 240),
        ("case/intervals", 13, 240),
        ("oxazepam/mimicry_trials", 2, 1800),
        ("oxazepam/reappraisal_trials", 6, 1040),
    ],
)
def test_real_tables(tmp_path, name, n_features, n_trials):
    invoke_cli("init", get_shared_path(f"data/physio/{name}.csv"), "-o", tmp_path / "data.yaml")
    dataset = make_plan(tmp_path).dataset
    assert (len(dataset.feature_names), dataset.trials.max() + 1) == (n_features, n_trials)


def test_no_filter_is_suggested_for_a_label_code(tmp_path):
    frame = make_study()
    frame = frame.assign(code=pd.factorize(frame["Condition"])[0], room=["east", "west"] * (len(frame) // 2))
    initialize_config(tmp_path, frame)
    text = (tmp_path / "data.yaml").read_text()
    assert "room has the levels" in text
    assert "code has the levels" not in text


def test_config_is_refused_as_data(tmp_path):
    with pytest.raises(InputError, match="is a config, not data"):
        invoke_cli("init", tmp_path / "study.yaml", "-o", tmp_path / "other.yaml")
