"""The solver, the sigmoid and the coupling against scikit-learn and closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import SVC

from emorun.models import svm_dual
from emorun.models.base import transpose_rows
from emorun.models.calibration import couple_pairs, fit_sigmoid
from emorun.models.svm import fit_svm
from tests.factories.models import make_blobs

FOLDS = KFold(4, shuffle=True, random_state=0)


@given(
    st.integers(0, 999),
    st.integers(60, 300),
    st.integers(2, 25),
    st.integers(2, 5),
    st.sampled_from([0.5, 2.0, 30.0]),
)
def test_decisions_equal_those_of_svc(seed, n_rows, n_features, n_classes, C):
    X, y, X_test = make_blobs(seed, n_rows, n_features, n_classes)
    fit = fit_svm(X, y, n_classes, list(FOLDS.split(X)), C, 1 / n_features, is_balanced=False)
    svc = SVC(C=C, gamma=1 / n_features, decision_function_shape="ovo", tol=1e-6).fit(X, y)
    expected = svc.decision_function(X_test).reshape(len(X_test), -1) * (-1 if n_classes == 2 else 1)
    np.testing.assert_allclose(fit.classifier.compute_decisions(X_test).T, expected, atol=0.02)
    assert abs(len(fit.classifier.support_vectors) - len(svc.support_)) <= 2
    assert fit.has_converged


def test_probabilities_equal_platt_scaling_of_out_of_fold_decisions():
    X, y, X_test = make_blobs(0, 300, 6, 3)
    y = np.minimum(y, 1)
    svc = SVC(C=2, gamma=0.1)
    fit = fit_svm(X, y, 2, list(FOLDS.split(X)), 2.0, 0.1, is_balanced=False)
    np.testing.assert_allclose(
        -fit.decisions[0], cross_val_predict(svc, X, y, cv=FOLDS, method="decision_function"), atol=0.01
    )
    expected = CalibratedClassifierCV(svc, cv=FOLDS, ensemble=False).fit(X, y).predict_proba(X_test)
    np.testing.assert_allclose(fit.classifier.predict_proba(X_test), expected, atol=2e-3)

    balanced = fit_svm(X, y, 2, list(FOLDS.split(X)), 2.0, 0.1, is_balanced=True).classifier
    np.testing.assert_allclose(
        balanced.predict_proba(X_test), softmax(np.log(expected / np.bincount(y)), axis=1), atol=2e-3
    )


@pytest.mark.parametrize("cache_bytes", [0, 5_000])
def test_the_cache_size_changes_no_bit(cache_bytes, monkeypatch):
    X, y, _ = make_blobs(1, 200, 5, 2)
    arguments = (transpose_rows(np.repeat(X, 2, axis=0)[50:250]), 2.0 * y[None] - 1, 2.0, 0.2)
    expected = svm_dual.solve_duals(*arguments)[0]
    monkeypatch.setattr(svm_dual, "CACHE_BYTES", cache_bytes)
    np.testing.assert_array_equal(svm_dual.solve_duals(*arguments)[0], expected)


@given(
    st.integers(0, 999),
    st.sampled_from([0.02, 0.2, 0.5]),
    st.sampled_from([0.0, 1.0, 6.0]),
    st.sampled_from([0.1, 2.0, 30.0]),
    st.sampled_from([0.02, 0.2, 5.0]),
)
def test_working_sets_give_the_decisions_of_svc(seed, positive_share, separation, C, gamma):
    rng = np.random.default_rng(seed)
    y = (rng.permutation(500) < 500 * positive_share).astype(np.int64)
    X = rng.normal(size=(500, 3)) + separation * y[:, None]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(svm_dual, "MAX_DIRECT_ROWS", 100)
        fit = fit_svm(X, y, 2, list(FOLDS.split(X)), C, gamma, is_balanced=False)
    expected = SVC(C=C, gamma=gamma, tol=1e-6).fit(X, y).decision_function(X)
    np.testing.assert_allclose(-fit.classifier.compute_decisions(X)[0], expected, atol=0.02)
    assert fit.has_converged


def test_a_working_set_solution_ignores_the_rows_outside_its_problem(monkeypatch):
    monkeypatch.setattr(svm_dual, "MAX_DIRECT_ROWS", 100)
    X, y, _ = make_blobs(3, 600, 3, 2)
    signs = (2.0 * y - 1) * np.array([np.ones(600), np.arange(600) >= 120])
    expected = svm_dual.solve_duals(transpose_rows(X), signs, 2.0, 0.02)[0]
    signs[0, :120] *= -1
    betas = svm_dual.solve_duals(transpose_rows(X), signs, 2.0, 0.02)[0]
    assert not np.array_equal(betas[0], expected[0])
    np.testing.assert_array_equal(betas[1], expected[1])


def test_a_reversed_classifier_gets_the_constant_prior():
    is_positive = np.arange(30) < 10
    assert fit_sigmoid(np.where(is_positive, -1.0, 1.0), is_positive) == pytest.approx((0, np.log(21 / 11)))


@given(st.integers(0, 999), st.integers(2, 8))
def test_coupling_recovers_consistent_probabilities(seed, n_classes):
    logits = np.random.default_rng(seed).normal(size=(5, n_classes))
    first, second = np.triu_indices(n_classes, 1)
    coupled = couple_pairs((logits[:, first] - logits[:, second]).T, n_classes)
    np.testing.assert_allclose(softmax(coupled, axis=1), softmax(logits, axis=1), atol=1e-9)


def test_an_absent_class_is_never_predicted():
    X, y, X_test = make_blobs(2, 90, 4, 2)
    probabilities = fit_svm(
        X, 2 * y, 3, list(FOLDS.split(X)), 2.0, 0.1, is_balanced=True
    ).classifier.predict_proba(X_test)
    np.testing.assert_allclose(probabilities[:, [0, 2]].sum(axis=1), 1)
