"""What a threshold on the scores can reach: the precision-recall curve, and break-even."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base.arrays import Array, offsets_of
from classmark.metrics.pairs import places, ratio, scorable
from classmark.values.rows import Rows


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
    # One key sorts far faster than two. Flipped so, a float's bits order as it does.
    bits = (0 - ranking.values).view(np.int32)
    order = np.argsort((groups.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF)))
    groups = groups[order]
    accepted = places(np.bincount(groups)) < quotas[groups]
    ties = _tie_offsets(ranking.values[order], groups)
    right_in_tie = np.diff(offsets_of(truth.contains(ranking)[order])[ties])
    share_accepted = np.diff(offsets_of(accepted)[ties]) / np.diff(ties)
    return float(ratio((right_in_tie * share_accepted).sum(), len(truth.ids)))


def _tie_offsets(*columns: Array) -> Array:
    """Where each run of entries equal in every column starts, and where the last one ends."""
    edge = np.ones(len(columns[0]) + 1, bool)
    edge[1:-1] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(edge)
