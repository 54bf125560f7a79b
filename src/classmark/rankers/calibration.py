"""What held-out documents say of raw scores: the chance of being right, and what a cut keeps."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from classmark.base.arrays import Array
from classmark.base.errors import SettingError
from classmark.index.snapshot import Arrays, Index
from classmark.rankers.decision import decision_depth
from classmark.rankers.heldout import HeldOut, held_out
from classmark.values.bundle import Bundle
from classmark.values.ranking import Ranking, head

_CURVE_POINTS = 4096
#: Standard errors of margin: one-sided 95% confidence.
_MARGIN = 1.645


class Cut(NamedTuple):
    """Accept, of each document's `depth` best labels, those with a raw score of `raw` or more."""

    raw: float
    depth: int
    #: What that gave on held-out documents.
    precision: float
    recall: float

    def apply(self, ranking: Ranking) -> Ranking:
        ranking = head(ranking, self.depth)
        return ranking.where(ranking.values >= self.raw)


def learn_curve(held: HeldOut) -> Arrays:
    """For cuts from high to low: how many held-out labels each accepts, and how many rightly."""
    if held.truth.lengths.max(initial=0) <= 1:
        held = HeldOut(head(held.ranking, 1), held.truth)
    cuts, groups, sizes = np.unique(held.ranking.values, return_inverse=True, return_counts=True)
    accepted = np.cumsum(sizes[::-1])
    right = np.cumsum(np.bincount(groups, held.right, len(cuts))[::-1])
    # Geometric steps keep every one of the high cuts, where a few labels matter.
    steps = np.geomspace(1, max(1, len(cuts)), _CURVE_POINTS).round().astype(np.int64) - 1
    keep = np.unique(steps)[: len(cuts)]
    return {
        "cuts": cuts[::-1][keep], "accepted": accepted[keep], "right": right[keep],
        "sizes": np.array([len(held.truth.ids), held.ranking.lengths.max(initial=1)]),
    }  # fmt: skip


def learn_probabilities(held: HeldOut) -> Arrays:
    """The knots of a rising, piecewise linear map: the middles of isotonic regression's steps."""
    from scipy.optimize import isotonic_regression

    right = held.right
    if not len(right):
        return {"raw": np.zeros(1), "probabilities": np.full(1, 0.5)}
    # Platt's targets, so that a few lucky documents do not make a certainty.
    targets = np.where(right, 1 - 1 / (right.sum() + 2), 1 / ((~right).sum() + 2))
    raw, groups, sizes = np.unique(held.ranking.values, return_inverse=True, return_counts=True)
    fit = isotonic_regression(np.bincount(groups, targets) / sizes, weights=sizes)
    firsts = fit.blocks[:-1]
    # Medians, since naive Bayes has log-odds in the thousands that would drag a mean.
    middles = np.searchsorted(np.cumsum(sizes), np.cumsum(fit.weights) - fit.weights / 2)
    return {"raw": raw[middles].astype(np.float64), "probabilities": fit.x[firsts]}


class Calibration:
    """With `calibrate`, all is learned in training. Otherwise the curve is, on first need."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._map: Bundle | None = None
        # The scores of `auto` are probabilities already.
        if index.settings.calibrate and index.settings.method != "auto":
            held = cache(self._held_out)
            self._map = index.learned("probabilities", lambda: learn_probabilities(held()))
            index.learned("curve", lambda: learn_curve(held()))

    def _held_out(self) -> HeldOut:
        return held_out(self._index, decision_depth(self._index))

    def probabilities(self, raw: Array) -> Array | None:
        """None if the model keeps its method's own scores."""
        if self._map is None:
            return None
        mapped: Array = np.interp(raw, self._map["raw"], self._map["probabilities"])
        return mapped

    def curve(self) -> Bundle:
        return self._index.learned("curve", lambda: learn_curve(self._held_out()))

    def cut(self, precision: float) -> Cut:
        """The lowest cut whose held-out precision is at least that, beyond the reach of luck."""
        curve = self.curve()
        accepted, right, (wanted, depth) = curve["accepted"], curve["right"], curve["sizes"]
        assured = lower_bound(right, accepted)
        good = np.flatnonzero(assured >= precision)
        if not len(good):
            most = np.floor(100 * assured.max(initial=0)) / 100
            remedy = f"The most that they support is {most:g}. Ask for that, or train"
            raise SettingError(
                f"This model cannot reach a precision of {precision:g} on held-out training "
                f"documents. {remedy if most else 'Train'} on more documents."
            )
        last = good[-1]
        reached, recall = float(right[last] / accepted[last]), float(right[last] / wanted)
        return Cut(float(curve["cuts"][last]), int(depth), reached, recall)


def lower_bound(right: Array, total: Array) -> Array:
    """The low end of Wilson's interval for a share."""
    spread = _MARGIN * np.sqrt(right * (total - right) / total + _MARGIN**2 / 4)
    bound: Array = (right + _MARGIN**2 / 2 - spread) / (total + _MARGIN**2)
    return bound
