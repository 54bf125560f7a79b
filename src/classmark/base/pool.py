"""Runs GIL-free kernels on threads, in chunks short enough for Ctrl-C to land between them."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from classmark.base.errors import SettingError

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)
_scratch = threading.local()


def thread_count() -> int:
    if limit := _limit.get():
        return limit
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Limit the work inside to `threads`. None keeps the limit in force: all cores at first."""
    if threads is not None and threads < 1:
        raise SettingError(f"threads must be 1 or more, not {threads}.")
    token = _limit.set(threads or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` for each item, results in order. Work nested inside stays on its own thread."""
    workers = min(thread_count(), len(items))
    if workers <= 1:
        return [work(item) for item in items]

    def alone(item: Item) -> Result:
        _limit.set(1)
        return work(item)

    # A pool for each call: one kept alive would be dead in a forked child.
    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(copy_context().run, alone, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def spans(count: int, most: int, least: int = 16) -> list[slice]:
    """Cut `count` items into slices of at most `most` that share evenly among the threads."""
    threads = thread_count()
    pieces = max(1, -(-count // max(1, most)))
    if count >= least * threads:
        pieces = -(-pieces // threads) * threads
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def spans_by_cost(running: NDArray[Any], most: int) -> list[slice]:
    """Slices that cost about `most` at most. `running` is the cumulative cost, one more long."""
    total = int(running[-1] - running[0])
    if total < most // 64:
        return [slice(0, len(running) - 1)]
    shares = [running[0] + share.start for share in spans(total, most)]
    edges = np.unique([0, *np.searchsorted(running, shares), len(running) - 1]).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


def zeros(size: int, dtype: type[np.generic]) -> NDArray[Any]:
    """This thread's zeroed array of a type, for one kernel call that zeroes it again."""
    held: NDArray[Any] | None = getattr(_scratch, dtype.__name__, None)
    if held is None or len(held) < size:
        held = np.zeros(size + size // 8, dtype)
        setattr(_scratch, dtype.__name__, held)
    return held[:size]
