"""The sentences of the methods section on the score, its interval and the tests."""

import numpy as np

from emorun.evaluation.results import TableResults
from emorun.report.blocks import join_words
from emorun.report.document import format_percent
from emorun.report.table.finding import select_primary_row
from emorun.splits.design import separates_stimuli
from emorun.statistics.uncertainty import find_stimulus_units
from emorun.tables.table.inference_tables import list_permutation_schemes
from emorun.tables.table.key_scores import get_permutation_design
from emorun.tables.types import Tables


def describe_score(results: TableResults, tables: Tables) -> list[str]:
    dataset, primary_row = results.dataset, select_primary_row(tables)
    chance = format_percent(primary_row.chance_score)
    if results.config.scoring == "accuracy":
        sentences = [f"The score was accuracy, pooled over folds; chance (the largest class) was {chance}%."]
    else:
        sentences = [
            "The score was balanced accuracy (the mean recall of the classes), pooled over folds; "
            f"chance was {chance}%."
        ]
        if np.ptp(np.bincount(dataset.y)):
            sentences.append(
                "Every fold weighted the classes by their inverse frequency in the whole data set."
            )
    if dataset.label_dependent:
        sentences.append(
            "Because the features depend on the label, scores are optimistically biased, and their reference "
            f"is the mean on permuted labels ({format_percent(primary_row.null_score)}%), not chance."
        )
    return sentences


def describe_tests(results: TableResults, tables: Tables) -> list[str]:
    dataset, names = results.dataset, [scheme.name for scheme in results.schemes]
    has_subjects = len(dataset.subject_names) > 1
    stimulus_schemes = [name for name in names if separates_stimuli(name)]
    permuted_schemes = list_permutation_schemes(results)
    sentences = []
    if has_subjects or stimulus_schemes:
        sentences.append(
            "Two-sided 95% confidence intervals were score intervals (Wilson, 1927) at the effective sample "
            f"size. The variance was estimated between {'subjects' if has_subjects else 'stimuli'}, and "
            "corrected for the training data that folds share (Nadeau & Bengio, 2003)."
        )
        if has_subjects and stimulus_schemes:
            sentences.append(
                f"Under {join_words(stimulus_schemes)}, the variance between the "
                f"{find_stimulus_units(dataset).max() + 1:,} stimuli was added, with approximate degrees of "
                "freedom (Satterthwaite, 1946)."
            )
        if t_schemes := [name for name in names if name not in permuted_schemes]:
            scope = f" under {join_words(t_schemes)}" if permuted_schemes else ""
            reference = "the mean on permuted labels" if dataset.label_dependent else "chance"
            sentences.append(f"One-sided t-tests against {reference}{scope} used the same variance.")
    if results.null_scores:
        purpose = "For one-sided tests" if permuted_schemes else "For comparison"
        if permuted_schemes and permuted_schemes != names:
            purpose += f" under {join_words(permuted_schemes)}"
        sentences.append(
            f"{purpose}, the whole procedure was repeated on {results.config.permutation_count:,} "
            f"permutations of the labels between {get_permutation_design(results).level} "
            "(Phipson & Smyth, 2010)."
        )
    if has_subjects and len(tables["comparisons"]):
        sentences.append(
            "Models were compared by two-sided signed-rank tests over subjects (Wilcoxon, 1945), corrected "
            "for multiple comparisons within each scheme and tuning procedure (Holm, 1979)."
        )
    if results.config.searches:
        sentences.append(
            "The stability of feature selection was measured across folds (Nogueira et al., 2018); "
            "overlapping training sets inflate it."
        )
    if not stimulus_schemes:
        return [*sentences, "All inference is conditional on the stimuli used."]
    other_schemes = [name for name in names if name not in stimulus_schemes]
    conditional = [f"the results under {join_words(other_schemes)}"] if other_schemes else []
    if has_subjects and len(tables["comparisons"]):
        conditional.append("the comparisons of models")
    if conditional:
        sentences.append(f"{', and '.join(conditional).capitalize()} are conditional on the stimuli used.")
    return sentences
