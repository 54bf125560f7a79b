"""A last stage for the sources that need the encoder, which runs only where the words leave doubt.

Its network learns from the earlier stages' out-of-fold scores. Held-out documents then show up to
what doubt it changes nothing, and texts below that are never encoded.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from classmark.arrays.bundle import Arrays, Parameters
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.index.folds import shuffled_keys
from classmark.index.index import Index
from classmark.rankers.auto.network import MEMBERS, Table, corrections, fit_network
from classmark.rankers.auto.regression import fit_regression
from classmark.rankers.auto.reranker import CandidateFeatures, FeatureExtractor
from classmark.rankers.auto.schema import AnalyzedBatch, Columns, Queries, gap, softmax_odds
from classmark.rankers.ranker import logistic
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array

_CANDIDATES, _DOCUMENTS_A_CHUNK = 40, 128
#: The earlier log-odds of a label that was no candidate, and their weight in the first guess.
_UNSEEN, _WORDS_WEIGHT = -9.0, 0.2
#: The first guess for no label at all, which wins for a text from another field.
_NONE = 1.0
#: The network corrects a weighted sum of these, whose weights start as below, for one label a
#: document and for several, and follow the held-out documents.
_MIXED = ("words.odds", "guess.value", "guess.odds")
_PRIOR_MIX, _PRIOR_STRENGTH = np.array([[0, 0, 1, 0], [0.8, 0.3, 0, -1]]), 50
#: Skipping may cost this share of the held-out labels. With too few to show that, none is skipped.
_TOLERANCE = 0.0005


def doubt(odds: Rows) -> Array:
    """Return how many labels each text is expected to get wrong or to lack."""
    chances = odds.with_values(logistic(odds.values))
    wrong = chances.with_values(np.minimum(chances.values, 1 - chances.values)).row_sums()
    return np.asarray(wrong + np.maximum(1 - chances.row_sums(), 0))


def _features(extractor: FeatureExtractor, queries: Queries, odds: Rows) -> CandidateFeatures:
    """Return the best earlier candidates and those that the sources add, with their features."""
    candidates = top_k(odds, _CANDIDATES, queries.index.labels.names)
    readable = odds.lengths > 0
    for source in extractor.sources.values():
        candidates, readable = (
            source.propose(queries, candidates),
            readable | source.recognises(queries),
        )
    candidates = candidates.where(extractor.exists[candidates.ids] & candidates.per_entry(readable))
    seen = odds.contains(candidates)
    earlier = np.where(seen, np.maximum(odds.at(candidates), _UNSEEN), _UNSEEN)
    columns: Columns = {
        "words.odds": earlier,
        "words.gap": gap(candidates, earlier),
        "words.doubt": candidates.per_entry(np.log(doubt(odds) + 0.01)),
    }
    guess = _WORDS_WEIGHT * earlier
    for name, source in extractor.sources.items():
        evidence = source.columns(queries, candidates)
        guess += source.guess(evidence, candidates)
        columns |= {f"{name}.{key}": column for key, column in evidence.items()}
    chosen = softmax_odds(candidates.with_values(guess), _NONE)
    columns |= {"guess.value": guess, "guess.odds": chosen}
    return CandidateFeatures(candidates, Table.of(columns))


def _mixed(mix: Array, table: Table) -> Array:
    return np.asarray((table.select(_MIXED) * mix[:-1]).sum(axis=1) + mix[-1])


def cascaded(
    parameters: Parameters, extractor: FeatureExtractor, queries: Queries, odds: Rows
) -> Rows:
    """Return the log-odds, with those of the doubtful texts reranked."""
    network, batch = parameters.get("auto.cascade"), queries.batch
    if network is None or not (doubtful := doubt(odds) > network["sure"][0]).any():
        return odds
    rows = np.flatnonzero(doubtful)
    queries = Queries(queries.index, batch.take(queries.index, rows), held=queries.held)
    features = _features(extractor, queries, odds.take(rows))
    late = _mixed(network["mix"], features.table) + corrections(network, features.table)
    return odds.with_rows(rows, features.candidates.with_values(late))


def _fold_features(
    index: Index,
    extractor: FeatureExtractor,
    mask: Array,
    documents: Array,
    odds: Rows,
    span: slice,
) -> CandidateFeatures:
    queries = Queries(index, AnalyzedBatch.stored(index, documents[span]), held=mask)
    return _features(extractor, queries, odds.slice(span))


def fit_cascade(
    index: Index, without: Callable[[Array], FeatureExtractor],
    folds: Sequence[tuple[Array, Array]], odds: Rows, truth: Rows,
) -> tuple[Arrays, Rows]:  # fmt: skip
    """Return the stage's network and gate, and the held-out log-odds that it leads to.

    Each fold is a mask of the documents to fit `without`, and those of them that `odds` and `truth`
    have rows for.
    """
    chunks: list[CandidateFeatures] = []
    first = 0
    for mask, documents in folds:
        earlier = odds.slice(slice(first, first := first + len(documents)))
        work = partial(_fold_features, index, without(mask), mask, documents, earlier)
        chunks += pool.map_distributed(work, chunking.spans(len(documents), _DOCUMENTS_A_CHUNK))
    late = Rows.concatenate([chunk.candidates for chunk in chunks])
    table = Table(np.concatenate([chunk.table.values for chunk in chunks]), chunks[0].table.columns)
    groups = index.groups[np.concatenate([documents for _, documents in folds])]
    parts = late.per_entry((shuffled_keys(groups, 1) % MEMBERS).astype("u1"))
    right = truth.contains(late)
    inputs = np.column_stack([table.select(_MIXED), np.ones(len(right))])
    mix = fit_regression(inputs, right, _PRIOR_MIX[int(index.multilabel)], _PRIOR_STRENGTH)
    guesses = _mixed(mix, table)
    network, unseen = fit_network(table, guesses, right, parts, index.settings.seed)
    late, doubts = late.with_values(guesses + unseen), doubt(odds)
    order = np.argsort(doubts, kind="stable")
    lost = np.cumsum((_merit(index, late, truth) - _merit(index, odds, truth))[order])
    harmless = np.flatnonzero(lost <= _TOLERANCE * len(truth.ids))
    is_shown = len(harmless) and _TOLERANCE * len(truth.ids) >= 1
    sure = doubts[order[harmless[-1]]] if is_shown else -1.0
    rows = np.flatnonzero(doubts > sure)
    network |= {"mix": mix, "sure": np.array([sure])}
    return network, odds.with_rows(rows, late.take(rows))


def _merit(index: Index, odds: Rows, truth: Rows) -> Array:
    """Return each text's right labels among as many of its best as it truly has."""
    best = top_k(odds, max(1, truth.longest), index.labels.names)
    best = best.where(best.place_of_entries() < best.per_entry(truth.lengths))
    return best.where(truth.contains(best)).lengths
