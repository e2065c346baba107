import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emorun.statistics.comparisons import adjust_holm, compare_subject_scores, compute_wilcoxon_p_value
from emorun.statistics.significance import UnitScores


@given(
    st.lists(st.integers(-4, 4), min_size=2, max_size=8).filter(lambda values: np.count_nonzero(values) > 1)
)
def test_wilcoxon_matches_scipy_on_small_tied_samples(values):
    differences = np.array(values)
    expected = stats.wilcoxon(differences[differences != 0]).pvalue
    assert compute_wilcoxon_p_value(differences) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("count", "has_ties"),
    [(13, True), (14, True), (34, True), (14, False), (50, False), (51, False), (5000, True)],
)
def test_wilcoxon_matches_scipy_around_the_limits_of_the_exact_test(count, has_ties):
    rng = np.random.default_rng(count)
    differences = rng.choice([-2, -1, 1, 2, 3], count) if has_ties else rng.normal(0.3, 1, count)
    assert compute_wilcoxon_p_value(differences) == pytest.approx(stats.wilcoxon(differences).pvalue, abs=0)


def test_wilcoxon_without_differences_gives_one():
    assert compute_wilcoxon_p_value(np.zeros(5)) == 1


def test_equal_fractions_of_unequal_subjects_are_ties():
    totals = np.array([6, 6, 6, 12, 6, 6, 3])
    first, second = np.array([3, 1, 5, 4, 6, 2, 3]), np.array([2, 2, 4, 6, 3, 1, 1])
    expected = stats.wilcoxon((first - second) * (12 // totals)).pvalue
    assert stats.wilcoxon(first / totals - second / totals).pvalue != pytest.approx(expected)
    actual = compare_subject_scores(UnitScores(first, totals), UnitScores(second, totals))
    assert actual == pytest.approx(expected)


@given(st.lists(st.floats(0, 1), max_size=12))
def test_holm_follows_its_definition(p_values):
    ascending = sorted(p_values)
    expected = [
        min(1, max((len(p_values) - index) * p for index, p in enumerate(ascending) if p <= p_value))
        for p_value in p_values
    ]
    assert adjust_holm(np.array(p_values)).tolist() == pytest.approx(expected)
