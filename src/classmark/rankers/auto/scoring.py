"""Scores candidate labels with the linear models."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.arrays.bundle import Bundle
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows, outputs
from classmark.index.index import Index
from classmark.kernels.evidence import score_labels
from classmark.rankers.auto.views import Extras, Kind, seen_through, stored_views
from classmark.rankers.auto.wording import Reading
from classmark.rankers.copies import NO_COPIES, copies_of
from classmark.runtime.arrays import Array, frozen


@dataclass(frozen=True)
class _Table:
    bundle: Bundle
    place: int
    #: -inf for the labels that this table does not speak for.
    biases: Array

    def score(self, vectors: Rows, given: Rows, cut: float) -> tuple[Array, Rows]:
        name, labels = f"weights.{self.place}", len(self.biases)
        terms = vectors.ids[vectors.ids < self.bundle.length(f"{name}.offsets") - 1]
        table = Rows.stored(self.bundle, name, labels, only=terms)
        scores = np.empty(len(given.ids), np.float32)
        offsets, ids, values = outputs(len(vectors), len(vectors) * labels * (cut < np.inf))
        only_given = cut == np.inf and labels > 4 * given.longest
        copies = copies_of(self.bundle, name, labels, len(vectors)) if only_given else NO_COPIES
        score_labels(
            *vectors.parts, *table.parts, *copies, self.biases, given.offsets, given.ids,
            float(cut), np.empty(labels, np.float32), scores, offsets, ids, values,
        )  # fmt: skip
        return scores, Rows(offsets, ids[: offsets[-1]], values[: offsets[-1]], labels)


class Margins:
    def __init__(self, index: Index, knowledge: Bundle, recent: Bundle | None = None) -> None:
        self._index, self._extras = index, Extras(index, index.learned_parts["auto.extras"])
        self._views = stored_views(index)
        self.kinds = [Kind(view["kind"][0]) for view in self._views]
        size = len(index.labels)
        is_recent = np.zeros(size, np.bool_)
        is_recent[[] if recent is None else recent["labels"]] = True
        self._tables = []
        for place in range(len(self._views)):
            trained = knowledge[f"biases.{place}"]
            biases = np.pad(trained, (0, size - len(trained)), constant_values=-1)
            tables = [_Table(knowledge, place, frozen(np.where(is_recent, -np.inf, biases)))]
            if recent is not None:
                biases = np.full(size, -np.inf, np.float32)
                biases[recent["labels"]] = recent[f"biases.{place}"]
                tables.append(_Table(recent, place, frozen(biases)))
            self._tables.append(tables)
        self.biases = np.max([table.biases for table in self._tables[0]], axis=0)

    @property
    def word_frequencies(self) -> Array:
        """In how many training documents each of the index's terms was."""
        return self._index.learned_parts["auto.frequencies"]["documents"][self._extras.first_word :]

    def score(
        self, reading: Reading, given: Rows, cut: float, more: int
    ) -> tuple[Rows, list[Array]]:
        """The given labels and up to `more` others that pass `cut`, with each view's margins."""
        counts = self._extras.counts(reading)
        margins: list[Array] = []
        for statistics, tables in zip(self._views, self._tables, strict=True):
            vectors = seen_through(self._index, statistics, counts)
            results = [table.score(vectors, given, np.inf if margins else cut) for table in tables]
            given = given.with_values(np.max([scores for scores, _ in results], axis=0))
            if not margins:
                others = Rows.beside([passed for _, passed in results])
                given = Rows.beside([given, top_k(others, more, self._index.labels.names)])
            margins.append(given.values)
        return given, margins
