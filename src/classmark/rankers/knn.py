"""k nearest neighbours: the document is a query, and the hits vote with their labels."""

from __future__ import annotations

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.arrays.bundle import Parameters
from classmark.arrays.ranking import Ranking, head, padded, score_at
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.index.postings import queries_a_chunk
from classmark.index.spaces import Space
from classmark.kernels.dense import gram_matrices
from classmark.rankers.ranker import Ranker
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.blas import single_threaded
from classmark.settings.settings import Settings, refuse_ridge

# Finding a neighbour and counting its vote costs about this many times the finding alone.
_VOTE_COST = 4
# Stored weights have seven digits, so a cosine this close to 1 is an exact match.
_ROUNDING = 5e-7
_CELLS_A_STEP = 1 << 19


def tally_votes(index: Index, votes: Rows) -> Rows:
    """Sum the weights of documents by their labels."""
    places = Rows(votes.offsets, np.arange(len(votes.ids)), votes.values, len(votes.ids))
    return places.times(index.labels_of(votes.ids))


class Knn(Ranker):
    """A label's score is its share of the vote."""

    def __init__(self, index: Index, parameters: Parameters) -> None:
        super().__init__(index, parameters)
        self.k = min(self.settings.k, len(index))
        if self.settings.vote == "ridge":
            refuse_ridge(self.k)
        self.weighting, self.searcher = index.weighting, index.space

    @property
    def chunk_size(self) -> int:
        return min(512, queries_a_chunk(len(self.index), _VOTE_COST * self.k))

    def neighbours(self, features: Features, k: int | None = None) -> Ranking:
        """The nearest documents, scored by similarity or by minus their Euclidean distance."""
        queries = self.weighting.queries(features.counts)
        hits = self.searcher.search(queries, min(k or self.k, len(self.index)))
        return hits.where(hits.per_entry(~self.weighting.blank(features.counts, queries)))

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


def vote_shares(settings: Settings, space: Space, queries: Rows, neighbours: Ranking) -> Rows:
    """Each neighbour's part in the scores of its labels. But for ridge, a row's parts sum to 1."""
    if settings.vote == "ridge":
        return neighbours.with_values(_local_ridge(settings, space, neighbours))
    weights = neighbours.with_values(_weights(settings, space, queries, neighbours))
    totals = weights.row_sums()
    shares = weights.with_values(
        weights.values / weights.per_entry(np.where(totals > 0, totals, 1))
    )
    return shares.where(shares.values > 0)


def _similarities(settings: Settings, scores: Array) -> Array:
    return 1 / (1 - scores) if settings.similarity == "euclidean" else scores


def _weights(settings: Settings, space: Space, queries: Rows, neighbours: Ranking) -> Array:
    """Relative to the nearest neighbour's, so that none overflows and not all vanish."""
    if settings.vote == "majority":
        return np.ones(len(neighbours.ids))
    if settings.vote == "similarity":
        alike = neighbours.with_values(np.maximum(_similarities(settings, neighbours.values), 0))
        top = score_at(alike, 0)
        return np.asarray(
            (alike.values / alike.per_entry(np.where(top > 0, top, 1))) ** settings.power
        )
    distances = _distances(settings, space, queries, neighbours)
    least = np.full(len(neighbours), np.inf)
    np.minimum.at(least, neighbours.row_of_entries(), distances)
    least = neighbours.per_entry(least)
    if settings.vote == "gaussian":
        return np.asarray(np.exp((least**2 - distances**2) / (2 * settings.sigma**2)))
    return np.asarray(np.divide(least, distances, out=np.ones(len(least)), where=distances > 0))


def _distances(settings: Settings, space: Space, queries: Rows, neighbours: Ranking) -> Array:
    scores: Array = neighbours.values.astype(np.float64)
    if settings.similarity == "euclidean":
        return -scores
    if settings.similarity == "cosine":
        return np.where(scores < 1 - _ROUNDING, 1 - scores, 0)
    documents, places = np.unique(neighbours.ids, return_inverse=True)
    sizes = (
        neighbours.per_entry(queries.squared_norms())
        + space.rows(documents).squared_norms()[places]
    )
    squares = sizes - 2 * scores
    distances: Array = np.sqrt(squares * (squares > _ROUNDING * sizes))
    return distances


def _local_ridge(settings: Settings, space: Space, neighbours: Ranking) -> Array:
    k = int(neighbours.lengths.max(initial=0))
    if not k:
        return np.zeros(0)
    step, weights = max(1, _CELLS_A_STEP // k**2), []
    for first in range(0, len(neighbours), step):
        part = neighbours.slice(slice(first, first + step))
        scores, ids = padded(part, k)
        real = ids >= 0
        kernel = _among(space.rows(part.ids), part.offsets, k)
        if settings.similarity == "euclidean":
            sizes = np.einsum("qii->qi", kernel)
            squares = np.maximum(sizes[:, :, None] + sizes[:, None, :] - 2 * kernel, 0)
            kernel = real[:, :, None] * real[:, None, :] / (1 + np.sqrt(squares))
        kernel += settings.ridge * np.eye(k)
        targets = _similarities(settings, scores.astype(np.float64)) * real
        with single_threaded():
            weights.append(np.linalg.solve(kernel, targets[:, :, None])[:, :, 0][real])
    return np.concatenate(weights)


def _among(rows: Rows, groups: Array, k: int) -> Array:
    """For each group of rows, their dot products with each other."""
    products = np.zeros((len(groups) - 1, k, k))
    longest = int(np.diff(rows.offsets[groups]).max(initial=0))
    links = np.empty(longest + 1, np.int64), np.empty(longest + 1, np.int64)
    gram_matrices(*rows.parts, frozen(groups), np.zeros(rows.width, np.int64), *links, products)
    return products
