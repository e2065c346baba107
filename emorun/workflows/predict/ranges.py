"""Compares new feature values with those of training. Distances are in widths of the training range."""

import math
import warnings

import numpy as np

from emorun.core.dataset import Dataset
from emorun.core.errors import InputError, format_names
from emorun.storage.model_file import FeatureRanges, TablePipeline

# Real subjects lie up to 1.5 ranges outside.
_REFUSED_DISTANCE = 2.0
# Dropouts, such as zeros, can lie within the range in any unit.
_REFUSED_VALUE_SHARE = 0.9
_MARKED_DISTANCE = 0.5
_MARKED_RATIO = 10.0
# Among thousands of features, a few lie that far outside in a third of all real rows.
_MARKED_FEATURE_SHARE = 0.01
# The distance that counts as outside for one row. It shrinks with the rows behind a median.
_ROW_MARGIN = 0.25
_SHIFTED_FEATURE_SHARE = 0.2
_MIN_SHIFTED_FEATURES = 5
# Subject standardisation removes units, so there every measure of another device may be shifted.
_MIN_SHIFTED_RAW_FEATURES = 15
# Half the assumed range, in SDs, of a model of format 1, which stores none.
_ASSUMED_SD_COUNT = 3.0


def measure_ranges(X: np.ndarray) -> FeatureRanges:
    return FeatureRanges(np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0))


def check_raw_ranges(dataset: Dataset, pipeline: TablePipeline) -> None:
    """Refuse other features under the same names, which subject standardisation would hide."""
    if pipeline.raw_ranges:
        _check_medians(dataset, pipeline.raw_ranges, _MIN_SHIFTED_RAW_FEATURES)


def check_ranges(dataset: Dataset, pipeline: TablePipeline) -> np.ndarray:
    """Refuse features that lie outside the training range as a whole, and return the mask of such rows."""
    margins = _ASSUMED_SD_COUNT * pipeline.scaler.scales
    ranges = pipeline.ranges or FeatureRanges(
        pipeline.scaler.means - margins, pipeline.scaler.means + margins
    )
    distances = _compute_distances(dataset.X, ranges)
    _check_far_features(dataset, ranges, distances)
    _check_medians(dataset, ranges, _MIN_SHIFTED_FEATURES)
    # A larger unit, such as s for ms, takes a positive feature only just below its range.
    is_small = (ranges.minima > 0) & (ranges.minima / _MARKED_RATIO > dataset.X) & ~np.isnan(distances)
    shifted_counts = (distances > _ROW_MARGIN).sum(axis=1)
    is_shifted = shifted_counts >= _compute_shifted_limit(dataset, _MIN_SHIFTED_FEATURES)
    is_outside = ((distances > _MARKED_DISTANCE) | is_small).mean(axis=1) >= _MARKED_FEATURE_SHARE
    return (distances > _REFUSED_DISTANCE).any(axis=1) | is_outside | is_shifted


def _compute_distances(X: np.ndarray, ranges: FeatureRanges) -> np.ndarray:
    """Return NaN for a missing value, and for a feature that was constant, which the model ignores."""
    widths = ranges.maxima - ranges.minima
    with np.errstate(invalid="ignore", over="ignore"):
        return np.maximum(ranges.minima - X, X - ranges.maxima) / np.where(widths > 0, widths, np.nan)


def _compute_shifted_limit(dataset: Dataset, min_count: int) -> int:
    return max(min_count, math.ceil(_SHIFTED_FEATURE_SHARE * len(dataset.feature_names)))


def _check_far_features(dataset: Dataset, ranges: FeatureRanges, distances: np.ndarray) -> None:
    far_counts = (distances > _REFUSED_DISTANCE).sum(axis=0)
    is_far = far_counts >= _REFUSED_VALUE_SHARE * (~np.isnan(distances)).sum(axis=0)
    # One value among many rows without it says nothing about the unit.
    is_far &= far_counts >= min(len(distances), 2)
    if is_far.any():
        raise InputError(
            f"{dataset.source}: the model cannot judge features that lie more than {_REFUSED_DISTANCE:g} "
            f"training ranges outside: {_describe_features(dataset, ranges, is_far)}. Use the units and the "
            "extraction settings of the training table, or train on data like these. If the values are "
            "artefacts, empty their cells."
        )


def _check_medians(dataset: Dataset, ranges: FeatureRanges, min_count: int) -> None:
    counts = np.maximum((~np.isnan(dataset.X)).sum(axis=0), 1)
    is_shifted = _compute_distances(_compute_medians(dataset.X), ranges) > _ROW_MARGIN / counts
    if is_shifted.sum() >= _compute_shifted_limit(dataset, min_count):
        raise InputError(
            f"{dataset.source}: the model cannot judge these rows, since {is_shifted.sum()} of its "
            f"{len(is_shifted)} features have a median outside the training range: "
            f"{_describe_features(dataset, ranges, is_shifted)}. Use the extraction settings of the training "
            "table, such as the embedding model and layer, or train on data like these."
        )


def _compute_medians(X: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a feature without values has the median NaN
        return np.nanmedian(X, axis=0)


def _describe_features(dataset: Dataset, ranges: FeatureRanges, is_listed: np.ndarray) -> str:
    medians = _compute_medians(dataset.X)
    descriptions = [
        f"{dataset.feature_names[index]!r} (median {medians[index]:.4g}; "
        f"training {ranges.minima[index]:.4g} to {ranges.maxima[index]:.4g})"
        for index in np.flatnonzero(is_listed)
    ]
    return format_names(descriptions, 3)
