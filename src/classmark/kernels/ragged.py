"""Copies runs of an array end to end: the gather behind every ragged `take`."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array, frozen, offsets_of
from classmark.base.jit import kernel


@kernel
def _copy_runs(source: Array, starts: Array, offsets: Array, size: int, out: Array) -> None:
    for run in range(len(starts)):
        target = out[offsets[run] * size : offsets[run + 1] * size]
        piece = source[starts[run] * size :]
        for i in range(len(target)):
            target[i] = piece[i]


def gather(data: Array, starts: Array, offsets: Array) -> Array:
    """Run i of the result lies at `offsets[i]:offsets[i + 1]` and comes from `starts[i]` on."""
    out = np.empty(offsets[-1], data.dtype)
    # Two element types serve all, so that the kernel compiles at most twice.
    unit = np.dtype(np.uint32 if data.itemsize % 4 == 0 else np.uint8)
    size = data.itemsize // unit.itemsize
    source = frozen(data).view(unit)
    _copy_runs(source, frozen(starts, np.int64), frozen(offsets), size, out.view(unit))
    return out


def take_ranges(data: Array, offsets: Array, indices: Array) -> tuple[Array, Array]:
    """The data and offsets of the chosen rows of a ragged array."""
    starts = offsets[:-1][indices]
    taken = offsets_of(offsets[1:][indices] - starts)
    return gather(data, starts, taken), taken
