"""The training documents behind a label: those that carry it and are most like the text."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.index.snapshot import Index
from classmark.model.hits import _snippets as snippets
from classmark.model.results import Example
from classmark.values.ranking import Ranking, best
from classmark.values.rows import Rows

EXAMPLES = 3
_NEIGHBOURS = 200
_SCANNED_AT_ONCE = 20_000


def supporters(index: Index, query: Rows, labels: Array) -> list[Ranking]:
    """For one query, each label's most similar documents, as one row."""
    near = index.searcher.search(query, min(_NEIGHBOURS, len(index)))
    carried = index.labels_of(near.ids)
    owners, found = carried.row_of_entries(), []
    for label in labels.tolist():
        own = owners[carried.ids == label][:EXAMPLES]
        # A full list of neighbours may have stopped short of the label's documents.
        if len(near.ids) == _NEIGHBOURS and len(own) < min(EXAMPLES, index.label_counts[label]):
            found.append(_scan(index, query, label))
        else:
            found.append(Rows([0, len(own)], near.ids[own], near.values[own], len(index)))
    return found


def _scan(index: Index, query: Rows, label: int) -> Ranking:
    rows = index.label_rows
    documents = np.searchsorted(rows.offsets, np.flatnonzero(rows.ids == label), "right") - 1
    parts = np.array_split(documents, len(documents) // _SCANNED_AT_ONCE + 1)
    scores = np.concatenate([overlaps(index, query, part).row_sums() for part in parts])
    scored = Rows([0, len(documents)], documents, scores, len(index))
    return best(scored, EXAMPLES, index.ids, above=0)


def overlaps(index: Index, query: Rows, documents: Array) -> Rows:
    """Each term's part in each document's similarity to the query."""
    rows = index.searcher.rows(documents)
    weights = np.zeros(max(rows.width, query.width), np.float32)
    weights[query.ids] = query.values
    return rows.with_values(rows.values * weights[rows.ids])


def examples(index: Index, query: Rows, found: list[Ranking]) -> list[list[Example]]:
    """`supporters` as people read them. A document that backs several labels is read once."""
    documents = np.unique(np.concatenate([ranking.ids for ranking in found]))
    if not len(documents):
        return [[] for _ in found]
    passages = snippets(index, list(index.strings("texts", documents)), query)
    columns = index.ids.take(documents), index.strings("titles", documents), passages
    shown = dict(zip(documents.tolist(), zip(*columns, strict=True), strict=True))
    return [
        [
            Example(*shown[document], round(similarity, 6))
            for document, similarity in zip(own.ids.tolist(), own.values.tolist(), strict=True)
        ]
        for own in found
    ]
