import pytest

from emorun.config.loader import build_config, get_study_path, load_config
from emorun.core.errors import InputError


@pytest.fixture
def load_text(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "study.yaml").write_text(text, encoding)
        return load_config(tmp_path / "study.yaml", overrides)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_stay_text_and_numbers_are_numbers(load_text, tmp_path, encoding):
    config = load_text(
        "data:\n  path: µ/t.csv\n  include: {group: [no, NA, None, 03, null]}\n"
        "models:\n  lda:\n  knn: {nodes: {min: 3, max: 7, step: 2}}\n"
        "  svm: {param_grid: {C: [1, 4e-3], kernel: rbf, shrinking: false, class_weight: [null, '1']}}\n",
        encoding=encoding,
    )
    assert config.data.path == tmp_path / "µ" / "t.csv"
    assert config.data.include == {"group": ["no", "NA", "None", "03", "null"]}
    assert config.models["knn"].nodes == [3, 5, 7]
    expected_grid = {"C": [1, 0.004], "kernel": ["rbf"], "shrinking": [False], "class_weight": [None, "1"]}
    assert config.models["svm"].param_grid == expected_grid


def test_overrides_extend_short_forms(load_text):
    config = load_text(
        "data: {path: t.csv}\ncv: [subject, stimulus]\nmodels: [lda, knn]\nseed: 4",
        "cv.subject.n_splits=3",
        "models.knn.nodes=[3, 5]",
        "tuning=non-nested",
        "seed=",
    )
    assert {name: settings.n_splits for name, settings in config.cv.items()} == {
        "subject": 3,
        "stimulus": None,
    }
    assert {name: settings.nodes for name, settings in config.models.items()} == {"lda": None, "knn": [3, 5]}
    assert (config.tuning, config.seed) == (["non-nested"], 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tunning: nested", r"line 2: tunning: unknown key. Did you mean 'tuning'"),
        ("models:\n  knn:\n    node: 3", r"line 4: models.knn.node: unknown key. Did you mean 'nodes'"),
        ("models: [lad]", r"models.lad: unknown model. Did you mean 'lda'"),
        ("seed: 1\nseed: 2", r"line 3: duplicate key 'seed'"),
        ("seed: many", r"line 2: seed: must be a valid integer"),
        ("cv: [subjects]", r"line 2: cv.subjects: must be 'leave-one-out'"),
        ("models: {lda: {nodes: 3}}", r"`nodes` applies to knn"),
        ("models: {knn: {nodes: {min: 1, max: 999999999}}}", r"less than or equal to 10000"),
        ("feature_selection: [sfs, majority]", r"no nested score"),
        ("min_features: 3\nmax_features: 2", r"line 2: min_features: 3 exceeds max_features=2"),
        ("cv: &a [subject]\nmodels: *a", r"line 3: aliases are not supported"),
        ("cv: " + "[" * 500 + "]" * 500, r"nesting depth"),
        ("cv: [subject", r"invalid YAML"),
        ("audio: {path: a.csv}", r"data and audio cannot be combined"),
    ],
)
def test_an_invalid_config_names_the_line_and_key(load_text, text, message):
    with pytest.raises(InputError, match=message):
        load_text(f"data: {{path: t.csv}}\n{text}")


@pytest.mark.parametrize(
    ("override", "message"), [("seed", "expected key.path=value"), ("sed=1", "--set sed=1: sed")]
)
def test_an_invalid_override_is_named(load_text, override, message):
    with pytest.raises(InputError, match=message):
        load_text("data: {path: t.csv}", override)


@pytest.mark.parametrize("study", ["kolodyazhniy", "meudt"])
def test_the_resolved_config_of_a_study_loads_again(study):
    config = load_config(get_study_path(study))
    assert build_config(config.model_dump(mode="json")) == config
