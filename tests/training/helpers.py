"""Helpers of the training and prediction tests."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

import emorun
from tests.speech_input.helpers import make_noise, make_voice, write_audio, write_manifest


def train_quickly(source, **settings):
    """Train on few folds, in this process."""
    defaults = {"models": "lda", "cv": {"subject": {"n_splits": 2}}, "n_inner_splits": 2}
    return emorun.train_model(source, jobs=1, **(defaults | settings))


def make_utterance(label, seconds=0.5, seed=0):
    return make_voice({"low": 110, "high": 400}[label] + seed % 7, seconds) + 0.3 * make_noise(seconds, seed)


def write_speech_study(directory):
    """Write speech.yaml for 3 speakers × 2 labels × 3 files, and session.wav: low, silence, high."""
    lines = ["file,speaker,label"]
    for index in range(18):
        label = ("low", "high")[index % 2]
        write_audio(directory / "wav" / f"{index:02}.wav", make_utterance(label, seed=index))
        lines.append(f"wav/{index:02}.wav,0{index // 6},{label}")
    write_manifest(directory, *lines)
    session = [make_utterance("low", 1, 50), np.zeros(24_000), make_utterance("high", 1, 51)]
    write_audio(directory / "session.wav", np.concatenate(session))
    path = directory / "speech.yaml"
    path.write_text("audio: {path: manifest.csv}\nreduction_rates: 0.5\nn_splits: 3\nn_inner_splits: 2\n")
    return path


class ThirdPartyClassifier(ClassifierMixin, BaseEstimator):
    """The nearest class mean."""

    load_count = 0

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[np.linalg.norm(X[:, None] - self.means_, axis=2).argmin(axis=1)]

    def __setstate__(self, state):
        ThirdPartyClassifier.load_count += 1
        super().__setstate__(state)


class UnstorableClassifier(ThirdPartyClassifier):
    fit_count = 0

    def fit(self, X, y):
        UnstorableClassifier.fit_count += 1
        self.callback_ = lambda: None
        return super().fit(X, y)
