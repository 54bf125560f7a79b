"""Copies runs of arrays end to end: the gather behind every ragged `take`, and lines of text."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.jit import kernel

_NEWLINE = ord("\n")


@kernel
def _measure_runs(offsets: Array, indices: Array, starts: Array, taken: Array) -> bool:
    for run in range(len(indices)):
        index = np.uint64(indices[run])
        if index >= np.uint64(len(offsets) - 1):
            return False
        starts[run] = offsets[index]
        taken[run + 1] = taken[run] + offsets[index + np.uint64(1)] - offsets[index]
    return True


@kernel
def _copy_runs(source: Array, starts: Array, offsets: Array, size: int, out: Array) -> None:
    for run in range(len(starts)):
        target = out[offsets[run] * size : offsets[run + 1] * size]
        piece = source[starts[run] * size :]
        for i in range(len(target)):
            target[i] = piece[i]


@kernel
def join_lines(data: Array, offsets: Array, lines: Array) -> None:
    at = np.uint64(0)
    for run in range(len(offsets) - 1):
        for byte in data[offsets[run] : offsets[run + 1]]:
            lines[at] = byte
            at += np.uint64(1)
        lines[at] = _NEWLINE
        at += np.uint64(1)


@kernel
def split_lines(lines: Array, data: Array, offsets: Array) -> None:
    used = line = np.uint64(0)
    for byte in lines:
        data[used] = byte
        offsets[line + np.uint64(1)] = used
        used += np.uint64(byte != _NEWLINE)
        line += np.uint64(byte == _NEWLINE)


def runs_of(offsets: Array, indices: Array) -> tuple[Array, Array]:
    """Return the starts of the chosen rows, and their offsets once laid end to end."""
    starts, taken = np.empty(len(indices), np.int64), np.zeros(len(indices) + 1, np.int64)
    if not _measure_runs(frozen(offsets, np.int64), frozen(indices, np.int64), starts, taken):
        raise IndexError(f"There are only {len(offsets) - 1} rows to take from.")
    return frozen(starts), frozen(taken)


def gather(data: Array, starts: Array, offsets: Array) -> Array:
    """Return runs of `data` end to end: run i starts at `starts[i]`, and goes to `offsets[i]`."""
    target = out = np.empty(offsets[-1], data.dtype)
    source, size = frozen(data), data.itemsize
    # Two element types serve all, so that the kernel compiles at most twice.
    unit, size = (np.uint8, size) if size % 4 else (np.uint32, size // 4)
    if data.dtype.type is not unit:
        source, target = source.view(unit), out.view(unit)
    starts, offsets = frozen(starts, np.int64), frozen(offsets)
    if len(out) < chunking.WORTH_THREADS:
        _copy_runs(source, starts, offsets, size, target)
        return out
    spans = chunking.shares_by_cost(offsets)
    pool.parallel(lambda s: _copy_runs(source, starts[s], offsets[s.start :], size, target), spans)
    return out


def take_ranges(data: Array, offsets: Array, indices: Array) -> tuple[Array, Array]:
    """Return the data and offsets of the chosen rows of a ragged array."""
    starts, taken = runs_of(offsets, indices)
    return gather(data, starts, taken), taken


def joined(arrays: Sequence[Array]) -> Array:
    """Concatenate arrays of one type, copying large ones on all threads."""
    starts = list(accumulate(map(len, arrays), initial=0))
    threads = len(chunking.shares(sum(array.size for array in arrays)))
    if threads == 1:
        return np.concatenate(arrays)
    whole = np.empty((starts[-1], *arrays[0].shape[1:]), arrays[0].dtype)

    def copy(span: slice) -> None:
        for start, array in zip(starts, arrays, strict=False):
            piece = array[max(span.start - start, 0) : max(span.stop - start, 0)]
            whole[max(start, span.start) :][: len(piece)] = piece

    pool.parallel(copy, chunking.even(len(whole), threads))
    return whole
