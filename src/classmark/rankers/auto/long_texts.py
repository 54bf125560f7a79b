"""Scores a long text by its passages, and by how often and how early it names each label.

A report has the words of far more subjects than it is about, so as one text it ranks badly. Its
opening and some passages are scored as short texts, and pooled with weights that fall with their
position. That formula is all that a model of short texts uses. Where the corpus has long texts, a
logistic regression on the held-out ones weighs it against the score of the text as a whole.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from classmark.analysis.passages import OPENING, long_rows, passage_spans, sampled, word_end
from classmark.arrays.bundle import Parameters
from classmark.arrays.ranking import top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.rankers.auto.regression import fit_regression
from classmark.rankers.auto.reranker import (
    CandidateFeatures,
    FeatureExtractor,
    finalist_sources,
    reranked,
)
from classmark.rankers.auto.schema import AnalyzedBatch, Queries, Source
from classmark.rankers.auto.sources.label_names import LabelNames
from classmark.rankers.ranker import logistic
from classmark.runtime import pool
from classmark.runtime.arrays import Array

_SCORED_PASSAGES, _MOST_NAMED = 16, 200
#: The chance of a label that no passage proposes, and the uses a passage of a name that none has.
_LEAST_CHANCE, _LEAST_USES = 3e-4, 0.1
#: The weights of the formula, its name evidence, the whole text's log-odds and a constant.
_DEFAULT_WEIGHTS = np.array([1.0, 0.0, 0.0, 0.0])
_RIDGE = 3.0
#: The passages and the names tell partly the same, so their sum would be too sure.
_SLOPE = 0.85
#: A text is expected to have at most this many times the labels of a training document.
_MOST_LABELS = 1.25
#: Training tries so many long texts, or fewer if their passages have more candidates than this.
_MOST_TRIED, _MOST_CANDIDATES, _USUAL_CANDIDATES = 1_000, 500_000, 160


class NameUses(NamedTuple):
    #: One row, with a text's uses of each label's names in a passage, the early ones counting most.
    uses: Rows
    #: For every label, the share of its documents that name it.
    recall: Array


def _read(extractor: FeatureExtractor, queries: Queries, row: int) -> tuple[Queries, NameUses]:
    """Return one text's opening and the passages to score, and how it names the labels."""
    index, fields = queries.index, queries.batch.fields
    title, text = fields["title"][row], fields["text"][row]
    passages = [text[span] for span in passage_spans(text)]
    chosen = [passages[place] for place in sampled(len(passages), _SCORED_PASSAGES)]
    opening = "" if title.strip() else chosen[0][: word_end(chosen[0], OPENING)]

    def analyzed(titled: int, texts: list[str]) -> AnalyzedBatch:
        """The first `titled` texts have the title, and all have the other fields."""
        copies = np.full(len(texts), row)
        others = {name: cells.take(copies) for name, cells in fields.items() if name != "text"}
        titles = others["title"].blanked(np.arange(len(texts)) >= titled)
        return AnalyzedBatch.of(index, others | {"title": titles, "text": Strings.of(texts)})

    names = NameUses(Rows.empty(1, len(index.labels)), np.zeros(len(index.labels)))
    if isinstance(source := extractor.sources.get("names"), LabelNames):
        uses = source.uses(analyzed(1, passages).tokens)
        uses = _mean(uses, 1 / (2 + np.arange(len(uses))))
        names = NameUses(uses.where(extractor.exists[uses.ids]), source.recall)
    batch, hidden = analyzed(2, [opening, *chosen]), queries.hidden
    keys = hidden and (hidden[0], np.full(len(batch), hidden[1][row]))
    return Queries(index, batch, keys, queries.held), names


def _evidence(index: Index, odds: Rows, names: NameUses, whole: Rows) -> tuple[Rows, Array]:
    """Return one text's row of candidates, and a column for each of `_DEFAULT_WEIGHTS`.

    `odds` has a row for its opening and each passage, and `whole` one for the text as a whole.
    """
    chances = odds.with_values(logistic(odds.values))
    weights = 1 / np.maximum(np.arange(len(odds)), 1)
    # A mean of roots favours a label that several passages suggest over one sure passage.
    roots = _mean(chances.with_values(np.sqrt(chances.values)), weights)
    named = top_k(names.uses, _MOST_NAMED, index.labels.names)
    candidates = Rows.beside([roots, named, whole]).merged()
    # Uses say little of a label whose documents seldom name it.
    by_name = np.log(names.uses.at(candidates) + _LEAST_USES) * np.sqrt(
        names.recall[candidates.ids]
    )
    expected = np.average(chances.row_sums(), weights=weights)
    if index.documents:
        expected = min(expected, _MOST_LABELS * max(1, index.label_counts.sum() / index.documents))
    formula = _with_sum(_SLOPE * (_log_odds(roots.at(candidates) ** 2) + by_name), expected)
    as_one = _log_odds(whole.with_values(logistic(whole.values)).at(candidates))
    return candidates, np.column_stack([formula, by_name, as_one, np.ones(len(by_name))])


def _mean(rows: Rows, weights: Array) -> Rows:
    """Return the weighted mean of the rows, as one row."""
    values = rows.values * rows.per_entry(weights / weights.sum())
    return Rows([0, len(values)], rows.ids, values, rows.width).merged()


def _log_odds(chances: Array) -> Array:
    odds: Array = np.log((chances + _LEAST_CHANCE) / (1 - chances + _LEAST_CHANCE))
    return odds


def _with_sum(odds: Array, expected: float) -> Array:
    """Return the log-odds, all shifted alike so that their probabilities have the expected sum."""
    low, high = -16.0, 16.0
    for _ in range(20):
        shift = (low + high) / 2
        low, high = (shift, high) if logistic(odds + shift).sum() < expected else (low, shift)
    return odds + shift


def _replaced(
    odds: Rows, rows: Array, evidence: Sequence[tuple[Rows, Array]], weights: Array
) -> Rows:
    """Return the log-odds, with some rows scored from their `_evidence`."""
    scored = [candidates.with_values((table * weights).sum(1)) for candidates, table in evidence]
    return odds.with_rows(rows, Rows.concatenate(scored))


def by_passages(
    parameters: Parameters, extractor: FeatureExtractor, queries: Queries, odds: Rows,
    score: Callable[[Queries], Rows],
) -> Rows:  # fmt: skip
    """Return the log-odds, with long texts scored again. `score` gives passages their log-odds."""
    if not len(rows := long_rows(queries.batch.fields["text"])):
        return odds

    def evidence(row: int) -> tuple[Rows, Array]:
        passages, names = _read(extractor, queries, row)
        return _evidence(queries.index, score(passages), names, odds.slice(slice(row, row + 1)))

    learned = parameters.get("auto.long")
    weights = _DEFAULT_WEIGHTS if learned is None else learned["weights"]
    return _replaced(odds, rows, pool.parallel(evidence, rows.tolist()), weights)


class _HeldOutText(NamedTuple):
    """What is kept of a held-out long text until the networks are trained."""

    sources: dict[str, Source]
    passages: CandidateFeatures
    names: NameUses

    @classmethod
    def of(cls, extractor: FeatureExtractor, queries: Queries, row: int) -> _HeldOutText:
        passages, names = _read(extractor, queries, row)
        return cls(finalist_sources(extractor.sources), extractor.extract(passages), names)


class HeldOutLongTexts:
    """Reads the long texts among each fold's held-out documents, and then learns from them."""

    def __init__(self, index: Index, folds: int) -> None:
        candidates = (_SCORED_PASSAGES + 1) * min(len(index.labels), _USUAL_CANDIDATES)
        self._index, self._most = index, min(_MOST_TRIED, _MOST_CANDIDATES // candidates) // folds
        self._texts: list[_HeldOutText] = []
        #: For each held-out document so far, whether it is long and whether it was read.
        self._long = self._tried = np.zeros(0, np.bool_)

    def add(self, extractor: FeatureExtractor, batch: AnalyzedBatch, documents: Array) -> None:
        """Take a fold's held-out documents, as a batch and by their numbers."""
        index, rows, places = self._index, long_rows(batch.fields["text"]), np.arange(len(batch))
        if len(tried := rows[: self._most]):
            queries = Queries(index, batch, (index.groups, index.groups[documents]))
            self._texts += pool.parallel(
                partial(_HeldOutText.of, extractor, queries), tried.tolist()
            )
        self._long = np.append(self._long, np.isin(places, rows))
        self._tried = np.append(self._tried, np.isin(places, tried))

    def fit(self, networks: Parameters, odds: Rows, truth: Rows) -> tuple[Parameters, Rows, Rows]:
        """Return what is learned, and the held-out documents' final log-odds and their labels.

        Long texts that were not read are left out, since they would set thresholds wrongly.
        """
        if not len(rows := np.flatnonzero(self._tried)):
            return {}, odds, truth

        def weighed(place: int) -> tuple[Rows, Array]:
            text, whole = self._texts[place], odds.take(rows[place : place + 1])
            passages = reranked(networks, self._index, text.sources, text.passages)
            return _evidence(self._index, passages, text.names, whole)

        evidence = pool.parallel(weighed, range(len(rows)))
        right = truth.take(rows).contains(Rows.concatenate([labels for labels, _ in evidence]))
        tables = np.vstack([table for _, table in evidence])
        weights = fit_regression(tables, right, _DEFAULT_WEIGHTS, _RIDGE)
        kept = np.flatnonzero(self._tried | ~self._long)
        learned = {"auto.long": self._index.keep({"weights": weights})}
        return learned, _replaced(odds, rows, evidence, weights).take(kept), truth.take(kept)
