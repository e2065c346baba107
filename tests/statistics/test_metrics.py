import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from emorun.statistics import metrics
from emorun.statistics.stability import compute_stability


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_metrics_match_scikit_learn(pairs):
    y_true, y_pred = np.array(pairs).T
    confusion = metrics.compute_confusion_matrix(y_true, y_pred, 4)
    assert (confusion == reference.confusion_matrix(y_true, y_pred, labels=range(4))).all()
    assert metrics.compute_accuracy(confusion) == pytest.approx(reference.accuracy_score(y_true, y_pred))
    assert metrics.compute_balanced_accuracy(confusion) == pytest.approx(
        reference.balanced_accuracy_score(y_true, y_pred)
    )
    assert metrics.compute_macro_f1(confusion) == pytest.approx(
        reference.f1_score(y_true, y_pred, average="macro")
    )
    precision, recall, f1, _ = reference.precision_recall_fscore_support(
        y_true, y_pred, labels=range(4), zero_division=np.nan
    )
    np.testing.assert_allclose(metrics.compute_precision(confusion), np.nan_to_num(precision))
    np.testing.assert_allclose(metrics.compute_recall(confusion), recall)
    np.testing.assert_allclose(metrics.compute_f1(confusion), f1)


def test_narrow_class_codes_do_not_overflow():
    codes = np.array([99], np.int8)
    assert metrics.compute_confusion_matrix(codes, codes, 100)[99, 99] == 1


def test_metrics_accept_a_stack_with_an_empty_matrix():
    stack = np.array([[[3, 1], [0, 2]], [[0, 0], [0, 0]]])
    np.testing.assert_allclose(metrics.compute_accuracy(stack), [5 / 6, np.nan])
    np.testing.assert_allclose(metrics.compute_balanced_accuracy(stack), [7 / 8, np.nan])


def test_stability_of_identical_disjoint_and_random_subsets():
    assert compute_stability(np.array([[True, False, True]] * 5)) == 1
    assert compute_stability(np.eye(2, dtype=bool)) == pytest.approx(-1)
    assert abs(compute_stability(np.random.default_rng(0).random((200, 30)) < 0.3)) < 0.01


@pytest.mark.parametrize("masks", [[[True, False]], [[True, True]] * 3, [[False, False]] * 3])
def test_stability_is_undefined_without_a_choice(masks):
    assert np.isnan(compute_stability(np.array(masks)))
