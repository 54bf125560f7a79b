"""Exact neighbours by any similarity, where every document can be one: by scans, or by lists."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import Ranking, tie_order, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.postings import Searcher
from classmark.kernels.dense import keep_nearest
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.blas import single_threaded

# Rows are dense when at least one cell in this many is filled.
_DENSE_SHARE = 8
# A tile of estimates fits the second-level cache.
_TILE_QUERIES, _TILE_ROWS = 256, 512
_CELLS_A_CHUNK = 1 << 20
# A squared distance under this share of the squared lengths has too few digits in a dot product.
_TOO_NEAR = 0.01


class Space(Protocol):
    """Vectors to search. A hit's score is its similarity, or minus its Euclidean distance."""

    def search(self, queries: Rows, k: int) -> Ranking: ...

    def rows(self, documents: Array) -> Rows: ...


def dense_block(rows: Rows) -> Array:
    block = np.zeros(len(rows) * rows.width, np.float32)
    block[rows.per_entry(np.arange(len(rows)) * rows.width) + rows.ids] = rows.values
    return block.reshape(len(rows), rows.width)


def sparse_rows(block: Array) -> Rows:
    count, width = block.shape
    ids = np.tile(np.arange(width, dtype=np.uint32), count)
    return Rows(np.arange(count + 1) * width, ids, block.ravel(), width)


def is_sparse(rows: Rows) -> bool:
    return len(rows.ids) * _DENSE_SHARE < len(rows) * rows.width


def scan_arrays(vectors: Rows, names: Strings, similarity: str) -> dict[str, Array]:
    vectors = vectors.unit() if similarity == "cosine" else vectors
    if is_sparse(vectors):
        arrays = vectors.arrays("rows") | vectors.transposed().arrays("columns")
        return arrays | {"squares": vectors.squared_norms()}
    order = tie_order(names)
    block = dense_block(vectors)[order]
    # Distances lose fewer digits when they are taken from the middle of the data.
    centre = block.mean(axis=0, dtype=np.float64).astype(np.float32) * (similarity == "euclidean")
    centred = np.empty((len(block), vectors.width + 1), np.float32)
    moved = np.subtract(block, centre, out=centred[:, :-1])
    squares = np.einsum("ij,ij->i", moved, moved, dtype=np.float64)
    centred[:, -1] = -squares / 2 * (similarity == "euclidean")
    reach = np.sqrt(squares.max(keepdims=True))
    arrays = {"block": block, "centred": centred, "centre": centre, "reach": reach}
    return arrays | {"order": order, "places": np.argsort(order)}


def open_scanner(arrays: Bundle, names: Strings, similarity: str) -> Space:
    return (DenseScan if "block" in arrays else SparseScan)(arrays, names, similarity)


def scanner(vectors: Rows, names: Strings, similarity: str) -> Space:
    return open_scanner(Bundle(scan_arrays(vectors, names, similarity)), names, similarity)


class _Scan:
    def __init__(self, arrays: Bundle, names: Strings, similarity: str) -> None:
        self.arrays, self.names, self.similarity = arrays, names, similarity

    def _in_chunks(self, search: Callable[[Rows], Ranking], queries: Rows, most: int) -> Ranking:
        queries = queries.unit() if self.similarity == "cosine" else queries
        chunks = chunking.spans(len(queries), most)
        return Rows.concatenate(pool.parallel(lambda span: search(queries.slice(span)), chunks))


class SparseScan(_Scan):
    """Scores every document from the columns of the query's terms."""

    def rows(self, documents: Array) -> Rows:
        width = self.arrays.length("columns.offsets") - 1
        return Rows.stored(self.arrays, "rows", width, documents).take(documents)

    def search(self, queries: Rows, k: int) -> Ranking:
        def nearest(part: Rows) -> Ranking:
            scores = part.times_dense(
                Rows.stored(self.arrays, "columns", len(self.names), part.ids)
            )
            if self.similarity == "euclidean":
                sizes = part.squared_norms()[:, None] + self.arrays["squares"]
                squares = sizes - 2 * scores
                scores = -np.sqrt(squares * (squares > 1e-14 * sizes))
            return top_k(scores, k, self.names)

        return self._in_chunks(nearest, queries, _CELLS_A_CHUNK // len(self.names))


class DenseScan(_Scan):
    """BLAS estimates every score, and those within rounding of the k best are made exact."""

    def rows(self, documents: Array) -> Rows:
        return sparse_rows(self.arrays["block"][self.arrays["places"][documents]])

    def search(self, queries: Rows, k: int) -> Ranking:
        k = min(k, len(self.names))
        most = min(_TILE_QUERIES, _CELLS_A_CHUNK // k)
        with single_threaded():
            return self._in_chunks(lambda part: self._nearest(part, k), queries, most)

    def _nearest(self, queries: Rows, k: int) -> Ranking:
        block, centred = self.arrays["block"], self.arrays["centred"]
        count, width, euclidean = len(queries), block.shape[1], self.similarity == "euclidean"
        points = frozen(dense_block(queries.with_width(width)))
        moved = np.column_stack([points - self.arrays["centre"], np.ones(count, np.float32)])
        lengths = np.linalg.norm(moved[:, :-1].astype(np.float64), axis=1)
        reach = self.arrays["reach"][0]
        size = (lengths + reach) ** 2 if euclidean else lengths * reach
        bases = euclidean * lengths**2 / 2 - size * (width + 8) * 2.0**-23
        scores, ids = np.full((count, k), -np.inf, np.float32), np.zeros((count, k), np.uint32)
        step = _TILE_ROWS * _TILE_QUERIES // max(count, 1)
        room = np.empty(count * step, np.float32)
        for first in range(0, len(block), step):
            rows = centred[first : first + step]
            tile = np.matmul(moved, rows.T, out=room[: count * len(rows)].reshape(count, len(rows)))
            keep_nearest(tile, first, points, block, euclidean, bases, scores, ids)
        hits = self.arrays["order"][ids.ravel()]
        return top_k(
            Rows(np.arange(count + 1) * k, hits, scores.ravel(), len(block)), k, self.names
        )


def listed_space(vectors: Rows, names: Strings, similarity: str) -> Space | None:
    """Return a search of a matrix's rows by inverted lists, or None if a scan suits them better."""
    if not is_sparse(vectors):
        return None
    if similarity != "euclidean":
        return ListedRows(vectors, names, similarity)
    squares = vectors.squared_norms()
    return ListedPoints(vectors, names, squares) if 2 * squares.mean() > squares.max() else None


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
        hits = self._from_lists(queries, k)
        short = np.flatnonzero(hits.lengths < k)
        if not len(short):
            return hits
        places = np.arange(len(hits))
        places[short] = len(hits) + np.arange(len(short))
        return Rows.concatenate([hits, self._scan.search(queries.take(short), k)]).take(places)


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
        hits = self._lists.search(self._widened(queries, np.ones(len(queries))), k)
        sizes = hits.per_entry(queries.squared_norms() + self._longest)
        squares = sizes - 2 * hits.values
        hits = hits.with_values(-np.sqrt(np.maximum(squares, 0)))
        return hits.where(squares > _TOO_NEAR * sizes)
