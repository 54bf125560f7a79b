"""Finds the documents that are hard negatives for each label, at a fixed cost a document."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.arrays import blockwise
from classmark.arrays.blockwise import concat_spilling
from classmark.arrays.ranking import head, top_k
from classmark.arrays.rows import Rows
from classmark.arrays.strings import Strings
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array

#: With up to this many labels, all other documents are a label's negatives.
_FEW_LABELS = 32
_QUERY_TERMS, _INDEXED_TERMS, _LIST_LENGTH = 16, 32, 64
#: A document takes as many neighbours as carry about this many labels between them.
_LABELS_NEARBY = 64
#: A label learns from a random sample of its examples, if it has more than this.
_MOST_EXAMPLES = 150_000
_DOCUMENTS_A_CHUNK = 4096


@dataclass(frozen=True)
class Examples:
    """For each label, its documents and its negatives."""

    positives: Rows
    negatives: Rows
    #: How many documents they were drawn from, and in how many of those each term occurs.
    documents: int
    frequencies: Array


def approximate_neighbours(
    vectors: Rows, labels: Rows, terms: Strings, least: int = 5
) -> Rows | None:
    """Return each document's neighbours, or None if there are so few labels that none are needed.

    They come from a document's heaviest terms and the top of those terms' lists, so the work for a
    document is the same in a corpus of any size. `terms` names the columns, for ties, and
    `least` is the fewest neighbours that a document takes, however many labels they have.
    """
    if np.count_nonzero(labels.column_counts()) <= _FEW_LABELS:
        return None
    shared, spans = vectors.column_counts() > 1, chunking.spans(len(labels), _DOCUMENTS_A_CHUNK)
    count = int(np.clip(_LABELS_NEARBY / labels.lengths.mean(), least, 24))

    def advancing(parts: Iterator[Rows]) -> Iterator[Rows]:
        for part in parts:
            advance(len(part))
            yield part

    with progress.task("Finding hard negatives", len(labels)) as advance:
        heaviest = partial(_heaviest, vectors, shared, terms)
        outline = concat_spilling(pool.map_distributed(heaviest, spans))
        lists = concat_spilling(map(_tops, blockwise.by_column(outline)))
        nearest = partial(_nearest, outline, lists, count + 1)
        neighbours = concat_spilling(advancing(pool.map_distributed(nearest, spans)))
    # Both ways, or a document that is nobody's neighbour would give its labels no negatives.
    return blockwise.beside(neighbours, blockwise.transposed(neighbours))


def mine_examples(
    vectors: Rows, labels: Rows, neighbours: Rows | None, keep: Array | None = None,
    skip: Array | None = None,
) -> Examples:  # fmt: skip
    """A document is a negative for the labels that its neighbours carry and it does not.

    Without neighbours, it is one for all other labels. The documents must be in random order, and
    those that the mask `keep` leaves out have no say. Labels that `skip` marks get no examples.
    """
    kept = np.ones(len(vectors), np.bool_) if keep is None else keep
    used, labels = np.flatnonzero(labels.column_counts()), kept_rows(labels, kept)
    valued = blockwise.map_blocks(labels, lambda block, _: block.with_values(block.values))
    work = partial(_negatives, valued, used, neighbours, kept)
    spans = chunking.spans(len(labels), _DOCUMENTS_A_CHUNK)
    sides = [labels, concat_spilling(pool.map_distributed(work, spans))]
    sizes = sides[0].column_counts() + sides[1].column_counts()
    if sizes.max() > _MOST_EXAMPLES or skip is not None:
        reach = np.minimum(len(kept) * _MOST_EXAMPLES // np.maximum(sizes, 1), len(kept))
        sample = partial(_within, (reach if skip is None else reach * ~skip).astype(np.uint32))
        sides = [blockwise.map_blocks(side, sample) for side in sides]
    frequencies = vectors.column_counts() - vectors.take(np.flatnonzero(~kept)).column_counts()
    positives, negatives = map(blockwise.transposed, sides)
    return Examples(positives, negatives, int(kept.sum()), frequencies)


def kept_rows(rows: Rows, keep: Array) -> Rows:
    """The rows, with those that a mask leaves out made empty."""
    return blockwise.map_blocks(rows, lambda block, span: block.where(block.per_entry(keep[span])))


def _heaviest(vectors: Rows, shared: Array, terms: Strings, span: slice) -> Rows:
    rows = vectors.slice(span)
    return top_k(rows.where(shared[rows.ids]), _INDEXED_TERMS, terms, above=0)


def _tops(lists: Rows) -> Rows:
    shares = chunking.shares_by_cost(lists.offsets)
    return Rows.concatenate(pool.parallel(lambda s: top_k(lists.slice(s), _LIST_LENGTH), shares))


def _nearest(outline: Rows, lists: Rows, count: int, span: slice) -> Rows:
    return top_k(head(outline.slice(span), _QUERY_TERMS).times(lists), count).with_values(None)


def _negatives(labels: Rows, used: Array, near: Rows | None, kept: Array, span: slice) -> Rows:
    if near is None:
        nearby = Rows.of([used], labels.width).take(np.zeros(span.stop - span.start, np.int64))
    else:
        nearby = near.slice(span).times(labels)
    wrong = ~labels.slice(span).contains(nearby) & nearby.per_entry(kept[span])
    return nearby.with_values(None).where(wrong)


def _within(reach: Array, labels: Rows, span: slice) -> Rows:
    """Each label keeps only the documents that come before its reach."""
    documents = labels.per_entry(np.arange(span.start, span.stop, dtype=np.uint32))
    return labels.where(documents < reach[labels.ids])
