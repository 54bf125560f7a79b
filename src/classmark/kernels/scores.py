"""Documents times a table of terms x labels, plus a constant and a slope for each label.

The table may be sparse or full. Both add in the same order, and so give the same bits.
"""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.base.jit import kernel, part, prefetch

#: A full table's rows are padded to a multiple of this, so that no loop ends in scalar steps.
LANES = 8
_AHEAD = 16


@part
def _finish(sums: Array, length: float, slopes: Array, constants: Array, scores: Array) -> None:
    for label in range(len(scores)):
        scores[label] = sums[label] + length * slopes[label] + constants[label]
    for label in range(len(sums)):
        sums[label] = 0


@kernel
def by_sparse_table(
    offsets: Array, ids: Array, values: Array, starts: Array, labels: Array, weights: Array,
    slopes: Array, constants: Array, sums: Array, block: Array,
) -> None:  # fmt: skip
    """A slope counts as often as the row's values add up to. `sums` comes and goes as zeros."""
    for row in range(len(block)):
        length = 0.0
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            value = np.float64(values[i])
            length += value
            for j in range(np.uint64(starts[ids[i]]), np.uint64(starts[ids[i] + 1])):
                sums[labels[j]] += value * weights[j]
        _finish(sums, length, slopes, constants, block[row])


@kernel
def by_full_table(
    offsets: Array, ids: Array, values: Array, table: Array,
    slopes: Array, constants: Array, sums: Array, block: Array,
) -> None:  # fmt: skip
    """Four terms a step, which spares three of four loads and stores of the sums."""
    width = table.shape[1]
    for row in range(len(block)):
        terms, cells = ids[offsets[row] :], values[offsets[row] : offsets[row + 1]]
        length, fours = 0.0, len(cells) // 4
        for four in range(fours):
            i = 4 * four
            if i + _AHEAD + 4 <= len(terms):
                for ahead in range(4):
                    prefetch(table, terms[i + _AHEAD + ahead] * width)
                    prefetch(table, terms[i + _AHEAD + ahead] * width + width - 1)
            a, b = table[terms[i]], table[terms[i + 1]]
            c, d = table[terms[i + 2]], table[terms[i + 3]]
            p, q = np.float64(cells[i]), np.float64(cells[i + 1])
            r, s = np.float64(cells[i + 2]), np.float64(cells[i + 3])
            length = length + p + q + r + s
            for k in range(width):
                sums[k] = sums[k] + p * a[k] + q * b[k] + r * c[k] + s * d[k]
        for i in range(4 * fours, len(cells)):
            a, p = table[terms[i]], np.float64(cells[i])
            length += p
            for k in range(width):
                sums[k] += p * a[k]
        _finish(sums, length, slopes, constants, block[row])


@kernel
def fill_table(starts: Array, labels: Array, weights: Array, table: Array) -> None:
    for term in range(len(table)):
        for j in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
            table[term, labels[j]] = weights[j]
