"""The default criterion of a feature search, and searches past subsets that cannot be fitted."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import FitFailedWarning

import emorun
from emorun.config.loader import build_config, get_study_path, load_config
from emorun.core.scoring import compute_class_weights
from emorun.models.base import Trainer
from emorun.models.knn import KnnTrainer
from emorun.workflows.run.table import prepare_table_experiment
from tests.factories.tables import simulate_table

MODELS = ["lda", "logistic", "knn", "qda", "svm"]


def list_inner_cv_models(frame, **settings):
    config = build_config({"data": {"path": "x"}, "models": MODELS, "feature_selection": "sfs", **settings})
    config = prepare_table_experiment(config, frame).config
    return [model for model in MODELS if config.get_criterion(model) == "inner-cv"]


def get_frequencies(frame, **settings):
    tables = emorun.run_experiment(
        frame, **{"cv": ["subject"], "feature_selection": "sfs", **settings}, jobs=1
    )
    table = tables["selected_features"].query("model == 'best'")
    return table.set_index("feature")["selection_frequency"], tables["failures"]


def test_the_criterion_follows_the_design_and_the_model():
    frame = simulate_table()
    windows = simulate_table(labels=(0, 0, 1, 1))
    groups = frame.assign(trial=frame["emotion"], emotion=frame.index // 6 % 2)
    films = frame.assign(stimulus_set=frame["stimulus_set"] + frame["emotion"])
    flexible = ["knn", "qda", "svm"]
    assert list_inner_cv_models(frame) == list_inner_cv_models(films, cv="subject") == ["svm"]
    assert list_inner_cv_models(windows) == list_inner_cv_models(films) == flexible
    assert list_inner_cv_models(groups, data={"path": "x", "trial_column": "trial"}) == flexible
    assert list_inner_cv_models(windows, selection_criterion="train") == []
    assert load_config(get_study_path("kolodyazhniy")).get_criterion("knn") == "train"


def test_knn_does_not_select_a_column_that_identifies_the_subject():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(12), 10)
    frame = pd.DataFrame({"subject": subjects, "stimulus_set": np.arange(120) % 10, "emotion": subjects % 2})
    frame["fingerprint"] = subjects + rng.normal(0, 0.01, 120)
    frame["weak"] = 1.3 * frame["emotion"] + rng.normal(size=120)
    models = {"knn": {"nodes": [3]}}
    assert get_frequencies(frame, models=models, selection_criterion="train")[0]["fingerprint"] == 1
    frequencies = get_frequencies(frame, models=models)[0]
    assert frequencies["fingerprint"] < 0.5 < frequencies["weak"]


def test_knn_counts_test_rows_as_it_predicts_them():
    rng, grid = np.random.default_rng(0), [{"nodes": nodes} for nodes in (1, 2, 7)]
    X, y = rng.integers(0, 4, (90, 3)).astype(float), rng.integers(0, 3, 90)
    trainer = KnnTrainer(X[:60], 0, grid)
    trainer.set_labels(y[:60], compute_class_weights(y, 3, "balanced_accuracy"))
    test_arguments = np.array([[0, 1], [0, 2]]), X[60:], y[60:]
    for params in grid:
        expected = Trainer.count_correct_test_rows(trainer, params, *test_arguments)
        np.testing.assert_array_equal(trainer.count_correct_test_rows(params, *test_arguments), expected)


@pytest.fixture
def sparse_frame():
    """scikit-learn's QDA raises on `sparse`, which is constant within a class."""
    frame = simulate_table(labels=(0, 1), n_features=1, effect=8)
    frame.insert(0, "sparse", np.where(frame.index < 5, frame.index * (frame["emotion"] == "class0"), 0.0))
    return frame


@pytest.mark.parametrize("method", ["sfs", "sbs"])
@pytest.mark.parametrize("criterion", ["train", "inner-cv"])
def test_a_search_skips_subsets_that_cannot_be_fitted(sparse_frame, method, criterion):
    models = {"other-qda": {"estimator": "sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis"}}
    frequencies, failures = get_frequencies(
        sparse_frame, models=models, feature_selection=method, selection_criterion=criterion
    )
    assert frequencies.to_dict() == {"sparse": 0, "x0": 1}
    assert failures["status"].tolist() == ["warned"]
    assert "skipped subsets" in failures["message"].iloc[0]


def test_the_selector_skips_such_subsets_and_raises_if_all_fail(sparse_frame):
    X, y = sparse_frame[["sparse", "x0"]], sparse_frame["emotion"]
    selector = emorun.SequentialFeatureSelector(QuadraticDiscriminantAnalysis(), "sbs")
    with pytest.warns(FitFailedWarning, match="skipped subsets"):
        assert selector.fit(X, y).support_.tolist() == [False, True]
    with pytest.raises(ValueError, match="reg_param"):
        selector.set_params(estimator__reg_param=-1).fit(X, y)
