"""Runs GIL-free kernels on threads, in chunks short enough for Ctrl-C to land between them.

The heavy steps of training go through `spread` and `in_turn`, which a cluster can take over.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, copy_context
from itertools import accumulate, pairwise
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from classmark.base.context import holding
from classmark.base.errors import SettingError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cluster(Protocol):
    """Other processes. They get `work` and the items by pickle, and may run an item twice."""

    #: How many items it works on at once.
    slots: int

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]: ...


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_scratch = threading.local()
_AS_IT_IS = nullcontext()

#: A plain pass over fewer array elements is done before threads have started.
WORTH_THREADS = 1 << 19


def thread_count() -> int:
    if limit := _limit.get():
        return limit
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def using_threads(threads: int | None) -> AbstractContextManager[None]:
    """Limit the work inside to `threads`. None keeps the limit in force: all cores at first."""
    if threads is None:
        return _AS_IT_IS
    if threads < 1:
        raise SettingError(f"threads must be 1 or more, not {threads}.")
    return holding(_limit, threads)


def using_cluster(cluster: Cluster) -> AbstractContextManager[None]:
    return holding(_cluster, cluster)


def on_cluster() -> bool:
    return _cluster.get() is not None


def parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` for each item, results in order. Work nested inside stays on its own thread."""
    if len(items) == 1:
        return [work(items[0])]
    return list(_on_threads(work, items, len(items)))


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `parallel`, but on the cluster if there is one, and holding few results at a time."""
    if (cluster := _cluster.get()) is not None:
        return cluster.map(work, items)
    return _on_threads(work, items, 4 * thread_count())


def in_turn(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """For work that uses all threads itself: one item at a time here, or many on the cluster."""
    cluster = _cluster.get()
    return map(work, items) if cluster is None else cluster.map(work, items)


def _on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], ahead: int
) -> Iterator[Result]:
    workers = min(thread_count(), len(items))
    if workers <= 1:
        yield from map(work, items)
        return

    def alone(item: Item) -> Result:
        _limit.set(1)
        _cluster.set(None)
        return work(item)

    # A pool for each call: one kept alive would be dead in a forked child.
    pool = ThreadPoolExecutor(workers)
    futures: deque[Future[Result]] = deque()
    try:
        for item in items:
            futures.append(pool.submit(copy_context().run, alone, item))
            if len(futures) > ahead:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def spans(count: int, most: int, least: int = 16) -> list[slice]:
    """Cut `count` items into slices of at most `most` that share evenly among the threads."""
    if count < least and count <= most:
        return [slice(0, count)]
    cluster = _cluster.get()
    threads = thread_count() if cluster is None else max(thread_count(), cluster.slots)
    pieces = max(1, -(-count // max(1, most)))
    if count >= least * threads:
        pieces = -(-pieces // threads) * threads
    return _even(count, pieces)


def turns(count: int, most: int) -> list[slice]:
    """Slices for `in_turn`: as few as can be here, and enough to go round on a cluster."""
    if on_cluster():
        return spans(count, most)
    return [slice(start, min(start + most, count)) for start in range(0, count, most)]


def spans_by_cost(running: NDArray[Any], most: int) -> list[slice]:
    """Slices that cost about `most` at most. `running` is the cumulative cost, one more long."""
    total = running.item(-1) - running.item(0)
    if total < most // 64:
        return [slice(0, len(running) - 1)]
    return _at_costs(running, spans(total, most))


def steps_by_cost(running: NDArray[Any], most: int) -> list[slice]:
    """As `spans_by_cost`, for one thread to take in turn."""
    total = running.item(-1) - running.item(0)
    if total <= most:
        return [slice(0, len(running) - 1)]
    return _at_costs(running, _even(total, -(-total // most)))


def shares(size: int) -> list[slice]:
    """One slice for each thread, for a plain pass over so many array elements."""
    if size < WORTH_THREADS:
        return [slice(0, size)]
    return _even(size, min(thread_count(), 2 * size // WORTH_THREADS))


def shares_by_cost(running: NDArray[Any]) -> list[slice]:
    """As `shares`, of rows with these offsets."""
    if (total := running.item(-1) - running.item(0)) < WORTH_THREADS:
        return [slice(0, len(running) - 1)]
    return _at_costs(running, shares(total))


def _even(count: int, pieces: int) -> list[slice]:
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def _at_costs(running: NDArray[Any], costs: list[slice]) -> list[slice]:
    if len(costs) == 1:
        return [slice(0, len(running) - 1)]
    starts = np.searchsorted(running, [running[0] + cost.start for cost in costs])
    edges = sorted({0, *starts.tolist(), len(running) - 1})
    return [slice(start, stop) for start, stop in pairwise(edges)]


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """`np.concatenate` for arrays of one type, with large ones copied on all threads."""
    starts = list(accumulate(map(len, arrays), initial=0))
    if len(cuts := shares(starts[-1] * (arrays[0].size // (len(arrays[0]) or 1) or 1))) == 1:
        return np.concatenate(arrays)
    whole = np.empty((starts[-1], *arrays[0].shape[1:]), arrays[0].dtype)

    def copy(share: slice) -> None:
        for start, array in zip(starts, arrays, strict=False):
            own = array[max(share.start - start, 0) : max(share.stop - start, 0)]
            whole[max(start, share.start) :][: len(own)] = own

    parallel(copy, _even(len(whole), len(cuts)))
    return whole


def zeros(size: int, dtype: type[np.generic]) -> NDArray[Any]:
    """This thread's zeroed array of a type, for one kernel call that zeroes it again."""
    held: NDArray[Any] | None = getattr(_scratch, dtype.__name__, None)
    if held is None or len(held) < size:
        held = np.zeros(size + size // 8, dtype)
        setattr(_scratch, dtype.__name__, held)
    return held[:size]
