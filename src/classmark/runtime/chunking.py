"""Cuts work into slices for the pool: short enough for Ctrl-C, and even among the threads."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.pool import on_cluster, thread_count, workers

#: A plain pass over fewer array elements is done before threads have started.
WORTH_THREADS = 1 << 19


def spans(count: int, most: int, least: int = 16) -> list[slice]:
    """Cut `count` items into slices of at most `most` that share evenly among the threads."""
    if count < least and count <= most:
        return [slice(0, count)]
    threads, pieces = workers(), max(1, -(-count // max(1, most)))
    if count >= least * threads:
        return even(count, -(-pieces // threads) * threads)
    return even(count, max(pieces, count // least))


def turns(count: int, most: int) -> list[slice]:
    """Return slices for `map_sequential`: as few as possible, or enough for a cluster's workers."""
    if on_cluster():
        return spans(count, most)
    return [slice(start, min(start + most, count)) for start in range(0, count, most)]


def spans_by_cost(running: Array, most: int) -> list[slice]:
    """Cut n items into slices that cost up to about `most`, given n + 1 cumulative costs."""
    total = running.item(-1) - running.item(0)
    if total < most // 64:
        return [slice(0, len(running) - 1)]
    return _at_costs(running, spans(total, most))


def steps_by_cost(running: Array, most: int) -> list[slice]:
    """Cut items as `spans_by_cost` does, for a single thread."""
    total = running.item(-1) - running.item(0)
    if total <= most:
        return [slice(0, len(running) - 1)]
    return _at_costs(running, even(total, -(-total // most)))


def shares(size: int, least: int = 0) -> list[slice]:
    """Cut `size` elements into at most one slice a thread, each of `least` or more."""
    if size < WORTH_THREADS:
        return [slice(0, size)]
    return even(size, min(thread_count(), size // max(least, WORTH_THREADS // 2) or 1))


def shares_by_cost(running: Array, least: int = 0) -> list[slice]:
    """Cut rows with these offsets into at most one slice a thread, of similar sizes."""
    if (total := running.item(-1) - running.item(0)) < WORTH_THREADS:
        return [slice(0, len(running) - 1)]
    return _at_costs(running, shares(total, least))


def even(count: int, pieces: int) -> list[slice]:
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def _at_costs(running: Array, costs: list[slice]) -> list[slice]:
    if len(costs) == 1:
        return [slice(0, len(running) - 1)]
    starts = np.searchsorted(running, [running[0] + cost.start for cost in costs])
    edges = sorted({0, *starts.tolist(), len(running) - 1})
    return [slice(start, stop) for start, stop in pairwise(edges)]
