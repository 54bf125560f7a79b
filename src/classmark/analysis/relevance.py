"""Weights for a table's columns under which a row's neighbours share its labels.

This is neighbourhood component analysis with a diagonal metric (Yang, Wang and Zuo, 2012): a smooth
form of leave-one-out accuracy, less a penalty that drives useless columns to exactly zero.
"""

from __future__ import annotations

import numpy as np

from classmark.runtime.arrays import Array

_STEPS = 60


def column_weights(points: Array, agreement: Array, columns: Array, penalty: float) -> Array:
    """A weight for each column, at most 1. Axis j of `points` belongs to `columns[j]`.

    `agreement` says, from 0 to 1, how alike the labels of each two points are.
    """
    from scipy.optimize import minimize

    count, width = len(points), int(columns.max()) + 1
    points = points - points.mean(axis=0)
    # On a common spread, one start and one penalty suit every column, whatever its unit.
    spreads = np.sqrt(np.bincount(columns, points.var(axis=0), width))
    spreads[spreads == 0] = np.inf
    points = (points / spreads[columns]).astype(np.float32)
    squares = np.square(points)

    def loss(stretches: Array) -> tuple[float, Array]:
        axes = stretches[columns].astype(np.float32)
        shares = (2 * points * axes) @ points.T - squares @ axes
        np.fill_diagonal(shares, -np.inf)
        shares -= shares.max(axis=1, keepdims=True)
        np.exp(np.maximum(shares, -30, out=shares), out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        right = np.einsum("ij,ij->i", shares, agreement)
        pulls = shares * (agreement - right[:, None])
        slopes = pulls.sum(axis=0) @ squares - 2 * np.einsum("ij,ij->j", pulls @ points, points)
        value = penalty * np.sqrt(stretches + 0.01).sum() - right.mean(dtype=np.float64)
        prices = penalty / 2 / np.sqrt(stretches + 0.01)
        return value, np.bincount(columns, slopes, width) / count + prices

    start = np.full(width, min(1.0, 10 / width))
    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * width,
        options={"maxfun": _STEPS},
    )  # fmt: skip
    weights: Array = np.sqrt(found.x) / spreads
    return weights / weights.max() if weights.any() else np.ones(width)
