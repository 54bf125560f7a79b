"""Reads Parquet files, and the tables of pandas, Polars and Arrow.

A Parquet file states its sizes as encoded. A run, a dictionary's entry or a shared prefix is stored
once, however many values repeat it, so the unpacked size is bounded before any rows are read.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from classmark.formats import limits
from classmark.formats.processes import LimitExceeded, WorkerFailed, run_limited
from classmark.formats.source import Source
from classmark.formats.tables import arrow
from classmark.formats.tables.arrow import Block, plain_size
from classmark.formats.tables.names import is_identifier
from classmark.runtime.errors import InputError

if TYPE_CHECKING:
    from classmark.formats.reading import Frame


def read_parquet(source: Source) -> Iterator[Block]:
    size = source.path.stat().st_size
    try:
        with pyarrow.parquet.ParquetFile(
            source.path, buffer_size=limits.MIB, pre_buffer=False
        ) as file:
            yield from _blocks(_batches(file, source, size))
    except (pa.ArrowException, OSError, UnicodeError, WorkerFailed) as error:
        raise source.error(
            None, f"this Parquet file cannot be read ({error}). Export it again."
        ) from None


def _batches(file: Any, source: Source, size: int) -> Iterator[pa.RecordBatch]:
    about = file.metadata
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    stated = max((group.total_byte_size / max(1, group.num_rows) for group in groups), default=1)
    rows = _safe_rows(file, source, size, _rows_a_block(stated))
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
    """Yield blocks of a few megabytes, in which a row's "line" is its number from 1."""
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
    """Yield blocks converted by column, since Arrow refuses a frame for one mixed column."""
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


_FIRST_ROWS = 256
#: The least that a value takes unpacked, even if it is missing. INT32 also stores single bytes.
_WIDTHS = {"BOOLEAN": 1, "INT32": 1, "FLOAT": 4, "BYTE_ARRAY": 4}
#: What the reader adds to a value, at most, to place it in its list.
_LEVEL_BYTES = 8


def _safe_rows(file: Any, source: Source, size: int, rows: int) -> int:
    """Return how many of `rows` are safe to unpack at a time, or refuse the file."""
    about = file.metadata
    leaves = [about.schema.column(at) for at in range(about.num_columns)]
    limits.check_cells(source.name, 0, 1, len(leaves))
    widths = [_WIDTHS.get(leaf.physical_type) or max(0, leaf.length) or 8 for leaf in leaves]
    nested = {at for at, leaf in enumerate(leaves) if leaf.max_repetition_level}
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    for number in range(len(groups)):
        # Reading no rows raises an error for damage on which `group.column` aborts the process.
        next(file.reader.iter_batches(0, [number], None, False), None)
    least = sum(g.column(at).num_values * width for g in groups for at, width in enumerate(widths))
    limits.check_unpacked(source.name, size, max(least, sum(g.total_byte_size for g in groups)))

    longest_row = 1.0
    # The most that a column could come to, where a few of its rows might hold nearly all of it.
    uneven: dict[int, int] = {}
    for group, entries in zip(groups, _longest_entries(about, leaves, source), strict=True):
        row = 0
        for at, (width, entry) in enumerate(zip(widths, entries, strict=True)):
            chunk = group.column(at)
            row += chunk.num_values * (width + entry)
            if _shares_prefixes(chunk):
                entry = chunk.total_uncompressed_size
            if at in nested or _shares_prefixes(chunk):
                uneven[at] = uneven.get(at, 0) + chunk.num_values * (width + entry + _LEVEL_BYTES)
        longest_row = max(longest_row, row / max(1, group.num_rows))
    if longest_row > limits.RECORD_BYTES:
        raise limits.too_long(source.name, None)
    rows = min(rows, int(limits.RECORD_BYTES // longest_row))
    if sum(uneven.values()) > limits.unpacked_bytes(size):
        return _measured_rows(source, size, list(uneven), rows)
    return rows


def _shares_prefixes(chunk: Any) -> bool:
    return "DELTA_BYTE_ARRAY" in chunk.encodings


def _measured_rows(source: Source, size: int, columns: list[int], rows: int) -> int:
    tried, allowed = min(rows, _FIRST_ROWS), limits.unpacked_bytes(size)
    try:
        largest, total = run_limited(
            _largest_batch,
            source.path,
            columns,
            tried,
            allowed,
            memory=limits.PARSER_BYTES + 20 * size,
            seconds=limits.seconds_for(allowed),
        )
    except LimitExceeded:
        raise source.error(
            None,
            "a few rows of this file unpack past the limit of memory for a file of its size. "
            "Shorten them, or export the table as JSONL.",
        ) from None
    limits.check_unpacked(source.name, size, total)
    return min(rows, tried * max(1, limits.RECORD_BYTES // max(1, largest)))


def _longest_entries(about: Any, leaves: list[Any], source: Source) -> Iterator[list[int]]:
    """Yield for each row group the length of the longest text in each column's dictionary."""
    allowed = limits.unpacked_bytes(source.path.stat().st_size)
    texts = {at: leaf.path for at, leaf in enumerate(leaves) if leaf.physical_type == "BYTE_ARRAY"}
    with pyarrow.parquet.ParquetFile(
        source.path,
        metadata=about,
        read_dictionary=list(texts.values()),
        buffer_size=limits.MIB,
        pre_buffer=False,
    ) as coded:
        for number in range(about.num_row_groups):
            group, entries = about.row_group(number), [0] * len(leaves)
            for at in texts:
                chunk = group.column(at)
                if not chunk.has_dictionary_page or _shares_prefixes(chunk) or not group.num_rows:
                    continue
                if chunk.num_values * _LEVEL_BYTES > allowed and leaves[at].max_repetition_level:
                    continue  # Too many to look at here. The trial will.
                # A column's first rows come with its whole dictionary, unless they are empty.
                starts = coded.reader.iter_batches(_FIRST_ROWS, [number], [at], False)
                entries[at] = next(filter(None, (_longest_entry(b.column(0)) for b in starts)), 0)
            yield entries


def _longest_entry(column: Any) -> int:
    while not pa.types.is_dictionary(column.type):
        if not column.type.num_fields:
            return 0
        column = column.field(0) if pa.types.is_struct(column.type) else column.values
    return pc.max(pc.binary_length(column.dictionary)).as_py() or 0


def _largest_batch(path: Path, columns: list[int], rows: int, allowed: int) -> tuple[int, int]:
    """Return the bytes of the largest batch of `rows`, and of all until they pass `allowed`."""
    largest = total = 0
    with pyarrow.parquet.ParquetFile(path, buffer_size=limits.MIB, pre_buffer=False) as file:
        for batch in file.reader.iter_batches(rows, range(file.num_row_groups), columns, False):
            batch.validate(full=True)
            size = sum(map(plain_size, batch.columns))
            largest, total = max(largest, size), total + size
            if total > allowed:
                break
    return largest, total
