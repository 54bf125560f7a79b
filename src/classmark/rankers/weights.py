"""The sparse terms x labels table that naive Bayes, Rocchio and linear models all score with."""

from __future__ import annotations

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from classmark.base import pool, scratch
from classmark.base.arrays import Array
from classmark.index.snapshot import Index
from classmark.kernels.sparse import multiply_table
from classmark.values import piles
from classmark.values.bundle import Bundle
from classmark.values.rows import Rows

_PRODUCTS_A_CHUNK = 16_000_000
# With few labels, a batch is scored several times faster from a full copy of the table.
_FEW_LABELS, _MOST_CELLS, _MANY_DOCUMENTS = 128, 1 << 23, 256
_full_tables: WeakKeyDictionary[Bundle, dict[tuple[str, int], Array]] = WeakKeyDictionary()


def label_sums(index: Index) -> tuple[Rows, Array]:
    """Each term's summed weight in each label's documents, and in all documents."""
    by_term = piles.transposed(index.vectors())
    index.release()
    labels = piles.changed(index.label_rows, lambda block, _: block.with_values(block.values))
    most = min(_PRODUCTS_A_CHUNK, scratch.block_size()) * len(labels) // max(1, len(labels.ids))
    spans = pool.spans_by_cost(by_term.offsets, max(1, most))
    totals = by_term.row_sums()
    return piles.piled(pool.spread(partial(_summed, by_term, labels), spans)), totals


def _summed(by_term: Rows, labels: Rows, terms: slice) -> Rows:
    scratch.release()
    sums = by_term.slice(terms).times(labels)
    return sums.where(sums.values != 0)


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
    terms = bundle.length(f"{name}.offsets") - 1
    documents = documents.with_width(terms)
    if labels > _FEW_LABELS or terms * labels > _MOST_CELLS or len(documents) < _MANY_DOCUMENTS:
        return documents.times_dense(Rows.stored(bundle, name, labels, only=documents.ids))
    tables = _full_tables.setdefault(bundle, {})
    if (name, labels) not in tables:
        rows, table = Rows.stored(bundle, name, labels), np.zeros((terms, labels), np.float32)
        table.ravel()[rows.spread(np.arange(terms) * labels) + rows.ids] = rows.values
        tables[name, labels] = table
    block = np.zeros((len(documents), labels))
    multiply_table(*documents.parts, tables[name, labels], block)
    return block
