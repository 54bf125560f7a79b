"""What every method offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from classmark.analysis.analyzer import Features
from classmark.analysis.document import Batch
from classmark.arrays.ranking import Ranking, padded, tie_order, top_k
from classmark.arrays.rows import Rows
from classmark.index.index import Index
from classmark.kernels.scores import pick_winners
from classmark.rankers.weights import label_sum
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array, frozen

_CELLS_A_CHUNK = 1 << 18

#: Log-odds that stand for certainty, and still leave arithmetic finite.
CERTAIN = 1e12


@dataclass(frozen=True)
class TermWeights:
    """What a method takes one label to be. Each array has a value for each term."""

    #: By which terms are ordered; -inf for those that have no part in the label.
    merit: Array
    columns: dict[str, Array]

    @classmethod
    def of(cls, name: str, weights: Array) -> TermWeights:
        return cls(np.where(weights != 0, weights, -np.inf), {name: weights})


class Ranker(ABC):
    """A view of an index. The constructor builds or fetches all that ranking needs.

    Ranks and decisions rest on raw scores; `bounded` maps those into 0..1 for people.
    """

    def __init__(self, index: Index) -> None:
        self.index, self.settings = index, index.settings

    def features(self, batch: Batch) -> Features:
        return self.index.features(batch)

    @abstractmethod
    def raw_scores(self, features: Features) -> Rows | Array:
        """For a few documents: sparse rows of candidates, or a dense block with -inf for no."""

    @abstractmethod
    def bounded(self, raw: Array) -> Array: ...

    def profile(self, label: int) -> TermWeights:
        """A method with no weights of its own for a label shows the mean of its documents."""
        mean = label_sum(self.index, label) / max(1, self.index.label_counts[label])
        return TermWeights.of("mean weight", mean)

    @property
    def chunk_size(self) -> int:
        """How many documents `raw_scores` takes at once: here, a block that fits the cache."""
        return min(2048, max(4, _CELLS_A_CHUNK // max(1, len(self.index.labels))))

    def rank(self, features: Features, limit: int, allowed: Array | None = None) -> Ranking:
        """Each document's best labels, among those that a mask allows."""
        names = self.index.labels.names

        def rank_chunk(span: slice) -> Ranking:
            scores = self.raw_scores(features.slice(span))
            if isinstance(scores, Rows):
                scores = scores if allowed is None else scores.where(allowed[scores.ids])
            elif allowed is not None:
                scores = np.where(allowed, scores, -np.inf)
            return top_k(scores, limit, names)

        chunks = chunking.spans(len(features), self.chunk_size)
        return Rows.concatenate(pool.parallel(rank_chunk, chunks)).with_width(len(names))

    def winners(self, features: Features) -> Array:
        """Each document's best label, or -1. For callers that need no score."""
        return padded(self.rank(features, 1), 1)[1][:, 0]


class TableRanker(Ranker):
    """Scores every label of every document, from a table of terms x labels."""

    def __init__(self, index: Index) -> None:
        super().__init__(index)
        self._weighting = None if index.is_unweighted else index.weighting
        self._absent = np.flatnonzero(index.label_counts == 0)

    @abstractmethod
    def _scores(self, queries: Rows) -> Array:
        """Documents x labels, from the documents' weights: raw scores, or some in their order."""

    def raw_scores(self, features: Features) -> Array:
        return self._block(features)

    def winners(self, features: Features) -> Array:
        winners = np.empty(len(features), np.int64)

        def pick(span: slice) -> None:
            block = frozen(self._block(features.slice(span)), np.float64)
            pick_winners(block.view(np.int64), *self._ties, winners[span])

        pool.parallel(pick, chunking.spans(len(features), self.chunk_size))
        return winners

    @cached_property
    def _ties(self) -> tuple[Array, Array, int]:
        """As `pick_winners` takes them: the label with the higher standing wins a tie."""
        labels = tie_order(self.index.labels.names)[::-1].astype(np.int64)
        return np.argsort(labels), labels, (1 << len(labels).bit_length()) - 1

    def _block(self, features: Features) -> Array:
        if self._weighting is None:
            scores = self._scores(features.counts)
        else:
            scores = self._scores(queries := self._weighting.queries(features.counts))
            scores[self._weighting.blank(features.counts, queries)] = -np.inf
        scores[:, self._absent] = -np.inf
        return scores


def logistic(margins: Array) -> Array:
    with np.errstate(over="ignore"):
        probabilities: Array = 1 / (1 + np.exp(np.negative(margins, dtype=np.float64)))
    return probabilities
