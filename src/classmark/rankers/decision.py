"""The rule that turns a ranking into the labels that a model stands behind."""

from __future__ import annotations

import numpy as np

from classmark.base.arrays import Array
from classmark.index.snapshot import Arrays, Index
from classmark.rankers.heldout import HeldOut, held_out
from classmark.values.ranking import Ranking, score_at

_RELATIVE_CHOICES = np.linspace(0, 1, 21)


class Decision:
    """Single-label: the best label. Multi-label: raw score - relative x best score >= threshold."""

    def __init__(self, index: Index) -> None:
        self.multilabel = index.multilabel
        self.depth, self.relative, self.threshold = 1, 0.0, -np.inf
        if self.multilabel:
            depth, self.relative, self.threshold = index.learned("decision", lambda: _learn(index))[
                "rule"
            ].tolist()
            self.depth = int(depth)

    def apply(self, ranking: Ranking) -> Ranking:
        """`ranking` is `depth` deep."""
        return ranking.where(_margins(ranking, self.relative) >= self.threshold)


def _margins(ranking: Ranking, relative: float) -> Array:
    tops = ranking.spread(score_at(ranking, 0).astype(np.float64))
    margins: Array = ranking.values - relative * tops
    return margins


def _learn(index: Index) -> Arrays:
    depth = int(max(10, 2 * np.quantile(index.label_rows.lengths, 0.99)))
    return {"rule": np.array([depth, *best_rule(held_out(index, depth))[1:]])}


def best_rule(held: HeldOut) -> tuple[float, float, float]:
    """The best micro-F1 on held-out documents, and the `relative` and `threshold` that reach it."""
    right, wanted = held.right, len(held.truth.ids)
    rules = [(*best_cut(_margins(held.ranking, r), right, wanted), r) for r in _RELATIVE_CHOICES]
    score, threshold, relative = max(rules, key=lambda rule: rule[0])
    # Held-out documents that teach nothing leave the plain rule: the best label and its ties.
    return (score, relative, threshold) if score > 0 else (0.0, 1.0, 0.0)


def best_cut(margins: Array, right: Array, wanted: int) -> tuple[float, float]:
    """The best F1 of any threshold, and a threshold midway through the gap that gives it."""
    if not len(margins):
        return 0.0, 0.0
    ordered, hits = np.sort(margins), np.sort(margins[right])
    cuts = np.unique(hits) if len(hits) else ordered[-1:]
    below = np.searchsorted(ordered, cuts)
    f1 = 2 * (len(hits) - np.searchsorted(hits, cuts)) / (wanted + len(ordered) - below)
    chosen = int(f1.argmax())
    return float(f1[chosen]), float(cuts[chosen] + ordered[max(below[chosen] - 1, 0)]) / 2
