"""Metrics of rankings: at a cutoff, over a threshold on the scores, and of calibration."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from classmark.arrays.rows import Rows
from classmark.kernels.top import keep_highest
from classmark.metrics.pairs import ratio, require_aligned, scorable
from classmark.runtime.arrays import Array, frozen, offsets_of

#: The ranks at which precision, recall, F1 and nDCG are reported.
CUTOFFS = (1, 3, 5, 10)
#: Scores below the first edge are left out: they are so many, and so plainly wrong, that they
#: would hide any error among the scores that a user acts on.
EDGES = np.arange(1, 11) / 10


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
        """Return the hits in the top k divided by k, even where fewer were ranked."""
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
        """Return each document's average precision. An unranked true label adds 0."""
        hits_so_far = np.arange(len(self.ranks)) + 1 - self.documents.searchsorted(self.documents)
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
    """Find the rank of each true label. Both arguments have a row for each document."""
    total = len(truth)
    truth, ranking = scorable(truth, ranking)
    right = np.flatnonzero(truth.contains(ranking))
    documents = np.searchsorted(ranking.offsets, right, side="right") - 1
    ranks = right - ranking.offsets[documents]
    return RankScores(documents, ranks, truth.lengths, total - len(truth))


def _discount(ranks: Array) -> Array:
    discount: Array = 1 / np.log2(ranks + 2.0)
    return discount


@dataclass(frozen=True, slots=True)
class Curve:
    """Micro precision and recall of accepting each score and all above it, highest first."""

    thresholds: Array
    precision: Array
    recall: Array

    def thinned(self, points: int) -> Curve:
        """Return at most `points` points, spread evenly over recall, for drawing."""
        if len(self.recall) <= points:
            return self
        steps = np.linspace(self.recall[0], self.recall[-1], points)
        keep = np.unique(np.searchsorted(self.recall, steps))
        return Curve(self.thresholds[keep], self.precision[keep], self.recall[keep])


def precision_recall_curve(truth: Rows, ranking: Rows) -> Curve:
    """Return the micro curve. Recall ends below 1 if some true labels were never ranked."""
    require_aligned(truth, ranking)
    order = np.argsort(-ranking.values)
    scores = ranking.values[order]
    right = offsets_of(truth.contains(ranking)[order])
    accepted = _tie_offsets(scores)[1:]
    hits = right[accepted]
    return Curve(scores[accepted - 1], hits / accepted, ratio(hits, len(truth.ids)))


def break_even(truth: Rows, ranking: Rows, *, each_label: bool = False) -> float:
    """Return micro precision where it equals recall: as many are accepted as are true.

    One threshold serves all labels; with `each_label` each has its own, as in Joachims (1998).
    Scores tied at the threshold count in proportion, and a ranking that runs out adds misses.
    """
    require_aligned(truth, ranking)
    if each_label:
        groups, quotas = ranking.ids, np.bincount(truth.ids, minlength=ranking.width)
    else:
        groups, quotas = np.zeros_like(ranking.ids), np.array([len(truth.ids)])
    groups, starts = frozen(groups), frozen(offsets_of(quotas))
    highest = np.full(starts[-1] + 1, -np.inf, np.float32)
    keep_highest(groups, ranking.values, starts, highest)
    thresholds = np.where(quotas > 0, highest[starts[:-1]], np.inf)
    reached = ranking.where(ranking.values >= (thresholds[groups] if each_label else thresholds))
    groups = reached.ids if each_label else np.zeros_like(reached.ids)
    tied = reached.values == thresholds[groups]
    ties, above = (np.bincount(groups[which], minlength=len(quotas)) for which in (tied, ~tied))
    shares = np.where(tied, np.minimum(ratio(quotas - above, ties), 1)[groups], 1)
    return float(ratio(math.fsum(shares[truth.contains(reached)]), len(truth.ids)))


def _tie_offsets(scores: Array) -> Array:
    """Return where each run of equal scores starts, and where the last one ends."""
    edge = np.ones(len(scores) + 1, bool)
    edge[1:-1] = scores[1:] != scores[:-1]
    return np.flatnonzero(edge)


@dataclass(frozen=True, slots=True)
class Calibration:
    """Bin i holds scores from `edges[i]` up to `edges[i + 1]`; the last bin includes 1."""

    edges: Array
    counts: Array
    #: The mean score and the share that is right, in each bin; 0 in an empty one.
    scores: Array
    right: Array

    @property
    def error(self) -> float | None:
        """The expected calibration error, or None if no score falls in a bin."""
        if not self.counts.any():
            return None
        return float(np.average(np.abs(self.scores - self.right), weights=self.counts))


def calibration(truth: Rows, ranking: Rows) -> Calibration:
    """Bin the ranking's probabilities, and find the share that is right in each bin."""
    require_aligned(truth, ranking)
    # In the scores' own precision, or a score of 0.7 would fall just below the edge at 0.7.
    lows = EDGES[:-1].astype(ranking.values.dtype)
    ranking = ranking.where(ranking.values >= lows[0])
    bins = np.searchsorted(lows, ranking.values, side="right") - 1
    counts = np.bincount(bins, minlength=len(lows))
    scores = np.bincount(bins, ranking.values, len(lows))
    right = np.bincount(bins, truth.contains(ranking), len(lows))
    return Calibration(EDGES, counts, ratio(scores, counts), ratio(right, counts))
