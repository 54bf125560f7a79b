"""Parallel maps over threads, in chunks short enough for Ctrl-C to land between them.

Training's heavy steps use `map_distributed` and `map_sequential`, which a cluster can take over.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar, copy_context
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from classmark.runtime.errors import SettingError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Cluster(Protocol):
    """Runs work in other processes, which get it by pickle and may run an item twice."""

    #: How many items it works on at once.
    slots: int

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]: ...


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_checkpoint: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)
_scratch = threading.local()
_AS_IT_IS = nullcontext()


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


def using_checkpoint(checkpoint: Callable[[], None]) -> AbstractContextManager[None]:
    """Call `checkpoint` before each item of work inside. It may wait, or raise to stop the work."""
    return holding(_checkpoint, checkpoint)


def using_cluster(cluster: Cluster) -> AbstractContextManager[None]:
    return holding(_cluster, cluster)


def on_cluster() -> bool:
    return _cluster.get() is not None


def parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `work` of each item, in order. Work nested inside stays on its own thread."""
    if len(items) == 1:
        _checkpoint.get()()
        return [work(items[0])]
    return list(in_order(work, items, len(items)))


def map_distributed(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `work` of each item in order, from the cluster if there is one, or from threads."""
    if (cluster := _cluster.get()) is not None:
        return cluster.map(work, items)
    return in_order(work, items, 4)


def map_sequential(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map work that uses all threads itself: one item at a time here, or many on the cluster."""
    cluster = _cluster.get()
    return map(work, items) if cluster is None else cluster.map(work, items)


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2
) -> Generator[Result]:
    """Yield `work` of each item in order, with at most `ahead` items in hand for each thread."""
    threads, checkpoint = thread_count(), _checkpoint.get()
    if threads == 1 or (isinstance(items, Sized) and len(items) < 2):
        for item in items:
            checkpoint()
            yield work(item)
        return

    def run_single_threaded(item: Item) -> Result:
        _limit.set(1)
        _cluster.set(None)
        checkpoint()
        return work(item)

    # A pool for each call: one kept alive would be dead in a forked child.
    pool = ThreadPoolExecutor(threads)
    futures: deque[Future[Result]] = deque()
    try:
        for item in items:
            futures.append(pool.submit(copy_context().run, run_single_threaded, item))
            if len(futures) > ahead * threads:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def workers() -> int:
    """Return how many items `map_distributed` works on at once."""
    cluster = _cluster.get()
    return thread_count() if cluster is None else max(thread_count(), cluster.slots)


def zeros(size: int, dtype: type[np.generic]) -> NDArray[Any]:
    """Return this thread's zeroed array of a type, for one kernel call that zeroes it again."""
    scratch: NDArray[Any] | None = getattr(_scratch, dtype.__name__, None)
    if scratch is None or len(scratch) < size:
        scratch = np.zeros(size + size // 8, dtype)
        setattr(_scratch, dtype.__name__, scratch)
    return scratch[:size]


class holding:
    """Sets a context variable inside a `with` block, and restores it afterwards."""

    __slots__ = ("_token", "_value", "_variable")

    def __init__(self, variable: ContextVar[Any], value: Any) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        self._variable.reset(self._token)
