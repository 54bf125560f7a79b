"""Sparse rows of any size: made and read a block at a time, and mapped if they pass the budget."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from classmark.arrays.rows import Rows
from classmark.runtime import chunking, pool, spill
from classmark.runtime.arrays import Array, offsets_of

# Fewer entries are transposed sooner than they are sent to a cluster.
_WORTH_WORKERS = 4_000_000


def concat_spilling(parts: Iterable[Rows], room: int = 1) -> Rows:
    """As `Rows.concatenate`, holding `room` blocks at most. All parts have values, or none has."""
    parts, held, size = iter(parts), [], 0
    for part in parts:
        held.append(part)
        size += len(part.ids)
        if size > room * spill.block_size() and len(held) > 1:
            del part
            return _on_disk(chain((held.pop(0) for _ in range(len(held))), parts))
    return Rows.concatenate(held)


def _on_disk(parts: Iterable[Rows]) -> Rows:
    lengths, width = [], 0
    with spill.SpillFile(np.uint32) as ids, spill.SpillFile(np.float32) as values:
        for part in parts:
            ids.append(part.ids)
            values.append(part.arrays("").get(".values", np.zeros(0)))
            lengths.append(part.lengths)
            width = max(width, part.width)
        spill.release()
        given = values.array()
        offsets = offsets_of(np.concatenate(lengths))
        return Rows(offsets, ids.array(), given if len(given) else None, width)


def blocks(running: Array) -> list[slice]:
    """Spans that hold about a block each, from the rows' offsets. One, if all fit."""
    if running[-1] - running[0] <= spill.block_size():
        return [slice(0, len(running) - 1)]
    return chunking.spans_by_cost(running, spill.block_size())


def map_blocks(rows: Rows, change: Callable[[Rows, slice], Rows]) -> Rows:
    """What `change` makes of each block of the rows, given with its span."""
    return concat_spilling(change(rows.slice(span), span) for span in blocks(rows.offsets))


def beside(left: Rows, right: Rows) -> Rows:
    spans = blocks(left.offsets + right.offsets)
    return concat_spilling(Rows.beside([left.slice(span), right.slice(span)]) for span in spans)


def reordered(rows: Rows, order: Array) -> Iterator[Rows]:
    """The blocks of `rows.take(order)`."""
    return (rows.take(order[span]) for span in blocks(offsets_of(rows.lengths[order])))


def by_column(rows: Rows) -> Iterator[Rows]:
    """The blocks of `rows.transposed()`: each block is turned alone, and then they are merged."""
    spans = blocks(rows.offsets)
    if pool.on_cluster() and len(rows.ids) > _WORTH_WORKERS:
        spans = chunking.spans_by_cost(rows.offsets, spill.block_size())
    if len(spans) == 1:
        yield rows.transposed()
        return
    sizes, present = np.zeros(rows.width, np.int64), []

    def noted(turned: tuple[Array, Rows]) -> Rows:
        columns, runs = turned
        sizes[columns] += runs.lengths
        present.append(columns)
        spill.release()
        return runs

    parts = ((rows.slice(span), span.start, len(rows)) for span in spans)
    runs = concat_spilling(map(noted, pool.map_sequential(_turned, parts)))
    offsets = offsets_of(sizes)
    firsts = offsets_of([len(columns) for columns in present])
    for span in blocks(offsets):
        cuts = [
            np.searchsorted(own, np.array([span.start, span.stop], np.uint32)) for own in present
        ]
        columns = np.concatenate([own[a:b] for own, (a, b) in zip(present, cuts, strict=True)])
        places = np.concatenate([f + np.arange(*cut) for f, cut in zip(firsts, cuts, strict=False)])
        merged = runs.take(places[np.argsort(columns, kind="stable")])
        spill.release()
        own = offsets[span.start : span.stop + 1]
        yield _like(merged, own - own[0], merged.ids, len(rows))


def _turned(part: tuple[Rows, int, int]) -> tuple[Array, Rows]:
    """The columns that a block has, and a row for each. It starts at row `first` of `count`."""
    block, first, count = part
    turned = block.transposed()
    columns = np.flatnonzero(turned.lengths).astype(np.uint32)
    offsets = np.append(turned.offsets[columns], len(turned.ids))
    return columns, _like(turned, offsets, turned.ids + np.uint32(first), count)


def transposed(rows: Rows, room: int = 1) -> Rows:
    if len(rows.ids) <= room * spill.block_size() and not pool.on_cluster():
        return rows.transposed()
    return concat_spilling(by_column(rows))


def _like(rows: Rows, offsets: Array, ids: Array, width: int) -> Rows:
    """Other rows with the same values, or with none if these have none."""
    return Rows(offsets, ids, rows.arrays("").get(".values"), width)
