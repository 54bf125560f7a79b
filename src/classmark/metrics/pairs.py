"""Rows seen as (row, label) pairs: the few set operations that every metric is made of."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from classmark.arrays.rows import Rows
from classmark.runtime.arrays import Array

_ID_BITS = 32


def packed(high: Array, low: Array) -> Array:
    """Return each pair of numbers as one int64, which sorts as the pair does."""
    keys: Array = high.astype(np.int64) << _ID_BITS | low.astype(np.int64)
    return keys


def unpacked(keys: Array) -> tuple[Array, Array]:
    return keys >> _ID_BITS, keys & (1 << _ID_BITS) - 1


def joined(left: Array, row_numbers: Array, rows: Rows) -> tuple[Array, Array]:
    """Pair each `left[i]` with every label in row `row_numbers[i]`."""
    taken = rows.with_values(None).take(row_numbers)
    return taken.per_entry(left), taken.ids


def without_labels(rows: Rows, labels: ArrayLike) -> Rows:
    """Return the rows without these labels. In a ranking, those below move up."""
    return rows.where(~np.isin(rows.ids, labels))


def require_aligned(truth: Rows, answers: Rows) -> None:
    if len(truth) != len(answers):
        raise ValueError(f"There are {len(truth)} rows of truth and {len(answers)} of answers.")


def scorable(truth: Rows, answers: Rows) -> tuple[Rows, Rows]:
    """Return both without the documents that have no true label to rank or to confuse."""
    require_aligned(truth, answers)
    keep = np.flatnonzero(truth.lengths)
    return (truth, answers) if len(keep) == len(truth) else (truth.take(keep), answers.take(keep))


def ratio(numerator: ArrayLike, divisor: ArrayLike) -> Array:
    """Return the quotient, with 0 where the divisor is 0."""
    numerator, divisor = np.broadcast_arrays(numerator, divisor)
    quotient: Array = np.divide(
        numerator, divisor, out=np.zeros(numerator.shape), where=divisor != 0
    )
    return quotient


def mean(values: Array) -> float:
    """Return the mean, or 0 for no values, so that scoring nothing is never perfect."""
    return float(ratio(values.sum(), len(values)))
