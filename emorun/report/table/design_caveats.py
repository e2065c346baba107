"""Sentences that qualify a design. They need no result, so `validate` shows them too."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from emorun.config.table import TableConfig
from emorun.core.dataset import Dataset
from emorun.core.errors import format_names
from emorun.report.document import format_percent
from emorun.splits.design import find_untrained_classes, get_factor_names, separates_stimuli
from emorun.splits.schemes import count_outer_folds
from emorun.statistics.baselines import compute_unit_baseline, predicts_label
from emorun.statistics.permutation import PermutationDesign
from emorun.statistics.significance import ALPHA


def list_design_caveats(
    config: TableConfig, dataset: Dataset, fold_counts: Mapping[str, int], design: PermutationDesign | None
) -> list[str]:
    """`fold_counts` has the folds of one repeat of each scheme, and `design` the permutations, if any."""
    names = list(fold_counts)
    return [
        *_describe_data(config, dataset, names),
        *_describe_unbalanced_folds(dataset, fold_counts),
        *_describe_subject_baseline(config, dataset, names),
        *_describe_untrained_classes(dataset, names),
        *_describe_empty_rows(dataset),
        *(_describe_permutation_power(design, config.permutation_count) if design else ()),
    ]


def _describe_data(config: TableConfig, dataset: Dataset, schemes: list[str]) -> Iterator[str]:
    if dataset.is_synthetic:
        yield "The data are synthetic: these scores say nothing about real people."
    if dataset.label_dependent:
        yield (
            "Warning: label-dependent reactivity leaks the label into the features, and cannot be computed "
            "for a new trial. Compare each score with its null_score, not with chance."
        )
    if config.preprocessing.standardization == "subject":
        yield (
            "Subject standardisation uses all rows of the test subject (without labels), so the scores hold "
            "only where a new subject's whole session is available."
        )
    if not any(map(separates_stimuli, schemes)) and not dataset.has_one_label_per(dataset.subjects):
        yield (
            "No scheme tests new stimuli, so the results are conditional on the stimuli used: differences "
            "between them can pass for differences between classes."
        )


def _describe_unbalanced_folds(dataset: Dataset, fold_counts: Mapping[str, int]) -> Iterator[str]:
    """Name the requested schemes that have too many folds for each to hold every class."""
    for scheme, count in fold_counts.items():
        if scheme == "leave-one-out":
            if count > dataset.blocks.max():
                yield (
                    "On noise, leave-one-out scores below chance: leaving out a trial makes its class rarer "
                    "among its subject's training rows."
                )
        elif "subjects" in get_factor_names(scheme) and dataset.has_mostly_one_label_per(dataset.subjects):
            counts = count_outer_folds(dataset, scheme)
            if count > math.prod(counts.values()):
                yield (
                    f"On noise, {scheme} scores below chance: leaving out a subject makes its class rarer in "
                    f"training. The default of {counts['subjects']} folds of subjects keeps the balance."
                )


def _describe_subject_baseline(config: TableConfig, dataset: Dataset, schemes: list[str]) -> Iterator[str]:
    """Warn where subjects differ in their labels, and a scheme trains on the subject that it tests."""
    names = [name for name in schemes if "subjects" not in get_factor_names(name)]
    if names and predicts_label(dataset, dataset.subjects, config.scoring):
        baseline = compute_unit_baseline(dataset, dataset.subjects, config.scoring)
        yield (
            "Warning: subjects differ in their class frequencies, so recognising the subject alone scores "
            f"{format_percent(baseline)}%. Compare the scores of {' and '.join(names)} with that figure, not "
            "with chance, or use `cv: [subject]`."
        )


def _describe_untrained_classes(dataset: Dataset, schemes: list[str]) -> Iterator[str]:
    for scheme, unit in (("subject", "subject"), ("stimulus", "stimulus"), ("leave-one-out", "trial")):
        is_separated = any(get_factor_names(scheme)[0] in get_factor_names(name) for name in schemes)
        if is_separated and len(codes := find_untrained_classes(dataset, scheme)):
            names = format_names(dataset.class_names[code] for code in codes)
            yield (
                f"A class that occurs in one {unit} only ({names}) cannot be recognised for a new {unit}, "
                "and lowers the score. Check its spelling, or use data.exclude or data.label_map."
            )


def _describe_empty_rows(dataset: Dataset) -> Iterator[str]:
    """Name the subjects with rows that are scored although every feature of them is imputed."""
    subjects = dataset.subjects[np.isnan(dataset.X).all(axis=1)]
    if len(subjects):
        names = format_names([dataset.subject_names[code] for code in np.unique(subjects)])
        yield (
            f"Rows without any feature value ({len(subjects)}, of {names}) are classified from the training "
            "means, which pulls the score towards chance. Leave them out with data.exclude or "
            "preprocessing.missing_values."
        )


def _describe_permutation_power(design: PermutationDesign, count: int) -> Iterator[str]:
    n_labelings = design.count_labelings()
    if (min_p_value := design.count_class_renamings() / n_labelings) > ALPHA:
        yield (
            f"The design has too few distinct labelings ({n_labelings:.0f}) for the permutation test to "
            f"reach p = {ALPHA}: whatever the effect, expect no p below {min_p_value:.2f}."
        )
    elif 1 / (count + 1) > ALPHA:
        yield f"n_permutations={count} cannot reach p = {ALPHA}. Use at least 99."
