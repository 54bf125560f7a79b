"""A model's stored documents, as they were given."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from classmark.analysis.document import Cell, Document
from classmark.analysis.fields import cells_of
from classmark.analysis.table import term_columns
from classmark.index.index import Index
from classmark.prediction.scope import label_numbers
from classmark.runtime.arrays import Array

_AT_ONCE = 2048


def stored_documents(index: Index, label: str | None = None) -> Iterator[Document]:
    numbers = np.arange(len(index))
    if label is not None:
        rows = index.label_rows
        numbers = rows.row_of_entries()[rows.ids == label_numbers(index.labels, [label])[0]]
    return documents_at(index, numbers, by_identifier=True)


def documents_at(index: Index, numbers: Array, by_identifier: bool = False) -> Iterator[Document]:
    """Yield documents whose labels are identifiers, or else names that read back the same."""
    spell = index.labels.identifiers.take if by_identifier else index.labels.spellings
    for start in range(0, len(numbers), _AT_ONCE):
        chunk = numbers[start : start + _AT_ONCE]
        carried, ids = index.labels_of(chunk), index.ids.take(chunk)
        spelled = spell(carried.ids).decoded()
        lists = [tuple(spelled[a:b]) for a, b in pairwise(carried.offsets.tolist())]
        if index.settings.kind == "table":
            for names, identifier, cells in zip(lists, ids, _cells(index, chunk), strict=True):
                yield Document(labels=names, id=identifier, attributes=cells, negative=not names)
        else:
            stored = index.fields(chunk)
            for row, (names, identifier) in enumerate(zip(lists, ids, strict=True)):
                negative = not (names or index.settings.search_only)
                text, title = stored["text"][row], stored["title"][row]
                yield Document(text, names, identifier, title, cells_of(stored, row), negative)


def _cells(index: Index, documents: Array) -> Iterator[dict[str, Cell]]:
    """A table's rows, from their counts."""
    settings, counts = index.settings, index.counts(documents)
    places, terms = term_columns(settings, index.terms), index.terms.strings()
    for row in range(len(counts)):
        cells: dict[str, Cell] = dict.fromkeys(settings.columns)
        for term, value in zip(*counts.row(row), strict=True):
            column = settings.columns[places[term]]
            if term >= len(settings.numeric):
                cells[column] = terms[term].partition("=")[2]
            elif not np.isnan(value):
                cells[column] = float(str(value))  # The shortest decimal of a float32.
        yield cells
