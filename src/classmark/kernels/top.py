"""Heaps that keep the k best entries of each row or group."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, part


@part
def _later_name(one: int, other: int, names: Array, name_offsets: Array) -> bool:
    if len(name_offsets) > 1:
        a, a_stop = name_offsets[one], name_offsets[one + 1]
        b, b_stop = name_offsets[other], name_offsets[other + 1]
        while a < a_stop and b < b_stop and names[a] == names[b]:
            a += 1
            b += 1
        if a < a_stop and b < b_stop:
            return names[a] > names[b]  # type: ignore[no-any-return]
        if a < a_stop or b < b_stop:
            return a < a_stop  # type: ignore[no-any-return]
    return one > other


@part
def _sift_down(
    ids: Array, scores: Array, at: int, size: int, column: int, score: float,
    names: Array, name_offsets: Array,
) -> None:  # fmt: skip
    """Put an entry at or below `at` of a heap that has its worst entry on top."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            if scores[child + 1] == scores[child]:
                child += _later_name(ids[child + 1], ids[child], names, name_offsets)
            else:
                child += scores[child + 1] < scores[child]
        if scores[child] > score or (
            scores[child] == score and _later_name(column, ids[child], names, name_offsets)
        ):
            break
        ids[at], scores[at] = ids[child], scores[child]
        at = child
    ids[at], scores[at] = column, score


@kernel
def select_best(
    offsets: Array, ids: Array, values: Array, limit: int, floor: float,
    names: Array, name_offsets: Array, out_offsets: Array, out_ids: Array, out_scores: Array,
) -> None:  # fmt: skip
    """Write each row's `limit` best entries above `floor`. With no `ids`, rows are dense.

    They come best first. Ties go to the lower name, or else to the lower id.
    """
    for row in range(len(offsets) - 1):
        cells = values[offsets[row] : offsets[row + 1]]
        best, scores = out_ids[out_offsets[row] :], out_scores[out_offsets[row] :]
        size = i = 0
        while size < limit and i < len(cells):
            if cells[i] > floor:
                best[size], scores[size] = ids[offsets[row] + i] if len(ids) else i, cells[i]
                size += 1
            i += 1
        for at in range(size // 2 - 1, -1, -1):
            _sift_down(best, scores, at, size, best[at], scores[at], names, name_offsets)
        for j in range(i, len(cells)):
            if cells[j] >= scores[0]:
                column = ids[offsets[row] + j] if len(ids) else j
                if cells[j] > scores[0] or _later_name(best[0], column, names, name_offsets):
                    _sift_down(best, scores, 0, size, column, cells[j], names, name_offsets)
        for last in range(size - 1, 0, -1):
            column, score = best[last], scores[last]
            best[last], scores[last] = best[0], scores[0]
            _sift_down(best, scores, 0, last, column, score, names, name_offsets)
        out_offsets[row + 1] = out_offsets[row] + size


@kernel
def values_at(offsets: Array, values: Array, place: int, default: float, out: Array) -> None:
    for row in range(len(out)):
        at = offsets[row] + place
        out[row] = values[at] if at < offsets[row + 1] else default


@kernel
def keep_highest(groups: Array, scores: Array, starts: Array, heaps: Array) -> None:
    """Keep group g's highest scores in the min-heap `heaps[starts[g]:starts[g + 1]]`.

    The heaps come full of -inf, with a spare cell.
    """
    for i in range(len(scores)):
        start, score = np.uint64(starts[groups[i]]), scores[i]
        if score > heaps[start] and starts[groups[i]] < starts[groups[i] + 1]:
            heap = heaps[start : starts[groups[i] + 1]]
            at, child = 0, 1
            while child < len(heap):
                if child + 1 < len(heap):
                    child += heap[child + 1] < heap[child]
                if heap[child] >= score:
                    break
                heap[at] = heap[child]
                at, child = child, 2 * child + 1
            heap[at] = score
