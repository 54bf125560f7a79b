"""Grows generalized instances (Lam and Ho, 1998) from seeds, among each seed's nearest documents.

A prototype is a sum of documents. It lives in a dense array of terms, with a list of those it has.
"""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel, part

#: What a document is to the label at hand. Flags add up.
POSITIVE, REMOVED = 1, 2
# The rows of `picks`: the neighbours of the prototype so far, and of the one on trial.
_KEPT, _TRIED = 0, 1


@part
def _dot(rows: tuple[Array, Array, Array], row: int, vector: Array) -> float:
    offsets, ids, values = rows
    total = 0.0
    for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
        total += np.float64(values[i]) * vector[ids[i]]
    return total


@part
def _add(
    rows: tuple[Array, Array, Array], row: int, factor: float,
    vector: Array, terms: Array, seen: Array, count: int,
) -> int:  # fmt: skip
    offsets, ids, values = rows
    for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
        terms[count] = ids[i]
        count += seen[ids[i]] == 0
        seen[ids[i]] = 1
        vector[ids[i]] += factor * values[i]
    return count


@part
def _clear(vector: Array, terms: Array, seen: Array, count: int) -> None:
    for term in terms[:count]:
        vector[term] = seen[term] = 0


@part
def _nearest(
    rows: tuple[Array, Array, Array], around: Array, known: Array, states: Array, vector: Array,
    picks: Array, scores: Array, skipped: int,
) -> int:  # fmt: skip
    """Pick the rows of `around` most like the vector. `known` has their scores, or is empty."""
    size = 0
    for place, row in enumerate(around):
        if states[row] & skipped:
            continue
        score = known[place] if len(known) else np.float32(_dot(rows, row, vector))
        if score <= 0 or (size == len(picks) and score <= scores[size - 1]):
            continue
        size += size < len(picks)
        at = size - 1
        while at and scores[at - 1] < score:
            picks[at], scores[at] = picks[at - 1], scores[at - 1]
            at -= 1
        picks[at], scores[at] = row, score
    return size


@part
def _representativeness(picks: Array, states: Array, k: int) -> tuple[int, int]:
    """Return the paper's Rep, with ranks from 0, and the number of positives."""
    total = positives = 0
    for rank in range(len(picks)):
        total += (k - rank) * (states[picks[rank]] & POSITIVE)
        positives += states[picks[rank]] & POSITIVE
    return total, positives


@kernel
def grow_prototypes(
    offsets: Array, ids: Array, values: Array,
    pool_offsets: Array, pools: Array, pool_scores: Array, seeds: Array, states: Array,
    eta: float, by_steps: bool, clip: bool,
    vector: Array, terms: Array, seen: Array, picks: Array, scores: Array,
    out_offsets: Array, out_ids: Array, out_values: Array, out_positives: Array, done: Array,
) -> None:  # fmt: skip
    """Cover one label's `seeds`, until the outputs are full. `done` gets seeds and prototypes."""
    rows, k, made = (offsets, ids, values), picks.shape[1], 0
    done[:] = 0
    for seed in seeds:
        first = out_offsets[made]
        if first + len(vector) > len(out_ids) or made == len(out_positives):
            return
        done[0] += 1
        if states[seed] & REMOVED:
            continue
        span = slice(pool_offsets[seed], pool_offsets[seed + 1])
        around, known = pools[span], pool_scores[span]
        count = _add(rows, seed, 1.0, vector, terms, seen, 0)
        rep, size, positives = -1, 0, 0
        while True:
            neighbours = _nearest(
                rows, around, known, states, vector, picks[_TRIED], scores, REMOVED
            )
            tried, among = _representativeness(picks[_TRIED, :neighbours], states, k)
            if tried <= rep:
                break
            rep, size, positives, known, last = tried, neighbours, among, known[:0], first
            for i in range(size):
                picks[_KEPT, i] = picks[_TRIED, i]
            for term in terms[:count]:
                if vector[term] != 0:
                    out_ids[last], out_values[last] = term, vector[term]
                    last += 1
            out_offsets[made + 1] = last
            if not positives:
                break
            if not by_steps:
                _clear(vector, terms, seen, count)
                count = 0
            for row in picks[_KEPT, :size]:
                wanted = states[row] & POSITIVE
                if by_steps:
                    factor = -2 * eta * (_dot(rows, row, vector) - wanted)
                else:
                    factor = 1 / positives if wanted else -eta / (size - positives)
                count = _add(rows, row, factor, vector, terms, seen, count)
            if clip:
                for term in terms[:count]:
                    vector[term] = max(vector[term], 0.0)
        _clear(vector, terms, seen, count)
        # Assoc counts the neighbours among all documents, the removed ones too.
        count = _add((out_offsets, out_ids, out_values), made, 1.0, vector, terms, seen, 0)
        neighbours = _nearest(rows, around, known, states, vector, picks[_TRIED], scores, 0)
        positives = _representativeness(picks[_TRIED, :neighbours], states, k)[1]
        _clear(vector, terms, seen, count)
        states[seed] |= REMOVED
        for row in picks[_KEPT, :size]:
            states[row] |= REMOVED
        out_positives[made] = max(positives, 1)
        made += 1
        done[1] = made
