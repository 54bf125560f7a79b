"""Keeps reading while the caller works on what was read before."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

from classmark.base.pool import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


def one_ahead(items: Generator[Item]) -> Iterator[Item]:
    """The items, each made on a second thread while the one before is in use."""
    try:
        # The first can take minutes, and only on this thread can Ctrl-C stop it.
        yield from islice(items, 1)
        if thread_count() == 1:
            yield from items
            return
        context = copy_context()

        def following() -> list[Item]:
            return next(([item] for item in items), [])

        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(context.run, following)
            while made := coming.result():
                coming = pool.submit(context.run, following)
                yield made.pop()
    finally:
        items.close()


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result]:
    """`map` on all cores, holding only a few items for each."""
    threads = thread_count()
    if threads == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    coming: deque[Future[Result]] = deque()
    try:
        for item in items:
            coming.append(pool.submit(work, item))
            if len(coming) > 2 * threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
