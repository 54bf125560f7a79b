"""A segment: some documents' raw counts, labels and text. A change makes a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.lexicon import Lexicon, hash_table
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime.arrays import Array

#: Puts a bundle where it will live, such as on disk, and returns it as it is there.
Sink = Callable[[Bundle], Bundle]


def in_memory(bundle: Bundle) -> Bundle:
    return bundle


@dataclass(frozen=True)
class Records:
    """Analysed documents in columns, as they are on their way into a segment."""

    ids: Strings
    counts: Rows
    labels: Rows
    #: A hash of each document's content, by which duplicate texts are known.
    fingerprints: Array
    titles: Strings
    texts: Strings

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Array) -> Records:
        return Records(*(column.take(rows) for column in vars(self).values()))

    def slice(self, span: slice) -> Records:
        columns: list[Any] = list(vars(self).values())
        return Records(*(c.slice(span) if hasattr(c, "slice") else c[span] for c in columns))

    @classmethod
    def concatenate(cls, parts: Sequence[Records]) -> Records:
        return cls(
            Strings.concatenate([part.ids for part in parts]),
            Rows.concatenate([part.counts for part in parts]),
            Rows.concatenate([part.labels for part in parts]),
            np.concatenate([part.fingerprints for part in parts]),
            Strings.concatenate([part.titles for part in parts]),
            Strings.concatenate([part.texts for part in parts]),
        )


class Segment:
    def __init__(self, data: Bundle, text: Bundle, lists: Bundle | None = None) -> None:
        self.data, self.text = data, text
        #: The inverted lists, once built. They hold for one weighting only.
        self.lists = lists

    @classmethod
    def of(cls, records: Records, sink: Sink = in_memory) -> Segment:
        data = hash_table(records.ids) | {"fingerprints": records.fingerprints}
        data |= records.counts.arrays("counts") | records.labels.arrays("labels")
        data["widths"] = np.array([records.counts.width, records.labels.width])
        text = records.titles.arrays("titles") | records.texts.arrays("texts")
        return cls(sink(Bundle(data)), sink(Bundle(text)))

    def __len__(self) -> int:
        return self.data.length("fingerprints")

    @property
    def holds_text(self) -> bool:
        """False in an exported model, where every title and text reads as empty."""
        return "texts.data" in self.text

    @property
    def text_size(self) -> int:
        return self.text.length("titles.data") + self.text.length("texts.data")

    @property
    def ids(self) -> Strings:
        return Strings.stored(self.data, "keys")

    def find(self, ids: Strings) -> Array:
        return Lexicon([self.data]).find(ids)

    def counts(self, only: Array | None = None) -> Rows:
        return Rows.stored(self.data, "counts", self.data["widths"][0], only)

    def labels(self, only: Array | None = None) -> Rows:
        return Rows.stored(self.data, "labels", self.data["widths"][1], only)

    def strings(self, field: str, rows: Array) -> Strings:
        """Some documents' "titles" or "texts"."""
        if not self.holds_text:
            return Strings.blank(len(rows))
        offsets = self.text[f"{field}.offsets"]
        data = self.text.partly(f"{field}.data", offsets[:-1][rows], offsets[1:][rows])
        return Strings(data, offsets).take(rows)

    def records(self, with_text: bool = True) -> Records:
        titles = texts = Strings.blank(len(self))
        if with_text and self.holds_text:
            titles, texts = Strings.stored(self.text, "titles"), Strings.stored(self.text, "texts")
        fingerprints = self.data["fingerprints"]
        return Records(self.ids, self.counts(), self.labels(), fingerprints, titles, texts)
