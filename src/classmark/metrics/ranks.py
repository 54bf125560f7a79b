"""Metrics of the order of a ranking, whatever its scores."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import places, scorable
from classmark.runtime.arrays import Array


@dataclass(frozen=True, slots=True)
class RankScores:
    """Each metric gives one value for each document that has a true label, in order."""

    #: For each true label that was ranked: its document, and its rank from 0.
    documents: Array
    ranks: Array
    #: How many true labels each document has, ranked or not.
    true: Array
    unlabelled: int

    def precision(self, k: int) -> Array:
        """Divided by k, even where fewer labels were ranked."""
        return self._hits(k) / k

    def recall(self, k: int) -> Array:
        recall: Array = self._hits(k) / self.true
        return recall

    def f1(self, k: int) -> Array:
        f1: Array = 2 * self._hits(k) / (k + self.true)
        return f1

    def ndcg(self, k: int) -> Array:
        gained = self._sums(self._within(k) * _discount(self.ranks))
        ideal_hits = np.minimum(self.true, k)
        ideal = np.cumsum(_discount(np.arange(ideal_hits.max(initial=0))))
        ndcg: Array = gained / ideal[ideal_hits - 1]
        return ndcg

    def average_precision(self) -> Array:
        """Its mean is MAP. A true label that was not ranked adds 0."""
        hits_so_far = places(np.bincount(self.documents)) + 1
        average: Array = self._sums(hits_so_far / (self.ranks + 1)) / self.true
        return average

    def _within(self, k: int) -> Array:
        if k < 1:
            raise ValueError(f"k must be 1 or more, not {k}.")
        return self.ranks < k

    def _hits(self, k: int) -> Array:
        return self._sums(self._within(k))

    def _sums(self, values: Array) -> Array:
        return np.bincount(self.documents, values, len(self.true))


def score_ranks(truth: Rows, ranking: Rows) -> RankScores:
    total = len(truth)
    truth, ranking = scorable(truth, ranking)
    right = np.flatnonzero(truth.contains(ranking))
    documents = np.searchsorted(ranking.offsets, right, side="right") - 1
    ranks = right - ranking.offsets[documents]
    return RankScores(documents, ranks, truth.lengths, total - len(truth))


def _discount(ranks: Array) -> Array:
    discount: Array = 1 / np.log2(ranks + 2.0)
    return discount
