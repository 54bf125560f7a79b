"""How much a feature says about the labels: document frequency, chi-square, mutual information."""

from __future__ import annotations

import numpy as np

from classmark.arrays.rows import Rows
from classmark.runtime import chunking, pool
from classmark.runtime.arrays import Array

_ENTRIES_A_CHUNK = 1 << 18


def chi_square(both: Array, with_term: Array, with_label: Array, total: int) -> Array:
    spread = with_term * (total - with_term) * with_label * (total - with_label)
    scores: Array = total * (both * total - with_term * with_label) ** 2 / np.maximum(spread, 1)
    return scores


def mutual_information(both: Array, with_term: Array, with_label: Array, total: int) -> Array:
    """In bits, over all four cells of the table."""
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
    """Each feature's score: its best against any one label that it occurs with."""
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
    """Numeric columns as features that are there or not: feature `column * bins + quantile`."""
    ordered, filled = np.sort(numbers, axis=0), ~np.isnan(numbers)
    places = np.zeros(numbers.shape, np.int64)
    for column, count in enumerate(np.maximum(filled.sum(axis=0), 1).tolist()):
        below = np.searchsorted(ordered[:, column], numbers[:, column])
        places[:, column] = column * bins + below * bins // count
    offsets = np.arange(len(numbers) + 1) * numbers.shape[1]
    return Rows(offsets, places.ravel(), None, numbers.shape[1] * bins).where(filled.ravel())
