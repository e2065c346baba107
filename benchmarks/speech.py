"""The speech study against a plain librosa and scikit-learn loop, on EmoDB or synthetic voices."""

import os
import tempfile
import time
from pathlib import Path

import librosa
import numpy as np
import pandas as pd
import soundfile
from scipy.signal import lfilter
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.measurement import EMORUN, Measurement, measure_process, report_target
from emorun.datasets.speech import synthetic
from emorun.models.svm import compile_svm

EMODB_DIRECTORY = Path(os.environ.get("EMORUN_SHARED_DIRECTORY", "../shared"), "data/audio/emodb").resolve()
REDUCTION_RATES = (0.8, 0.9, 0.98)
SAMPLED_SPEAKER_COUNT = 3  # of the plain loop on seven classes


def compute_plain_mfccs(path: Path) -> np.ndarray:
    signal, rate = librosa.load(path, sr=16_000)
    framing = {"hop_length": 320, "center": False}
    energies = librosa.feature.melspectrogram(y=signal, sr=rate, n_fft=640, n_mels=20, **framing)
    levels = librosa.feature.rms(y=signal, frame_length=640, **framing)[0]
    return librosa.feature.mfcc(S=np.log(energies + 1e-10), n_mfcc=20).T[levels > levels.max() * 10**-1.5]


def fit_plain_svm(X: np.ndarray, y: np.ndarray) -> CalibratedClassifierCV:
    return CalibratedClassifierCV(SVC(C=2, gamma=4e-3), cv=5, ensemble=False).fit(X, y)


def run_plain_fold(X: np.ndarray, y: np.ndarray, groups: np.ndarray, X_test: np.ndarray) -> None:
    """The unreduced model, the ranking by five calibrated models, and each rate with its random control."""
    fit_plain_svm(X, y).predict_proba(X_test)
    confidence = np.zeros(len(y))
    for train, test in StratifiedGroupKFold(5).split(X, y, groups):
        probabilities = fit_plain_svm(X[train], y[train]).predict_proba(X[test])
        confidence[test] = probabilities.max(axis=1) * (probabilities.argmax(axis=1) == y[test])
    for rate in REDUCTION_RATES:
        count = round((1 - rate) * len(y) / (y.max() + 1))
        for order in (np.argsort(-confidence), np.random.default_rng(0).permutation(len(y))):
            kept = np.concatenate([order[y[order] == label][:count] for label in np.unique(y)])
            fit_plain_svm(X[kept], y[kept]).predict_proba(X_test)


def estimate_plain_seconds(manifest_path: Path, speakers: list[str] | None) -> float:
    """Time the features, and extrapolate from the first fold of each of `speakers`, or of all pooled.

    Imports, and librosa's compilation on its first call, are left out.
    """
    manifest = pd.read_csv(manifest_path, dtype=str)
    compute_plain_mfccs(manifest_path.parent / manifest["file"][0])
    start_time = time.process_time()
    features = [compute_plain_mfccs(manifest_path.parent / name) for name in manifest["file"]]
    feature_seconds = time.process_time() - start_time
    X, frames = np.concatenate(features), manifest.loc[manifest.index.repeat(list(map(len, features)))]
    masks = [(frames["speaker"] == speaker).to_numpy() for speaker in speakers or ()] or [
        np.ones(len(X), bool)
    ]
    start_time = time.process_time()
    for mask in masks:
        y = pd.factorize(frames["label"][mask])[0]
        groups = pd.factorize(frames["file" if speakers else "speaker"][mask])[0]
        train, test = next(StratifiedGroupKFold(5).split(X[mask], y, groups))
        run_plain_fold(X[mask][train], y[train], groups[train], X[mask][test])
    fold_count = 5 * (manifest["speaker"].nunique() if speakers else 1)
    return feature_seconds + (time.process_time() - start_time) * fold_count / len(masks)


def measure_study(manifest_path: Path, *options: str) -> Measurement:
    with tempfile.TemporaryDirectory() as directory:
        return measure_process(
            [*EMORUN, "audio-select", manifest_path, "--jobs", 1, "--output", directory, *options]
        )


def compare_study(name: str, manifest_path: Path, speakers: list[str] | None, at_least: float) -> None:
    evaluation = "speaker-dependent" if speakers else "speaker-independent"
    run = measure_study(manifest_path, "--set", f"evaluation={evaluation}")
    with threadpool_limits(1):
        loop_seconds = estimate_plain_seconds(manifest_path, speakers)
    details = f"{run.cpu_seconds:.1f} s, {run.peak_megabytes:.0f} MB; loop {loop_seconds:,.0f} s"
    report_target(f"{name} ({details})", loop_seconds / run.cpu_seconds, "x", at_least=at_least)


def measure_hour(manifest_path: Path) -> None:
    """An hour of utterances of two classes with added noise, whose label changes every three minutes."""
    manifest = pd.read_csv(manifest_path)
    rng = np.random.default_rng(0)
    labels, section_size = sorted(set(manifest["label"])) * 10, 180 * 16_000
    sections = []
    for label in labels:
        names = rng.choice(manifest["file"][manifest["label"] == label], 120)
        speech = np.concatenate([soundfile.read(manifest_path.parent / name)[0] for name in names])
        sections.append(0.9 * np.resize(speech, section_size) + 0.002 * rng.normal(size=section_size))
    with tempfile.TemporaryDirectory() as directory:
        soundfile.write(Path(directory, "hour.wav"), np.concatenate(sections), 16_000)
        columns = {
            "file": "hour.wav",
            "speaker": "1",
            "label": labels,
            "onset": 180 * np.arange(20),
            "duration": 180,
        }
        pd.DataFrame(columns).to_csv(Path(directory, "manifest.csv"), index=False)
        run = measure_study(Path(directory, "manifest.csv"))
    report_target(
        f"an hour of speech, one model ({run.cpu_seconds:.0f} s): peak memory",
        run.peak_megabytes,
        "MB",
        at_most=2000,
    )


def write_synthetic_corpus(directory: Path, n_classes: int) -> Path:
    """Write each synthetic utterance to a file, and return the path of their manifest.

    The voices have two classes. For more, each class is a pre-emphasis coefficient.
    """
    rows = []
    for speaker in synthetic.SPEAKERS:
        recording = synthetic.make_recording(speaker)
        signal = recording.read_signal()
        for index, segment in enumerate(recording.segments):
            utterance = signal[round(16_000 * segment.start) : round(16_000 * segment.end)]
            label = segment.true_label
            if n_classes > 2:
                coefficient = np.linspace(-0.9, 0.9, n_classes)[index % n_classes]
                utterance, label = lfilter([1, -coefficient], 1, utterance), f"class-{index % n_classes}"
            name = f"{n_classes}-{speaker}-{index}.wav"
            soundfile.write(directory / name, utterance, 16_000, subtype="FLOAT")
            rows.append({"file": name, "speaker": speaker, "label": label})
    manifest_path = directory / f"{n_classes}-classes.csv"
    pd.DataFrame(rows).to_csv(manifest_path, index=False)
    return manifest_path


def measure_corpus(name: str, two_class_path: Path, seven_class_path: Path) -> None:
    speakers = sorted(set(pd.read_csv(two_class_path, dtype=str)["speaker"]))
    sampled_speakers = speakers[:: len(speakers) // SAMPLED_SPEAKER_COUNT][:SAMPLED_SPEAKER_COUNT]
    print(
        "speech: the loop's time is extrapolated from one fold of five; for seven classes, from speakers "
        f"{', '.join(sampled_speakers)} only"
    )
    compare_study(f"{name}, two classes", two_class_path, speakers, 10)
    compare_study(f"{name}, seven classes", seven_class_path, sampled_speakers, 1)
    compare_study(f"{name}, two classes, speaker-independent", two_class_path, None, 1)
    measure_hour(two_class_path)


def measure_speech() -> None:
    compile_svm(print)
    if EMODB_DIRECTORY.is_dir():
        measure_corpus("EmoDB", EMODB_DIRECTORY / "anger-vs-calm.csv", EMODB_DIRECTORY / "manifest.csv")
        return
    print(f"speech: {EMODB_DIRECTORY} is absent, so the voices are synthetic. Set EMORUN_SHARED_DIRECTORY.")
    with tempfile.TemporaryDirectory() as directory:
        measure_corpus("synthetic", *(write_synthetic_corpus(Path(directory), count) for count in (2, 7)))


if __name__ == "__main__":
    measure_speech()
