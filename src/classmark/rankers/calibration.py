"""What held-out documents say of raw scores: the chance of being right, and what a cut keeps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from classmark.arrays.axes import Axes, Axis, Shape
from classmark.arrays.bundle import Arrays, Bundle
from classmark.arrays.ranking import Ranking, head
from classmark.arrays.rows import Rows
from classmark.rankers.decision import HeldOut
from classmark.runtime.arrays import Array
from classmark.runtime.errors import SettingError

CURVE_AXES: Axes = {"curve": {"scores": Shape(Axis.LABEL), "true": Shape(Axis.LABEL)}}
_CURVE_POINTS = 4096
#: Standard errors of margin: one-sided 95% confidence.
_MARGIN = 1.645
_LEAST_TO_JUDGE = 5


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


def learn_curve(held: HeldOut, multilabel: bool) -> Arrays:
    """For cuts from high to low: how many held-out labels each accepts, and how many rightly.

    Each label also keeps its held-out scores, with 2 x place + whether it was right as their ids.
    """
    ranking, right = held.ranking, held.right
    order, counts = np.lexsort((ranking.values, ranking.ids)), ranking.column_counts()
    marks = (2 * ranking.place_of_entries() + right)[order]
    by_label = Rows(np.append(0, counts.cumsum()), marks, ranking.values[order], 0)
    if not multilabel:
        held = HeldOut(head(ranking, 1), held.truth)
    cuts, groups, sizes = np.unique(held.ranking.values, return_inverse=True, return_counts=True)
    accepted = np.cumsum(sizes[::-1])
    right = np.cumsum(np.bincount(groups, held.right, len(cuts))[::-1])
    # Geometric steps keep every one of the high cuts, where a few labels matter.
    steps = np.geomspace(1, max(1, len(cuts)), _CURVE_POINTS).round().astype(np.int64) - 1
    keep = np.unique(steps)[: len(cuts)]
    return by_label.arrays("scores") | {
        "cuts": cuts[::-1][keep], "accepted": accepted[keep], "right": right[keep],
        "sizes": np.array([len(held.truth.ids), held.ranking.lengths.max(initial=1)]),
        "true": held.truth.with_width(ranking.width).column_counts(),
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


class Curve:
    """The held-out results of `learn_curve`, from which a precision or a recall gets its cut."""

    def __init__(self, results: Bundle) -> None:
        self.results = results

    def quality(self) -> float:
        """The held-out micro-F1 at the best cut or, with one label a document, the accuracy."""
        curve = self.results
        accepted, right, (wanted, depth) = curve["accepted"], curve["right"], curve["sizes"]
        answered = accepted if depth > 1 else wanted
        return float((2 * right / np.maximum(answered + wanted, 1)).max(initial=0))

    def cut(self, precision: float) -> Cut:
        """The lowest cut whose held-out precision is at least that, beyond the reach of luck."""
        curve = self.results
        accepted, right, (wanted, depth) = curve["accepted"], curve["right"], curve["sizes"]
        last = _supported(lower_bound(right, accepted), precision, "precision")[-1]
        reached, recall = float(right[last] / accepted[last]), float(right[last] / wanted)
        return Cut(float(curve["cuts"][last]), int(depth), reached, recall)

    def cut_for_recall(self, recall: float, label: int) -> Cut:
        """The highest cut that keeps so much of one label's documents, beyond the reach of luck."""
        scores, true = self._by_label()
        if not len(true):
            raise SettingError("This model kept no held-out scores by label. Refit it first.")
        marks, cuts = (
            scores.row(label) if label < len(true) else scores.slice(slice(0, 0)).parts[1:]
        )
        right, total = cuts[marks & 1 == 1][::-1], true[label] if len(marks) else 1
        assured = lower_bound(np.arange(1, len(right) + 1), np.array(total))
        cut = right[_supported(assured, recall, "recall")[0]]
        kept = np.count_nonzero(right >= cut)
        return Cut(float(cut), 1, kept / np.count_nonzero(cuts >= cut), float(kept / total))

    def label_counts(self, cut: Cut) -> tuple[Array, Array, Array]:
        """For each label, on held-out documents: how often it was true, accepted, and both."""
        scores, true = self._by_label()
        accepted = scores.where((scores.values >= cut.raw) & (scores.ids < 2 * cut.depth))
        return true, accepted.lengths, accepted.where(accepted.ids & 1 == 1).lengths

    def _by_label(self) -> tuple[Rows, Array]:
        return Rows.stored(self.results, "scores", 0), self.results["true"]


def _supported(assured: Array, wanted: float, measure: str) -> Array:
    """The places at which `assured` reaches what is wanted. There must be one."""
    if not len(places := np.flatnonzero(assured >= wanted)):
        most = np.floor(100 * assured.max(initial=0)) / 100
        remedy = f"The most that they support is {most:g}. Ask for that, or train"
        raise SettingError(
            f"This model cannot reach a {measure} of {wanted:g} on held-out training "
            f"documents. {remedy if most else 'Train'} on more documents."
        )
    return places


def lower_bound(right: Array, total: Array) -> Array:
    """The low end of Wilson's interval for a share."""
    spread = _MARGIN * np.sqrt(right * (total - right) / total + _MARGIN**2 / 4)
    bound: Array = (right + _MARGIN**2 / 2 - spread) / (total + _MARGIN**2)
    return bound


def worst_labels(true: Array, given: Array, right: Array, limit: int = 3) -> Array:
    """The labels whose precision or recall is most surely below that of all labels together."""
    shortfall = np.zeros(len(true))
    for total in (true, given):
        pooled = right.sum() / max(total.sum(), 1)
        at_best = 1 - lower_bound(total - right, np.maximum(total, 1))
        shortfall = np.maximum(shortfall, (pooled - at_best) * (total >= _LEAST_TO_JUDGE))
    order = np.argsort(-shortfall, kind="stable")[:limit]
    return order[shortfall[order] > 0]
