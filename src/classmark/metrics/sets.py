"""Accuracy, precision, recall and F1 of decided label sets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import mean, ratio, scorable
from classmark.runtime.arrays import Array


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
        """Some of them, by mask or by number: the labels of one frequency band, say."""
        return Counts(self.right[which], self.decided[which], self.true[which])

    def pooled(self) -> Quality:
        """The quality of the summed counts."""
        sums = (counts.sum(keepdims=True) for counts in (self.right, self.decided, self.true))
        return Counts(*sums).averaged()

    def averaged(self) -> Quality:
        """The mean quality, over those with anything true or decided."""
        used = self.take(self.decided + self.true > 0)
        return Quality(mean(used.precision), mean(used.recall), mean(used.f1))


@dataclass(frozen=True, slots=True)
class SetScores:
    #: Of the documents that have a true label, in order.
    documents: Counts
    #: By label number.
    labels: Counts
    #: How many documents have no true label, and so take no part.
    unlabelled: int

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
    total = len(truth)
    truth, decided = scorable(truth, decided)
    right = truth.contains(decided)
    width = max(truth.width, decided.width)
    right_by_document = np.bincount(decided.row_of_entries()[right], minlength=len(truth))
    by_label = (
        np.bincount(ids, minlength=width) for ids in (decided.ids[right], decided.ids, truth.ids)
    )
    return SetScores(
        Counts(right_by_document, decided.lengths, truth.lengths),
        Counts(*by_label),
        total - len(truth),
    )
