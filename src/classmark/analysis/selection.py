"""Feature selection and feature weighting: how much each feature says about the labels."""

from __future__ import annotations

import numpy as np

from classmark.arrays.rows import Rows
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array

_ENTRIES_A_CHUNK = 1 << 18
_STEPS = 60


def chi_square(both: Array, with_term: Array, with_label: Array, total: int) -> Array:
    """Return the chi-square of each (term, label) pair, from counts of documents."""
    spread = with_term * (total - with_term) * with_label * (total - with_label)
    scores: Array = total * (both * total - with_term * with_label) ** 2 / np.maximum(spread, 1)
    return scores


def mutual_information(both: Array, with_term: Array, with_label: Array, total: int) -> Array:
    """Return each (term, label) pair's mutual information in bits, over all four cells."""
    no_term, no_label = total - with_term, total - with_label
    cells = [
        (both, with_term * with_label),
        (with_term - both, with_term * no_label),
        (with_label - both, no_term * with_label),
        (no_term - with_label + both, no_term * no_label),
    ]
    bits = [n * np.log2(np.maximum(n * total, 1) / np.maximum(margins, 1)) for n, margins in cells]
    scores: Array = np.sum(bits, axis=0) / total
    return scores


def feature_scores(measure: str, presence: Rows, labels: Rows) -> Array:
    """Return each feature's best score against any label that it occurs with.

    `presence` has the shape (documents, features), and `labels` (documents, labels).
    """
    if measure == "df":
        return presence.column_counts().astype(np.float64)
    formula = chi_square if measure == "chi2" else mutual_information
    by_feature, sizes = presence.with_values(None).transposed(), labels.column_counts() * 1.0

    def best_of(span: slice) -> Array:
        features = by_feature.slice(span)
        joint = features.times(labels)
        counts = joint.values.astype(np.float64), joint.per_entry(features.lengths * 1.0)
        scores, peaks = formula(*counts, sizes[joint.ids], len(labels)), np.zeros(len(joint))
        np.maximum.at(peaks, joint.row_of_entries(), scores)
        return peaks

    chunks = chunking.spans_by_cost(by_feature.offsets, _ENTRIES_A_CHUNK)
    return np.concatenate(pool.parallel(best_of, chunks))


def binned(numbers: Array, bins: int) -> Rows:
    """Turn (rows, columns) numbers into binary features, `column * bins + quantile`."""
    ordered, filled = np.sort(numbers, axis=0), ~np.isnan(numbers)
    places = np.zeros(numbers.shape, np.int64)
    for column, count in enumerate(np.maximum(filled.sum(axis=0), 1).tolist()):
        below = np.searchsorted(ordered[:, column], numbers[:, column])
        places[:, column] = column * bins + below * bins // count
    offsets = np.arange(len(numbers) + 1) * numbers.shape[1]
    return Rows(offsets, places.ravel(), None, numbers.shape[1] * bins).where(filled.ravel())


def column_weights(points: Array, agreement: Array, columns: Array, penalty: float) -> Array:
    """Return a weight up to 1 for each column, under which near rows share their labels.

    Axis j of `points` (rows, axes) belongs to `columns[j]`. `agreement` (rows, rows) says from 0 to
    1 how alike two rows' labels are. This is neighbourhood component analysis with a diagonal
    metric (Yang, Wang and Zuo, 2012), whose penalty drives useless columns to exactly zero.
    """
    from scipy.optimize import minimize

    count, width = len(points), int(columns.max()) + 1
    points = points - points.mean(axis=0)
    # On a common spread, one start and one penalty suit every column, whatever its unit.
    deviations = np.sqrt(np.bincount(columns, points.var(axis=0), width))
    deviations[deviations == 0] = np.inf
    points = (points / deviations[columns]).astype(np.float32)
    squares = np.square(points)

    def loss(squared_weights: Array) -> tuple[float, Array]:
        axes = squared_weights[columns].astype(np.float32)
        softmax = (2 * points * axes) @ points.T - squares @ axes
        np.fill_diagonal(softmax, -np.inf)
        softmax -= softmax.max(axis=1, keepdims=True)
        np.exp(np.maximum(softmax, -30, out=softmax), out=softmax)
        softmax /= softmax.sum(axis=1, keepdims=True)
        right = np.einsum("ij,ij->i", softmax, agreement)
        residuals = softmax * (agreement - right[:, None])
        slopes = residuals.sum(axis=0) @ squares - 2 * np.einsum(
            "ij,ij->j", residuals @ points, points
        )
        value = penalty * np.sqrt(squared_weights + 0.01).sum() - right.mean(dtype=np.float64)
        penalty_slopes = penalty / 2 / np.sqrt(squared_weights + 0.01)
        return value, np.bincount(columns, slopes, width) / count + penalty_slopes

    start = np.full(width, min(1.0, 10 / width))
    optimum = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * width,
        options={"maxfun": _STEPS},
    )  # fmt: skip
    weights: Array = np.sqrt(optimum.x) / deviations
    return weights / weights.max() if weights.any() else np.ones(width)
