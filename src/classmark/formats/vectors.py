"""Dense vectors as batches, whole: a cell at a time would take longer than the search."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from classmark.analysis.document import Batch
from classmark.formats.corpus import as_batches
from classmark.runtime.arrays import Array

_CELLS_A_BATCH = 1 << 19


def with_vectors(documents: Any) -> Any:
    """Batches for (1-D array, labels) pairs. Anything else stays as it is."""
    if isinstance(documents, Iterator):
        first = list(islice(documents, 1))
        documents = chain(first, documents)
    else:
        first = list(documents[:1]) if isinstance(documents, list | tuple) else []
    if first and _is_pair(first[0]):
        return _pairs(iter(documents), first[0][0].shape)
    return documents


def _is_vector(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.ndim == 1
        and value.dtype.kind in "fiu"
        and value.size > 0
    )


def _is_pair(item: Any) -> bool:
    return type(item) is tuple and len(item) == 2 and _is_vector(item[0])


def _columns(block: Array) -> dict[str, Array]:
    columns = np.array(block.T, np.float64, order="C")
    return {str(place): column for place, column in enumerate(columns)}


def _pairs(items: Iterator[Any], shape: tuple[int, ...]) -> Iterator[Batch]:
    while group := list(islice(items, min(1 + _CELLS_A_BATCH // shape[0], 8192))):
        if not all(_is_pair(item) and item[0].shape == shape for item in group):
            yield from as_batches(group)
            continue
        block, done = np.array([vector for vector, _ in group]), 0
        labels = [cell.item() if isinstance(cell, np.generic) else cell for _, cell in group]
        for labelled in as_batches([("", cell) for cell in labels]):
            own = slice(done, done := done + len(labelled))
            yield replace(labelled, attributes=_columns(block[own]))
