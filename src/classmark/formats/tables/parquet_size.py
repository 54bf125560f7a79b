"""Finds how many rows of a Parquet file are safe to unpack at a time.

A file states its sizes as encoded. A run, a dictionary's entry or a prefix shared with the value
before is stored once, however many values repeat it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from classmark.formats import limits
from classmark.formats.source import Source
from classmark.formats.tables.confined import Exhausted, confined
from classmark.formats.tables.parquet_trial import largest_batch

_FIRST_ROWS = 256
#: The least that a value takes unpacked, even if it is missing. INT32 also stores single bytes.
_WIDTHS = {"BOOLEAN": 1, "INT32": 1, "FLOAT": 4, "BYTE_ARRAY": 4}
#: What the reader adds to a value, at most, to place it in its list.
_LEVEL_BYTES = 8


def safe_rows(file: Any, source: Source, size: int, rows: int) -> int:
    """At most `rows`. Refuses a file that is seen to unpack past the limits."""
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
        return _tried_rows(source, size, list(uneven), rows)
    return rows


def _shares_prefixes(chunk: Any) -> bool:
    return "DELTA_BYTE_ARRAY" in chunk.encodings


def _tried_rows(source: Source, size: int, columns: list[int], rows: int) -> int:
    tried, allowed = min(rows, _FIRST_ROWS), limits.unpacked_bytes(size)
    try:
        largest, total = confined(
            largest_batch,
            source.path,
            columns,
            tried,
            allowed,
            memory=limits.PARSER_BYTES + 20 * size,
            seconds=limits.seconds_for(allowed),
        )
    except Exhausted:
        raise source.error(
            None,
            "a few rows of this file unpack past the limit of memory for a file of its size. "
            "Shorten them, or export the table as JSONL.",
        ) from None
    limits.check_unpacked(source.name, size, total)
    return min(rows, tried * max(1, limits.RECORD_BYTES // max(1, largest)))


def _longest_entries(about: Any, leaves: list[Any], source: Source) -> Iterator[list[int]]:
    """For each row group, the longest text in each column's dictionary."""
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
