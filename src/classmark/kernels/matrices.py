"""Single passes over users' matrices: checks, and what an index needs to know of each row."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, part

#: What `survey` can find, as bits.
MALFORMED, NOT_FINITE, NEGATIVE, ZEROS, UNSORTED = 1, 2, 4, 8, 16

_SIGN, _INFINITY = np.uint32(0x80000000), np.uint32(0x7F800000)


@kernel
def survey(offsets: Array, ids: Array, bits: Array, width: int) -> int:
    """Return the flags that apply to a CSR matrix. Any offsets are safe, given at least one.

    `bits` are the float32 values as integers, whose extremes the compiler finds in vector lanes.
    """
    if offsets[0] != 0 or offsets[-1] != len(ids):
        return MALFORMED
    descents = 0
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        if not start <= stop <= len(ids):
            return MALFORMED
        if 0 < start < stop:
            descents -= ids[start] <= ids[start - 1]
    if not len(ids):
        return 0
    last, later = ids[0], ids[1:]
    for i in range(len(later)):
        last = max(last, later[i])
        descents += later[i] <= ids[i]
    least, most, signed = _INFINITY, np.uint32(0), np.uint32(0)
    for i in range(len(bits)):
        size = np.uint32(bits[i] & ~_SIGN)
        least, most, signed = min(least, size), max(most, size), max(signed, bits[i])
    flags: int = MALFORMED * (last >= width) + UNSORTED * (descents > 0) + ZEROS * (least == 0)
    return flags + NOT_FINITE * int(most >= _INFINITY) + NEGATIVE * int(signed > _SIGN)


@kernel
def repeats_a_column(offsets: Array, ids: Array, last_rows: Array) -> bool:
    """Return whether a row may hold a column twice. `last_rows` comes as zeros."""
    repeats = False
    for row in range(len(offsets) - 1):
        mark = np.uint32(row + 1)
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            repeats |= last_rows[ids[i]] == mark
            last_rows[ids[i]] = mark
    return repeats


@kernel
def keep_filled(block: Array, offsets: Array, ids: Array, values: Array) -> None:
    """Write a dense block's non-zero cells as sparse rows. The outputs have a spare cell."""
    used = np.uint64(0)
    for row in range(len(block)):
        cells = block[row]
        for column in range(len(cells)):
            ids[used], values[used] = column, cells[column]
            used += np.uint64(cells[column] != 0)
        offsets[row + 1] = used


@part
def _mixed(word: np.uint64) -> np.uint64:
    word = (word ^ word >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    word = (word ^ word >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return word ^ word >> np.uint64(32)


@kernel
def hash_rows(offsets: Array, ids: Array, bits: Array, hashes: Array) -> None:
    """Write a hash of each row's entries that does not depend on their order."""
    for row in range(len(hashes)):
        total = np.uint64(0)
        for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += _mixed(np.uint64(ids[i]) << np.uint64(32) | np.uint64(bits[i]))
        hashes[row] = total
