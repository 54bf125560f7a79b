"""A table's rows as counts of terms, so that segments, updates and storage treat them as text.

Numeric column i is term i, and its count is the cell, with NaN for a missing one. A category is
the term "column=value", with a count of one.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import xxhash

from classmark.analysis.document import Batch
from classmark.analysis.weighting import Weighting, document_frequencies
from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon, distinct
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.kernels.cells import gather_rows, join_rows, number_cells
from classmark.runtime.arrays import Array, frozen
from classmark.runtime.errors import InputError, SettingError, did_you_mean
from classmark.runtime.phrases import listed
from classmark.settings.parsing import by_name
from classmark.settings.settings import Settings

#: A row with more numbers than this is a vector, which nobody reads.
_READABLE_NUMBERS = 32
# Squared distances of larger numbers overflow.
_LARGEST = 1e18
# Two rows that differ in a category are then as far apart as the ends of a numeric range.
_CATEGORY_LENGTH = 0.5**0.5


def refuse_other_kind(batch: Batch, settings: Settings) -> None:
    """Raise an InputError if the batch holds text for a table's model, or the reverse."""
    has_text = len(batch.texts.used) or len(batch.titles.used)
    if settings.kind == "matrix":
        raise InputError("This model was made from a matrix, and takes only matrices.")
    if settings.kind == "table" and has_text and not batch.attributes:
        raise InputError(
            f"{batch.source} holds text, but this model is for a table. "
            f"Give it rows with the columns {listed(settings.columns)}."
        )
    has_fields = has_text or not batch.attributes.keys().isdisjoint(settings.fields)
    if settings.kind == "text" and batch.attributes and not has_fields:
        raise InputError(
            f"{batch.source} holds a table's columns ({listed(tuple(batch.attributes))}), but "
            "this model is for text. Name the column of text with --text-column."
        )


def _term(column: str) -> str:
    """Return a column's name without "=", so that a category's term splits at its first one."""
    return column.replace("=", "＝") or "unnamed"


def term_columns(settings: Settings, terms: Lexicon) -> Array:
    """Return each term's position in `settings.columns`."""
    places = {_term(name): place for place, name in enumerate(settings.columns)}
    return np.array([places.get(term.partition("=")[0], 0) for term in terms.strings()], np.int64)


def row_fingerprints(batch: Batch) -> Array:
    """Return a hash of each row's filled cells, whatever the order of the columns."""
    digest, hashes = xxhash.xxh3_64_intdigest, np.zeros(len(batch), np.uint64)
    for name, column in batch.attributes.items():
        if isinstance(column, Strings):
            cells = np.fromiter(map(digest, column.views()), np.uint64, len(column))
            filled = column.lengths > 0
        else:
            cells, filled = (column + np.float64(0)).view(np.uint64), ~np.isnan(column)
        cells ^= np.uint64(digest(name.encode(errors="replace")))
        for _ in range(2):
            cells ^= cells >> np.uint64(32)
            cells *= np.uint64(0xD6E8FEB86659FD93)
        hashes += (cells ^ cells >> np.uint64(32)) * filled
    return hashes


class Cells:
    """A batch's cells, in the model's columns. Other columns are left aside."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        self._batch, self._settings = batch, settings
        unnamed = "0" in settings.columns and "0" in batch.attributes
        if unnamed and len(batch.attributes) != len(settings.columns):
            raise InputError(
                f"The rows of {batch.source} have {len(batch.attributes)} values, "
                f"and the model's have {len(settings.columns)}."
            )
        by_column = np.empty((len(settings.numeric), len(batch)), np.float32)
        for place, name in enumerate(settings.numeric):
            by_column[place] = self._numbers(name)
        self.numbers = np.ascontiguousarray(by_column.T)
        #: The distinct terms of the categorical columns.
        self._terms: list[str] = []
        #: Those columns x rows: each cell's place among the terms, or -1.
        self._codes = np.full((len(settings.categorical), len(batch)), -1, np.int32)
        for name, codes in zip(settings.categorical, self._codes, strict=True):
            prefix = f"{_term(name)}="
            self._terms += [prefix + value for value in self._categories(name, codes)]

    def _column(self, name: str) -> Array | Strings:
        batch = self._batch
        if name in batch.attributes:
            return batch.attributes[name]
        if not batch.attributes:
            return np.full(len(batch), np.nan)
        # Unnamed cells go by position, where columns of one kind have kept their order.
        columns = self._settings.columns
        ordered = not (self._settings.numeric and self._settings.categorical)
        if ordered and list(batch.attributes) == list(map(str, range(len(columns)))):
            return batch.attributes[str(columns.index(name))]
        raise InputError(
            f"{batch.source} has no column '{name}'.{did_you_mean(name, batch.attributes)} "
            f"The model needs {listed(self._settings.columns)}; a cell may be empty."
        )

    def _numbers(self, name: str) -> Array:
        column = self._column(name)

        def refuse(row: int, problem: str) -> InputError:
            cell = str(column[row])[:40]
            message = f"'{cell}' in column '{name}' {problem}."
            return InputError.at(self._batch.source, self._batch.line(row), message)

        if isinstance(column, Strings):
            numbers = np.empty(len(column))
            for row, cell in enumerate(column):
                try:
                    numbers[row] = float(cell or "nan")
                except ValueError:
                    raise refuse(row, "is not a number. Mend it, or leave it empty") from None
        else:
            numbers = column
        if (huge := np.abs(numbers) > _LARGEST).any():
            raise refuse(int(huge.argmax()), f"is past the limit of {_LARGEST:.0e}")
        if self._settings.traits.is_bayes and (negative := numbers < 0).any():
            problem = f"is negative, and {self._settings.method} takes counts. Use knn"
            raise refuse(int(negative.argmax()), problem)
        return numbers + 0.0  # The sum turns -0.0 into 0.0.

    def _categories(self, name: str, codes: Array) -> list[str]:
        """Return the column's distinct values, and write each cell's term number to `codes`."""
        column, first = self._column(name), len(self._terms)
        if isinstance(column, Strings):
            filled = np.flatnonzero(column.lengths)
            values, numbers = distinct(column.take(filled))
            codes[filled] = numbers + first
            return list(values)
        cells, seen = frozen(column, np.float64), np.empty(len(column))
        slots = np.full(1 << (len(cells) * 3 // 2).bit_length(), -1, np.int32)
        count = number_cells(cells, cells.view(np.uint64), first, slots, codes, seen)
        return [repr(number + 0.0).removesuffix(".0") for number in seen[:count].tolist()]

    def count(self, lexicon: Lexicon, grow: bool = False) -> tuple[Lexicon, Rows]:
        """Return the lexicon, extended if `grow`, and (rows, terms) counts under it."""
        (rows, width), terms, parts = self.numbers.shape, Strings.of(self._terms), []
        if grow:
            lexicon, _ = lexicon.extended(Strings.of(map(_term, self._settings.numeric)))
        if width:
            ids = np.tile(np.arange(width, dtype=np.uint32), rows)
            parts.append(Rows(np.arange(rows + 1) * width, ids, self.numbers.ravel(), len(lexicon)))
        if len(self._codes):
            lexicon, numbers = lexicon.extended(terms) if grow else (lexicon, lexicon.find(terms))
            parts.append(_by_row(self._codes, numbers, len(lexicon)))
        return lexicon, Rows.beside(parts).with_width(len(lexicon))

    def texts(self) -> Strings:
        """Return each row as readable text, for explanations."""
        pieces, codes = self._terms, self._codes
        if 0 < self.numbers.shape[1] <= _READABLE_NUMBERS:
            named = zip(self._settings.numeric, self.numbers.T.tolist(), strict=True)
            slots = np.arange(self.numbers.size, dtype=np.int32).reshape(self.numbers.T.shape)
            codes = np.vstack([np.where(np.isnan(self.numbers.T), -1, slots + len(pieces)), codes])
            pieces = pieces + [f"{name}={x:.7g}" for name, cells in named for x in cells]
        rows, strings = _by_row(codes, np.arange(len(pieces)), len(pieces)), Strings.of(pieces)
        data = np.empty(rows.column_counts() @ (strings.lengths + len(", ")), np.uint8)
        offsets = np.zeros(len(rows) + 1, np.int64)
        join_rows(rows.offsets, rows.ids, strings.data, strings.offsets, data, offsets)
        return Strings(data[: offsets[-1]], offsets)


def _by_row(codes: Array, numbers: Array, width: int) -> Rows:
    """Return rows of `numbers[code]` from (columns, rows) codes. -1 gives no entry."""
    offsets, ids = np.zeros(codes.shape[1] + 1, np.int64), np.empty(codes.size + 1, np.uint32)
    gather_rows(frozen(codes, np.int32), frozen(np.append(numbers, -1), np.int64), offsets, ids)
    return Rows(offsets, ids[: offsets[-1]], None, width)


def numbers_in(counts: Rows, columns: int) -> Array:
    """Return the numeric cells, of shape (rows, columns). Every row has them all, in order."""
    every = len(counts.ids) == len(counts) * columns
    cells = counts.values if every else counts.values[counts.ids < columns]
    return cells.reshape(len(counts), columns)


def column_ranges(settings: Settings, parts: Sequence[Rows]) -> dict[str, Array]:
    """Return each numeric column's origin and span, and the value that fills a missing cell."""
    names = settings.numeric
    cells = np.concatenate([numbers_in(part, len(names)) for part in parts])
    filled = ~np.isnan(cells)
    fills = cells.sum(axis=0, dtype=np.float64, where=filled) / np.maximum(filled.sum(axis=0), 1)
    lows, spans = np.zeros(len(names)), np.ones(len(names))
    if settings.scale == "range":
        lows = np.nan_to_num(np.fmin.reduce(cells)).astype(np.float64)
        spans = np.nan_to_num(np.fmax.reduce(cells)) - lows
    for name, (low, high) in by_name(settings.ranges).items():
        if name not in names:
            raise SettingError(f"ranges: no numeric column is '{name}'.{did_you_mean(name, names)}")
        lows[names.index(name)], spans[names.index(name)] = low, high - low
    return {"lows": lows, "spans": spans, "fills": fills * (not settings.traits.is_bayes)}


class TableWeighting(Weighting):
    """Scales a table's cells. A constant column or an unknown category weighs nothing."""

    @classmethod
    def of(
        cls, settings: Settings, parts: Sequence[Rows], terms: Lexicon, ranges: Bundle,
        column_weights: Array | None,
    ) -> TableWeighting:  # fmt: skip
        """Fit on rows of cells. `column_weights` has a factor for each column."""
        spans, columns = ranges["spans"], term_columns(settings, terms)
        length = 1.0 if settings.traits.is_bayes else _CATEGORY_LENGTH
        scales = length * (document_frequencies(parts, len(terms)) > 0)
        scales[: len(spans)] = (spans > 0) / np.where(spans > 0, spans, 1)
        if column_weights is not None:
            scales *= column_weights[columns]
        arrays = {name: ranges[name] for name in ("lows", "fills")}
        arrays |= {"scales": scales, "columns": columns, "constants": np.array([0.0, 1.0, 1.0])}
        return cls(settings, Bundle(arrays))

    def blank(self, counts: Rows, queries: Rows) -> Array:
        if not self.settings.numeric:
            return np.asarray(queries.lengths == 0)
        numeric = counts.ids < len(self.settings.numeric)
        usable = ~np.isnan(counts.values) & (numeric | (self.scales[counts.ids] != 0))
        blank: Array = counts.where(usable).lengths == 0
        return blank

    def _weigh(self, counts: Rows, out: Array | None = None) -> Rows:
        lows, fills = self.statistics["lows"], self.statistics["fills"]
        values = np.empty(len(counts.ids), np.float32) if out is None else out
        if not len(lows):
            values[:] = self.scales.take(counts.ids)
            return counts.with_values(values)
        cells = numbers_in(counts, len(lows))
        if (missing := np.isnan(cells)).any():
            cells = np.where(missing, fills, cells)
        scaled = cells - lows
        scaled *= self.scales[: len(lows)]
        if self.settings.traits.by_presence:
            scaled = scaled > 0
        if scaled.size == len(values):
            values[:] = scaled.ravel()
        else:
            values[:] = self.scales[counts.ids]
            values[counts.ids < len(lows)] = scaled.ravel()
        return counts.with_values(values)
