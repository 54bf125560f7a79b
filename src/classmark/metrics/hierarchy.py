"""Hierarchical precision, recall and F1: a near miss earns the ancestors that it shares."""

from __future__ import annotations

import numpy as np

from classmark.arrays.rows import Rows
from classmark.metrics.pairs import joined, packed, unpacked
from classmark.metrics.sets import SetScores, score_sets
from classmark.runtime.arrays import Array, offsets_of


def score_hierarchy(truth: Rows, decided: Rows, parents: Rows) -> SetScores:
    """Both sides gain all their ancestors; `.micro.f1` of the result is hierarchical F1.

    Row i of `parents` holds label i's parents. A label past its last row has none.
    """
    width = max(truth.width, decided.width, parents.width, len(parents))
    offsets = np.pad(parents.offsets, (0, width - len(parents)), mode="edge")
    used = _distinct(np.concatenate([truth.ids, decided.ids]))
    lineages = _lineages(used, Rows(offsets, parents.ids, None, width))

    def widened(rows: Rows) -> Rows:
        keys = packed(*joined(rows.row_of_entries(), rows.ids, lineages))
        return _rows(_distinct(keys), len(rows), width)

    return score_sets(widened(truth), widened(decided))


def _lineages(labels: Array, parents: Rows) -> Rows:
    """Each of these labels with its ancestors. Only new pairs are followed, so a cycle ends."""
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
