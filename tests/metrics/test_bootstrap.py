import numpy as np
import pytest
from pytest import approx
from scipy import stats

from classmark.metrics.bootstrap import mean_interval, micro_intervals
from classmark.metrics.sets import Counts


@pytest.mark.parametrize("decimals", [0, 9], ids=["few values", "all distinct"])
def test_a_mean_has_the_normal_interval_whatever_the_order(decimals):
    values = np.random.default_rng(1).random(2000).round(decimals)
    margin = 1.96 * values.std() / np.sqrt(len(values))
    interval = mean_interval(values)
    assert interval == approx((values.mean() - margin, values.mean() + margin), abs=margin / 7)
    assert interval == mean_interval(values[::-1]) != mean_interval(values, seed=1)


@pytest.mark.parametrize("most", [2, 30], ids=["few values", "mostly distinct"])
def test_micro_intervals_equal_scipys(most):
    right, wrong, missed = np.random.default_rng(2).integers(0, [most, most, 2 * most], (500, 3)).T
    counts = right, right + wrong, right + missed

    def quality(*columns, axis):
        right, decided, true = (column.sum(axis) for column in columns)
        return np.array([right / decided, right / true, 2 * right / (decided + true)])

    low, high = stats.bootstrap(
        counts, quality, paired=True, method="percentile", n_resamples=2000, random_state=0
    ).confidence_interval
    for n, interval in enumerate(micro_intervals(Counts(*counts))):
        assert interval == approx((low[n], high[n]), abs=(high[n] - low[n]) / 10)


def test_no_documents_or_no_spread():
    assert mean_interval(np.zeros(0)) == (0, 0)
    assert mean_interval(np.ones(1)) == mean_interval(np.ones(50, bool)) == (1, 1)
