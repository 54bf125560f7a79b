"""Arithmetic on compressed sparse rows. Sums run in float64, so their order does not show."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel


@kernel
def longest_row(offsets: Array) -> int:
    longest = 0
    for row in range(len(offsets) - 1):
        longest = max(longest, offsets[row + 1] - offsets[row])
    return longest


@kernel
def one_each(columns: Array, offsets: Array, ids: Array) -> None:
    for row in range(len(columns)):
        ids[offsets[row]] = columns[row]
        offsets[row + 1] = offsets[row] + (columns[row] >= 0)


@kernel
def count_columns(ids: Array, counts: Array) -> None:
    for column in ids:
        counts[column] += 1


@kernel
def sum_columns(ids: Array, values: Array, sums: Array) -> None:
    for i in range(len(ids)):
        sums[ids[i]] += values[i]


@kernel
def sum_rows(offsets: Array, values: Array, sums: Array) -> None:
    for row in range(len(sums)):
        total = 0.0
        for value in values[offsets[row] : offsets[row + 1]]:
            total += value
        sums[row] = total


@kernel
def sum_squares(offsets: Array, values: Array, sums: Array) -> None:
    for row in range(len(sums)):
        total = 0.0
        for value in values[offsets[row] : offsets[row + 1]]:
            total += np.float64(value) * value
        sums[row] = total


@kernel
def max_rows(offsets: Array, values: Array, least: float, maxima: Array) -> None:
    for row in range(len(maxima)):
        largest = np.float32(least)
        for value in values[offsets[row] : offsets[row + 1]]:
            largest = max(largest, value)
        maxima[row] = largest


@kernel
def merge(
    offsets: Array, ids: Array, values: Array, places: Array,
    out_offsets: Array, out_ids: Array, out_values: Array,
) -> None:  # fmt: skip
    """Sum the entries of a row that share a column."""
    for row in range(len(offsets) - 1):
        columns, sums = out_ids[out_offsets[row] :], out_values[out_offsets[row] :]
        used = 0
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            if not places[ids[i]]:
                columns[used], sums[used] = ids[i], 0
                used += 1
                places[ids[i]] = used
            sums[places[ids[i]] - 1] += values[i]
        for column in columns[:used]:
            places[column] = 0
        out_offsets[row + 1] = out_offsets[row] + used


@kernel
def append_rows(
    offsets: Array, ids: Array, values: Array, cursors: Array, out_ids: Array, out_values: Array
) -> None:
    """Copy each row to its cursor, and move that on. With no `values`, only the ids."""
    for row in range(len(cursors)):
        first, at = np.uint64(offsets[row]), np.uint64(cursors[row])
        size = offsets[row + 1] - offsets[row]
        for i in range(np.uint64(size)):
            out_ids[at + i] = ids[first + i]
        for i in range(np.uint64(size if len(values) else 0)):
            out_values[at + i] = values[first + i]
        cursors[row] += size


@kernel
def keep_entries(
    offsets: Array, ids: Array, values: Array, keep: Array, start: int, stop: int,
    ends: Array, out_ids: Array, out_values: Array,
) -> None:  # fmt: skip
    """Copy the kept entries to the outputs from `start` to `stop`, and row ends to `ends`."""
    used = np.uint64(start)
    for row in range(len(ends)):
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            # Written whether kept or not, since a branch on that would often miss.
            if used < np.uint64(stop):
                out_ids[used], out_values[used] = ids[i], values[i]
            used += np.uint64(keep[i])
        ends[row] = used


@kernel
def look_up(
    offsets: Array, ids: Array, values: Array, wanted_offsets: Array, wanted: Array,
    dense: Array, out: Array,
) -> None:  # fmt: skip
    """Write the value of each wanted (row, column) pair, or 0. `dense` is zeroed scratch."""
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            dense[ids[i]] = values[i]
        for i in range(wanted_offsets[row], wanted_offsets[row + 1]):
            out[i] = dense[wanted[i]]
        for i in range(offsets[row], offsets[row + 1]):
            dense[ids[i]] = 0


@kernel
def transpose(
    offsets: Array, ids: Array, values: Array, start: int, stop: int, cursors: Array,
    out_ids: Array, out_values: Array,
) -> None:  # fmt: skip
    """Move some rows' entries to their columns' cursors. With no `values`, only the ids."""
    for row in range(start, stop):
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            at = np.uint64(cursors[ids[i]])
            cursors[ids[i]] += 1
            out_ids[at] = row
            if len(values):
                out_values[at] = values[i]


@kernel
def multiply(
    offsets: Array, ids: Array, values: Array,
    right_offsets: Array, right_ids: Array, right_values: Array, sums: Array, seen: Array,
    out_offsets: Array, out_ids: Array, out_values: Array,
) -> None:  # fmt: skip
    """Write the sparse product by Gustavson's algorithm. `out_ids` has a spare cell."""
    used = np.uint64(0)
    for row in range(len(offsets) - 1):
        first = used
        for i in range(offsets[row], offsets[row + 1]):
            weight = np.float64(values[i])
            for j in range(np.uint64(right_offsets[ids[i]]), np.uint64(right_offsets[ids[i] + 1])):
                column = right_ids[j]
                out_ids[used] = column
                used += np.uint64(seen[column] == 0)
                seen[column] = 1
                sums[column] += weight * right_values[j]
        for j in range(first, used):
            column = out_ids[j]
            out_values[j] = sums[column]
            sums[column] = 0
            seen[column] = 0
        out_offsets[row + 1] = used


@kernel
def multiply_dense(
    offsets: Array, ids: Array, values: Array,
    right_offsets: Array, right_ids: Array, right_values: Array, block: Array,
) -> None:  # fmt: skip
    """Add the product to a dense block."""
    for row in range(len(offsets) - 1):
        sums = block[row]
        for i in range(offsets[row], offsets[row + 1]):
            weight = np.float64(values[i])
            for j in range(np.uint64(right_offsets[ids[i]]), np.uint64(right_offsets[ids[i] + 1])):
                sums[right_ids[j]] += weight * right_values[j]


@kernel
def count_products(offsets: Array, ids: Array, right_offsets: Array, running: Array) -> None:
    """Write the cumulative number of multiplications that a sparse product takes, by row."""
    for row in range(len(offsets) - 1):
        total = running[row]
        for column in ids[offsets[row] : offsets[row + 1]]:
            total += right_offsets[column + 1] - right_offsets[column]
        running[row + 1] = total


@kernel
def to_unit_length(offsets: Array, values: Array, out: Array) -> None:
    for row in range(len(offsets) - 1):
        first, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        squares = 0.0
        for i in range(first, stop):
            squares += np.float64(values[i]) * values[i]
        length = np.sqrt(squares) if squares > 0 else 1.0
        for i in range(first, stop):
            out[i] = values[i] / length
