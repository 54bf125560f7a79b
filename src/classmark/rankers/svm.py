"""Trains a sparse linear SVM for each label against its negatives, by dual coordinate descent."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from classmark.arrays.blockwise import blocks, concat_spilling
from classmark.arrays.rows import Rows, outputs
from classmark.kernels.solver import solve
from classmark.rankers.negatives import Examples
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array, frozen, offsets_of

#: Past this many labels, a prototype keeps to the terms of its own documents.
MANY_LABELS = 200
#: Weights are only joined and transposed, with no working copies, so more of them fit the budget.
WEIGHT_BLOCKS = 2
_ENTRIES_A_CHUNK = 12_000_000


@dataclass(frozen=True)
class SvmParams:
    cost: float
    #: The power to which a term's naive Bayes log-odds stretch it.
    contrast: float
    #: Whether only terms of the label's own documents get a weight.
    own_terms: bool
    epochs: int
    #: Weights nearer to zero are dropped.
    smallest: float

    @classmethod
    def for_text(cls, labels: int, cost: float = 1.0) -> SvmParams:
        if labels > MANY_LABELS:
            # The stronger stretch makes vectors longer, which a lower cost offsets.
            return cls(0.2 * cost, contrast=1.0, own_terms=True, epochs=4, smallest=0.025)
        return cls(cost, contrast=0.5, own_terms=False, epochs=6, smallest=0.002)


@dataclass(frozen=True)
class _LabelChunk:
    """Some labels' examples, with bounds on the room that each label needs."""

    positives: Rows
    negatives: Rows
    entries: Array
    terms: Array


def train_svm(vectors: Rows, examples: Examples, params: SvmParams) -> tuple[Rows, Array]:
    """From documents x terms, return the weights as labels x terms, and each label's bias."""
    lengths = vectors.lengths.astype(np.float32)

    def entries_of(side: Rows) -> Array:
        parts = map(side.slice, blocks(side.offsets))
        sums = [part.with_values(lengths[part.ids]).row_sums() for part in parts]
        return np.concatenate(sums).astype(np.int64)

    own_entries = entries_of(examples.positives)
    entries = own_entries + entries_of(examples.negatives)
    terms = np.minimum(own_entries if params.own_terms else entries, vectors.width)
    spans = chunking.spans_by_cost(offsets_of(entries), _ENTRIES_A_CHUNK)
    chunks = [
        _LabelChunk(examples.positives.slice(s), examples.negatives.slice(s), entries[s], terms[s])
        for s in spans
    ]
    frequencies = frozen(examples.frequencies, np.float32)
    work = partial(_train_chunk, vectors, frequencies, examples.documents, params)
    biases = np.empty(len(entries), np.float32)

    def trained() -> Iterator[Rows]:
        with progress.task("Training prototypes", len(entries)) as advance:
            for place, (weights, part) in enumerate(pool.map_distributed(work, chunks)):
                biases[spans[place]] = part
                advance(len(part))
                yield weights

    return concat_spilling(trained(), WEIGHT_BLOCKS), biases


def _train_chunk(
    vectors: Rows, frequencies: Array, documents: int, params: SvmParams, chunk: _LabelChunk
) -> tuple[Rows, Array]:
    rows = Rows.beside([chunk.positives, chunk.negatives])
    terms, count, size = (int(x.max()) + 1 for x in (chunk.terms, rows.lengths, chunk.entries))
    scratch = (
        pool.zeros(vectors.width, np.uint32),
        np.empty(terms, np.uint32),
        np.zeros((3, terms if params.own_terms else vectors.width + 1), np.float32),
        np.empty((count, 2), np.uint64),
        np.empty(count, np.uint32),
        np.empty((2, count), np.float32),
        np.empty(size, np.uint32),
        np.empty(size, np.float32),
    )
    offsets, ids, values = outputs(len(rows), chunk.terms.sum())
    biases = np.empty(len(rows), np.float32)
    solve(
        rows.offsets, rows.ids, chunk.positives.lengths, *vectors.parts, frequencies, documents,
        float(params.cost), float(params.contrast), params.own_terms, params.epochs,
        float(params.smallest),
        *scratch, offsets, ids, values, biases,
    )  # fmt: skip
    used = slice(offsets[-1])
    return Rows(offsets, ids[used].copy(), values[used].copy(), vectors.width), biases
