"""Rows seen as (row, label) pairs: the few set operations that every metric is made of."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from classmark.arrays.rows import Rows
from classmark.runtime.arrays import Array, offsets_of

_ID_BITS = 32


def packed(high: Array, low: Array) -> Array:
    """Each pair of numbers as one, which sorts as the pair does."""
    keys: Array = high.astype(np.int64) << _ID_BITS | low.astype(np.int64)
    return keys


def unpacked(keys: Array) -> tuple[Array, Array]:
    return keys >> _ID_BITS, keys & (1 << _ID_BITS) - 1


def places(lengths: Array) -> Array:
    """0, 1, 2... along each of several runs laid end to end."""
    offsets = offsets_of(lengths)
    counted: Array = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    return counted


def joined(left: Array, row_numbers: Array, rows: Rows) -> tuple[Array, Array]:
    """Pair each `left[i]` with every label in row `row_numbers[i]`."""
    lengths = rows.lengths[row_numbers]
    entries = np.repeat(rows.offsets[row_numbers], lengths) + places(lengths)
    return np.repeat(left, lengths), rows.ids[entries]


def without_labels(rows: Rows, labels: ArrayLike) -> Rows:
    """The same rows and numbering without these labels. Those below move up in a ranking."""
    return rows.where(~np.isin(rows.ids, labels))


def scorable(truth: Rows, answers: Rows) -> tuple[Rows, Rows]:
    """Both, without the documents that have no true label: nothing is known of those."""
    if len(truth) != len(answers):
        raise ValueError(f"There are {len(truth)} rows of truth and {len(answers)} of answers.")
    keep = np.flatnonzero(truth.lengths)
    return (truth, answers) if len(keep) == len(truth) else (truth.take(keep), answers.take(keep))


def ratio(above: ArrayLike, below: ArrayLike) -> Array:
    """The quotient, and 0 where there is nothing to divide by."""
    above, below = np.broadcast_arrays(above, below)
    quotient: Array = np.divide(above, below, out=np.zeros(above.shape), where=below != 0)
    return quotient


def mean(values: Array) -> float:
    """0 for no values, so that scoring nothing is never perfect."""
    return float(ratio(values.sum(), len(values)))
