"""Exact scores of dense rows, in floats or in 8 bits, and among small groups of sparse rows."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, part

_STRIDE = 64


@part
def _sift_down(scores: Array, ids: Array, score: float, row: int) -> None:
    """Replace the top of a heap that has its worst entry there. The later row is the worse."""
    at, child = 0, 1
    while child < len(scores):
        if child + 1 < len(scores) and (
            scores[child + 1] < scores[child]
            or (scores[child + 1] == scores[child] and ids[child + 1] > ids[child])
        ):
            child += 1
        if scores[child] >= score:
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, child = child, 2 * child + 1
    scores[at], ids[at] = score, row


@part
def _exact(query: Array, row: Array, euclidean: bool) -> float:
    total = 0.0
    if euclidean:
        for j in range(len(query)):
            total += (np.float64(query[j]) - row[j]) ** 2
        return -np.sqrt(total)  # type: ignore[no-any-return]
    for j in range(len(query)):
        total += np.float64(query[j]) * row[j]
    return total


@kernel
def keep_nearest(
    estimates: Array, first: int, queries: Array, rows: Array, euclidean: bool, bases: Array,
    scores: Array, ids: Array,
) -> None:  # fmt: skip
    """Update each query's heap from the rows `first` on, which must come in ascending order.

    A row can beat a dot product s only if its estimate is above `base + s`, and a distance d only
    if it is above `base - d * d / 2`. Just those rows are scored exactly.
    """
    for query in range(len(queries)):
        heap, tile = scores[query], estimates[query]
        for start in range(0, len(tile), _STRIDE):
            worst = np.float64(heap[0])
            threshold = np.float32(bases[query] + (-worst * worst / 2 if euclidean else worst))
            stripe, above = tile[start : start + _STRIDE], False
            for i in range(len(stripe)):
                above |= stripe[i] >= threshold
            if not above:
                continue
            for i in range(len(stripe)):
                if stripe[i] >= threshold:
                    row = first + start + i
                    score = np.float32(_exact(queries[query], rows[row], euclidean))
                    if score > heap[0]:
                        _sift_down(heap, ids[query], score, row)


@kernel
def gram_matrices(
    offsets: Array, ids: Array, values: Array, groups: Array,
    latest: Array, earlier: Array, owners: Array, products: Array,
) -> None:  # fmt: skip
    """Add each group's dot products to `products`, of shape (groups, rows, rows).

    Each term's entries form a linked list, so only pairs of rows that share a term cost time.
    """
    for group in range(len(groups) - 1):
        first, sums = groups[group], products[group]
        base = offsets[first] - 1
        for row in range(groups[group + 1] - first):
            for i in range(offsets[first + row], offsets[first + row + 1]):
                link = i - base
                earlier[link], owners[link] = latest[ids[i]], row
                latest[ids[i]] = link
                while link:
                    sums[row, owners[link]] += np.float64(values[i]) * values[base + link]
                    link = earlier[link]
            for other in range(row):
                sums[other, row] = sums[row, other]
        for i in range(offsets[first], offsets[groups[group + 1]]):
            latest[ids[i]] = 0


@part
def _product(one: Array, other: Array) -> float:
    total = np.int32(0)
    for i in range(len(one)):
        total = np.int32(total + np.int32(one[i]) * np.int32(other[i]))
    return np.float32(total)  # type: ignore[return-value]


@kernel
def all_cosines(queries: Array, vectors: Array, scales: Array, out: Array) -> None:
    """Fill (queries, vectors) with the cosines of 8-bit rows. `scales` has room for each vector."""
    for first in range(0, len(vectors), _STRIDE):
        rows = range(first, min(first + _STRIDE, len(vectors)))
        for row in rows:
            scales[row] = 1 / np.sqrt(max(_product(vectors[row], vectors[row]), np.float32(1)))
        for query in range(len(queries)):
            scale = 1 / np.sqrt(max(_product(queries[query], queries[query]), np.float32(1)))
            for row in rows:
                out[query, row] = _product(queries[query], vectors[row]) * scales[row] * scale


@kernel
def listed_cosines(queries: Array, vectors: Array, offsets: Array, ids: Array, out: Array) -> None:
    """Write the cosine of each 8-bit query with each vector that its row of `ids` lists."""
    for query in range(len(queries)):
        square = _product(queries[query], queries[query])
        for i in range(offsets[query], offsets[query + 1]):
            vector = vectors[ids[i]]
            squares = max(square * _product(vector, vector), np.float32(1))
            out[i] = _product(queries[query], vector) / np.sqrt(squares)
