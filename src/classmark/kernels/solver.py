"""Trains one squared-hinge classifier a label, by dual coordinate descent (Hsieh et al. 2008)."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.base.jit import part, prefetch, unordered_kernel

_MULTIPLIER = np.uint64(6364136223846793005)
_HALF = np.uint64(32)
# An example this far on the right side of the margin rests until the next round of epochs.
_SETTLED, _ROUND = 0.1, 4
_CONVERGED = 0.01
_BIAS_RATE = 0.1
_FULL_VALUE = 0.08


@part
def _fetch_ahead(rows: Array, example: int, offsets: Array, ids: Array, values: Array) -> None:
    if example + 2 < len(rows):
        for line in range(offsets[rows[example + 2]], offsets[rows[example + 2] + 1], 16):
            prefetch(ids, line)
            prefetch(values, line)


@unordered_kernel
def solve(
    example_offsets: Array, examples: Array, positives: Array,
    offsets: Array, ids: Array, values: Array, frequencies: Array, documents: int,
    cost: float, contrast: float, own_terms: bool, epochs: int, smallest: float,
    local: Array, terms: Array, by_term: Array, starts: Array, order: Array, by_example: Array,
    copy_ids: Array, copy_values: Array,
    out_offsets: Array, out_ids: Array, out_values: Array, biases: Array,
) -> None:  # fmt: skip
    """Label l's examples are rows, the first `positives[l]` of them positive.

    Each label works on its own compact copy of them, in which a term is stretched by its naive
    Bayes log-odds to the power `contrast`. With `own_terms`, only positives' terms get weights.
    """
    real = np.float32
    stretch, weights, typical = by_term[0], by_term[1], by_term[2]
    duals, curvatures, ridge = by_example[0], by_example[1], real(0.5 / cost)
    for label in range(len(positives)):
        rows = examples[example_offsets[label] : example_offsets[label + 1]]
        ours, known = positives[label], 1
        for example in range(ours if own_terms else len(rows)):
            _fetch_ahead(rows, example, offsets, ids, values)
            for i in range(
                np.uint64(offsets[rows[example]]), np.uint64(offsets[rows[example] + 1])
            ):
                term = ids[i]
                if not local[term]:
                    local[term], terms[known], stretch[known], weights[known] = known, term, 0, 0
                    typical[known] = abs(values[i])
                    known += 1
                stretch[local[term]] += example < ours
        others_each = max(documents - ours, 1) / max(ours, 1)
        for term in range(1, known):
            elsewhere = max(frequencies[terms[term]] - stretch[term], 0) / others_each
            odds = np.log(real((stretch[term] + 0.25) / (elsewhere + 0.25)))
            plain = real(0.5) + abs(odds)
            stretch[term] = plain if contrast == 1 else plain ** real(contrast)

        used = np.uint64(0)
        for example in range(len(rows)):
            _fetch_ahead(rows, example, offsets, ids, values)
            first, row = used, rows[example]
            for i in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                term = local[ids[i]]
                copy_ids[used], copy_values[used] = term, values[i]
                used += np.uint64(term != 0)
            squares = real(0)
            for i in range(first, used):
                copy_values[i] *= stretch[copy_ids[i]]
                squares += copy_values[i] * copy_values[i]
            starts[example + 1], duals[example] = used, 0
            curvatures[example] = squares + _BIAS_RATE + ridge

        # The bias is drawn to -1, not 0: the documents that no example stands for are negative.
        bias, active, random = real(-1), 0, np.uint64(1)
        for epoch in range(epochs if ours else 0):
            if epoch % _ROUND == 0:
                active = len(rows)
                for example in range(active):
                    order[example] = example
            for last in range(active - 1, 0, -1):
                random = random * _MULTIPLIER + np.uint64(1)
                other = (random >> _HALF) * np.uint64(last + 1) >> _HALF
                order[last], order[other] = order[other], order[last]
            kept, largest = 0, real(0)
            for example in order[:active]:
                first, stop = np.uint64(starts[example]), np.uint64(starts[example + 1])
                sign, score = real(1 if example < ours else -1), bias
                for i in range(first, stop):
                    score += weights[copy_ids[i]] * copy_values[i]
                slope = sign * score - real(1) + ridge * duals[example]
                order[kept] = example
                kept += not (epoch and duals[example] == 0 and slope > _SETTLED)
                step = max(-slope / curvatures[example], -duals[example])
                largest = max(largest, abs(step) * curvatures[example])
                if step != 0:
                    duals[example] += step
                    step *= sign
                    bias += step * real(_BIAS_RATE)
                    for i in range(first, stop):
                        weights[copy_ids[i]] += step * copy_values[i]
            if active == len(rows) and largest < _CONVERGED:
                break
            active = kept

        biases[label], written = bias, out_offsets[label]
        for term in range(1, known):
            local[terms[term]] = 0
            out_ids[written], out_values[written] = terms[term], weights[term] * stretch[term]
            # Common terms have small values and long lists, so they need more weight to stay.
            written += abs(out_values[written]) * min(typical[term] / _FULL_VALUE, 1) > smallest
        out_offsets[label + 1] = written
