"""Gathers records that Python parsed into batches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from classmark.formats import limits
from classmark.values.document import Batch, Document

#: A document and the line on which it starts.
Record = tuple[Document, int]


def batch_of(records: Sequence[Record], source: str) -> Batch:
    lines = np.array([line for _, line in records], np.int64)
    return replace(Batch.of([document for document, _ in records]), source=source, lines=lines)


def batched(records: Iterable[Record], source: str) -> Iterator[Batch]:
    held, size = [], 0
    for record in records:
        held.append(record)
        size += len(record[0].text) + len(record[0].title)
        if size >= limits.BLOCK_BYTES or len(held) >= limits.BATCH_RECORDS:
            yield batch_of(held, source)
            held, size = [], 0
    if held:
        yield batch_of(held, source)
