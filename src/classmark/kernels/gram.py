"""Dot products among small groups of sparse rows."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel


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
