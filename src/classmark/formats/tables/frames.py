"""Parquet files, and the tables of pandas, Polars and Arrow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from classmark.base.errors import InputError
from classmark.formats import limits
from classmark.formats.source import Source
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block, plain_size
from classmark.formats.tables.confined import Failed
from classmark.formats.tables.names import is_identifier

if TYPE_CHECKING:
    from classmark.formats.reading import Frame


def read_parquet(source: Source) -> Iterator[Block]:
    import pyarrow.parquet

    size = source.path.stat().st_size
    try:
        with pyarrow.parquet.ParquetFile(
            source.path, buffer_size=limits.MIB, pre_buffer=False
        ) as file:
            yield from _blocks(_batches(file, source, size))
    except (pa.ArrowException, OSError, UnicodeError, Failed) as error:
        raise source.error(
            None, f"this Parquet file cannot be read ({error}). Export it again."
        ) from None


def _batches(file: Any, source: Source, size: int) -> Iterator[pa.RecordBatch]:
    from classmark.formats.tables.parquet_size import safe_rows

    about = file.metadata
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    stated = max((group.total_byte_size / max(1, group.num_rows) for group in groups), default=1)
    rows = safe_rows(file, source, size, _rows_a_block(stated))
    done = unpacked = 0
    for batch in file.iter_batches(rows, use_threads=arrow.all_cores()):
        batch.validate(full=True)
        unpacked += (batch_size := _size(batch))
        limits.check_unpacked(source.name, size, unpacked)
        _check_rows(batch, batch_size, source, done + 1)
        source.advance(size * (done + len(batch)) // about.num_rows - size * done // about.num_rows)
        done += len(batch)
        yield batch


def _check_rows(batch: pa.RecordBatch, size: int, source: Source, line: int) -> None:
    if size <= limits.RECORD_BYTES:
        return
    if len(batch) == 1:
        raise limits.too_long(source.name, line)
    half = len(batch) // 2
    for start, part in (0, batch.slice(0, half)), (half, batch.slice(half)):
        _check_rows(part, _size(part), source, line + start)


def _size(batch: pa.RecordBatch) -> int:
    return sum(map(plain_size, batch.columns))


def _rows_a_block(row_bytes: float) -> int:
    return int(np.clip(limits.BLOCK_BYTES // max(1, row_bytes), 1, limits.BATCH_RECORDS))


def _blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    """A row's "line" is its number, from 1."""
    done = 0
    for batch in batches:
        step = _rows_a_block(_size(batch) / max(1, len(batch)) / 2)
        for start in range(0, len(batch), step):
            table = pa.Table.from_batches([batch.slice(start, step)])
            yield Block.of(table, done + 1 + np.arange(len(table)))
            done += len(table)


def read_frame(frame: Frame) -> Iterator[Block]:
    table = frame.table
    if hasattr(table, "iloc"):
        yield from _pandas_blocks(table)
        return
    try:
        yield from _blocks(pa.RecordBatchReader.from_stream(table))
    except pa.ArrowException as error:
        raise InputError(f"The table cannot be read: {error}") from None


def _pandas_blocks(table: Any) -> Iterator[Block]:
    """Column by column, since Arrow refuses a whole frame for one column of mixed types."""
    name = table.index.name
    if isinstance(name, str) and is_identifier(name) and name not in table.columns:
        table = table.reset_index()
    sample = table.iloc[:: max(1, len(table) // 50)]
    step = _rows_a_block(sample.memory_usage(deep=True).sum() / max(1, len(sample)))
    for start in range(0, len(table), step):
        rows = table.iloc[start : start + step]
        columns = [_pandas_column(column) for _, column in rows.items()]
        yield Block(list(map(str, table.columns)), columns, start + 1 + np.arange(len(rows)))


def _pandas_column(series: Any) -> arrow.Column:
    # Arrow would take a string among lists for a list of letters, and a set in any order.
    if series.dtype != object or {type(cell) for cell in series} in ({str}, {list}, {np.ndarray}):
        try:
            column = pa.array(series, from_pandas=True)
            return arrow.whole(column) if isinstance(column, pa.ChunkedArray) else column
        except (pa.ArrowException, UnicodeError, OverflowError):
            pass
    return list(series)
