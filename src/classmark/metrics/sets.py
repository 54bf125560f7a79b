"""Metrics of label sets: precision, recall, F1, their hierarchical forms, and confusion."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import joined, mean, packed, ratio, require_aligned, scorable, unpacked
from classmark.runtime.arrays import Array, offsets_of

#: In `Confusion.decided`, for a document that was given no label.
NO_LABEL = -1


class Quality(NamedTuple):
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, slots=True)
class Counts:
    """For each document, or each label: assignments that are right, were decided, and are true."""

    right: Array
    decided: Array
    true: Array

    @property
    def precision(self) -> Array:
        return ratio(self.right, self.decided)

    @property
    def recall(self) -> Array:
        return ratio(self.right, self.true)

    @property
    def f1(self) -> Array:
        return ratio(2 * self.right, self.decided + self.true)

    @property
    def exact(self) -> Array:
        """Whether nothing is missed and nothing is wrong."""
        exact: Array = (self.right == self.decided) & (self.right == self.true)
        return exact

    def take(self, which: Array) -> Counts:
        """Return the counts that a mask or an array of numbers selects."""
        return Counts(self.right[which], self.decided[which], self.true[which])

    def pooled(self) -> Quality:
        """Return the micro average: precision, recall and F1 of the summed counts."""
        sums = (counts.sum(keepdims=True) for counts in (self.right, self.decided, self.true))
        return Counts(*sums).averaged()

    def averaged(self) -> Quality:
        """Return the macro average, over those with anything true or decided."""
        used = self.take(self.decided + self.true > 0)
        return Quality(mean(used.precision), mean(used.recall), mean(used.f1))


@dataclass(frozen=True, slots=True)
class SetScores:
    #: By document. One with no true label is right only if it is given none.
    documents: Counts
    #: By label number.
    labels: Counts

    @property
    def accuracy(self) -> float:
        """The share of documents whose decided labels are exactly the true ones."""
        return mean(self.documents.exact)

    @property
    def micro(self) -> Quality:
        return self.documents.pooled()

    @property
    def macro(self) -> Quality:
        return self.labels.averaged()

    @property
    def by_document(self) -> Quality:
        return self.documents.averaged()


def score_sets(truth: Rows, decided: Rows) -> SetScores:
    """Count right, decided and true labels from two (documents, labels) matrices."""
    require_aligned(truth, decided)
    right = truth.contains(decided)
    width = max(truth.width, decided.width)
    right_by_document = np.bincount(decided.row_of_entries()[right], minlength=len(truth))
    by_label = (
        np.bincount(ids, minlength=width) for ids in (decided.ids[right], decided.ids, truth.ids)
    )
    return SetScores(
        Counts(right_by_document, decided.lengths, truth.lengths),
        Counts(*by_label),
    )


def score_hierarchy(truth: Rows, decided: Rows, parents: Rows) -> SetScores:
    """Score both sides with their ancestors added, so `.micro.f1` is hierarchical F1.

    Row i of `parents` holds label i's parents. A label past its last row has none.
    """
    width = max(truth.width, decided.width, parents.width, len(parents))
    offsets = np.pad(parents.offsets, (0, width - len(parents)), mode="edge")
    used = _distinct(np.concatenate([truth.ids, decided.ids]))
    ancestors = _with_ancestors(used, Rows(offsets, parents.ids, None, width))

    def widened(rows: Rows) -> Rows:
        keys = packed(*joined(rows.row_of_entries(), rows.ids, ancestors))
        return _rows(_distinct(keys), len(rows), width)

    return score_sets(widened(truth), widened(decided))


def _with_ancestors(labels: Array, parents: Rows) -> Rows:
    """Return a row for each label with its ancestors. A cycle is followed only once."""
    known = fresh = packed(labels, labels)
    while len(fresh):
        reached = _distinct(packed(*joined(*unpacked(fresh), parents)))
        fresh = reached[~np.isin(reached, known, assume_unique=True)]
        known = np.concatenate([known, fresh])
    return _rows(np.sort(known), len(parents), parents.width)


def _distinct(keys: Array) -> Array:
    # Asking for counts makes NumPy sort, which is many times quicker here than its hash table.
    return np.unique(keys, return_counts=True)[0]


def _rows(sorted_keys: Array, count: int, width: int) -> Rows:
    rows, ids = unpacked(sorted_keys)
    offsets = offsets_of(np.bincount(rows, minlength=count))
    return Rows(offsets, ids, None, width)


class Confusion(NamedTuple):
    """The cells that are not zero, largest first; ties go to the lower label numbers."""

    true: Array
    decided: Array
    counts: Array


def confusion(truth: Rows, decided: Rows) -> Confusion:
    """Return the confusion matrix of a single-label task, with its diagonal."""
    truth, decided = scorable(truth, decided)
    documents = truth.row_of_entries()
    true, predicted = joined(truth.ids, documents, decided)
    unanswered = truth.ids[decided.lengths[documents] == 0]
    return _count_pairs(
        np.concatenate([true, unanswered]),
        np.concatenate([predicted, np.full(len(unanswered), NO_LABEL)]),
    )


def confused_pairs(truth: Rows, decided: Rows, limit: int | None = None) -> Confusion:
    """Count the documents that lack one true label and were wrongly given another."""
    truth, decided = scorable(truth, decided)
    missed = truth.where(~decided.contains(truth))
    wrong = decided.where(~truth.contains(decided))
    cells = _count_pairs(*joined(missed.ids, missed.row_of_entries(), wrong))
    return Confusion(*(column[:limit] for column in cells))


def _count_pairs(true: Array, decided: Array) -> Confusion:
    keys, counts = np.unique(packed(true, decided.astype(np.int64) - NO_LABEL), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    true, decided = unpacked(keys[order])
    return Confusion(true, decided + NO_LABEL, counts[order])
