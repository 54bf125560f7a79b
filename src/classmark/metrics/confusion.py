"""Which labels are taken for which."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import joined, packed, scorable, unpacked
from classmark.runtime.arrays import Array

#: In `Confusion.decided`, for a document that was given no label.
NO_LABEL = -1


class Confusion(NamedTuple):
    """The cells that are not zero, largest first; ties go to the lower label numbers."""

    true: Array
    decided: Array
    counts: Array


def confusion(truth: Rows, decided: Rows) -> Confusion:
    """The confusion matrix of a single-label task, with its diagonal."""
    truth, decided = scorable(truth, decided)
    documents = truth.row_of_entries()
    true, given = joined(truth.ids, documents, decided)
    unanswered = truth.ids[decided.lengths[documents] == 0]
    return _tally(
        np.concatenate([true, unanswered]),
        np.concatenate([given, np.full(len(unanswered), NO_LABEL)]),
    )


def confused_pairs(truth: Rows, decided: Rows, limit: int | None = None) -> Confusion:
    """How many documents lack one true label and were wrongly given another."""
    truth, decided = scorable(truth, decided)
    missed = truth.where(~decided.contains(truth))
    wrong = decided.where(~truth.contains(decided))
    cells = _tally(*joined(missed.ids, missed.row_of_entries(), wrong))
    return Confusion(*(column[:limit] for column in cells))


def _tally(true: Array, decided: Array) -> Confusion:
    keys, counts = np.unique(packed(true, decided.astype(np.int64) - NO_LABEL), return_counts=True)
    order = np.argsort(-counts, kind="stable")
    true, decided = unpacked(keys[order])
    return Confusion(true, decided + NO_LABEL, counts[order])
