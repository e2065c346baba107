"""The result tables that hold hypothesis tests: significance and comparisons."""

from collections.abc import Iterator
from itertools import combinations, groupby

import numpy as np
import pandas as pd

from emorun.config.table import BEST
from emorun.evaluation.results import KEY_COLUMNS, TableResults
from emorun.splits.design import separates_stimuli
from emorun.statistics.comparisons import adjust_holm, compare_subject_scores
from emorun.statistics.significance import compute_huberty_test, compute_permutation_p_value, compute_t_test
from emorun.tables.table.key_scores import KeyScores, get_permutation_design

_COMPARISON_COLUMNS = ["cv", "tuning", "model_a", "feature_selection_a", "model_b", "feature_selection_b"]
_COMPARISON_COLUMNS += ["score_difference", "p_value", "p_value_holm", "selection_bias"]


def list_permutation_schemes(results: TableResults) -> list[str]:
    """Return the schemes whose primary test is the permutation test.

    Permutations within subjects hold the stimuli fixed; those between shared stimuli treat them as a sample.
    """
    if not results.null_scores:
        return []
    design = get_permutation_design(results)
    return [
        scheme.name
        for scheme in results.schemes
        if (design.tests_new_stimuli if separates_stimuli(scheme.name) else design.tests_used_stimuli)
    ]


def build_significance(keys: list[KeyScores], results: TableResults) -> pd.DataFrame:
    dataset, permuted_schemes = results.dataset, list_permutation_schemes(results)
    n_rows = len(dataset.y)
    has_huberty = np.ptp(np.bincount(dataset.y)) == 0 and dataset.blocks.max() + 1 == n_rows
    rows = []
    for item in keys:
        score = item.weighted.pooled_score
        # Label-dependent features lift the score of noise above chance.
        reference_score = item.null_score if dataset.label_dependent else item.chance_score
        tests = {
            "t": compute_t_test(item.weighted, item.chance_score),
            "corrected-t": item.estimate.compute_t_test(reference_score),
        }
        if has_huberty:
            tests["huberty"] = compute_huberty_test(score, item.chance_score, n_rows)
        if item.null_scores is not None:
            tests["permutation"] = score, compute_permutation_p_value(score, item.null_scores)
        primary_test = "permutation" if item.key.cv in permuted_schemes else "corrected-t"
        rows += [
            (*item.key, name, *values, name == primary_test, item.result.selection_bias)
            for name, values in tests.items()
        ]
    columns = [*KEY_COLUMNS, "test", "statistic", "p_value", "is_primary", "selection_bias"]
    return pd.DataFrame(rows, columns=columns)


def build_comparisons(keys: list[KeyScores]) -> pd.DataFrame:
    rows = []
    for _, family in groupby(keys, key=lambda item: (item.key.cv, item.key.tuning)):
        pairs = list(_list_pairs([item for item in family if item.key.model != BEST]))
        p_values = np.array([compare_subject_scores(a.weighted, b.weighted) for a, b in pairs])
        for (a, b), p_value, adjusted in zip(pairs, p_values, adjust_holm(p_values), strict=True):
            difference = (a.weighted.correct - b.weighted.correct).sum() / a.weighted.totals.sum()
            is_biased = a.result.selection_bias or b.result.selection_bias
            rows.append(
                (*a.key, b.key.model, b.key.feature_selection, difference, p_value, adjusted, is_biased)
            )
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS)


def _list_pairs(family: list[KeyScores]) -> Iterator[tuple[KeyScores, KeyScores]]:
    """Yield the pairs that differ in the model or in the feature selection, but not in both."""
    return (
        (a, b)
        for a, b in combinations(family, 2)
        if a.key.model == b.key.model or a.key.feature_selection == b.key.feature_selection
    )
