"""Properties that every trainer shares."""

import numpy as np
import pytest

from emorun.core.scoring import compute_class_weights
from tests.factories.models import create_trainer, make_blobs

MODELS = [("lda", {}), ("qda", {}), ("knn", {"nodes": 5}), ("mlp", {"nodes": 3}), ("rbfn", {"nodes": 7})]
SUBSETS = np.array([[0, 1, 2], [0, 3, 5], [2, 4, 5], [1, 2, 3]])

pytestmark = pytest.mark.parametrize(("model", "params"), [*MODELS, ("logistic", {})])


def test_a_subset_scores_the_same_alone_and_in_a_batch(model, params):
    X, y, _ = make_blobs(0, 83, 6, 4)
    batch = create_trainer(model, X, y, params).count_correct(params, SUBSETS)
    alone = [
        create_trainer(model, X, y, params).fit_subset(params, subset).correct_counts for subset in SUBSETS
    ]
    np.testing.assert_array_equal(batch, alone)


def test_reused_work_does_not_carry_labels_over(model, params):
    X, y, X_test = make_blobs(1, 70, 6, 3)
    permuted = np.random.default_rng(0).permutation(y)
    reused = create_trainer(model, X, y, params, reuse_unlabelled=True)
    reused.count_correct(params, SUBSETS)
    reused.predict_subset(params, SUBSETS[1], X_test)
    reused.set_labels(permuted, compute_class_weights(permuted, 3, "accuracy"))
    fresh = create_trainer(model, X, permuted, params)
    np.testing.assert_array_equal(reused.count_correct(params, SUBSETS), fresh.count_correct(params, SUBSETS))
    probabilities = [trainer.predict_subset(params, SUBSETS[1], X_test)[1] for trainer in (reused, fresh)]
    np.testing.assert_array_equal(*probabilities)


def test_a_class_without_training_rows_is_not_predicted(model, params):
    X, y, X_test = make_blobs(2, 60, 6, 2)
    _, probabilities = create_trainer(model, X, 2 * y, params).predict_subset(params, SUBSETS[0], X_test)
    assert set(probabilities.argmax(axis=1)) == {0, 2}
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("test_value", [0.0, 1e6])
def test_constant_features_and_distant_rows_give_probabilities(model, params, test_value):
    trainer = create_trainer(model, np.zeros((30, 6)), np.arange(30) % 3, params)
    _, probabilities = trainer.predict_subset(params, SUBSETS[0], np.full((2, 6), test_value))
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_balanced_weights_favour_the_rare_class(model, params):
    X, _, X_test = make_blobs(3, 200, 6, 1, n_test=200)
    y = (np.random.default_rng(0).random(200) < 0.2).astype(np.int64)
    rare_counts = [
        create_trainer(model, X, y, params, scoring)
        .predict_subset(params, SUBSETS[0], X_test)[1]
        .argmax(1)
        .sum()
        for scoring in ("accuracy", "balanced_accuracy")
    ]
    assert rare_counts[1] > rare_counts[0] + 20
