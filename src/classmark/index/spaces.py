"""Exact neighbours where the inverted lists do not serve: any similarity, and every document."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import Ranking, tie_order, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.kernels.dense import keep_nearest
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.blas import single_threaded

# Rows are dense when at least one cell in this many is filled.
_DENSE_SHARE = 8
# A tile of estimates fits the second-level cache.
_TILE_QUERIES, _TILE_ROWS = 256, 512
_CELLS_A_CHUNK = 1 << 20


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
        found = self.arrays["order"][ids.ravel()]
        return top_k(
            Rows(np.arange(count + 1) * k, found, scores.ravel(), len(block)), k, self.names
        )
