"""The model and the score that training gives for a table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import emorun
from tests.factories.experiments import train_quickly
from tests.factories.paths import get_shared_path
from tests.factories.tables import FEATURES, make_trials


def test_score_is_the_nested_best_of_the_most_general_scheme():
    frame = make_trials()
    settings = {
        "models": {"lda": None, "knn": {"nodes": [1, 3, 5]}},
        "cv": ["subject", "subject-stimulus"],
        "feature_selection": ["none", "sfs"],
        "n_tuning_groups": 2,
    }
    accuracy = emorun.run_experiment(frame, jobs=1, **settings)["accuracy"]
    expected = accuracy.query("cv == 'subject-stimulus' and model == 'best'").iloc[0]
    settings |= {"tuning": "non-nested", "feature_selection": ["none", "sfs", "majority"]}
    score = emorun.train_model(frame, jobs=1, **settings).score
    assert (score.scheme, score.scoring) == ("subject-stimulus", "balanced_accuracy")
    assert [score.value, score.ci_lower, score.ci_upper, score.chance_score] == list(
        expected[["balanced_accuracy", "ci_lower", "ci_upper", "chance_score"]].map(pytest.approx)
    )


def test_noise_scores_at_chance():
    settings = {"models": {"knn": {"nodes": {"min": 1, "max": 15}}}, "feature_selection": ["none", "sfs"]}
    scores = [train_quickly(make_trials(20, seed, effect=0), **settings).score.value for seed in range(10)]
    assert np.mean(scores) == pytest.approx(1 / 3, abs=0.035)


def test_tuning_never_divides_a_subject():
    """Each row has a copy in its subject, so ungrouped folds would choose 1 neighbour."""
    frame = make_trials(30, effect=1)
    copies = frame.loc[frame.index.repeat(3)]
    model = train_quickly(copies, models={"knn": {"nodes": [1, 61]}}, n_inner_splits=5)
    assert model.candidate == "knn(nodes=61) none"


@pytest.mark.parametrize(
    ("models", "estimator"),
    [("lda", LinearDiscriminantAnalysis()), ({"knn": {"nodes": 1}}, KNeighborsClassifier(1))],
)
def test_final_fit_uses_all_rows_and_the_training_means(models, estimator):
    frame, new = make_trials(), make_trials(seed=1)
    frame.loc[::7, "HR"] = new.loc[::5, "SCL"] = new.loc[::10, "HR"] = np.nan
    reference = make_pipeline(SimpleImputer(), StandardScaler(), estimator).fit(
        frame[FEATURES], frame["emotion"]
    )
    predictions = train_quickly(frame, models=models).predict(new)
    assert list(predictions["y_pred"]) == list(reference.predict(new[FEATURES]))
    assert_allclose(predictions["confidence"], reference.predict_proba(new[FEATURES]).max(axis=1), atol=0.02)
    assert list(predictions["n_imputed"]) == list(new[FEATURES].isna().sum(axis=1))


def test_a_failed_candidate_is_never_chosen():
    model = train_quickly(make_trials(), models={"logistic": {"param_grid": {"C": [-1, 1]}}})
    assert model.candidate == "logistic(C=1) none"


def test_label_dependent_reactivity_is_refused():
    with pytest.raises(emorun.InputError, match="label-dependent needs the label"):
        train_quickly(make_trials(), preprocessing={"reactivity": "label-dependent"})


def test_a_recordings_config_is_refused():
    with pytest.raises(emorun.InputError, match="emorun extract"):
        emorun.train_model({"recordings": {"path": "events.csv", "channels": {"ecg": "ECG"}}})


@pytest.mark.parametrize("file_name", ["trials.csv", "intervals.csv"])
def test_case_model_classifies_unseen_subjects(file_name):
    frame = pd.read_csv(get_shared_path(f"data/physio/case/{file_name}"))
    is_new = frame["subject"] > 20
    model = train_quickly(frame[~is_new], preprocessing={"standardization": "subject"})
    predictions = model.predict(frame[is_new].drop(columns="emotion"))
    y_true = frame.loc[is_new, "emotion"].to_numpy()[predictions["row_number"] - 1]
    assert len(predictions) == 80
    assert (predictions["y_pred"] == y_true).mean() > 0.5
