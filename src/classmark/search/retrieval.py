"""Ranked retrieval over the stored documents, with Rocchio's relevance feedback."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from classmark.analysis.analyzer import Terms
from classmark.arrays.ranking import Ranking, head, score_at, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.segment import in_memory
from classmark.runtime import pool
from classmark.runtime.arrays import Array, offsets_of
from classmark.runtime.errors import InputError, ModelError
from classmark.search import hybrid
from classmark.search.feedback import Feedback
from classmark.search.results import SearchBatch
from classmark.search.results import SearchResult as SearchResult
from classmark.settings.parsing import amount
from classmark.settings.settings import Settings

#: A text, or an earlier result, whose refined query and judgments carry over.
Query = str | SearchResult
Ids = str | int | Iterable[str | int]

_DEFAULT_FEEDBACK = Feedback()
_reweighted: WeakKeyDictionary[Index, Index] = WeakKeyDictionary()


def search_all(
    index: Index, queries: Sequence[Query], limit: int = 10,
    relevant: Sequence[Ids] | None = None, irrelevant: Sequence[Ids] | None = None,
    pseudo: int = 0, *, rounds: int = 1, exclude_judged: bool = False, threads: int | None = None,
    **settings: Any,
) -> list[SearchResult]:  # fmt: skip
    """Return a result for each query. Judgments are a list of ids for each query."""
    if index.settings.kind != "text":
        raise ModelError(f"Search is for text, and this model is of a {index.settings.kind}.")
    if not index.holds_text:
        raise ModelError("This model is an export, which holds no documents to search.")
    feedback = Feedback.of(settings) if settings else _DEFAULT_FEEDBACK
    rounds = amount("rounds", rounds, least=1)
    size = len(index)
    limit, pseudo = min(amount("limit", limit, least=1), size), min(amount("pseudo", pseudo), size)
    if not len(queries):
        return []
    empty = Rows.empty(len(queries), size)
    positives, negatives = _documents(index, relevant, empty), _documents(index, irrelevant, empty)
    if len(negatives.ids) and len(both := positives.ids[negatives.contains(positives)]):
        raise InputError(f"'{index.ids[both[0]]}' is marked both relevant and irrelevant.")
    texts = _texts(queries)
    before = empty if texts is queries else _judged_before(index, queries)
    judged = empty if positives is negatives is before else _union(positives, negatives, before)
    with pool.using_threads(threads):
        index = searchable(index)
        starts = vectors = _vectors(index, queries, texts)
        sources, dense = positives, hybrid.dense_queries(index, queries) if index.encoder else None
        for _ in range(rounds if pseudo or len(positives.ids) or len(negatives.ids) else 0):
            feedback_set = (
                _union(positives, _ranked(index, vectors, dense, pseudo, negatives))
                if pseudo
                else positives
            )
            vectors = _refined(index, vectors, feedback_set, negatives, feedback)
            if dense is not None:
                dense = hybrid.dense_refined(index, dense, feedback_set, negatives, feedback)
            sources = _union(sources, feedback_set)
        ranking = _ranked(index, vectors, dense, limit, judged if exclude_judged else None)
    batch = SearchBatch(index, starts, vectors, sources, judged, ranking, dense)
    return [SearchResult(batch, row, query) for row, query in enumerate(queries)]


def searchable(index: Index) -> Index:
    """Return the index with weights that suit search.

    Under naive Bayes's weights long documents always win, and feature selection hides words.
    """
    settings = index.settings
    if not settings.traits.is_bayes and settings.select == "none" and not settings.weights:
        return index
    if index not in _reweighted:
        usual = {key: getattr(Settings, key) for key in ("tf", "idf", "norm", "select", "weights")}
        _reweighted[index] = replace(index.afresh(replace(settings, **usual)), sink=in_memory)
    return _reweighted[index]


def _documents(index: Index, judgments: Iterable[Ids | None] | None, empty: Rows) -> Rows:
    """Return (queries, documents) rows of judged documents, or the `empty` rows if none."""
    if judgments is None:
        return empty
    raw_lists = [() if ids is None else ids for ids in judgments]
    if len(raw_lists) != (count := len(empty)):
        raise InputError(f"Give one list of ids for each query: {count}, not {len(raw_lists)}.")
    lists = [
        dict.fromkeys(map(str, [ids] if isinstance(ids, str | int | np.integer) else ids))
        for ids in raw_lists
    ]
    flat = [identifier for ids in lists for identifier in ids]
    if not flat:
        return empty
    numbers = index.find(Strings.of(flat))
    if unknown := [flat[place] for place in np.flatnonzero(numbers < 0)[:5]]:
        listed = ", ".join(map(repr, unknown))
        raise InputError(f"The model has no document with the id {listed}. Use the ids of hits.")
    return Rows(offsets_of([len(ids) for ids in lists]), numbers, None, len(index))


def _texts(queries: Sequence[Any]) -> Sequence[str]:
    """Return `queries` itself if all are texts, or a list with "" for each earlier result."""
    if set(map(type, queries)) == {str}:
        return queries
    for query in queries:
        if not isinstance(query, Query):
            raise InputError(f"A query is a text or an earlier result, not {type(query).__name__}.")
    return [query if isinstance(query, str) else "" for query in queries]


def _judged_before(index: Index, queries: Sequence[Query]) -> Rows:
    earlier = [query.judged if isinstance(query, SearchResult) else [] for query in queries]
    numbered = (index.find(Strings.of(ids)) for ids in earlier)
    return Rows.of((numbers[numbers >= 0].tolist() for numbers in numbered), len(index))


def _union(*parts: Rows) -> Rows:
    filled = [part for part in parts if len(part.ids)] or [parts[0]]
    return Rows.beside(filled).merged().with_values(None) if len(filled) > 1 else filled[0]


def _vectors(index: Index, queries: Sequence[Query], texts: Sequence[str]) -> Rows:
    """Return (queries, terms) weights, with each row at unit length."""
    _, counts = Terms.of_texts(Strings.of(texts), index.settings).count(index.terms)
    vectors = index.weighting.queries(counts)
    if texts is not queries:
        # By spelling and not by number, so that a result outlives an update of its model.
        earlier = [[] if isinstance(query, str) else query.query for query in queries]
        terms = [term for query in earlier for term in query]
        numbers = index.terms.find(Strings.of(term.term for term in terms))
        offsets = offsets_of([len(query) for query in earlier])
        carried = Rows(offsets, numbers, [term.weight for term in terms], len(index.terms))
        vectors = Rows.beside([vectors, carried.where(numbers >= 0)])
    return vectors.unit()


def _refined(
    index: Index, vectors: Rows, positives: Rows, negatives: Rows, feedback: Feedback
) -> Rows:
    """Apply one round of Rocchio's formula, as one product over queries and documents."""
    count = len(vectors)
    documents = np.union1d(positives.ids, negatives.ids)
    if not len(documents):
        return vectors
    stack = Rows.concatenate([vectors, index.searcher.rows(documents).unit()])
    # Only the ratios matter, and large values would overflow.
    largest = max(feedback.alpha, feedback.beta, feedback.gamma) or 1

    def mean(rows: Rows, places: Array, weight: float) -> Rows:
        shares = weight / largest / rows.per_entry(rows.lengths)
        return Rows(rows.offsets, places, shares, len(stack))

    queries = np.arange(count)
    mixture = [
        mean(Rows.one_each(queries, count), queries, feedback.alpha),
        mean(positives, count + np.searchsorted(documents, positives.ids), feedback.beta),
        mean(negatives, count + np.searchsorted(documents, negatives.ids), -feedback.gamma),
    ]
    moved = Rows.beside(mixture).times(stack)
    moved = moved.where(moved.values > 0)
    in_query = vectors.contains(moved)
    added = top_k(moved.where(~in_query), feedback.terms, index.terms.strings())
    return Rows.beside([moved.where(in_query), added]).unit()


def _ranked(
    index: Index, vectors: Rows, dense: Array | None, limit: int, without: Rows | None
) -> Ranking:
    """Rank documents by dot product, as a share of the largest possible or else of the best."""
    spare = 0 if without is None else without.longest
    depth = limit + spare if dense is None else max(limit + spare, hybrid.DEPTH)
    ranking = index.searcher.search(vectors, depth)
    norm, slope = index.settings.norm, index.settings.slope
    if norm == "pivoted" and slope:
        ranking = ranking.with_values(ranking.values * slope)
    elif norm != "cosine":
        ranking = ranking.with_values(ranking.values / ranking.per_entry(score_at(ranking, 0)))
    if dense is not None:
        ranking = hybrid.fused(index, ranking, dense, limit + spare)
    if without is not None and spare:
        ranking = head(ranking.where(~without.contains(ranking)), limit)
    return ranking
