"""Turns the documents that Python users hold in memory into batches."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, compress
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from classmark.analysis.document import Batch, Cell, Document
from classmark.analysis.fields import SEPARATOR
from classmark.arrays.strings import Strings
from classmark.formats import limits
from classmark.formats.cells import LabelVectors, cell_text, clean_label, clean_labels, label_texts
from classmark.formats.options import ReadOptions, SourceSummary
from classmark.formats.tables.names import is_known
from classmark.runtime.arrays import offsets_of
from classmark.runtime.errors import InputError
from classmark.runtime.phrases import counted

if TYPE_CHECKING:
    from classmark.formats.tables.attributes import Attribute

_SOURCE = "the input"
_OVERHEAD = 80
_SEQUENCES = (tuple, list, np.ndarray)
_FIELDS = attrgetter("id", "title", "text", "labels")
_FORMS = "a string, a Document, a (text, labels) pair, an (attributes, labels) pair or a dict"


def is_frame(value: Any) -> bool:
    """Return whether a value is a pandas, Polars or Arrow table, without importing them."""
    return _is_frame_type(type(value))  # type: ignore[arg-type]


@lru_cache
def _is_frame_type(kind: type) -> bool:
    names = {base.__name__ for base in kind.__mro__}
    return "LazyFrame" in names or (
        hasattr(kind, "__arrow_c_stream__") and not names & {"Series", "ChunkedArray"}
    )


def batches_of(documents: Any, options: ReadOptions) -> Iterator[Batch]:
    return _ObjectReader(options).batches(
        documents if type(documents) is list else _items(documents)
    )


class _NoLabel(tuple[str, ...]):
    """The labels of a pair to which none applies."""


def labelled(documents: Any, labels: Any) -> list[tuple[Any, Any]]:
    """Return (document, labels) pairs for scikit-learn's two arguments, `X` and `y`.

    `labels` has a label or a list of labels for each document, or is a (documents, labels) matrix
    of 0 and 1. A data frame's columns name its labels, and any other matrix numbers them.
    """
    items, cells = _samples(documents), _label_cells(labels)
    if len(items) != len(cells):
        counts = f"{counted(len(items), 'document')} and labels for {len(cells):,}"
        raise InputError(f"There are {counts}. Give a label, or a list of them, for each document.")
    cells = [_NoLabel() if isinstance(c, (*_SEQUENCES, set)) and not len(c) else c for c in cells]
    return list(zip(items, cells, strict=True))


def _samples(documents: Any) -> list[Any]:
    if hasattr(documents, "tocsr"):
        raise InputError("Give the texts themselves. For a sparse matrix, use classmark.sklearn.")
    if isinstance(documents, np.ndarray) and documents.dtype.kind in "OU" and documents.ndim == 2:
        documents = documents[:, 0] if documents.shape[1] == 1 else documents
    return list(_items(documents))


def _label_cells(labels: Any) -> list[Any]:
    names = None
    if is_frame(labels):
        names = list(getattr(labels, "column_names", None) or labels.columns)
        labels = np.column_stack([np.asarray(labels[name]) for name in names])
    if hasattr(labels, "tocsr"):
        rows = labels.tolil()
        return [
            [str(n) for n, flag in zip(*row, strict=True) if flag]
            for row in zip(rows.rows, rows.data, strict=True)
        ]
    if isinstance(labels, str | bytes | Mapping) or not isinstance(labels, Iterable):
        raise InputError(
            f"The labels cannot be {type(labels).__name__}. Give one for each document."
        )
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        if labels.shape[1] == 1:
            labels = labels[:, 0]
        elif np.isin(labels, (0, 1)).all():
            names = list(map(str, names or range(labels.shape[1])))
            return [list(compress(names, row)) for row in labels.tolist()]
    # Arrow, Polars and NumPy each have their own name for this.
    methods = (getattr(labels, name, None) for name in ("to_pylist", "to_list", "tolist"))
    return list(next(filter(None, methods), lambda: labels)())


def _items(documents: Any) -> Iterable[Any]:
    if isinstance(documents, str | Document | Mapping):
        return [documents]
    if hasattr(documents, "to_pylist"):
        documents = documents.to_pylist()
    if isinstance(documents, bytes) or not isinstance(documents, Iterable):
        raise InputError(
            f"Documents cannot be {type(documents).__name__}. Pass a corpus from classmark.read, "
            f"a table, or a list in which each item is {_FORMS}."
        )
    return documents


def _groups(items: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield lists of some megabytes, so that a generator of long texts is never held whole."""
    most = 2 * limits.BLOCK_BYTES
    if (
        type(items) is list
        and set(map(type, items)) == {str}
        and _OVERHEAD * len(items) + sum(map(len, items)) <= most
    ):
        yield items
        return
    group, size = [], 0
    for item in items:
        group.append(item)
        text = item[0] if type(item) is tuple and item else item
        if type(text) is not str:
            text = text.get("text") if isinstance(text, dict) else getattr(text, "text", None)
        size += _OVERHEAD + (len(text) if type(text) is str else 400)
        if size > most or isinstance(item, Batch):
            yield group
            group, size = [], 0
    if group:
        yield group


class _ObjectReader:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._seen = 0
        self._attributes: dict[str, Attribute] = {}
        self._dicts: Any = None
        self._clean: set[str] = set()
        self._vectors = LabelVectors()

    def batches(self, items: Iterable[Any]) -> Iterator[Batch]:
        for group in _groups(items):
            ready = [group.pop()] if isinstance(group[-1], Batch) else []
            if group:
                yield self._with_vectors(group) or self._with_negatives(group)
            yield from ready
            self._seen += len(group)

    def _with_vectors(self, items: list[Any]) -> Batch | None:
        """Return the batch of pairs whose labels are vectors of 0 and 1, or None for any others."""
        if self._vectors.width == 0 or self._options.ignore_labels:
            return None
        if not all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
            return None
        cells = [cell for _, cell in items]
        first = next((c[0] for c in cells if isinstance(c, _SEQUENCES) and len(c)), None)
        if not isinstance(first, numbers.Number | np.bool_):
            return None
        try:
            vectors = self._vectors.decode(list(map(label_texts, cells)))
        except ValueError as error:
            raise InputError(f"Document {self._seen + self._vectors.row + 1}: {error}") from None
        if vectors is None:
            return None
        pairs = [(item[0], labels) for item, labels in zip(items, vectors[0], strict=True)]
        return replace(self._batch(pairs), negative=vectors[1])

    def _with_negatives(self, items: list[Any]) -> Batch:
        batch = self._batch(items)
        if type(items[0]) is tuple and not batch.label_counts.all():
            marked = [type(item) is tuple and _NoLabel in map(type, item) for item in items]
            return replace(batch, negative=np.array(marked)) if any(marked) else batch
        return batch

    def _batch(self, items: list[Any]) -> Batch:
        kinds, blank = set(map(type, items)), Strings.blank(len(items))
        if kinds == {str}:
            return Batch(blank, blank, Strings.of(items), Strings.blank(0), blank.offsets)
        if (
            kinds <= {tuple, list}
            and set(map(len, items)) == {2}
            and not self._options.feature_columns
        ):
            texts, labels = zip(*items, strict=True)
            if set(map(type, texts)) == {str}:
                return Batch(blank, blank, Strings.of(texts), *self._label_lists(labels))
        if kinds == {Document} and not any(
            d.attributes or d.negative or d.label_ids for d in items
        ):
            ids, titles, texts, labels = zip(*map(_FIELDS, items), strict=True)
            if set(map(type, titles + texts)) == {str}:
                named, labelled = Strings.of(map(cell_text, ids)), self._label_lists(labels)
                return Batch(named, Strings.of(titles), Strings.of(texts), *labelled)
        if all(issubclass(kind, Mapping) for kind in kinds):
            return self._table(items, self._seen)
        return Batch.of([self._document(item, at) for at, item in enumerate(items, self._seen)])

    def _label_lists(self, cells: Sequence[Any]) -> tuple[Strings, Any]:
        if self._options.ignore_labels:
            return Strings.blank(0), np.zeros(len(cells) + 1, np.int64)
        kinds = set(map(type, cells))
        if kinds == {str} or kinds == {int}:
            known = {cell: self._labels(cell, 0) for cell in set(cells)}
            lists = [known[cell] for cell in cells]
        elif kinds <= {list, tuple} and self._are_clean(cells):
            lists = list(cells)
        else:
            lists = [self._labels(cell, at) for at, cell in enumerate(cells, self._seen)]
        return Strings.of(chain.from_iterable(lists)), offsets_of(list(map(len, lists)))

    def _are_clean(self, lists: Sequence[Any]) -> bool:
        try:
            names = set(chain.from_iterable(lists)) - self._clean
        except TypeError:
            return False
        if not all(type(name) is str and name and name == clean_label(name) for name in names):
            return False
        self._clean |= names
        return sum(map(len, map(set, lists))) == sum(map(len, lists))

    def _labels(self, cell: Any, at: int) -> tuple[str, ...]:
        try:
            return () if self._options.ignore_labels else clean_labels(label_texts(cell))
        except ValueError as error:
            raise InputError(f"Document {at + 1}: {error}") from None

    def _table(self, records: list[Mapping[Any, Any]], first: int) -> Batch:
        """Return dicts as a table's rows. With none of the usual keys they are attributes."""
        from classmark.formats.tables.convert import Converter
        from classmark.formats.tables.json_records import ColumnBuilder

        if self._dicts is None:
            options = self._options
            if options.label_separator is None:
                options = replace(options, label_separator="")
            usual = any(is_known(str(name), options) for record in records for name in record)
            cells = (cell for record in records for cell in record.values())
            if not usual and not any(
                isinstance(cell, str) and cell.count(" ") > 2 for cell in cells
            ):
                options = replace(options, tables=True)
            self._dicts = (
                ColumnBuilder(_SOURCE),
                Converter(options, SourceSummary(_SOURCE, "dicts"), self._attributes),
            )
        keys, converter = self._dicts
        block = keys.block(records, range(first + 1, first + 1 + len(records)))
        batch: Batch = converter.batch(converter.accepted(block))
        return batch

    def _document(self, item: Any, at: int) -> Document:
        if isinstance(item, Document):
            if not isinstance(item.text, str) or not isinstance(item.title, str):
                raise InputError(f"Document {at + 1}: its text and title must be strings.")
            clean, cells = self._labels(item.labels, at), item.attributes
            if not {*map(type, cells.values())} <= {str, float, type(None)}:
                cells = {name: as_cell(value) for name, value in cells.items()}
            return replace(item, labels=clean, id=cell_text(item.id) or None, attributes=cells)
        if isinstance(item, Mapping):
            # A record that its annotator rejected has no labels.
            return next(iter(self._table([item], at)), Document())
        content, labels = item, None
        row = isinstance(item, tuple | list | np.ndarray)
        if row and len(item) == 2 and not self._is_row(item):
            content, labels = item
        clean = self._labels(labels, at)
        if isinstance(content, str):
            return Document(content, clean)
        if isinstance(content, Document):
            return replace(self._document(content, at), labels=clean)
        if isinstance(content, Mapping):
            if any(str(name).lower() in ("text", "title") for name in content):
                return replace(self._document(content, at), labels=clean)
            return Document(
                labels=clean, attributes={str(k): as_cell(v) for k, v in content.items()}
            )
        if isinstance(content, tuple | list | np.ndarray) and (
            content is not item or self._is_row(item)
        ):
            names = self._options.feature_columns or tuple(map(str, range(len(content))))
            if len(names) != len(content):
                raise InputError(
                    f"Document {at + 1} has {len(content)} values for {len(names)} columns."
                )
            return Document(
                labels=clean, attributes=dict(zip(names, map(as_cell, content), strict=True))
            )
        if not isinstance(content, Iterable) and not cell_text(content):
            return Document("", clean)  # None or NaN, as a data frame holds a missing text.
        raise InputError(f"Document {at + 1} is {repr(item)[:60]}. Each must be {_FORMS}.")

    def _is_row(self, item: Any) -> bool:
        """Return whether a sequence is attributes alone, and not a pair with labels."""
        if not len(item) or any(
            isinstance(cell, Iterable) and not isinstance(cell, str) for cell in item
        ):
            return False
        if self._options.feature_columns or self._options.tables:
            return True
        if len(item) == 2:
            return isinstance(item[0], numbers.Number) and cell_text(item[0]) != ""
        return not any(isinstance(cell, str) and cell.count(" ") > 2 for cell in item)


def as_cell(value: Any) -> Cell:
    """Return any value as a number, a string or None. A list becomes its items in one string."""
    if isinstance(value, (*_SEQUENCES, set)):
        return SEPARATOR.join(map(cell_text, value)) or None
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return None if value != value else float(value)
    return clean_label(cell_text(value)) or None
