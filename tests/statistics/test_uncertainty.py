import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from emorun.statistics.significance import UnitScores
from emorun.statistics.uncertainty import (
    ScoreEstimate,
    combine_factors,
    count_independent_units,
    find_stimulus_units,
)
from tests.factories.datasets import make_dataset


@given(st.integers(1, 300), st.floats(0, 1))
def test_interval_of_independent_rows_is_wilsons(row_count, share):
    correct_count = round(share * row_count)
    expected = stats.binomtest(correct_count, row_count).proportion_ci(method="wilson")
    estimate = ScoreEstimate(correct_count / row_count, 0.0, 1e12, row_count)
    assert estimate.compute_interval() == pytest.approx(tuple(expected), abs=1e-6)


@given(st.lists(st.integers(0, 6), min_size=2, max_size=40))
def test_corrected_t_test_of_equal_subjects_is_nadeau_and_bengios(counts):
    assume(len(set(counts)) > 1)
    n, accuracies = len(counts), np.array(counts) / 6
    estimate = combine_factors([UnitScores(np.array(counts), np.full(n, 6))], 10**9)
    t = (accuracies.mean() - 1 / 3) / (accuracies.std(ddof=1) * np.sqrt(1 / n + 1 / (n - 1)))
    assert estimate.compute_t_test(1 / 3) == pytest.approx((t, stats.t.sf(t, n - 1)))
    lower, upper = estimate.compute_interval()
    assert 0 <= lower < estimate.score < upper <= 1


def test_two_factors_have_welchs_degrees_of_freedom():
    is_correct = np.random.default_rng(0).random((20, 6)) < np.linspace(0.3, 0.9, 6)
    factors = [UnitScores(is_correct.sum(axis), np.ones_like(is_correct).sum(axis)) for axis in (1, 0)]
    # The correction multiplies the variance of a mean of m values by 1 + m / (m - 1).
    samples = [is_correct.mean(axis) * np.sqrt(1 + m / (m - 1)) for axis, m in ((1, 20), (0, 6))]
    estimate = combine_factors(factors, 120)
    assert estimate.degrees_of_freedom == pytest.approx(stats.ttest_ind(*samples, equal_var=False).df)
    assert estimate.variance == pytest.approx(sum(stats.sem(sample) ** 2 for sample in samples))


def test_a_perfect_score_on_unequal_subjects_has_a_narrow_interval():
    totals = 9 * np.arange(1, 11)
    estimate = combine_factors([UnitScores(totals, totals)], totals.sum())
    assert estimate.compute_interval() == pytest.approx((495 / (495 + stats.t.ppf(0.975, 9) ** 2), 1))
    assert estimate.compute_t_test(1 / 3)[1] < 0.001


@pytest.mark.parametrize("correct", [[50, 50], [45, 44, 46, 45, 45, 45]])
def test_a_high_score_on_few_observations_is_not_significant(correct):
    estimate = combine_factors([UnitScores(np.array(correct), np.full(len(correct), 50))], len(correct))
    assert estimate.compute_interval()[0] < 0.5
    assert estimate.compute_t_test(0.5)[1] > 0.05


def test_a_single_unit_has_no_interval():
    estimate = combine_factors([UnitScores(np.array([4]), np.array([6]))], 6)
    assert np.isnan([*estimate.compute_interval(), *estimate.compute_t_test(0.5)]).all()


def test_units_follow_the_design():
    subjects, sets, y = np.indices((4, 2, 3)).reshape(3, -1)
    crossed, rated = make_dataset(y, subjects, sets), make_dataset((subjects + y) % 2, subjects, sets * 3 + y)
    assert [find_stimulus_units(dataset).max() + 1 for dataset in (crossed, rated)] == [6, 6]
    assert count_independent_units(crossed) == 24
    assert count_independent_units(make_dataset(subjects % 2, subjects)) == 4
