"""The sparse terms x labels table that naive Bayes, Rocchio and linear models all score with."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.index.snapshot import Index
from classmark.values.arrays import Bundle
from classmark.values.rows import Rows


def label_sums(index: Index) -> tuple[Rows, Array]:
    """Each term's summed weight in each label's documents, and in all documents."""
    by_term = index.vectors().transposed()
    sums = by_term.times(index.label_rows)
    return sums.where(sums.values != 0), by_term.row_sums()


def label_sum(index: Index, label: int) -> Array:
    """Each term's summed weight in one label's documents."""
    members = index.label_rows.row_of_entries()[index.label_rows.ids == label]
    if not len(members):
        return np.zeros(len(index.terms))
    return index.weighting.documents(index.counts(members)).column_sums()


def weights_of(bundle: Bundle, name: str, factors: Array) -> Array:
    """The columns of the stored table `name`, each times its factor, summed for each term."""
    table = Rows.stored(bundle, name, len(factors))
    return table.with_values(table.values * factors.astype(np.float32)[table.ids]).row_sums()


def weighted_sums(documents: Rows, bundle: Bundle, name: str, labels: int) -> Array:
    """The documents times the stored table `name`, as a dense block of documents x labels."""
    documents = documents.with_width(bundle.length(f"{name}.offsets") - 1)
    return documents.times_dense(Rows.stored(bundle, name, labels, only=documents.ids))
