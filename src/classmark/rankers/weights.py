"""The sparse terms x labels table that naive Bayes, Rocchio and linear models all score with."""

from __future__ import annotations

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from classmark.base import pool, scratch
from classmark.base.arrays import Array, frozen
from classmark.index.matrix import vectors_of
from classmark.index.snapshot import Index
from classmark.kernels import scores as kernels
from classmark.values import piles
from classmark.values.bundle import Bundle
from classmark.values.rows import Rows

_PRODUCTS_A_CHUNK = 16_000_000
# With few labels, or one cell in `_FULL` filled, a batch is scored several times faster from a full
# copy of the table.
_FEW_LABELS, _FULL, _MOST_CELLS, _MANY_DOCUMENTS = 128, 32, 1 << 23, 128
_full_tables: WeakKeyDictionary[Bundle, dict[tuple[str, int], Array]] = WeakKeyDictionary()


def label_sums(index: Index) -> tuple[Rows, Array]:
    """Each term's summed weight in each label's documents, and in all documents."""
    if not index.multilabel and index.entries <= scratch.block_size() and not pool.on_cluster():
        # With one label a document the sums are smaller than the corpus, and quicker to turn.
        vectors = vectors_of(index)
        sums = index.label_rows.transposed().times(vectors)
        return sums.where(sums.values != 0).transposed(), vectors.column_sums()
    by_term = piles.transposed(vectors_of(index))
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


def weighted_sums(
    documents: Rows, bundle: Bundle, name: str, constants: Array, slopes: Array | None = None
) -> Array:
    """The documents times the stored table `name`, as a dense block of documents x labels.

    Each label's constant is added, and its slope times the sum of the document's values.
    """
    terms, labels = bundle.length(f"{name}.offsets") - 1, len(constants)
    documents, tables = documents.with_width(terms), _full_tables.get(bundle, {})
    worth_filling = labels <= _FEW_LABELS or bundle.length(f"{name}.ids") * _FULL > terms * labels
    if (name, labels) not in tables and worth_filling and len(documents) >= _MANY_DOCUMENTS:
        width = labels + -labels % kernels.LANES
        if terms * width <= _MOST_CELLS:
            table = np.zeros((terms, width), np.float32)
            kernels.fill_table(*Rows.stored(bundle, name, labels).parts, table)
            tables = _full_tables[bundle] = tables | {(name, labels): table}
    if (name, labels) in tables:
        return times_table(documents, tables[name, labels], constants, slopes)
    return times_table(
        documents, Rows.stored(bundle, name, labels, documents.ids), constants, slopes
    )


def times_table(
    documents: Rows, table: Rows | Array, constants: Array, slopes: Array | None = None
) -> Array:
    """As `weighted_sums`, for a table in hand. A full one may have spare columns."""
    block = np.empty((len(documents), len(constants)))
    slopes = np.zeros(len(constants)) if slopes is None else slopes
    added = frozen(slopes, np.float64), frozen(constants, np.float64)
    if isinstance(table, Rows):
        kernels.by_sparse_table(
            *documents.parts, *table.parts, *added, np.zeros(table.width), block
        )
    else:
        kernels.by_full_table(
            *documents.parts, frozen(table), *added, np.zeros(table.shape[1]), block
        )
    return block
