"""Learns the generalized instances of every label."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from classmark.arrays.ranking import Ranking
from classmark.arrays.rows import Rows
from classmark.index.folds import content_order
from classmark.index.index import Index
from classmark.index.postings import Searcher
from classmark.index.spaces import Space, is_sparse, scanner
from classmark.kernels.gis import POSITIVE, grow_prototypes
from classmark.runtime import chunking, pool, progress
from classmark.runtime.arrays import Array, frozen

# A kernel call makes this many prototypes at most, so that Ctrl-C lands soon.
_PROTOTYPES_A_CALL = 128
_ENTRIES_A_CALL = 1 << 19
_SEEDS_A_CHUNK = 4000


def label_prototypes(index: Index, vectors: Rows, summed: bool) -> tuple[Rows, Array]:
    """Each prototype as its unit vector times its Assoc, and its label. `vectors` are unit rows.

    With `summed`, each label's prototypes are added up into one unit vector. The sum's own length
    says only how much the prototypes overlap, and would decide between labels.
    """
    pools = _pools(index, vectors)
    order = content_order(index)
    members = index.label_rows.take(order).transposed()

    def grow_share(span: slice) -> tuple[Rows, Array]:
        grower, parts = _Grower(index, vectors, pools), [Rows.empty(0, vectors.width)]
        counts = np.zeros(span.stop - span.start, np.int64)
        for label in range(span.start, span.stop):
            seeds = order[members.ids[members.offsets[label] : members.offsets[label + 1]]]
            if len(seeds):
                own = Rows.concatenate(list(grower.cover(seeds)))
                parts.append(
                    Rows([0, len(own.ids)], own.ids, own.values, own.width) if summed else own
                )
                counts[label - span.start] = len(parts[-1])
            advance(len(seeds))
        grown = Rows.concatenate(parts)
        owners = np.repeat(np.arange(span.start, span.stop), counts)
        return grown.merged().unit() if summed else grown, owners

    with progress.task("Growing prototypes", len(members.ids)) as advance:
        shares = pool.parallel(grow_share, chunking.spans_by_cost(members.offsets, _SEEDS_A_CHUNK))
    return Rows.concatenate([rows for rows, _ in shares]), np.concatenate([o for _, o in shares])


def _pools(index: Index, vectors: Rows) -> Ranking:
    """Each document's nearest documents, itself among them."""
    settings = index.settings
    size = min(max(settings.pool, settings.k), len(index))
    space: Space
    if size < len(index) and (settings.kind == "text" or is_sparse(vectors)):
        space = Searcher.of(vectors, index.ids)
    else:
        space = scanner(vectors, index.ids, "dot")
    return space.search(vectors, size)


class _Grower:
    """One thread's room for growing prototypes."""

    def __init__(self, index: Index, vectors: Rows, pools: Ranking) -> None:
        settings, width = index.settings, vectors.width
        k = min(settings.k, len(index))
        self._inputs = (*vectors.parts, *pools.parts)
        self._rule = float(settings.eta), settings.form == "widrow-hoff", settings.clip
        self._states = np.zeros(len(index), np.uint8)
        self._room = (
            np.zeros(width, np.float32), np.empty(width + 1, np.uint32), np.zeros(width, np.uint8),
            np.empty((2, k), np.uint32), np.empty(k, np.float32),
        )  # fmt: skip
        entries = width + _ENTRIES_A_CALL
        self._out = (
            np.zeros(_PROTOTYPES_A_CALL + 1, np.int64), np.empty(entries, np.uint32),
            np.empty(entries, np.float32), np.empty(_PROTOTYPES_A_CALL, np.int64),
        )  # fmt: skip
        self._width = width

    def cover(self, positives: Array) -> Iterator[Rows]:
        """One label's prototypes. Seeds are taken in the order given."""
        self._states[:] = 0
        self._states[positives] = POSITIVE
        offsets, ids, values, among = self._out
        seeds, done = frozen(positives, np.int64), np.zeros(2, np.int64)
        while len(seeds):
            grow_prototypes(
                *self._inputs, seeds, self._states, *self._rule, *self._room, *self._out, done
            )
            seeds, made = seeds[done[0] :], done[1]
            used = slice(offsets[made])
            grown = Rows(offsets[: made + 1].copy(), ids[used].copy(), values[used], self._width)
            norms = grown.row_norms()
            factors = among[:made] / len(positives) / np.where(norms > 0, norms, 1)
            yield grown.with_values(grown.values * grown.per_entry(factors.astype(np.float32)))
