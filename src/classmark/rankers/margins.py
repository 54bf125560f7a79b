"""Trains a sparse linear prototype for each label, against its negatives."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.base import pool, progress
from classmark.base.arrays import Array, frozen, offsets_of
from classmark.kernels.solver import solve
from classmark.rankers.negatives import Examples
from classmark.values.rows import Rows, outputs

#: Past this many labels, a prototype keeps to the terms of its own documents.
MANY_LABELS = 200
_ENTRIES_A_CHUNK = 40_000_000


@dataclass(frozen=True)
class Recipe:
    cost: float
    #: The power to which a term's naive Bayes log-odds stretch it.
    contrast: float
    #: Whether only terms of the label's own documents get a weight.
    own_terms: bool
    epochs: int
    #: Weights nearer to zero are dropped.
    smallest: float

    @classmethod
    def for_text(cls, labels: int, cost: float = 1.0) -> Recipe:
        if labels > MANY_LABELS:
            # The stronger stretch makes vectors longer, which a lower cost offsets.
            return cls(0.2 * cost, contrast=1.0, own_terms=True, epochs=4, smallest=0.025)
        return cls(cost, contrast=0.5, own_terms=False, epochs=6, smallest=0.002)


def train_margins(vectors: Rows, examples: Examples, recipe: Recipe) -> tuple[Rows, Array]:
    """Weights as labels x terms, and biases."""
    lengths = vectors.lengths.astype(np.float32)
    own_entries, other_entries = (
        side.with_values(lengths[side.ids]).row_sums().astype(np.int64)
        for side in (examples.positives, examples.negatives)
    )
    entries = own_entries + other_entries
    most_terms = np.minimum(own_entries if recipe.own_terms else entries, vectors.width)
    biases = np.empty(len(entries), np.float32)
    frequencies = frozen(examples.frequencies, np.float32)

    def train_share(span: slice) -> Rows:
        ours = examples.positives.slice(span)
        rows = Rows.beside([ours, examples.negatives.slice(span)])
        terms, count, size = (
            int(x.max()) + 1 for x in (most_terms[span], rows.lengths, entries[span])
        )
        scratch = (
            pool.zeros(vectors.width, np.uint32),
            np.empty(terms, np.uint32),
            np.empty((2, terms), np.float32),
            np.zeros(count, np.int64),
            np.empty(count, np.uint32),
            np.empty((2, count), np.float32),
            np.empty(size, np.uint32),
            np.empty(size, np.float32),
        )
        offsets, ids, values = outputs(len(rows), most_terms[span].sum())
        solve(
            rows.offsets, rows.ids, ours.lengths, *vectors.parts, frequencies,
            examples.documents,
            float(recipe.cost), float(recipe.contrast), recipe.own_terms, recipe.epochs,
            float(recipe.smallest),
            *scratch, offsets, ids, values, biases[span],
        )  # fmt: skip
        advance(len(rows))
        return Rows(offsets, ids[: offsets[-1]].copy(), values[: offsets[-1]].copy(), vectors.width)

    with progress.task("Training prototypes", len(entries)) as advance:
        shares = pool.spans_by_cost(offsets_of(entries), _ENTRIES_A_CHUNK)
        weights = Rows.concatenate(pool.parallel(train_share, shares))
    return weights, biases
