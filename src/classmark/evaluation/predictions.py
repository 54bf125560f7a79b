"""Ranks a test corpus once, and keeps what scoring needs: label numbers, and no texts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from classmark.analysis.analyzer import Terms
from classmark.analysis.document import Batch
from classmark.arrays.ranking import Ranking, score_at
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.index.index import Index
from classmark.index.intake import Tally, fingerprints
from classmark.index.segment import Records, Segment
from classmark.metrics.sets import score_sets
from classmark.prediction.classifier import Classifier
from classmark.runtime.arrays import Array
from classmark.vocabulary.labels import Labels

#: How far down each document's ranking is scored.
DEPTH = 100
#: How many of the worst documents keep their text.
MISTAKES = 12


@dataclass(frozen=True)
class Mistake:
    #: The document's row in `Predictions`, and the document as a batch of one.
    row: int
    batch: Batch
    #: Lower is worse: the document's F1, then how sure its best wrong label was, negated.
    sort_key: tuple[float, float]


@dataclass(frozen=True)
class Predictions:
    """A model's output on a test corpus, with a row for each document that has a label."""

    #: The model's labels, then those that only the test corpus has.
    labels: Labels
    truth: Rows
    #: Both with raw scores.
    ranking: Ranking
    decided: Ranking
    #: Whether each document's text is also a training document's, or nearly.
    seen: Array
    mistakes: list[Mistake]


class _Overlap:
    """Finds the test documents that are duplicates or near-duplicates of training documents."""

    def __init__(self, index: Index) -> None:
        self._index, self._terms = index, index.terms
        self._segments: list[Segment] = []

    def add(self, batch: Batch) -> None:
        index, counts = self._index, Rows.empty(len(batch), 0)
        if index.settings.kind == "text" and index.holds_text:
            self._terms, counts = Terms.of(batch, index.settings).count(self._terms, grow=True)
        blank, none = Strings.blank(len(batch)), Rows.empty(len(batch), 0)
        self._segments.append(Segment.of(Records(blank, counts, none, fingerprints(batch))))

    def seen(self) -> Array:
        index, segments = self._index, (*self._index.segments, *self._segments)
        if not index.holds_text:
            return np.zeros(sum(map(len, self._segments)), np.bool_)
        groups = Index(index.settings, self._terms, index.labels, segments).groups
        return np.isin(groups[len(index) :], groups[: len(index)])


def predict_corpus(
    classifier: Classifier, batches: Iterable[Batch], depth: int, tally: Tally
) -> Predictions:
    """Rank each labelled document to `depth`, and count the records read in `tally`."""
    ranker, labels = classifier.ranker, classifier.index.labels
    truths, rankings, decisions = [], [], []
    overlap = _Overlap(classifier.index)
    mistakes: list[Mistake] = []
    first = 0
    for batch in batches:
        tally.records += len(batch)
        batch = tally.labelled(batch)
        if not len(batch):
            continue
        labels, truth = labels.extended(batch.labels, batch.label_offsets, batch.label_ids)
        ranking = ranker.rank(ranker.features(batch), depth)
        decided = classifier.decide(ranking)
        mistakes += _worst(batch, first, truth, decided)
        mistakes = sorted(mistakes, key=lambda mistake: mistake.sort_key)[:MISTAKES]
        truths.append(truth)
        rankings.append(ranking)
        decisions.append(decided)
        overlap.add(batch)
        first += len(batch)
    whole = (Rows.concatenate(p).with_width(len(labels)) for p in (truths, rankings, decisions))
    truth, ranking, decided = whole
    return Predictions(labels, truth, ranking, decided, overlap.seen(), mistakes)


def _worst(batch: Batch, first: int, truth: Rows, decided: Ranking) -> list[Mistake]:
    counts = score_sets(truth, decided).documents
    f1 = np.where(counts.exact, 1, counts.f1)
    wrong_score = score_at(decided.where(~truth.contains(decided)), 0, -np.inf)
    rows = np.lexsort((-wrong_score, f1))[:MISTAKES]
    return [
        Mistake(
            first + row, batch.take(np.array([row])), (float(f1[row]), -float(wrong_score[row]))
        )
        for row in rows[f1[rows] < 1].tolist()
    ]
