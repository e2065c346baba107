"""What each cross-validation scheme separates, and which schemes a design supports."""

import numpy as np

from emorun.core.dataset import Dataset, combine_codes
from emorun.core.errors import InputError, format_names

MAX_TRIAL_FOLDS = 10


def get_unit_name(dataset: Dataset, factor_name: str) -> str:
    """Return the plural noun for the units of a factor."""
    return "trials" if factor_name == "blocks" and not dataset.has_merged_trials else factor_name


def list_default_schemes(dataset: Dataset) -> list[str]:
    """Return `subject`, and `subject-stimulus` if it can train every class that `subject` can."""
    is_crossed = not find_scheme_conflict(dataset, "subject-stimulus") and np.array_equal(
        find_untrained_classes(dataset, "subject-stimulus"), find_untrained_classes(dataset, "subject")
    )
    return ["subject", "subject-stimulus"] if is_crossed else ["subject"]


def count_balanced_trial_folds(dataset: Dataset) -> int:
    """Return the `n_splits` at which each fold of a single subject's blocks holds every class."""
    counts = count_units_by_class(dataset, dataset.blocks)
    return int(np.clip(counts[counts > 1].min(initial=MAX_TRIAL_FOLDS), 2, max(dataset.blocks.max() + 1, 2)))


def find_scheme_conflict(dataset: Dataset, scheme: str) -> str | None:
    """Return why the design does not support `scheme`, with the remedy, or None if it does."""
    factor_names = get_factor_names(scheme)
    if "subjects" in factor_names and len(dataset.subject_names) < 2:
        return (
            "the table has a single subject. Check data.subject_column, or set "
            f"`cv: {{leave-one-out: {{n_splits: {count_balanced_trial_folds(dataset)}}}}}`."
        )
    if "subjects" not in factor_names and dataset.has_mostly_one_label_per(dataset.subjects):
        subjects = "each subject has" if dataset.has_one_label_per(dataset.subjects) else "most subjects have"
        return f"{subjects} one label, so a model would score by recognising the subject. Use `subject`."
    if scheme == "leave-one-out" and 0 < dataset.subjects.max() == dataset.blocks.max():
        return (
            "each subject's rows form one block, so a fold would test a new subject. Use `subject`, or set "
            "data.trial_column to the column that tells the recordings apart."
        )
    if "stimuli" in factor_names:
        if not dataset.stimulus_names:
            return "the table has no stimulus column. Set data.stimulus_column, or set `cv: [subject]`."
        if len(dataset.stimulus_names) < 2:
            return "the table has a single stimulus set. Set `cv: [subject]`."
        if (
            dataset.has_one_label_per(dataset.stimuli)
            and count_units_by_class(dataset, dataset.stimuli).min() < 2
        ):
            return (
                "a class has a single stimulus, so it cannot be both trained and tested. Set `cv: [subject]`."
            )
    untrained = find_untrained_classes(dataset, scheme)
    if dataset.class_names and dataset.n_classes - len(untrained) < 2:
        names = format_names(dataset.class_names[code] for code in untrained)
        units = " and ".join(get_unit_name(dataset, name) for name in factor_names)
        return (
            f"the folds that test a class have no training row of it ({names}). Each class needs at least 2 "
            f"{units}: record more, or check the subject, stimulus and trial columns."
        )
    return None


def find_untrained_classes(dataset: Dataset, scheme: str) -> np.ndarray:
    """Return the codes of the classes that no fold of `scheme` can both test and train on."""
    counts = [count_units_by_class(dataset, getattr(dataset, name)) for name in get_factor_names(scheme)]
    return np.flatnonzero(np.min(counts, axis=0) < 2)


def check_scheme(dataset: Dataset, scheme: str) -> None:
    """Refuse a scheme that the design does not support."""
    if conflict := find_scheme_conflict(dataset, scheme):
        raise InputError(f"{dataset.source}: cv: {scheme} is refused: {conflict}")


def has_stratified_folds(dataset: Dataset, scheme: str, n_splits: int | None = None) -> bool:
    """Whether the outer folds of `scheme` depend on the labels."""
    if scheme == "leave-one-out":
        return n_splits is not None
    return any(is_stratified(dataset, name) for name in get_factor_names(scheme))


def is_stratified(dataset: Dataset, factor_name: str) -> bool:
    """Whether folds of `subjects` or `stimuli` hold units of every class.

    Leaving out one unit that a class dominates makes that class rarer in training: noise scores below chance.
    """
    return find_strata(dataset, factor_name) is not None


def separates_stimuli(scheme: str) -> bool:
    """Whether `scheme` tests on stimuli that it has not trained on."""
    return "stimuli" in get_factor_names(scheme)


def get_factor_names(scheme: str) -> list[str]:
    """Return the Dataset fields whose units `scheme` keeps apart."""
    return {
        "leave-one-out": ["blocks"],
        "subject": ["subjects"],
        "stimulus": ["stimuli"],
        "subject-stimulus": ["subjects", "stimuli"],
    }[scheme]


def count_units_by_class(dataset: Dataset, units: np.ndarray) -> np.ndarray:
    first_rows = np.unique(combine_codes(units, dataset.y), return_index=True)[1]
    return np.bincount(dataset.y[first_rows], minlength=dataset.n_classes)


def find_strata(dataset: Dataset, factor_name: str) -> np.ndarray | None:
    """Return the class by which each row's unit is stratified, or None if the factor is not stratified."""
    return None if factor_name == "blocks" else dataset.dominant_labels[factor_name]
