"""A document as users write it, and a batch of them in columns, as the engine reads it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from classmark.analysis.fields import stored_columns
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array, offsets_of

Cell = float | str | None


@dataclass(frozen=True, slots=True)
class Document:
    """A text with any fields beside it in `attributes`, or a table row there, and its labels."""

    text: str = ""
    labels: tuple[str, ...] = ()
    id: str | None = None
    title: str = ""
    attributes: Mapping[str, Cell] = field(default_factory=dict)
    #: Says of a document with no labels that none applies, and not that nobody has judged it.
    negative: bool = False
    #: The vocabulary's id for each label's name, where the source gives both, as PubMed does.
    label_ids: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(slots=True)
class Batch:
    """Documents in columns. An absent id, title or text is the empty string."""

    ids: Strings
    titles: Strings
    texts: Strings
    #: Document i has `labels[label_offsets[i]:label_offsets[i + 1]]`.
    labels: Strings
    label_offsets: Array
    #: A table's feature columns: float64 with NaN for missing, or Strings with "" for missing.
    attributes: Mapping[str, Array | Strings] = field(default_factory=dict)
    #: For messages: the file, and each record's line in it (0 where a format has no lines).
    source: str = "the input"
    lines: Array | None = None
    #: Ids that the source withdraws, as PubMed's DeleteCitation does.
    deleted: tuple[str, ...] = ()
    #: True for each record to which no label applies. None stands for all false.
    negative: Array | None = None
    #: Beside each of `labels`, its id in the source, or "". None if the source gives no ids.
    label_ids: Strings | None = None

    @classmethod
    def of(cls, documents: Sequence[Document]) -> Batch:
        names = dict.fromkeys(name for document in documents for name in document.attributes)
        negative = [document.negative for document in documents]
        label_ids = (d.label_ids.get(label, "") for d in documents for label in d.labels)
        return cls(
            Strings.of(document.id or "" for document in documents),
            Strings.of(document.title for document in documents),
            Strings.of(document.text for document in documents),
            Strings.of(label for document in documents for label in document.labels),
            offsets_of([len(document.labels) for document in documents]),
            {name: _column([d.attributes.get(name) for d in documents]) for name in names},
            negative=np.array(negative) if any(negative) else None,
            label_ids=Strings.of(label_ids) if any(d.label_ids for d in documents) else None,
        )

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Document]:
        labels, label_ids = list(self.labels), list(self.label_ids or ())
        columns = {name: _cells(column) for name, column in self.attributes.items()}
        spans = pairwise(self.label_offsets.tolist())
        rows = zip(self.texts, spans, self.ids, self.titles, strict=True)
        for row, (text, (start, stop), identifier, title) in enumerate(rows):
            attributes = {name: cells[row] for name, cells in columns.items()}
            negative = self.negative is not None and bool(self.negative[row])
            names = tuple(labels[start:stop])
            ids = dict(zip(names, label_ids[start:stop], strict=False))
            yield Document(text, names, identifier or None, title, attributes, negative, ids)

    @property
    def fields(self) -> dict[str, Strings]:
        """The columns that a model stores as text, by name."""
        return {"title": self.titles, "text": self.texts} | stored_columns(self.attributes)

    @property
    def label_counts(self) -> Array:
        return np.diff(self.label_offsets)

    @property
    def judged(self) -> Array:
        """True for each record that has labels, or is known to have none."""
        labelled: Array = self.label_counts > 0
        return labelled if self.negative is None else labelled | self.negative

    def take(self, rows: Array) -> Batch:
        from classmark.kernels.ragged import take_ranges  # Here, so that readers need no Numba.

        labels, offsets = take_ranges(np.arange(len(self.labels)), self.label_offsets, rows)
        ids, titles, texts = (strings.take(rows) for strings in (self.ids, self.titles, self.texts))
        attributes = {name: column.take(rows) for name, column in self.attributes.items()}
        lines = None if self.lines is None else self.lines[rows]
        negative = None if self.negative is None else self.negative[rows]
        return Batch(
            ids, titles, texts, self.labels.take(labels), offsets, attributes, self.source, lines,
            negative=negative, label_ids=self.label_ids and self.label_ids.take(labels),
        )  # fmt: skip

    def line(self, row: int) -> int | None:
        return None if self.lines is None else int(self.lines[row])


def _column(cells: list[Cell]) -> Array | Strings:
    if any(isinstance(cell, str) for cell in cells):
        return Strings.of("" if cell is None else str(cell) for cell in cells)
    return np.array(cells, np.float64)


def _cells(column: Array | Strings) -> Sequence[Cell]:
    if isinstance(column, Strings):
        return [cell or None for cell in column]
    return [None if np.isnan(cell) else cell for cell in column.tolist()]
