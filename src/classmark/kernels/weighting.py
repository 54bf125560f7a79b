"""Turns rows of counts into rows of weights, in one pass over each row."""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array
from classmark.runtime.jit import kernel

TFS = ("raw", "binary", "log", "log10", "bm25")
_RAW, _BINARY, _LOG, _LOG10, _BM25 = range(len(TFS))
NORMS = ("none", "cosine", "pivoted")
_NONE, _COSINE, _PIVOTED = range(len(NORMS))

# Nearly all counts are small and whole, and a logarithm costs more than the rest together.
_TABLED = 256
_LOGS = np.array([np.append(0, 1 + log(range(1, _TABLED))) for log in (np.log, np.log10)], "f4")


@kernel
def weigh(
    offsets: Array, ids: Array, counts: Array, scales: Array, constants: Array, tf: int, norm: int,
    slope: float, k1: float, b: float, weights: Array,
) -> float:  # fmt: skip
    """Write a weight for each count, and return the sum of the rows' norms before scaling.

    `constants` are the scale of a term past the last, the mean length and the mean norm.
    """
    unseen, mean_length, mean_norm = np.float32(constants[0]), constants[1], constants[2]
    logs, total = _LOGS[np.int64(tf == _LOG10)], 0.0
    for row in range(len(offsets) - 1):
        first, stop = np.uint64(offsets[row]), np.uint64(offsets[row + 1])
        saturation = squares = 0.0
        if tf == _BM25:
            length = 0.0
            for i in range(first, stop):
                length += counts[i] if ids[i] < len(scales) and scales[ids[i]] != 0 else 0
            saturation = k1 * (1 - b + b * length / mean_length)
        for i in range(first, stop):
            weight = count = counts[i]
            if tf in (_LOG, _LOG10):
                if 0 < count < _TABLED and count == np.float32(np.int32(count)):
                    weight = logs[np.uint32(count)]
                elif count > 1:  # Below 1, as with a light title, the count continues the curve.
                    weight = np.float32(1 + (np.log(count) if tf == _LOG else np.log10(count)))
            elif tf == _BM25:
                weight = np.float32(count * (k1 + 1) / (count + saturation))
            elif tf == _BINARY:
                weight = np.float32(count > 0)
            weights[i] = weight = weight * (scales[ids[i]] if ids[i] < len(scales) else unseen)
            squares += np.float64(weight) * weight
        size = np.sqrt(squares)
        total += size
        divisor = (1 - slope) * mean_norm + slope * size if norm == _PIVOTED else size
        if norm != _NONE and divisor > 0:
            shrink = 1 / divisor
            for i in range(first, stop):
                weights[i] *= shrink
    return total
