"""Finds the documents that are hard negatives for each label, at a fixed cost a document."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base import pool, progress
from classmark.base.arrays import Array
from classmark.values.ranking import best, head
from classmark.values.rows import Rows
from classmark.values.strings import Strings

#: With up to this many labels, all other documents are a label's negatives.
_FEW_LABELS = 32
_QUERY_TERMS, _INDEXED_TERMS, _LIST_LENGTH = 16, 32, 64
#: A document takes as many neighbours as carry about this many labels between them.
_LABELS_NEARBY = 64
#: A label learns from a random sample of its examples, if it has more than this.
_MOST_EXAMPLES = 150_000
_DOCUMENTS_A_CHUNK = 4096


@dataclass(frozen=True)
class Examples:
    """For each label, its documents and its negatives."""

    positives: Rows
    negatives: Rows
    #: How many documents they were drawn from, and in how many of those each term occurs.
    documents: int
    frequencies: Array


class Miner:
    """A document is a negative for the labels that its neighbours carry and it does not.

    Neighbours come from a document's heaviest terms and the top of their lists, so the work for a
    document is the same in a corpus of any size. The documents must be in random order.
    """

    def __init__(self, vectors: Rows, labels: Rows, terms: Strings | None) -> None:
        """`terms` names the columns, for ties. Without them, every document is a negative."""
        self._labels = labels
        self._used = np.flatnonzero(labels.column_counts())
        self._shares = pool.spans(len(labels), _DOCUMENTS_A_CHUNK)
        self._neighbours = None
        if terms is not None and len(self._used) > _FEW_LABELS:
            self._neighbours = self._find_neighbours(vectors, terms)

    def _find_neighbours(self, vectors: Rows, terms: Strings) -> Rows:
        shared = vectors.column_counts() > 1
        count = int(np.clip(_LABELS_NEARBY / self._labels.lengths.mean(), 5, 24))

        def heaviest(span: slice) -> Rows:
            rows = vectors.slice(span)
            return best(rows.where(shared[rows.ids]), _INDEXED_TERMS, terms, above=0)

        def nearest(span: slice) -> Rows:
            advance(span.stop - span.start)
            return best(head(outline.slice(span), _QUERY_TERMS).times(lists), count + 1)

        with progress.task("Finding hard negatives", len(self._labels)) as advance:
            outline = Rows.concatenate(pool.parallel(heaviest, self._shares))
            lists = best(outline.transposed(), _LIST_LENGTH)
            found = Rows.concatenate(pool.parallel(nearest, self._shares)).with_values(None)
        # Both ways, or a document that is nobody's neighbour would give its labels no negatives.
        return Rows.beside([found, found.transposed()])

    def examples(self, vectors: Rows, keep: Array | None = None) -> Examples:
        """Of the documents that a mask keeps. The others' labels have no say, as neighbours too."""
        kept = np.ones(len(vectors), np.bool_) if keep is None else keep
        labels = self._labels.where(self._labels.spread(kept))
        lent = labels.with_values(labels.values)

        def negatives(span: slice) -> Rows:
            if self._neighbours is None:
                everything = Rows.of([self._used], labels.width)
                found = everything.take(np.zeros(span.stop - span.start, np.int64))
            else:
                found = self._neighbours.slice(span).times(lent)
            wrong = ~labels.slice(span).contains(found) & found.spread(kept[span])
            return found.with_values(None).where(wrong)

        against = Rows.concatenate(pool.parallel(negatives, self._shares))
        sides = [labels.transposed(), against.transposed()]
        sizes = sides[0].lengths + sides[1].lengths
        if sizes.max() > _MOST_EXAMPLES:
            reach = np.minimum(len(kept) * _MOST_EXAMPLES // np.maximum(sizes, 1), len(kept))
            sides = [side.where(side.ids < side.spread(reach.astype(np.uint32))) for side in sides]
        frequencies = vectors.column_counts() - vectors.take(np.flatnonzero(~kept)).column_counts()
        return Examples(sides[0], sides[1], int(kept.sum()), frequencies)
