"""Where training runs: here or on a cluster, within a memory budget."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from classmark.index.segment import Sink, in_memory
from classmark.runtime import spill
from classmark.runtime.errors import SettingError
from classmark.store.folder import Writer


def cluster_jobs() -> Any:
    """The front that drives Dask. By name, as a plug-in: no other part of a model needs it."""
    return import_module("classmark.cluster.jobs")


@contextmanager
def workplace(
    documents: Any, writer: Writer | None, budget: int, client: Any
) -> Iterator[tuple[Any, Sink]]:
    """The documents and the sink for a training that runs inside, here or on a cluster."""
    if writer is None and client is not None:
        raise SettingError("Training on a cluster needs output=, a folder that the workers share.")
    with spill.using(budget, None if writer is None else writer.path):
        if client is None:
            yield documents, in_memory if writer is None else writer.put
        else:
            with cluster_jobs().training(client, writer, documents) as shared:
                yield shared
