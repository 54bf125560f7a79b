"""The training documents behind a label: those that carry it and are most like the one in hand."""

from __future__ import annotations

import numpy as np

from classmark.analysis.document import Batch
from classmark.analysis.table import term_columns
from classmark.arrays.ranking import Ranking, top_k
from classmark.arrays.rows import Rows
from classmark.explain.results import Example
from classmark.index.index import Index
from classmark.index.spaces import scanner
from classmark.runtime.arrays import Array
from classmark.search.retrieval import searchable
from classmark.search.snippets import snippets_of

EXAMPLES = 3
_NEIGHBOURS = 200
_SCANNED_AT_ONCE = 20_000


class Neighbourhood:
    """One document among the stored ones. For kNN, similarity is that by which they vote."""

    def __init__(self, index: Index, single: Batch) -> None:
        self.is_text = index.settings.kind == "text"
        self.index = index = searchable(index) if self.is_text else index
        by_lists = self.is_text and not index.settings.traits.votes
        self._space = index.searcher if by_lists or not index.holds_text else index.space
        self._similarity = "dot" if by_lists else index.settings.similarity
        self._counts = index.features(single).counts
        self.query = index.weighting.queries(self._counts)

    def supporters(self, labels: Array) -> list[Ranking]:
        """For each label, one row of its most similar documents."""
        index = self.index
        if not index.holds_text:
            return [Rows.empty(1, len(index))] * len(labels)
        near = self._space.search(self.query, min(_NEIGHBOURS, len(index)))
        carried = index.labels_of(near.ids)
        owners, supporters = carried.row_of_entries(), []
        for label in labels.tolist():
            own = owners[carried.ids == label][:EXAMPLES]
            ranking = Rows([0, len(own)], near.ids[own], near.values[own], len(index))
            # A full list of neighbours may have stopped short of the label's documents.
            if len(near.ids) == _NEIGHBOURS and len(own) < min(EXAMPLES, index.label_counts[label]):
                ranking = self._scan(label)
            if self._similarity == "euclidean":
                ranking = ranking.with_values(1 / (1 - ranking.values))
            supporters.append(ranking.where(ranking.values > 0))
        return supporters

    def _scan(self, label: int) -> Ranking:
        index, rows, supporters = self.index, self.index.label_rows, []
        documents = np.searchsorted(rows.offsets, np.flatnonzero(rows.ids == label), "right") - 1
        for part in np.array_split(documents, len(documents) // _SCANNED_AT_ONCE + 1):
            own = scanner(self._space.rows(part), index.ids.take(part), self._similarity)
            near = own.search(self.query, EXAMPLES)
            supporters.append(Rows(near.offsets, part[near.ids], near.values, len(index)))
        return top_k(Rows.beside(supporters), EXAMPLES, index.ids)

    def shared_terms(self, documents: Array) -> Array:
        """Each term's mean part in the dot products with some documents."""
        parts: Array = self._vectors(documents).column_sums() * self.query.column_sums()
        return parts / len(documents)

    def shared_columns(self, documents: Array) -> dict[str, float]:
        """How well some rows agree with each cell, from 0 to 1."""
        index, own = self.index, self.index.weighting.documents(self._counts)
        theirs = self._vectors(documents).to_scipy()[:, own.ids].toarray()
        numeric = own.ids < len(index.settings.numeric)
        agreement = np.where(numeric, 1 / (1 + np.abs(theirs - own.values)), theirs != 0).mean(0)
        agreement *= index.weighting.scales[own.ids] != 0
        places = term_columns(index.settings, index.terms)[own.ids].tolist()
        names = (index.settings.columns[place] for place in places)
        return dict(zip(names, agreement.tolist(), strict=True))

    def _vectors(self, documents: Array) -> Rows:
        return self.index.weighting.documents(self.index.counts(documents))

    def examples(self, supporters: list[Ranking]) -> list[list[Example]]:
        """`supporters` as people read them. A document that backs several labels is read once."""
        index, documents = self.index, np.unique(np.concatenate([own.ids for own in supporters]))
        if not len(documents):
            return [[] for _ in supporters]
        texts = list(index.strings("text", documents))
        passages = snippets_of(index, texts, self.query) if self.is_text else texts
        columns = index.ids.take(documents), index.strings("title", documents), passages
        shown = dict(zip(documents.tolist(), zip(*columns, strict=True), strict=True))
        return [
            [
                Example(*shown[document], round(similarity, 6))
                for document, similarity in zip(own.ids.tolist(), own.values.tolist(), strict=True)
            ]
            for own in supporters
        ]
