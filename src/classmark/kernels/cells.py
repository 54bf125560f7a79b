"""A table's categories: numbered column by column, then gathered row by row."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel

_COMMA, _SPACE = b", "


@kernel
def number_cells(
    cells: Array, bits: Array, first: int, slots: Array, codes: Array, seen: Array
) -> int:
    """Number a column's distinct values from `first`, and return how many are in `seen`.

    NaN gets -1. `bits` is `cells` as integers. `slots` come as -1: a power of two of them, and more
    than there are cells.
    """
    count, mask = 0, np.uint64(len(slots) - 1)
    for row in range(len(cells)):
        cell = cells[row]
        if cell != cell:
            codes[row] = -1
            continue
        # The shift drops the sign, so that the two zeros meet.
        word = bits[row] << np.uint64(1)
        word = (word ^ word >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        slot = (word ^ word >> np.uint64(32)) & mask
        while slots[slot] >= 0 and seen[np.uint32(slots[slot])] != cell:
            slot = slot + np.uint64(1) & mask
        if slots[slot] < 0:
            slots[slot], seen[count] = count, cell
            count += 1
        codes[row] = first + slots[slot]
    return count


@kernel
def gather_rows(codes: Array, numbers: Array, offsets: Array, ids: Array) -> None:
    """Write `numbers[code]` by row, from (columns, rows) codes, leaving out negatives."""
    used = np.uint64(0)
    for row in range(codes.shape[1]):
        for column in range(len(codes)):
            number = numbers[codes[column, row]]
            ids[used] = number
            used += np.uint64(number >= 0)
        offsets[row + 1] = used


@kernel
def join_rows(
    offsets: Array, ids: Array, data: Array, starts: Array, out: Array, out_offsets: Array
) -> None:
    """Join each row's strings with a comma and a space."""
    used = np.uint64(0)
    for row in range(len(offsets) - 1):
        for i in range(offsets[row], offsets[row + 1]):
            if i > offsets[row]:
                out[used], out[used + np.uint64(1)] = _COMMA, _SPACE
                used += np.uint64(2)
            for byte in data[starts[ids[i]] : starts[ids[i] + 1]]:
                out[used] = byte
                used += np.uint64(1)
        out_offsets[row + 1] = used
