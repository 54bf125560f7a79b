"""Whether labels scored 0.8 are right 80% of the time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import ratio, scorable
from classmark.runtime.arrays import Array

#: Scores below the first edge are left out: they are so many, and so plainly wrong, that they
#: would hide any error among the scores that a user acts on.
EDGES = np.arange(1, 11) / 10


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
        """The gap between score and share right, weighted by bin size. None with no scores."""
        if not self.counts.any():
            return None
        return float(np.average(np.abs(self.scores - self.right), weights=self.counts))


def calibration(truth: Rows, ranking: Rows) -> Calibration:
    truth, ranking = scorable(truth, ranking)
    # In the scores' own precision, or a score of 0.7 would fall just below the edge at 0.7.
    lows = EDGES[:-1].astype(ranking.values.dtype)
    ranking = ranking.where(ranking.values >= lows[0])
    bins = np.searchsorted(lows, ranking.values, side="right") - 1
    counts = np.bincount(bins, minlength=len(lows))
    scores = np.bincount(bins, ranking.values, len(lows))
    right = np.bincount(bins, truth.contains(ranking), len(lows))
    return Calibration(EDGES, counts, ratio(scores, counts), ratio(right, counts))
