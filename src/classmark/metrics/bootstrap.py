"""Percentile intervals, from resampling the documents with a seed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from classmark.metrics.pairs import ratio
from classmark.metrics.sets import Counts
from classmark.runtime.arrays import Array

RESAMPLES = 1000
LEVEL = 0.95
_DRAWS_AT_ONCE = 1 << 18
#: About how many documents can be drawn in the time that one count is.
_COST_OF_A_COUNT = 10


class Interval(NamedTuple):
    low: float
    high: float


class QualityIntervals(NamedTuple):
    precision: Interval
    recall: Interval
    f1: Interval


def mean_interval(values: Array, *, seed: int = 0) -> Interval:
    """Return the interval of the mean of (documents,) values, which may be differences."""
    (sums,) = _resampled_sums([values], seed)
    return _interval(ratio(sums, len(values)))


def micro_intervals(documents: Counts, *, seed: int = 0) -> QualityIntervals:
    """Return the intervals of micro precision, recall and F1, from per-document counts."""
    sums = Counts(*_resampled_sums([documents.right, documents.decided, documents.true], seed))
    return QualityIntervals(*map(_interval, (sums.precision, sums.recall, sums.f1)))


def _interval(estimates: Array) -> Interval:
    return Interval(*np.quantile(estimates, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist())


def _resampled_sums(columns: list[Array], seed: int) -> Array:
    """Return each column's sum in each resample, of shape (columns, RESAMPLES)."""
    count = len(columns[0])
    if not count:
        return np.zeros((len(columns), RESAMPLES))
    # Sorted, so that the order of the documents does not matter.
    table = np.array(columns, np.float64)[:, np.lexsort(columns)]
    firsts = np.flatnonzero(np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0)))
    random = np.random.default_rng(seed)
    # Most metrics take few distinct values, and it is enough to draw how often each comes up.
    few = len(firsts) * _COST_OF_A_COUNT < count
    shares = np.diff(firsts, append=count) / count
    step = max(1, _DRAWS_AT_ONCE // (len(firsts) if few else count))
    sums = []
    for done in range(0, RESAMPLES, step):
        resamples = min(step, RESAMPLES - done)
        if few:
            sums.append(table[:, firsts] @ random.multinomial(count, shares, resamples).T)
        else:
            drawn = random.integers(count, size=(resamples, count))
            sums.append(table.take(drawn, axis=1).sum(axis=2))
    return np.concatenate(sums, axis=1)
