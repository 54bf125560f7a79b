"""Trains one squared-hinge classifier a label, by dual coordinate descent (Hsieh et al. 2008)."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import part, prefetch, unordered_kernel

_MULTIPLIER = np.uint64(6364136223846793005)
_HALF = np.uint64(32)
# An example this far on the right side of the margin rests until the next round of epochs.
_SETTLED, _ROUND = 0.1, 4
_CONVERGED = 0.01
_BIAS_RATE = 0.1
_FULL_VALUE = 0.08
_LINES_AHEAD = 4


@part
def _fetch_ahead(rows: Array, example: int, offsets: Array, ids: Array, values: Array) -> None:
    if example + 2 < len(rows):
        for line in range(offsets[rows[example + 2]], offsets[rows[example + 2] + 1], 16):
            prefetch(ids, line)
            prefetch(values, line)


@part
def _nb_scale(positives: float, frequency: float, neg_per_pos: float, contrast: float) -> float:
    """Return the square of a term's NB-SVM scale, from its positive and total counts."""
    if contrast == 0:
        return np.float32(1)  # type: ignore[return-value]
    elsewhere = max(frequency - positives, 0) / neg_per_pos
    plain = np.float32(0.5) + abs(np.log(np.float32((positives + 0.25) / (elsewhere + 0.25))))
    if contrast in (0.5, 1.0):
        return plain * plain if contrast == 1 else plain  # type: ignore[no-any-return]
    return plain ** np.float32(2 * contrast)  # type: ignore[no-any-return]


@unordered_kernel
def solve(
    example_offsets: Array, examples: Array, positives: Array,
    offsets: Array, ids: Array, values: Array, frequencies: Array, documents: int,
    cost: float, contrast: float, own_terms: bool, epochs: int, smallest: float,
    local: Array, terms: Array, by_term: Array, bounds: Array, order: Array, by_example: Array,
    copy_ids: Array, copy_values: Array,
    out_offsets: Array, out_ids: Array, out_values: Array, biases: Array,
) -> None:  # fmt: skip
    """Fit each label's weights and bias. The first `positives[l]` examples of l are positive.

    A term is scaled by its naive Bayes log-odds to the power `contrast`. That is kept in the
    step, and not in the rows, so a weight applies to a value as it stands. With `own_terms`, only
    positives' terms get weights, and a label works on a compact copy of its rows with just those.
    `by_term` comes and goes as zeros.
    """
    real = np.float32
    scales, weights, typical = by_term[0], by_term[1], by_term[2]
    duals, curvatures, ridge = by_example[0], by_example[1], real(0.5 / cost)
    slots, cells = (copy_ids, copy_values) if own_terms else (ids, values)
    for label in range(len(positives)):
        rows = examples[example_offsets[label] : example_offsets[label + 1]]
        n_positive, known = positives[label], 1
        for example in range(n_positive):
            _fetch_ahead(rows, example, offsets, ids, values)
            row = rows[example]
            for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                term = ids[i]
                if not local[term]:
                    local[term], terms[known], typical[known] = known, term, abs(values[i])
                    known += 1
                scales[local[term] if own_terms else term] += 1
        neg_per_pos = max(documents - n_positive, 1) / max(n_positive, 1)
        for place in range(1, known):
            slot = place if own_terms else terms[place]
            frequency = frequencies[terms[place]]
            scales[slot] = _nb_scale(scales[slot], frequency, neg_per_pos, contrast)

        used = np.uint64(0)
        for example in range(len(rows)):
            first, stop = np.uint64(offsets[rows[example]]), np.uint64(offsets[rows[example] + 1])
            if own_terms:
                _fetch_ahead(rows, example, offsets, ids, values)
                start = used
                for i in range(first, stop):
                    term = local[ids[i]]
                    copy_ids[used], copy_values[used] = term, values[i]
                    used += np.uint64(term != 0)
                first, stop = start, used
            bounds[example, 0], bounds[example, 1] = first, stop
            duals[example] = curvatures[example] = 0

        # The bias is drawn to -1, not 0: the documents that no example stands for are negative.
        bias, active, random = real(-1), 0, np.uint64(1)
        for epoch in range(epochs if n_positive else 0):
            if epoch % _ROUND == 0:
                active = len(rows)
                for example in range(active):
                    order[example] = example
            for last in range(active - 1, 0, -1):
                random = random * _MULTIPLIER + np.uint64(1)
                other = (random >> _HALF) * np.uint64(last + 1) >> _HALF
                order[last], order[other] = order[other], order[last]
            kept, largest = 0, real(0)
            for turn in range(active):
                example, ahead = order[turn], order[min(turn + 2, active - 1)]
                for line in range(np.uint64(0), np.uint64(_LINES_AHEAD)):
                    prefetch(slots, np.int64(bounds[ahead, 0] + np.uint64(16) * line))
                    prefetch(cells, np.int64(bounds[ahead, 0] + np.uint64(16) * line))
                first, stop = bounds[example, 0], bounds[example, 1]
                sign, score = real(1 if example < n_positive else -1), bias
                for i in range(first, stop):
                    score += weights[slots[i]] * cells[i]
                slope = sign * score - real(1) + ridge * duals[example]
                order[kept] = example
                kept += not (epoch and duals[example] == 0 and slope > _SETTLED)
                if duals[example] == 0 and slope >= 0:
                    continue
                # Many examples never move a weight, so the rest is worked out only now.
                if curvatures[example] == 0:
                    for i in range(first, first if own_terms else stop):
                        term = slots[i]
                        if scales[term] == 0:
                            terms[known], typical[known] = term, abs(cells[i])
                            scales[term] = _nb_scale(0, frequencies[term], neg_per_pos, contrast)
                            known += 1
                    squares = real(0)
                    for i in range(first, stop):
                        squares += scales[slots[i]] * cells[i] * cells[i]
                    curvatures[example] = squares + _BIAS_RATE + ridge
                step = max(-slope / curvatures[example], -duals[example])
                largest = max(largest, abs(step) * curvatures[example])
                duals[example] += step
                step *= sign
                bias += step * real(_BIAS_RATE)
                for i in range(first, stop):
                    weights[slots[i]] += step * cells[i] * scales[slots[i]]
            if active == len(rows) and largest < _CONVERGED:
                break
            active = kept

        biases[label], written = bias, out_offsets[label]
        for place in range(1, known):
            slot = place if own_terms else terms[place]
            out_ids[written], out_values[written] = terms[place], weights[slot]
            # Common terms have small values and long lists, so they need more weight to stay.
            written += abs(weights[slot]) * min(typical[place] / _FULL_VALUE, 1) > smallest
            local[terms[place]] = scales[slot] = weights[slot] = 0
        out_offsets[label + 1] = written
