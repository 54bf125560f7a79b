"""Keeps reading while the caller works on what was read before."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

from classmark.runtime.pool import thread_count

Item = TypeVar("Item")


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
