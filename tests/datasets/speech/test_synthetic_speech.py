import numpy as np
import pytest
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.svm import SVC

from emorun.config.base import SYNTHETIC_PATH
from tests.factories.datasets import load_dataset


@pytest.fixture(scope="module")
def dataset():
    return load_dataset(SYNTHETIC_PATH)


def test_design_follows_the_paper(dataset):
    frames = dataset.frames
    assert frames.is_synthetic
    assert frames.n_classes == 2
    np.testing.assert_allclose(np.bincount(frames.subjects), [3000] * 6, rtol=0.1)
    assert 0.1 < np.mean(frames.y != dataset.segment_true_labels[frames.trials]) < 0.3


def test_a_speaker_does_not_depend_on_the_others(dataset):
    alone = load_dataset(SYNTHETIC_PATH, speakers=["s3"])
    np.testing.assert_array_equal(alone.frames.X, dataset.select_speakers(["s3"]).frames.X)


def test_true_labels_are_learnable_but_not_separable(dataset):
    speaker = dataset.select_speakers(["s1"])
    frames = speaker.frames
    true_labels = speaker.segment_true_labels[frames.trials]
    predictions = cross_val_predict(
        SVC(C=2, gamma=4e-3), frames.X, true_labels, groups=frames.trials, cv=StratifiedGroupKFold(3)
    )
    assert 0.7 < np.mean(predictions == true_labels) < 0.95
