"""Sentences that qualify the results of a run."""

import math
from collections import Counter

import numpy as np

from emorun.errors import format_names
from emorun.output.document import format_percent
from emorun.output.table.finding import list_best_rows, select_headline
from emorun.output.writer import Tables
from emorun.results import TableResults
from emorun.scoring import compute_chance_score, compute_class_weights
from emorun.statistics.baselines import compute_subject_baseline
from emorun.statistics.permutation import PermutationDesign, make_permutation_design
from emorun.statistics.significance import ALPHA
from emorun.tuning import vote_subsets

_MAX_LISTED_FAILURES = 5
_MIN_BASELINE_EXCESS = 0.1  # over chance


def list_caveats(results: TableResults, tables: Tables) -> list[str]:
    """Return what a reader must know beside the scores, the most important first."""
    return [
        *describe_data_caveats(results, tables),
        *describe_subject_baseline(results),
        *describe_single_subject_classes(results),
        *describe_empty_rows(results),
        *describe_permutations(results),
        *describe_skipped_subsets(results),
        *describe_failures(tables),
        *results.notes,
    ]


def describe_data_caveats(results: TableResults, tables: Tables) -> list[str]:
    dataset = results.dataset
    sentences = []
    if dataset.is_synthetic:
        sentences.append("The data are synthetic: these scores say nothing about real people.")
    if dataset.label_dependent:
        row = select_headline(tables)
        sentences.append(
            "Warning: label-dependent reactivity leaks the label into the features, and cannot be computed "
            f"for a new trial. Permuted labels score {format_percent(row.null_score)}% (null_score): compare "
            f"each score with its null_score, not with chance ({format_percent(row.chance_score)}%)."
        )
    if results.config.preprocessing.standardization == "subject":
        sentences.append(
            "Subject standardisation uses all rows of the test subject (without labels), so the scores hold "
            "only where a new subject's whole session is available."
        )
    if not dataset.has_one_label_per(dataset.subjects):
        permutes_stimuli = results.null_scores and dataset.has_one_label_per(dataset.stimuli)
        sentences.append(
            f"{'The t-tests' if permutes_stimuli else 'Tests'} and intervals are conditional on the stimuli "
            "used: with few stimuli, differences between them can pass for differences between classes."
        )
    return [*sentences, *_explain_low_scores(results, tables)]


def _explain_low_scores(results: TableResults, tables: Tables) -> list[str]:
    """Explain an interval below chance where the folds themselves cause it."""
    cause = "leaving out a trial makes its class rarer among the training rows of its subject"
    causes = {"leave-one-out": cause}
    if results.dataset.has_one_label_per(results.dataset.subjects):
        cause = "leaving out a subject makes its class rarer among the training rows"
        causes = dict.fromkeys(("subject", "subject-stimulus"), cause)
    return [
        f"{scheme} scores below chance. That is no effect: {causes[scheme]}."
        for scheme, row in list_best_rows(tables).items()
        if scheme in causes and np.fmax(row.score, row.ci_upper) < row.chance_score
    ]


def describe_subject_baseline(results: TableResults) -> list[str]:
    """Warn where subjects differ in their labels, and a scheme trains on the subject that it tests."""
    dataset, scoring = results.dataset, results.config.scoring
    names = [scheme.name for scheme in results.schemes if scheme.name in ("leave-one-out", "stimulus")]
    if not names:
        return []
    baseline = compute_subject_baseline(dataset, compute_class_weights(dataset.y, dataset.n_classes, scoring))
    if baseline < compute_chance_score(dataset.y, dataset.n_classes, scoring) + _MIN_BASELINE_EXCESS:
        return []
    return [
        f"Warning: subjects differ in their class frequencies, so recognising the subject alone scores "
        f"{format_percent(baseline)}%. Compare the scores of {' and '.join(names)} with that figure, not "
        "with chance, or use `cv: [subject]`."
    ]


def describe_single_subject_classes(results: TableResults) -> list[str]:
    """Name the classes that no fold of a subject scheme both trains on and tests."""
    dataset = results.dataset
    if not any(scheme.name in ("subject", "subject-stimulus") for scheme in results.schemes):
        return []
    names = [
        name
        for code, name in enumerate(dataset.class_names)
        if np.ptp(dataset.subjects[dataset.y == code]) == 0
    ]
    if not names:
        return []
    return [
        f"A class that occurs in one subject only ({format_names(names)}) cannot be recognised for a new "
        "subject, and lowers the score. Check its spelling, or use data.exclude or data.label_map."
    ]


def describe_empty_rows(results: TableResults) -> list[str]:
    """Name the subjects with rows that are scored although every feature of them is imputed."""
    dataset = results.dataset
    subjects = dataset.subjects[np.isnan(dataset.X).all(axis=1)]
    if not len(subjects):
        return []
    names = format_names([dataset.subject_names[code] for code in np.unique(subjects)])
    return [
        f"Rows without any feature value ({len(subjects)}, of {names}) are classified from the training "
        "means, which pulls the score towards chance. Leave them out with data.exclude or "
        "preprocessing.missing_values."
    ]


def describe_permutations(results: TableResults) -> list[str]:
    """State the level of the permutations, and whether they can reach significance."""
    if not results.null_scores:
        return []
    design, count = make_permutation_design(results.dataset), results.config.permutation_count
    sentences = [
        f"The whole procedure was repeated on {count} permutations of the labels between {design.level}."
    ]
    if missing_count := max(int(np.isnan(item.scores).sum()) for item in results.null_scores):
        sentences.append(
            f"Up to {missing_count} of them allowed no valid folds or fit, and do not count towards p."
        )
    n_labelings = design.count_labelings()
    if (min_p_value := _count_class_renamings(design) / n_labelings) > ALPHA:
        sentences.append(
            f"The design has too few distinct labelings ({n_labelings:.0f}) for the permutation test to "
            f"reach p = {ALPHA}: whatever the effect, expect no p below {min_p_value:.2f}."
        )
    elif 1 / (count + 1) > ALPHA:
        sentences.append(f"n_permutations={count} cannot reach p = {ALPHA}. Use at least 99.")
    return sentences


def describe_skipped_subsets(results: TableResults) -> list[str]:
    """Name the voted subsets that are empty."""
    config = results.config
    if not config.voted_subsets:
        return []
    subsets = vote_subsets(results.schemes, results.dataset, config)
    sentences = []
    names = [f"{model} ({scheme})" for (scheme, model), voted in subsets.items() if not voted["majority"]]
    if names and "majority" in config.voted_subsets:
        sentences.append(
            f"The majority subset is empty for {format_names(names)}, so step 2 skipped it there."
        )
    if "intersection" in config.voted_subsets and not any(item["intersection"] for item in subsets.values()):
        sentences.append(
            "The intersection subset is empty (no feature is in every majority subset), so step 2 skipped it."
        )
    return sentences


def describe_failures(tables: Tables) -> list[str]:
    """Summarise failures.csv, in a sentence for each model that failed or warned."""
    sentences = []
    for (status, model), rows in tables["failures"].groupby(["status", "model"]):
        count = rows["candidate"].nunique()
        candidates = f"{count} {model} candidate{'s' * (count > 1)}"
        outcome = "failed, and did not compete" if status == "failed" else "gave a warning"
        sentences.append(f"{candidates} {outcome} (see failures.csv): {rows['message'].iloc[0]}")
    if len(sentences) > _MAX_LISTED_FAILURES:
        sentences[_MAX_LISTED_FAILURES:] = ["failures.csv lists further failures and warnings."]
    return sentences


def _count_class_renamings(design: PermutationDesign) -> int:
    """Count the labelings that only exchange the names of classes, and so score as the true one does."""
    # Classes can be exchanged if they have the same number of units in every block.
    class_counts = Counter(
        np.sort(design.blocks[design.labels == label]).tobytes() for label in np.unique(design.labels)
    )
    return math.prod(map(math.factorial, class_counts.values()))
