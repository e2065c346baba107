"""Refuses a fraction of a subject's data where the features are scaled within each subject."""

import math

import numpy as np
import pandas as pd

from emorun.core.dataset import Dataset
from emorun.core.errors import InputError, format_names
from emorun.datasets.tables.roles import Roles, read_ids
from emorun.readers.tables.cells import normalize_text
from emorun.readers.tables.table import Table
from emorun.storage.model_file import TablePipeline


def measure_session_size(dataset: Dataset) -> float:
    """Return the median number of rows of a subject."""
    return float(np.median(np.bincount(dataset.subjects)))


def check_sessions(
    dataset: Dataset, table: Table, roles: Roles, pipeline: TablePipeline, class_names: tuple[str, ...]
) -> None:
    """Refuse subjects with under half of a training session, or with a shortened one of a single class."""
    settings = pipeline.config.preprocessing
    if settings.standardization == "subject":
        reason, remedy = "standardises each feature within each subject", "standardization: none"
    elif pipeline.interval_count == "several":
        reason, remedy = "divides each change by an SD pooled over the subject's trials", "one interval"
    else:
        return
    # A model of format 1 stores no size, so the other new subjects stand in for those of training.
    size = pipeline.session_size or measure_session_size(dataset)
    min_count = math.ceil(size / 2)
    if settings.standardization == "subject":
        min_count = max(
            min_count, min(len(class_names), math.floor(pipeline.session_size or len(class_names)))
        )
    counts = dict(zip(dataset.subject_names, np.bincount(dataset.subjects), strict=True))
    advice = f"Pass each subject's whole session, remove those subjects, or train with {remedy}."
    if names := [f"{name!r} ({count})" for name, count in counts.items() if count < min_count]:
        unit = "trials" if pipeline.interval_count != "none" or settings.aggregation != "none" else "rows"
        raise InputError(
            f"{dataset.source}: the model {reason}, which needs at least {min_count} {unit} of each. "
            f"Subjects with fewer: {format_names(names)}. {advice}"
        )
    if settings.standardization == "subject" and roles.label:
        label_map = pipeline.config.data.label_map
        labels = {*class_names, *(label for labels in label_map.values() for label in labels)}
        one_label = _find_one_label_subjects(table, roles, set(map(normalize_text, labels)))
        if names := [repr(name) for name in one_label if counts.get(name, size) < size]:
            raise InputError(
                f"{dataset.source}: the model {reason}, which removes the effect from a part of a session "
                f"with one label. Subjects with one value in column {roles.label!r}: {format_names(names)}. "
                f"{advice}"
            )


def _find_one_label_subjects(table: Table, roles: Roles, known_labels: set[str]) -> list[str]:
    """Return the subjects whose rows all have the same one of `known_labels`; a placeholder is none."""
    subjects, names = read_ids(table, roles, "subject")
    labels = pd.Series(table.get_text(str(roles.label))).map(normalize_text).groupby(subjects)
    is_found = (labels.nunique() == 1) & labels.first().isin(known_labels)
    return [names[code] for code in np.flatnonzero(is_found)]
