"""The five classifiers against scikit-learn, against a run, and on input that a kernel cannot take."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

import emorun
from emorun import KNNClassifier, LDAClassifier, MLPClassifier, QDAClassifier, RBFNClassifier
from tests.factories.tables import FEATURES, make_trials

CLASSIFIERS = [LDAClassifier, QDAClassifier, KNNClassifier, MLPClassifier, RBFNClassifier]
FRAME = make_trials(20)
X, Y = FRAME[FEATURES].to_numpy(), FRAME["emotion"].to_numpy(str)
NEW_FRAME = make_trials(20, seed=1)
X_NEW = NEW_FRAME[FEATURES].to_numpy()


def test_lda_predicts_like_scikit_learn():
    expected = LinearDiscriminantAnalysis().fit(X, Y).predict(X_NEW)
    assert_array_equal(LDAClassifier().fit(X, Y).predict(X_NEW), expected)


def test_qda_gives_the_gaussian_posterior():
    densities = [multivariate_normal(X[c == Y].mean(0), np.cov(X[c == Y].T)) for c in np.unique(Y)]
    expected = softmax(np.column_stack([density.logpdf(X_NEW) for density in densities]), axis=1)
    assert_allclose(QDAClassifier().fit(X, Y).predict_proba(X_NEW), expected, atol=1e-9)


@given(st.integers(1, len(X)))
def test_unstandardized_knn_gives_the_vote_shares_of_scikit_learn(n_neighbors):
    expected = KNeighborsClassifier(n_neighbors).fit(X, Y).predict_proba(X_NEW)
    actual = KNNClassifier(n_neighbors, standardize=False).fit(X, Y).predict_proba(X_NEW)
    assert_allclose(actual, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "estimator"),
    [
        ({"lda": None}, LDAClassifier()),
        ({"qda": None}, QDAClassifier()),
        ({"knn": {"nodes": 4}}, KNNClassifier(4)),
    ],
)
def test_cross_validation_equals_a_run(model, estimator):
    predictions = emorun.run_experiment(FRAME, models=model, cv="subject", jobs=1)["predictions"]
    actual = cross_val_predict(estimator, X, Y, groups=FRAME["subject"], cv=LeaveOneGroupOut())
    assert list(actual) == list(predictions.loc[predictions["model"] == "best", "y_pred"])


@pytest.mark.parametrize("classifier_type", CLASSIFIERS)
@pytest.mark.parametrize("scale", [1e-100, 1.0, 1e100])
def test_learns_at_any_scale(classifier_type, scale):
    classifier = classifier_type().fit(X * scale, Y)
    assert classifier.score(X_NEW * scale, NEW_FRAME["emotion"]) > 0.55


@pytest.mark.parametrize("classifier_type", CLASSIFIERS)
def test_probabilities_are_valid_up_to_the_magnitude_limit(classifier_type):
    largest = X * (0.99e12 / np.abs(X).max())
    for classifier in (classifier_type(standardize=False).fit(data, Y) for data in (X, largest)):
        assert_allclose(classifier.predict_proba(largest).sum(axis=1), 1, atol=1e-6)
    with pytest.raises(ValueError, match="Set standardize=True"):
        classifier_type(standardize=False).fit(X * 1e30, Y)
    with pytest.raises(ValueError, match="check the units"):
        classifier_type().fit(X, Y).predict(X * 1e300)


@pytest.mark.parametrize("classifier_type", CLASSIFIERS)
def test_fit_neither_changes_nor_keeps_its_input(classifier_type):
    data, labels = X.copy(), np.unique(Y, return_inverse=True)[1].astype(np.int8)
    labels.flags.writeable = False
    classifier = classifier_type(standardize=False).fit(data, labels)
    assert_array_equal(data, X)
    expected = classifier.predict_proba(X_NEW)
    data[:] = 0
    assert_array_equal(classifier.predict_proba(X_NEW), expected)


@pytest.mark.parametrize("classifier_type", CLASSIFIERS)
def test_balanced_weights_equal_their_mapping_and_favour_the_rare_class(classifier_type):
    labels = np.where(Y == "fear", "fear", "other")
    plain, balanced, mapped = (
        classifier_type(class_weight=weight).fit(X, labels).predict_proba(X_NEW)
        for weight in (None, "balanced", {"fear": 2, "other": 1})
    )
    assert_allclose(balanced, mapped, atol=1e-6)
    assert balanced[:, 0].mean() > plain[:, 0].mean() + 0.03


@pytest.mark.parametrize("classifier_type", [MLPClassifier, RBFNClassifier])
def test_random_state_sets_the_start(classifier_type):
    first, repeated, other = (
        classifier_type(random_state=seed).fit(X, Y).predict_proba(X) for seed in (1, 1, 2)
    )
    assert_array_equal(first, repeated)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (KNNClassifier(121), r"n_neighbors=121 exceeds .* \(n_samples=120\)"),
        (KNNClassifier(0), "n_neighbors == 0"),
        (KNNClassifier(2.5), "n_neighbors must be an instance"),
        (RBFNClassifier(121), "n_bases=121 exceeds"),
        (RBFNClassifier(1), "n_bases == 1"),
        (MLPClassifier(10_001), "n_hidden == 10001"),
        (LDAClassifier(class_weight={"fear": 0}), "positive, finite"),
        (LDAClassifier(class_weight="auto"), "class_weight"),
        (LDAClassifier(standardize="no"), "standardize"),
    ],
)
def test_invalid_parameters_are_refused(estimator, message):
    with pytest.raises((ValueError, TypeError), match=message):
        estimator.fit(X, Y)


def test_knn_refuses_more_rows_than_its_indices_hold():
    with pytest.raises(ValueError, match="above the limit of 1,048,572"):
        KNNClassifier().fit(np.zeros((2**20, 1)), np.arange(2**20) % 2)
