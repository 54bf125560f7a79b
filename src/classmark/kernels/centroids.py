"""Rocchio's prototypes, from the sums of terms x labels."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel


@kernel
def weigh_sums(
    offsets: Array, labels: Array, sums: Array, totals: Array, sum_factors: Array,
    total_factors: Array, clip: bool, weights: Array, squares: Array,
) -> None:  # fmt: skip
    """Write each centroid weight: its sum and its term's total, each times a label's factor.

    Unclipped, the second part is left out of `weights`, and its own square out of `squares`.
    """
    for term in range(len(totals)):
        total = np.float32(totals[term])
        for i in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
            weight, shared = sum_factors[labels[i]] * sums[i], total_factors[labels[i]] * total
            if clip:
                weight, shared = max(weight + shared, np.float32(0)), np.float32(0)
            weights[i] = weight
            squares[labels[i]] += weight * (weight + (shared + shared))
