"""Thresholds on held-out margins: the best one for all labels, and each label's own."""

from __future__ import annotations

import numpy as np

from classmark.rankers.heldout import HeldOut
from classmark.runtime.arrays import Array

#: How many held-out documents a label needs for its own threshold to count half.
_SHRINKAGES = (64, 16, 4, 1)
_PARTS = 4


def best_cut(
    margins: Array, right: Array, wanted: int, expected: float | None = None
) -> tuple[float, float]:
    """The best F1 of any threshold, and a threshold midway through the gap that gives it.

    With `expected`, the threshold that is best for documents on which F1 comes to that.
    """
    if not len(margins):
        return 0.0, 0.0
    ordered, hits = np.sort(margins), np.sort(margins[right])
    cuts = np.unique(hits) if len(hits) else ordered[-1:]
    below = np.searchsorted(ordered, cuts)
    found, given = len(hits) - np.searchsorted(hits, cuts), len(ordered) - below
    f1 = 2 * found / (wanted + given)
    chosen = int((f1 if expected is None else 2 * found - expected * given).argmax())
    return float(f1[chosen]), float(cuts[chosen] + ordered[max(below[chosen] - 1, 0)]) / 2


def worth(right: Array, f1: float) -> Array:
    """What giving each label adds to micro-F1: it pays just where precision is above F1 / 2.

    In whole numbers, so that sums do not depend on their order.
    """
    return np.where(right, 1000, 0) - round(500 * f1)


def label_thresholds(held: HeldOut, margins: Array, common: float, f1: float) -> tuple[int, Array]:
    """Each label's best cut, shrunk toward `common` by as much as cross-validation advises.

    First comes their cross-validated `worth`.
    """
    width = max(held.ranking.width, held.truth.width)
    order = np.lexsort((-margins, held.ranking.ids))
    labels, margins = held.ranking.ids[order].astype(np.int64), margins[order]
    parts, right = held.ranking.row_of_entries()[order] % _PARTS, held.right[order]
    gains = worth(right, f1)

    def fitted(used: Array) -> tuple[Array, Array]:
        cuts = _own_cuts(labels[used], margins[used], gains[used], common, width)
        return cuts - common, np.bincount(labels[used & (right | (margins >= common))], None, width)

    totals = np.zeros(len(_SHRINKAGES))
    for part in range(_PARTS):
        own = np.flatnonzero(parts == part)
        shifts, sizes = (by_label[labels[own]] for by_label in fitted(parts != part))
        for place, shrinkage in enumerate(_SHRINKAGES):
            passed = margins[own] >= common + shifts * sizes / (sizes + shrinkage)
            totals[place] += gains[own][passed].sum()
    shifts, sizes = fitted(parts >= 0)
    return int(totals.max()), common + shifts * sizes / (sizes + _SHRINKAGES[int(totals.argmax())])


def _own_cuts(labels: Array, margins: Array, gains: Array, common: float, width: int) -> Array:
    """Each label's best cut, or `common` if it does as well. Margins fall within a label."""
    cuts = np.full(width, common)
    if not len(labels):
        return cuts
    opens = np.append(True, labels[1:] != labels[:-1])
    closes, firsts, groups = np.append(opens[1:], True), np.flatnonzero(opens), opens.cumsum() - 1
    running = np.cumsum(gains)
    running -= (running - gains)[firsts][groups]
    below = np.where(closes, margins, np.append(margins[1:], 0))
    running[~closes & (below == margins)] = -1  # No cut parts equal margins.
    peaks = np.maximum.reduceat(running, firsts)
    places = np.where(running == peaks[groups], np.arange(len(labels)), len(labels))
    at = np.minimum.reduceat(places, firsts)
    own = np.where(peaks > 0, (margins[at] + below[at]) / 2, np.nextafter(margins[firsts], np.inf))
    better = np.maximum(peaks, 0) > np.add.reduceat(gains * (margins >= common), firsts)
    cuts[labels[firsts][better]] = own[better]
    return cuts
