"""The sparse terms x labels table that naive Bayes, Rocchio and linear models all score with."""

from __future__ import annotations

from classmark.base.arrays import Array
from classmark.index.snapshot import Index
from classmark.values.arrays import Bundle
from classmark.values.rows import Rows


def label_sums(index: Index) -> tuple[Rows, Array]:
    """Each term's summed weight in each label's documents, and in all documents."""
    by_term = index.vectors().transposed()
    sums = by_term.times(index.label_rows)
    return sums.where(sums.values != 0), by_term.row_sums()


def weighted_sums(documents: Rows, bundle: Bundle, name: str, labels: int) -> Array:
    """The documents times the stored table `name`, as a dense block of documents x labels."""
    documents = documents.with_width(bundle.length(f"{name}.offsets") - 1)
    return documents.times_dense(Rows.stored(bundle, name, labels, only=documents.ids))
