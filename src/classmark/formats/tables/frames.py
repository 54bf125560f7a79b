"""Parquet files, and the tables of pandas, Polars and Arrow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.base.errors import InputError
from classmark.formats import limits
from classmark.formats.source import Source
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block
from classmark.formats.tables.names import is_identifier

if TYPE_CHECKING:
    from classmark.formats.reading import Frame

_FIRST_ROWS = 256


def read_parquet(source: Source) -> Iterator[Block]:
    import pyarrow.parquet

    size = source.path.stat().st_size
    try:
        with pyarrow.parquet.ParquetFile(
            source.path, buffer_size=limits.MIB, pre_buffer=False
        ) as file:
            about = file.metadata
            unpacked = sum(
                about.row_group(at).total_byte_size for at in range(about.num_row_groups)
            )
            limits.check_unpacked(source.name, size, unpacked)
            yield from _blocks(_batches(file, source, size))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.error(
            None, f"this Parquet file cannot be read ({error}). Export it again."
        ) from None


def _batches(file: Any, source: Source, size: int) -> Iterator[pa.RecordBatch]:
    about = file.metadata
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    stated = max((group.total_byte_size / max(1, group.num_rows) for group in groups), default=1)
    repeated = _longest_repeated_row(file, source)
    if repeated > limits.RECORD_BYTES:
        raise limits.too_long(source.name, None)
    rows = min(_rows_a_block(stated), int(limits.RECORD_BYTES // max(1, repeated)))
    done = unpacked = 0
    for batch in file.iter_batches(rows, use_threads=arrow.all_cores()):
        batch.validate(full=True)
        unpacked += sum(map(_plain_size, batch.columns))
        limits.check_unpacked(source.name, size, unpacked)
        source.advance(size * (done + len(batch)) // about.num_rows - size * done // about.num_rows)
        done += len(batch)
        yield batch


def _longest_repeated_row(file: Any, source: Source) -> float:
    """Stated sizes count a dictionary's text once, though every row may repeat it."""
    import pyarrow.parquet

    about = file.metadata
    leaves = [about.schema.column(at) for at in range(about.num_columns)]
    texts = {at: leaf.path for at, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"}
    longest = 0.0
    with pyarrow.parquet.ParquetFile(
        source.path,
        metadata=about,
        read_dictionary=list(texts.values()),
        buffer_size=limits.MIB,
        pre_buffer=False,
    ) as coded:
        for number in range(about.num_row_groups):
            group, row = about.row_group(number), 0.0
            for at in texts:
                chunk = group.column(at)
                if chunk.has_dictionary_page and group.num_rows:
                    # A column's first rows come with its whole dictionary, unless they are empty.
                    starts = coded.reader.iter_batches(_FIRST_ROWS, [number], [at], False)
                    size = next(filter(None, (_longest_entry(b.column(0)) for b in starts)), 0)
                    row += size * max(1, chunk.num_values / group.num_rows)
            longest = max(longest, row)
    return longest


def _longest_entry(column: Any) -> int:
    while not pa.types.is_dictionary(column.type):
        if not column.type.num_fields:
            return 0
        column = column.field(0) if pa.types.is_struct(column.type) else column.values
    return pc.max(pc.binary_length(column.dictionary)).as_py() or 0


def _plain_size(column: Any) -> int:
    """A column's bytes once its dictionary's text is written out."""
    if pa.types.is_dictionary(column.type) and column.type.value_type in (pa.string(), arrow.TEXT):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    # Before PyArrow 24, `nbytes` fails on the string views that Polars gives.
    return int(column.get_total_buffer_size() if "_view" in str(column.type) else column.nbytes)


def _rows_a_block(row_bytes: float) -> int:
    return int(np.clip(limits.BLOCK_BYTES // max(1, row_bytes), 1, limits.BATCH_RECORDS))


def _blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    """A row's "line" is its number, from 1."""
    done = 0
    for batch in batches:
        step = _rows_a_block(sum(map(_plain_size, batch.columns)) / max(1, len(batch)) / 2)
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
