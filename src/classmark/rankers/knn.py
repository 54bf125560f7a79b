"""k nearest neighbours: the document is a query, and the hits vote with their labels."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.features.analyzer import Features
from classmark.index.snapshot import Index
from classmark.rankers.ranker import Ranker
from classmark.values.ranking import Ranking, score_at
from classmark.values.rows import Rows


def tally_votes(index: Index, votes: Rows) -> Rows:
    """Sum the weights of documents by their labels."""
    places = Rows(votes.offsets, np.arange(len(votes.ids)), votes.values, len(votes.ids))
    return places.times(index.labels_of(votes.ids))


class Knn(Ranker):
    """A label's score is its share of the vote."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.weighting, self.searcher = index.weighting, index.searcher

    @property
    def chunk_size(self) -> int:
        voters = min(self.settings.k, len(self.index))
        return max(1, min(512, 40_000_000 // (len(self.index) + 256 * voters + 1)))

    def raw_scores(self, features: Features) -> Rows:
        queries = self.weighting.queries(features.counts)
        neighbours = self.searcher.search(queries, min(self.settings.k, len(self.index)))
        weights = neighbours.with_values(self._weights(neighbours))
        shares = weights.with_values(weights.values / weights.spread(weights.row_sums()))
        return tally_votes(self.index, shares)

    def _weights(self, neighbours: Ranking) -> Array:
        if self.settings.vote == "majority":
            return np.ones(len(neighbours.ids))
        # Relative to the nearest, so that a high power neither overflows nor vanishes.
        relative = neighbours.values / neighbours.spread(score_at(neighbours, 0))
        weights: Array = relative**self.settings.power
        return weights

    def bounded(self, raw: Array) -> Array:
        return np.clip(raw, 0, 1)
