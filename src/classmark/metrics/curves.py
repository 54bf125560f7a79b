"""What a threshold on the scores can reach: the precision-recall curve, and break-even."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from classmark.arrays.rows import Rows
from classmark.kernels.top import keep_highest
from classmark.metrics.pairs import ratio, scorable
from classmark.runtime.arrays import Array, frozen, offsets_of


@dataclass(frozen=True, slots=True)
class Curve:
    """Micro precision and recall of accepting each score and all above it, highest first."""

    thresholds: Array
    precision: Array
    recall: Array

    def thinned(self, points: int) -> Curve:
        """At most so many of its points, spread evenly over recall, for drawing."""
        if len(self.recall) <= points:
            return self
        steps = np.linspace(self.recall[0], self.recall[-1], points)
        keep = np.unique(np.searchsorted(self.recall, steps))
        return Curve(self.thresholds[keep], self.precision[keep], self.recall[keep])


def precision_recall_curve(truth: Rows, ranking: Rows) -> Curve:
    """Recall is of all true labels, so it ends below 1 where some were never ranked."""
    truth, ranking = scorable(truth, ranking)
    order = np.argsort(-ranking.values)
    scores = ranking.values[order]
    right = offsets_of(truth.contains(ranking)[order])
    accepted = _tie_offsets(scores)[1:]
    hits = right[accepted]
    return Curve(scores[accepted - 1], hits / accepted, ratio(hits, len(truth.ids)))


def break_even(truth: Rows, ranking: Rows, *, each_label: bool = False) -> float:
    """Micro precision and recall where they meet: as many labels are accepted as are true.

    One threshold serves all labels; with `each_label` each has its own, as in Joachims (1998).
    Scores tied at the threshold count in proportion, and a ranking that runs out adds misses.
    """
    truth, ranking = scorable(truth, ranking)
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
    """Where each run of equal scores starts, and where the last one ends."""
    edge = np.ones(len(scores) + 1, bool)
    edge[1:-1] = scores[1:] != scores[:-1]
    return np.flatnonzero(edge)
