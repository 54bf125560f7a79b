"""Fills the table of evidence, a row for each candidate label of each document, and scores it."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.base.jit import kernel, unordered_kernel


@kernel
def pool_entries(
    offsets: Array, ids: Array, entry_offsets: Array, entry_ids: Array, sources: Array,
    amounts: Array, summed: int, places: Array, table: Array,
) -> None:  # fmt: skip
    """Pool `amounts[sources[e]]` into the row of each entry's candidate, if it is one.

    The first `summed` columns add up, and the others keep their largest.
    """
    for document in range(len(offsets) - 1):
        for candidate in range(offsets[document], offsets[document + 1]):
            places[ids[candidate]] = candidate + 1
        for entry in range(entry_offsets[document], entry_offsets[document + 1]):
            if places[entry_ids[entry]]:
                row, amount = table[places[entry_ids[entry]] - 1], amounts[sources[entry]]
                for column in range(len(amount)):
                    held = row[column]
                    row[column] = (
                        held + amount[column] if column < summed else max(held, amount[column])
                    )
        for candidate in range(offsets[document], offsets[document + 1]):
            places[ids[candidate]] = 0


@kernel
def score_labels(
    offsets: Array, ids: Array, values: Array,
    table_offsets: Array, table_ids: Array, table_values: Array, biases: Array,
    given_offsets: Array, given: Array, cut: float, sums: Array,
    scores: Array, out_offsets: Array, out_ids: Array, out_values: Array,
) -> None:  # fmt: skip
    """Linear scores of each document's given labels, and its other labels that pass `cut`."""
    used = 0
    for document in range(len(offsets) - 1):
        for label in range(len(sums)):
            sums[label] = biases[label]
        for i in range(offsets[document], offsets[document + 1]):
            if ids[i] + 1 < len(table_offsets):
                weight = values[i]
                for j in range(
                    np.uint64(table_offsets[ids[i]]), np.uint64(table_offsets[ids[i] + 1])
                ):
                    sums[table_ids[j]] += weight * table_values[j]
        for i in range(given_offsets[document], given_offsets[document + 1]):
            scores[i] = sums[given[i]]
            sums[given[i]] = -np.inf
        bar = np.float32(cut)
        for first in range(0, len(sums), 64):
            block, passing = sums[first : first + 64], False
            for i in range(len(block)):
                passing |= block[i] > bar
            for i in range(len(block) if passing else 0):
                out_ids[used], out_values[used] = first + i, block[i]
                used += block[i] > bar
        out_offsets[document + 1] = used


@unordered_kernel
def apply_layer(
    inputs: Array, lowest: Array, highest: Array, weights: Array, biases: Array, outputs: Array,
    given: Array, sums: Array, out: Array,
) -> None:  # fmt: skip
    """A rectified hidden layer and one output. `weights` has a multiple of four rows.

    Unlike BLAS, this sums in one order whatever the batch, so a score never depends on its company.
    """
    for row in range(len(inputs)):
        for j in range(len(lowest)):
            given[j] = min(max(inputs[row, j], lowest[j]), highest[j])
        for unit in range(len(sums)):
            sums[unit] = biases[unit]
        for j in range(0, len(given), 4):
            a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
            xa, xb, xc, xd = given[j], given[j + 1], given[j + 2], given[j + 3]
            for unit in range(len(sums)):
                sums[unit] += (xa * a[unit] + xb * b[unit]) + (xc * c[unit] + xd * d[unit])
        total = outputs[len(sums)]
        for unit in range(len(sums)):
            total += max(sums[unit], np.float32(0)) * outputs[unit]
        out[row] = total
