"""Imputation and standardisation."""

from dataclasses import dataclass, replace

import numpy as np

from emorun.core.dataset import Dataset

# An SD below this share of the mean is the rounding error of a constant column.
_CONSTANT_TOLERANCE = 1e-13


@dataclass(frozen=True)
class Scaler:
    """Mean imputation and z-scoring. A constant or unobserved column has an infinite scale."""

    means: np.ndarray
    scales: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        scaled = X - self.means
        scaled /= self.scales
        scaled[np.isnan(scaled)] = 0.0
        return scaled


def fit_scaler(X: np.ndarray, *, count_imputed: bool = True) -> Scaler:
    """Fit the column means and SDs (ddof = 1) of the training rows `X`, whose NaN take the mean."""
    deviations = np.array(X, np.float64, order="C")
    missing_indices = np.flatnonzero(np.isnan(deviations))
    counts = len(X) - np.bincount(missing_indices % X.shape[1], minlength=X.shape[1])
    deviations.flat[missing_indices] = 0.0
    means = np.einsum("ij->j", deviations) / np.maximum(counts, 1)
    deviations -= means
    deviations.flat[missing_indices] = 0.0
    degrees_of_freedom = np.maximum((len(X) if count_imputed else counts) - 1, 1)
    scales = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / degrees_of_freedom)
    scales[scales <= _CONSTANT_TOLERANCE * np.abs(means)] = np.inf
    return Scaler(means, scales)


def standardize_subjects(X: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Z-score each feature on each subject's observed values. Missing values stay missing."""
    scaled = np.empty(X.shape)
    order = np.argsort(subjects, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(subjects[order])) + 1):
        scaled[rows] = fit_scaler(X[rows], count_imputed=False).transform(X[rows])
    scaled[np.isnan(X)] = np.nan
    return scaled


def replace_labels(dataset: Dataset, y: np.ndarray, standardization: str) -> Dataset:
    """Return `dataset` with the labels `y`, and its label-dependent features derived from them."""
    variants = dataset.label_dependent
    if variants is None:
        return replace(dataset, y=y)
    X = np.where((y == variants.class_index)[:, None], variants.X_class, variants.X_other)
    return replace(
        dataset, y=y, X=standardize_subjects(X, dataset.subjects) if standardization == "subject" else X
    )
