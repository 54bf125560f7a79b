"""Converts between Arrow's arrays and ours, through buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas where it is installed, which alone takes
longer than a whole `predict`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from classmark.arrays.strings import Strings
from classmark.formats.cells import cell_text
from classmark.runtime.arrays import Array
from classmark.runtime.pool import thread_count

Column = Any
TEXT = pa.large_string()
_BYTES = (pa.string(), TEXT, pa.binary(), pa.large_binary())


@dataclass(frozen=True, slots=True)
class Block:
    """Rows of a table. A column is an Arrow array, or a list where its cells are of mixed types."""

    names: list[str]
    columns: list[Column]
    lines: Array
    #: Lines above the header, and the separator of a delimited file.
    skipped: int = 0
    delimiter: str = ""
    #: For a column of class numbers, the name of each number.
    codebooks: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pa.Table, lines: Array) -> Block:
        codebooks = _codebooks(table.schema)
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        return cls(table.column_names, list(map(whole, table.columns)), lines, codebooks=codebooks)

    def rows(self, wanted: Array) -> Block:
        places = integers(np.flatnonzero(wanted))
        columns = [
            list(compress(c, wanted)) if isinstance(c, list) else c.take(places)
            for c in self.columns
        ]
        return replace(self, columns=columns, lines=self.lines[wanted])

    def column(self, name: str) -> Column:
        return self.columns[self.names.index(name)]


def _codebooks(schema: pa.Schema) -> dict[str, list[str]]:
    """Return the class names that Hugging Face's datasets store beside a table, by column."""
    codebooks = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        for name, feature in features.items():
            item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(item.get("names"), list):
                codebooks[name] = list(map(str, item["names"]))
    return codebooks


def all_cores() -> bool:
    """Return whether Arrow may use its pool, which it has only one of, for all cores."""
    return bool(1 < pa.cpu_count() <= thread_count())


def whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_text(column: Column) -> bool:
    return not isinstance(column, list) and str(column.type) in (
        "string",
        "large_string",
        "string_view",
    )


def is_list(column: Column) -> bool:
    return not isinstance(column, list) and "list" in str(column.type).partition("<")[0]


def plain_size(column: pa.Array) -> int:
    """Return a column's bytes once all that it shares is written out, at least one a value."""
    if pa.types.is_struct(column.type):
        return sum(map(plain_size, column.flatten()))
    if isinstance(column, pa.ExtensionArray):
        return plain_size(column.storage)
    if isinstance(column, pa.MapArray):
        entry = pa.struct([column.type.key_field, column.type.item_field])
        return plain_size(column.cast(pa.list_(entry)))
    if is_list(column):
        return 4 * len(column) + plain_size(column.flatten())
    if pa.types.is_dictionary(column.type) and column.type.value_type in _BYTES:
        lengths = pc.binary_length(column.dictionary).take(column.indices)
        return len(column) + int(pc.sum(lengths).as_py() or 0)
    if column.type in (pa.string_view(), pa.binary_view()) and len(column):
        # A view is four numbers, of which the first is its length.
        views = np.frombuffer(column.buffers()[1], np.int32, 4 * len(column), 16 * column.offset)
        return len(column) + int(views[::4].sum(dtype=np.int64))
    # Before PyArrow 24, `nbytes` fails on the string views that Polars gives.
    size = column.get_total_buffer_size() if "_view" in str(column.type) else column.nbytes
    return max(len(column), int(size))


def values_of(column: Column) -> list[Any]:
    if is_text(column):
        return list(to_strings(column))
    return column if isinstance(column, list) else _python_values(column)


def _python_values(column: pa.Array) -> list[Any]:
    """Return a column's cells. Times that Python cannot hold, as with nanoseconds, become text."""
    with suppress(pa.ArrowException, ValueError, OverflowError):
        exact = column.cast(_with_times(column.type, None)) if "[ns" in str(column.type) else column
        return list(exact.to_pylist())
    return list(column.cast(_with_times(column.type, TEXT)).to_pylist())


def _with_times(kind: pa.DataType, leaf: pa.DataType | None) -> pa.DataType:
    """Return a type with `leaf` in place of each time within it, or else microseconds."""
    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(_with_times(part.type, leaf)) for part in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_times(kind.key_type, leaf), _with_times(kind.item_type, leaf))
    if "list" in str(kind).partition("<")[0]:
        return pa.large_list(_with_times(kind.value_type, leaf))
    if leaf is not None:
        return leaf if pa.types.is_temporal(kind) else kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.type_for_alias(str(kind).replace("[ns", "[us")) if "[ns" in str(kind) else kind


def to_arrow(strings: Strings) -> pa.Array:
    buffers = [None, pa.py_buffer(strings.offsets), pa.py_buffer(strings.data)]
    return pa.Array.from_buffers(TEXT, len(strings), buffers)


def text_array(strings: Iterable[str]) -> pa.Array:
    return to_arrow(Strings.of(strings))


def integers(values: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(values, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])


def floats(values: Array) -> pa.Array:
    return pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(values)])


def to_numpy(array: pa.Array, dtype: type[np.generic], missing: float = 0) -> Array:
    if len(array) == array.null_count:
        return np.full(len(array), missing, dtype)
    array = array.cast(pa.from_numpy_dtype(dtype), safe=False)
    values = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]
    if array.null_count:
        return np.where(to_numpy(array.is_valid(), np.uint8), values, dtype(missing))
    return values


def to_strings(column: Column) -> Strings:
    """Return any column as text, with "" for a missing cell."""
    if isinstance(column, list):
        return Strings.of(map(cell_text, column))
    if len(column) == column.null_count:
        return Strings.blank(len(column))
    if pa.types.is_dictionary(column.type):
        return to_strings(to_arrow(to_strings(column.dictionary)).take(column.indices))
    kind = column.type
    if pa.types.is_float32(kind):
        return to_strings(list(to_numpy(column, np.float32, np.nan)))
    if not (
        is_text(column) or pa.types.is_integer(kind) or "binary" in str(kind).partition("<")[0]
    ):
        return to_strings(_python_values(column))
    column = column.cast(TEXT)
    if column.null_count:
        column = column.fill_null(text_array([""])[0])
    _, offsets, data = column.buffers()
    stop = column.offset + len(column) + 1
    return Strings(
        np.frombuffer(data or b"", np.uint8),
        np.frombuffer(offsets, np.int64, stop)[column.offset :],
    )


def take(strings: Strings, rows: Array) -> Strings:
    return to_strings(to_arrow(strings).take(integers(rows)))


def distinct(strings: Strings) -> tuple[Strings, Array]:
    """Return the different strings in order of appearance, and each string's place in them."""
    encoded = to_arrow(strings).dictionary_encode()
    return to_strings(encoded.dictionary), to_numpy(encoded.indices, np.int64)
