"""Runs the pool's distributed maps on a Dask client, which schedules and retries them."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from classmark.cluster.shared import Payload, SharedFolder
from classmark.runtime import VERSION, pool, progress, spill
from classmark.runtime.errors import ClassmarkError, SettingError

#: How long a scheduler has to answer.
CONNECT_SECONDS = 10
# Enough that no worker waits behind a slow task, and few enough that results do not pile up.
_TASKS_A_SLOT = 6


@lru_cache(maxsize=1)
def _opened(work: Payload) -> Any:
    """Unpickle a step's function once on each worker, for all of that step's tasks."""
    spill.release()
    return work.open()


def _forget() -> None:
    _opened.cache_clear()


def _run(work: Payload, item: Payload, folder: SharedFolder | None) -> Payload | ClassmarkError:
    """Run one task. It changes none of its inputs, so running it again is harmless."""
    try:
        if folder is not None:
            folder.check()
        with pool.using_threads(1):
            return Payload.of(_opened(work)(item.open()), folder)
    except ClassmarkError as error:  # Returned, or Dask would log it as a crash.
        return error


def _itself(value: Payload) -> Payload:
    return value


class Workers:
    """A `pool.Cluster` on Dask. With no folder, whole values go through Dask."""

    def __init__(self, client: Any, folder: SharedFolder | None) -> None:
        self._client, self.folder = client, folder
        self.slots = max(1, sum(client.nthreads().values()))
        #: Tasks whose results have not been taken.
        self.waiting: set[Any] = set()

    def map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        payload = Payload.of(work, self.folder)
        # A task and not a scatter, so that Dask can make it again if the workers that have it die.
        shared = self._client.submit(_itself, payload, pure=False)
        tasks: deque[tuple[Any, Payload]] = deque()
        for item in items:
            argument = Payload.of(item, self.folder)
            task = self._client.submit(_run, shared, argument, self.folder, pure=False)
            self.waiting.add(task)
            tasks.append((task, argument))
            while tasks and (len(tasks) > _TASKS_A_SLOT * self.slots or tasks[0][0].done()):
                yield self._result(*tasks.popleft())
        while tasks:
            yield self._result(*tasks.popleft())
        payload.discard()

    def _result(self, task: Any, argument: Payload) -> Any:
        result = task.result()
        self.waiting.discard(task)
        task.release()
        argument.discard()
        if isinstance(result, ClassmarkError):
            raise result
        return result.take()


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """Yield the Dask client, or open one for an address and close it at the end."""
    if not find_spec("distributed"):
        raise ClassmarkError("A cluster needs Dask. Install it: pip install 'classmark[cluster]'")
    from distributed import Client

    if isinstance(client, Client):
        yield client
        return
    if not isinstance(client, str) or not client.strip():
        raise SettingError(f"A cluster is a Dask client or a scheduler's address, not {client!r}.")
    log = logging.getLogger("distributed")
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # What matters arrives as an exception.
        try:
            opened = Client(client, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClassmarkError(
                f"No Dask scheduler answers at {client}. Give the address that 'dask scheduler' "
                "prints, such as tcp://127.0.0.1:8786."
            ) from error
        stack.callback(opened.close)
        yield opened


@contextmanager
def working(client: Any, folder: SharedFolder | None = None) -> Iterator[Workers]:
    """Yield the workers of a client or an address, and turn Dask's failures into messages."""
    with connected(client) as dask:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            _check(dask)
            workers = Workers(dask, folder)
            try:
                yield workers
            finally:
                if dask.status == "running":
                    with suppress(OSError):
                        dask.cancel(list(workers.waiting))
                        dask.run(_forget, on_error="ignore")
        except KilledWorker as error:
            raise ClassmarkError(
                "Workers kept dying on one task, most likely for lack of memory. "
                "Start them with a higher --memory-limit, or with fewer threads."
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise ClassmarkError(
                "The Dask scheduler stopped or cancelled the job. Any model on disk is as it was."
            ) from error


def _check(client: Any) -> None:
    if not client.nthreads():
        progress.note("Waiting for a Dask worker to join.")
        client.wait_for_workers(1)
    # A lambda travels as code, so that it runs even where classmark is missing.
    versions = client.run(lambda: __import__("classmark").__version__, on_error="return")
    for address, version in versions.items():
        # An OSError is from a worker that has just gone, which Dask deals with.
        if version != VERSION and not isinstance(version, OSError):
            raise ClassmarkError(
                f"The worker at {address} lacks classmark {VERSION} ({version}). "
                "Install the same version on the scheduler and on every worker."
            )
