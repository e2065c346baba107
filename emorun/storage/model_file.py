"""The model file of `train` and `predict`: an archive of arrays and plain values. Nothing is pickled."""

import math
import os
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emorun.config.table import TableConfig
from emorun.core import limits
from emorun.core.archive import read_archive, write_archive
from emorun.core.dataset import IntervalCount
from emorun.core.errors import InputError
from emorun.core.files import open_atomic
from emorun.features.mfcc import N_MFCC
from emorun.features.scaling import Scaler
from emorun.models.arrays import check_layout, check_range
from emorun.models.base import Classifier
from emorun.models.registry import MODELS
from emorun.storage.runs import RESULTS_FILE

MODEL_FORMAT_VERSION = 2

_KIND = "trained models"


@dataclass(frozen=True)
class ModelScore:
    """The cross-validated score of the procedure that chose and fitted the model. Rates are fractions."""

    scheme: str
    scoring: str
    value: float
    ci_lower: float  # of the 95% interval; NaN where it is undefined
    ci_upper: float
    chance_score: float


@dataclass(frozen=True)
class FeatureRanges:
    """The extremes of each feature in the training rows."""

    minima: np.ndarray
    maxima: np.ndarray


@dataclass(frozen=True)
class TablePipeline:
    config: TableConfig
    interval_count: IntervalCount
    scaler: Scaler
    model: str
    arrays: dict[str, np.ndarray]  # of the classifier
    # Format 1 has none of the following.
    ranges: FeatureRanges | None = None
    raw_ranges: FeatureRanges | None = None  # before subject standardisation, if the model uses it
    session_size: float | None = None  # the median number of rows of a training subject


@dataclass(frozen=True)
class SpeechPipeline:
    arrays: dict[str, np.ndarray]  # of the classifier
    max_frequency: float = 8000.0  # Hz; the upper edge of the analysed band


@dataclass(frozen=True)
class StoredModel:
    candidate: str
    feature_names: tuple[str, ...]  # those that the classifier uses
    class_names: tuple[str, ...]
    score: ModelScore
    is_synthetic: bool
    versions: dict[str, str]
    table: TablePipeline | None = None
    speech: SpeechPipeline | None = None


def check_output_file(path: Path, overwrite: bool) -> None:
    """Refuse an output `path` that cannot be written, or whose file must not be replaced."""
    if path.is_dir():
        raise InputError(f"{path} is a directory. Give --output the path of a file.")
    if path.exists():
        if not path.is_file():
            raise InputError(f"{path} is not a regular file. Choose another --output.")
        if not overwrite:
            raise InputError(f"{path} exists. Choose another --output, or pass --overwrite to replace it.")
    parent = next(parent for parent in path.absolute().parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{parent} is not a writable directory. Choose another --output.")


def write_model(path: Path, model: StoredModel, overwrite: bool) -> None:
    check_output_file(path, overwrite)
    with open_atomic(path) as file:
        write_archive(file, model, _KIND, MODEL_FORMAT_VERSION)


def read_model(path: Path, trusted: Collection[str] = ()) -> tuple[StoredModel, Classifier]:
    """Return the content of a model file, and its checked classifier."""
    remedy = "Pass the file that `emorun train CONFIG --output MODEL` writes."
    if path.name == RESULTS_FILE or (path / RESULTS_FILE).is_file():
        raise InputError(f"{path} holds the results of a run, not a model. {remedy}")
    if not path.is_file():
        raise InputError(f"{path}: model file not found. {remedy}")
    try:
        model = read_archive(path, {_KIND: StoredModel}, MODEL_FORMAT_VERSION)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # a damaged zip or npy header raises many types
        raise InputError(f"{path}: damaged ({error}). Train the model again.") from error
    try:
        return model, load_classifier(model, trusted)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # skops runs the loading code of each type
        raise InputError(
            f"{path}: damaged, or written with incompatible libraries ({error}). Train the model again."
        ) from error


def load_classifier(model: StoredModel, trusted: Collection[str] = ()) -> Classifier:
    """Return the classifier of `model`, after checking that all its sizes agree."""
    n_classes, n_features = len(model.class_names), len(model.feature_names)
    check_range("the number of classes", n_classes, 2, limits.MAX_CLASSES)
    if model.table is None:
        if model.speech is None:
            raise ValueError("it has no classifier")
        check_range("the number of features", n_features, N_MFCC, N_MFCC)

        from emorun.models.svm import FittedSvm

        return FittedSvm.restore(model.speech.arrays, n_classes, n_features)

    scaler = model.table.scaler
    # A constant feature has an infinite scale.
    scaler_arrays = {"means": scaler.means, "scales": np.minimum(scaler.scales, 1.0)}
    check_layout(scaler_arrays, dict.fromkeys(scaler_arrays, (np.float64, "features")), features=n_features)
    check_range("scales", scaler.scales, math.ulp(0.0), math.inf)
    for ranges in filter(None, (model.table.ranges, model.table.raw_ranges)):
        check_layout(vars(ranges), dict.fromkeys(vars(ranges), (np.float64, "features")), features=n_features)
    if model.table.session_size is not None:
        check_range("session_size", model.table.session_size, 1, sys.maxsize)
    # The content decides the decoder, since the implementation behind a name can change.
    if "estimator" not in model.table.arrays:
        return MODELS[model.table.model].restore_classifier(model.table.arrays, n_classes, n_features)

    from emorun.storage.model_skops import restore_estimator

    return restore_estimator(model.table.arrays, n_classes, n_features, trusted)
