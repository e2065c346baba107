"""`validate` describes a run without running it."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from sklearn.dummy import DummyClassifier

from emorun.config.loader import load_config
from emorun.core.errors import InputError
from emorun.engine.executor import Engine
from emorun.workflows.run.table import prepare_table_experiment
from emorun.workflows.validate import table_timing as timing
from emorun.workflows.validate.description import format_duration
from tests.factories.cli import invoke_cli
from tests.factories.experiments import summarize_table
from tests.factories.tables import make_study, simulate_table

CLOCK = SimpleNamespace()


class SlowClassifier(DummyClassifier):
    """Advances a simulated CPU clock instead of computing."""

    def fit(self, X, y):
        CLOCK.seconds += CLOCK.compute_fit_seconds(len(X))
        return super().fit(X, y)


@pytest.fixture
def estimate_slow_workload(tmp_path, monkeypatch):
    """Return a function of a fit's cost by row count and the overrides. Five folds train on 4,800 rows."""
    simulate_table(n_subjects=1000).to_csv(tmp_path / "data.csv", index=False)
    settings = {"data": {"path": "data.csv"}, "cv": {"subject": {"n_splits": 5}}, "feature_selection": "none"}
    settings["models"] = {"slow": {"estimator": f"{__name__}.SlowClassifier"}}
    (tmp_path / "data.yaml").write_text(yaml.safe_dump(settings))
    monkeypatch.setattr(timing, "time", SimpleNamespace(thread_time=lambda: CLOCK.seconds))

    def estimate_workload(compute_fit_seconds, *overrides):
        CLOCK.seconds, CLOCK.compute_fit_seconds = 0.0, compute_fit_seconds
        plan = prepare_table_experiment(load_config(tmp_path / "data.yaml", overrides)).plan
        return timing.measure_workload([plan], print)

    return estimate_workload


@pytest.fixture
def config_path(tmp_path):
    frame = make_study(("subject", "stimulus_set", "emotion"), n_rows=2).assign(
        age=np.repeat(range(20, 28), 12)
    )
    frame.loc[[0, 1, 20], "SCL"] = np.nan
    frame.drop(index=[94, 95]).to_csv(tmp_path / "data.csv", index=False)
    settings = {"data": {"path": "data.csv"}, "models": {"lda": None, "knn": {"nodes": [3, 5]}}}
    (tmp_path / "data.yaml").write_text(yaml.safe_dump(settings))
    return tmp_path / "data.yaml"


def get_fit_count(output):
    return int(re.search(r"Fits: about ([\d,]+)", output)[1].replace(",", ""))


def test_design_is_described_and_nothing_is_written(config_path, monkeypatch):
    monkeypatch.chdir(config_path.parent)
    output = " ".join(invoke_cli("validate", config_path, "--jobs", "1").split())
    for expected in (
        "94 rows",
        "Subjects: 8, with 10–12 row(s) each",
        "Trials: 47, with 2 row(s) each",
        "neutral 30 31.9 15 8",
        "1.07 times the smallest",
        "Features (3): HR, SCL, Corrugator",
        "age (constant within every subject)",
        "in 3 row(s) of 2 subject(s); each fold imputes SCL 3",
        "subject 8 82–84 10–12 40",
        "Candidates: 3",
        "Estimated time: about",
    ):
        assert expected in output
    assert sorted(path.name for path in config_path.parent.iterdir()) == ["data.csv", "data.yaml"]


@pytest.mark.parametrize(("selection", "tolerance"), [("none", 0.05), ("[sfs, sbs]", 0.3)])
def test_fit_count_agrees_with_a_run(config_path, selection, tolerance):
    override = f"feature_selection={selection}"
    results = prepare_table_experiment(load_config(config_path, [override])).evaluate(Engine())
    expected = sum(folds.n_fits for scheme in results.schemes for folds in (scheme.outer, *scheme.inner))
    output = invoke_cli("validate", config_path, "--set", override)
    assert get_fit_count(output) == pytest.approx(expected, rel=tolerance)


def test_permutations_repeat_every_fit(config_path):
    fit_count = get_fit_count(invoke_cli("validate", config_path))
    assert get_fit_count(invoke_cli("validate", config_path, "--set", "n_permutations=99")) == 100 * fit_count


def test_errors_of_a_run_are_raised(config_path):
    with pytest.raises(InputError, match="nodes=500 exceeds"):
        invoke_cli("validate", config_path, "--set", "models.knn.nodes=500")


def test_recordings_must_exist(tmp_path):
    (tmp_path / "events.csv").write_text(
        "file,subject,emotion,onset,duration\na.csv,1,fear,0,9\na.csv,1,joy,9,9\n"
    )
    (tmp_path / "signals.yaml").write_text("recordings: {path: events.csv, channels: {ecg: ECG}}")
    with pytest.raises(InputError, match=r"row 2: recording 'a\.csv' not found"):
        invoke_cli("validate", tmp_path / "signals.yaml")
    (tmp_path / "a.csv").write_text("ECG\n" + "0\n1\n" * 2500)
    with pytest.raises(InputError, match="sampling rate is unknown"):
        invoke_cli("validate", tmp_path / "signals.yaml")
    (tmp_path / "signals.yaml").write_text(
        "recordings: {path: events.csv, channels: {ecg: ECG}, sampling_rate: 250}"
    )
    assert "2 rows in 1 file(s)" in invoke_cli("validate", tmp_path / "signals.yaml")


def test_failing_candidate_is_reported(config_path):
    output = invoke_cli("validate", config_path, "--set", "models={svm: {param_grid: {C: -1}}}")
    assert "a sampled fit failed. svm(C=-1)" in output


def test_estimate_follows_the_measured_fit_time(estimate_slow_workload):
    workload = estimate_slow_workload(lambda row_count: 1e-4 * row_count)
    assert workload.cpu_seconds == pytest.approx(5 * 0.48)


def test_slow_first_fit_does_not_inflate_the_estimate(estimate_slow_workload):
    workload = estimate_slow_workload(lambda _: 0.1 if CLOCK.seconds else 5.0)
    assert workload.cpu_seconds == pytest.approx(5 * 0.1)


def test_cost_model_replaces_a_time_below_the_clock_resolution(estimate_slow_workload):
    workload = estimate_slow_workload(lambda _: 0.0)
    assert workload.cpu_seconds == pytest.approx(workload.modelled_seconds)


@pytest.mark.parametrize("selection", ["none", "sbs"])
def test_slow_estimator_is_fitted_on_few_rows(estimate_slow_workload, selection):
    estimate_slow_workload(lambda row_count: 1e-9 * row_count**3, f"feature_selection={selection}")
    assert 0 < CLOCK.seconds < 5  # one fit of all rows takes 110 s


@pytest.mark.parametrize("model", ["knn", "rbfn"])
def test_sample_with_fewer_rows_than_nodes_does_not_fail(config_path, model):
    simulate_table(n_subjects=120).to_csv(config_path.with_name("data.csv"), index=False)
    overrides = [
        f"models={{{model}: {{nodes: [150]}}}}",
        "feature_selection=sfs",
        "selection_criterion=inner-cv",
    ]
    plan = prepare_table_experiment(load_config(config_path, [*overrides, "cv=subject"])).plan
    assert timing.measure_workload([plan], print).failures == ()


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0.01, "0.1 s"), (94, "94 s"), (630, "10 min"), (9000, "2.5 h"), (1e9, "12,000 days")],
)
def test_duration_format(seconds, expected):
    assert format_duration(seconds) == expected


def test_validate_shows_the_design_caveats_of_a_run(tmp_path):
    frame = simulate_table(n_sets=3, labels=(0, 1))
    frame.loc[0, "emotion"] = "rare"
    frame.loc[1, ["x0", "x1", "x2", "x3"]] = np.nan
    frame.to_csv(tmp_path / "table.csv", index=False)
    settings = {"cv": ["subject", "leave-one-out"], "preprocessing": {"standardization": "subject"}}
    settings |= {"models": ["lda"], "n_permutations": 2}
    (tmp_path / "config.yaml").write_text(json.dumps({"data": {"path": "table.csv"}, **settings}))
    text = " ".join(invoke_cli("validate", tmp_path / "config.yaml").split())
    *caveats, permutations, finding = summarize_table(frame, **settings)[1].splitlines()
    assert permutations.startswith("The whole procedure was repeated")
    assert finding.startswith("For new subjects")
    assert len(caveats) == 7
    assert [caveat for caveat in caveats if caveat not in text] == []
