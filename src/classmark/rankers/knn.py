"""k nearest neighbours: the document is a query, and the hits vote with their labels."""

from __future__ import annotations

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.arrays.ranking import Ranking, head
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.index.neighbours import space_of
from classmark.index.postings import queries_a_chunk
from classmark.rankers.ranker import Ranker
from classmark.rankers.votes import vote_shares
from classmark.runtime.arrays import Array
from classmark.settings.settings import Settings, refuse_ridge

# Finding a neighbour and counting its vote costs about this many times the finding alone.
_VOTE_COST = 4


def tally_votes(index: Index, votes: Rows) -> Rows:
    """Sum the weights of documents by their labels."""
    places = Rows(votes.offsets, np.arange(len(votes.ids)), votes.values, len(votes.ids))
    return places.times(index.labels_of(votes.ids))


class Knn(Ranker):
    """A label's score is its share of the vote."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self.k = min(self.settings.k, len(index))
        if self.settings.vote == "ridge":
            refuse_ridge(self.k)
        self.weighting, self.searcher = index.weighting, space_of(index)

    @property
    def chunk_size(self) -> int:
        return min(512, queries_a_chunk(len(self.index), _VOTE_COST * self.k))

    def neighbours(self, features: Features, k: int | None = None) -> Ranking:
        """The nearest documents, scored by similarity or by minus their Euclidean distance."""
        queries = self.weighting.queries(features.counts)
        found = self.searcher.search(queries, min(k or self.k, len(self.index)))
        return found.where(found.per_entry(~self.weighting.blank(features.counts, queries)))

    def votes(
        self, features: Features, neighbours: Ranking, settings: Settings | None = None
    ) -> Rows:
        """Each neighbour's part in its labels' scores. `settings` may differ in k and the vote."""
        settings = settings or self.settings
        # Only a distance under the dot product needs the queries again.
        needed = settings.similarity == "dot" and settings.vote in ("inverse", "gaussian")
        queries = self.weighting.queries(features.counts) if needed else features.counts
        return vote_shares(settings, self.searcher, queries, head(neighbours, settings.k))

    def raw_scores(self, features: Features) -> Rows:
        return tally_votes(self.index, self.votes(features, self.neighbours(features)))

    def bounded(self, raw: Array) -> Array:
        return np.clip(raw, 0, 1)
