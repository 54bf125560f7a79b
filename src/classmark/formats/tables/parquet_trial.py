"""Unpacks columns whose size a Parquet file does not state. This runs in a confined process."""

from __future__ import annotations

from pathlib import Path

import pyarrow.parquet

from classmark.formats import limits
from classmark.formats.tables.arrow import plain_size


def largest_batch(path: Path, columns: list[int], rows: int, allowed: int) -> tuple[int, int]:
    """The bytes of the largest batch of `rows`, and of all, counted until they pass `allowed`."""
    largest = total = 0
    with pyarrow.parquet.ParquetFile(path, buffer_size=limits.MIB, pre_buffer=False) as file:
        for batch in file.reader.iter_batches(rows, range(file.num_row_groups), columns, False):
            batch.validate(full=True)
            size = sum(map(plain_size, batch.columns))
            largest, total = max(largest, size), total + size
            if total > allowed:
                break
    return largest, total
