import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from emorun.statistics import significance
from emorun.statistics.significance import UnitScores


@given(st.lists(st.integers(0, 6), min_size=2, max_size=40))
def test_t_test_matches_scipy(counts):
    assume(len(set(counts)) > 1)
    scores = UnitScores(np.array(counts), np.full(len(counts), 6))
    expected = stats.ttest_1samp(scores.correct / 6, 1 / 3, alternative="greater")
    assert significance.compute_t_test(scores, 1 / 3) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    ("correct", "totals"), [([4], [6]), ([6, 6, 6], [6, 6, 6]), ([7, 11, 13], [21, 33, 39])]
)
def test_t_test_is_undefined_without_variance(correct, totals):
    scores = UnitScores(np.array(correct), np.array(totals))
    assert np.isnan(significance.compute_t_test(scores, 1 / 3)).all()


def test_huberty_test_follows_the_formula_on_counts():
    z = (80 - 68) / np.sqrt(68 * (204 - 68) / 204)
    assert significance.compute_huberty_test(80 / 204, 1 / 3, 204) == pytest.approx((z, stats.norm.sf(z)))


def test_permutation_p_value_counts_ties_and_skips_failed_permutations():
    null_scores = np.array([0.3, 0.2, 0.5, np.nan, 0.1])
    assert significance.compute_permutation_p_value(0.1 + 0.2, null_scores) == 3 / 5
    assert significance.compute_permutation_p_value(0.9, null_scores) == 1 / 5
