"""The score at which each group of entries has filled its quota, with no sort."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel


@kernel
def keep_highest(groups: Array, scores: Array, starts: Array, heaps: Array) -> None:
    """Group g's highest scores go to `heaps[starts[g]:starts[g + 1]]`, with the least first.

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
