"""Search by an encoder's vectors beside the words, with the same relevance feedback."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from classmark.analysis.encoder import quantized
from classmark.arrays.ranking import Ranking, top_k
from classmark.arrays.rows import Rows
from classmark.index.embeddings import cosines_at, nearest_documents, unit, vector_sums, vectors_of
from classmark.index.index import Index
from classmark.runtime.arrays import Array
from classmark.search.feedback import Feedback
from classmark.search.results import SearchResult

#: The words and the vectors each bring at least so many documents to be scored by both.
DEPTH = 200
_DENSE_SHARE = 0.5


def dense_queries(index: Index, queries: Sequence[str | SearchResult]) -> Array:
    """Return unit vectors for texts, and the refined ones of earlier results."""
    assert index.encoder is not None
    vectors = unit(index.encoder.encode([q if isinstance(q, str) else "" for q in queries]))
    for row, query in enumerate(queries):
        if isinstance(query, SearchResult):
            vectors[row] = query.dense_query(index.encoder)
    return vectors


def dense_refined(
    index: Index, queries: Array, positives: Rows, negatives: Rows, feedback: Feedback
) -> Array:
    """Apply one round of Rocchio's formula."""
    weights = np.array([feedback.alpha, feedback.beta, -feedback.gamma])
    alpha, beta, gamma = weights / (np.abs(weights).max() or 1)
    good, bad = (
        vector_sums(index, rows) / np.maximum(rows.lengths, 1)[:, None]
        for rows in (positives, negatives)
    )
    return unit(alpha * queries + beta * good + gamma * bad)


def fused(index: Index, by_words: Ranking, queries: Array, limit: int) -> Ranking:
    """Rank by the mean of the words' score and the cosine, which counts as 0 if it is negative."""
    queries = quantized(queries)
    hits = Rows.beside([by_words, nearest_documents(index, queries, max(limit, DEPTH))]).merged()
    documents, places = np.unique(hits.ids, return_inverse=True)
    listed = Rows(hits.offsets, places, None, len(documents))
    cosines = np.maximum(cosines_at(queries, vectors_of(index, documents), listed), 0)
    scores = (1 - _DENSE_SHARE) * by_words.at(hits) + _DENSE_SHARE * cosines
    return top_k(hits.with_values(scores), limit, index.ids)
