import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from emorun.statistics import significance
from emorun.statistics.significance import SubjectScores


@given(st.lists(st.integers(0, 6), min_size=2, max_size=40))
def test_t_tests_and_interval_match_scipy(counts):
    assume(len(set(counts)) > 1)
    scores, n = SubjectScores(np.array(counts), np.full(len(counts), 6)), len(counts)
    accuracies = scores.correct / 6
    expected = stats.ttest_1samp(accuracies, 1 / 3, alternative="greater")
    assert significance.compute_t_test(scores, 1 / 3, is_corrected=False) == pytest.approx(tuple(expected))

    standard_error = accuracies.std(ddof=1) * np.sqrt(1 / n + 1 / (n - 1))
    t = (accuracies.mean() - 1 / 3) / standard_error
    assert significance.compute_t_test(scores, 1 / 3, is_corrected=True) == pytest.approx(
        (t, stats.t.sf(t, n - 1))
    )
    interval = stats.t.interval(0.95, n - 1, accuracies.mean(), standard_error)
    assert significance.compute_interval(scores, 1 / 3) == pytest.approx(np.clip(interval, 0, 1))


@pytest.mark.parametrize(
    ("correct", "totals"), [([4], [6]), ([6, 6, 6], [6, 6, 6]), ([7, 11, 13], [21, 33, 39])]
)
def test_t_test_is_undefined_without_variance(correct, totals):
    scores = SubjectScores(np.array(correct), np.array(totals))
    assert np.isnan(significance.compute_t_test(scores, 1 / 3, is_corrected=True)).all()
    assert np.isnan(significance.compute_interval(scores, 1 / 3)).all()


def test_huberty_test_follows_the_formula_on_counts():
    z = (80 - 68) / np.sqrt(68 * (204 - 68) / 204)
    assert significance.compute_huberty_test(80 / 204, 1 / 3, 204) == pytest.approx((z, stats.norm.sf(z)))


def test_permutation_p_value_counts_ties_and_skips_failed_permutations():
    null_scores = np.array([0.3, 0.2, 0.5, np.nan, 0.1])
    assert significance.compute_permutation_p_value(0.1 + 0.2, null_scores) == 3 / 5
    assert significance.compute_permutation_p_value(0.9, null_scores) == 1 / 5
