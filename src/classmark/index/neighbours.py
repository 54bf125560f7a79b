"""A document's nearest stored documents, by the index's similarity: the search half of kNN."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.postings import Searcher
from classmark.index.spaces import (
    Space,
    is_sparse,
    open_scanner,
    scan_arrays,
    scanner,
)
from classmark.runtime.arrays import Array
from classmark.settings.parsing import ALL

# A squared distance under this share of the squared lengths has too few digits in a dot product.
_TOO_NEAR = 0.01


def space_of(index: Index) -> Space:
    """Texts that share no term with the query are no neighbours, but for Euclidean and k=all."""
    settings, similarity = index.settings, index.settings.similarity
    by_lists = similarity == "dot" or similarity == settings.norm == "cosine"
    if settings.kind == "text" and by_lists and settings.k != ALL:
        return index.searcher
    if settings.kind == "matrix" and settings.k != ALL and is_sparse(vectors := index.vectors()):
        if similarity != "euclidean":
            return ListedRows(vectors, index.ids, similarity)
        if 2 * (squares := vectors.squared_norms()).mean() > squares.max():
            return ListedPoints(vectors, index.ids, squares)
    arrays = index.derived("scan", lambda: scan_arrays(index.vectors(), index.ids, similarity))
    return open_scanner(arrays, index.ids, similarity)


class ListedRows:
    """Sparse rows by cosine or dot product, where any row can be a neighbour.

    Inverted lists find the positive scores. A query with fewer than k of those takes a scan.
    """

    def __init__(self, vectors: Rows, names: Strings, similarity: str) -> None:
        self._vectors, self._names, self._similarity = vectors, names, similarity
        self._lists = Searcher.of(self._listed(), names)

    def _listed(self) -> Rows:
        return self._scaled(self._vectors)

    def _scaled(self, rows: Rows) -> Rows:
        return rows.unit() if self._similarity == "cosine" else rows

    def _from_lists(self, queries: Rows, k: int) -> Ranking:
        return self._lists.search(self._scaled(queries), k)

    @cached_property
    def _scan(self) -> Space:
        return scanner(self._vectors, self._names, self._similarity)

    def rows(self, documents: Array) -> Rows:
        return self._scaled(self._vectors.take(documents))

    def search(self, queries: Rows, k: int) -> Ranking:
        found = self._from_lists(queries, k)
        short = np.flatnonzero(found.lengths < k)
        if not len(short):
            return found
        places = np.arange(len(found))
        places[short] = len(found) + np.arange(len(short))
        return Rows.concatenate([found, self._scan.search(queries.take(short), k)]).take(places)


class ListedPoints(ListedRows):
    """Sparse rows of like lengths, as tf-idf gives, by Euclidean distance.

    One more column holds half of what a row's squared length lacks of the longest. With a 1 there
    in the query, the largest dot product is the least distance.
    """

    def __init__(self, vectors: Rows, names: Strings, squares: Array) -> None:
        self._longest = squares.max()
        self._lacks = (self._longest - squares) / 2
        super().__init__(vectors, names, "euclidean")

    def _listed(self) -> Rows:
        return self._widened(self._vectors, self._lacks)

    def _widened(self, rows: Rows, column: Array) -> Rows:
        width = self._vectors.width
        last = Rows.one_each(np.full(len(rows), width), width + 1).with_values(column)
        return Rows.beside([rows, last])

    def _from_lists(self, queries: Rows, k: int) -> Ranking:
        found = self._lists.search(self._widened(queries, np.ones(len(queries))), k)
        sizes = found.per_entry(queries.squared_norms() + self._longest)
        squares = sizes - 2 * found.values
        found = found.with_values(-np.sqrt(np.maximum(squares, 0)))
        return found.where(squares > _TOO_NEAR * sizes)
