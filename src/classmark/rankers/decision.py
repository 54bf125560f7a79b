"""The rule that turns a ranking into a model's labels, learned on held-out documents."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from classmark.arrays.axes import Axes, Axis, Shape
from classmark.arrays.bundle import Arrays, Bundle
from classmark.arrays.ranking import Ranking, head, score_at
from classmark.arrays.rows import Rows
from classmark.index.folds import Split, content_order
from classmark.index.index import Index
from classmark.rankers.ranker import CERTAIN
from classmark.runtime import pool
from classmark.runtime.arrays import Array
from classmark.settings.settings import Settings

DECISION_AXES: Axes = {"decision": {"thresholds": Shape(Axis.LABEL, fill=np.nan)}}
_RELATIVE_CHOICES = np.linspace(0, 1, 21).tolist()
_SHARES_OF_RELATIVE = np.array([1, 2 / 3, 1 / 3, 0])
# New documents are less like the training set than its own held-out ones, and a lower F1 calls
# for lower thresholds. Where they are alike after all, F1 is nearly flat and little is lost.
_KEPT_ON_NEW_DOCUMENTS = 0.9
_LEAST_DEPTH, _CHANCE_GAIN = 10, 0.25
#: The log-odds of a stored text's own labels, which pass any rule.
_AS_STORED = 2.9
#: With fewer documents than this share that have several labels, every text gets its best one.
_ROUTER_SHARE = 0.1
_PARTS = 4


@dataclass(frozen=True)
class HeldOut:
    """For each held-out document, its best labels with their raw scores, and its true labels."""

    ranking: Ranking
    truth: Rows

    @classmethod
    def of(cls, index: Index, split: Split, ranking: Ranking) -> HeldOut:
        """From a ranking of each round's documents in turn, keep those that count."""
        tried = np.concatenate([np.zeros(0, np.int64), *map(np.flatnonzero, split.masks)])
        order = np.argsort(np.argsort(content_order(index))[tried])
        order = order[split.counted[tried[order]]]
        return cls(ranking.take(order), index.labels_of(tried[order]))

    @property
    def right(self) -> Array:
        """For each entry of the ranking, whether it is a true label."""
        return self.truth.contains(self.ranking)


class Decision:
    """Single-label: the best label. Multi-label: score - relative x best score >= threshold."""

    def __init__(self, index: Index, rule: Bundle | None) -> None:
        """`rule` is from `learn_rule`. Only a multi-label index needs one."""
        self.multilabel, self._settings = index.multilabel, index.settings
        self.depth, self.relative, self.threshold = 1, 0.0, -np.inf
        self._by_label, self._keeps_best, self._floor = np.zeros(0), True, -np.inf
        if self.multilabel and rule is not None:
            depth, self.relative, self.threshold = rule["rule"].tolist()
            self.depth, self._by_label = int(depth), rule["thresholds"]
            self._keeps_best, self._floor = bool(rule["keeps_best"][0]), rule["floor"][0]
        elif index.several_labels and index.settings.traits.is_calibrated:
            self.depth, self.threshold = _LEAST_DEPTH, np.inf

    def thresholds(self, labels: Array) -> Array:
        """A label that came after training takes the global threshold."""
        thresholds, known = np.full(len(labels), np.nan), labels < len(self._by_label)
        thresholds[known] = self._by_label[labels[known]]
        return np.where(np.isnan(thresholds), self.threshold, thresholds)

    def apply(self, ranking: Ranking) -> Ranking:
        """`ranking` is `depth` deep."""
        if self.depth == 1:
            return ranking
        scores, tops = _levels(ranking, self._settings)
        stored = (scores >= _AS_STORED) & self._settings.traits.is_calibrated
        passes = scores - self.relative * tops >= self.thresholds(ranking.ids)
        passed = ranking.where(passes & (scores >= self._floor) | stored)
        if not self._keeps_best:
            return passed
        fallback = ranking.per_entry(passed.lengths == 0) & (ranking.place_of_entries() == 0)
        return ranking.where(passed.contains(ranking) | fallback)


def _levels(ranking: Ranking, settings: Settings) -> tuple[Array, Array]:
    """Each entry's score, and the best of its row, on a scale that documents have in common."""
    if not settings.traits.is_bayes:
        scores = ranking.values.astype(np.float64)
        return scores, ranking.per_entry(score_at(ranking, 0).astype(np.float64))
    # Log-odds grow with the length of a text. Over the largest in the row they do not.
    doubtful = ranking.values < CERTAIN / 2
    rest = ranking.where(doubtful)
    scales = rest.with_values(np.abs(rest.values)).row_maxima(1).astype(np.float64)
    scores = np.where(doubtful, ranking.values / ranking.per_entry(scales), 4)
    return scores, ranking.per_entry(score_at(rest, 0) / scales)


def decision_depth(index: Index) -> int:
    return int(max(_LEAST_DEPTH, 2 * np.quantile(index.label_rows.lengths, 0.99)))


def learn_rule(index: Index, held: HeldOut) -> Arrays:
    """Return the rule with the best micro-F1 on held-out documents."""
    depth = decision_depth(index)
    held = HeldOut(head(held.ranking, depth), held.truth)
    score, relative, threshold = best_rule(held, index.settings)
    thresholds, right, wanted = np.zeros(0), held.right, len(held.truth.ids)
    scores, tops = _levels(held.ranking, index.settings)
    expected = score * _KEPT_ON_NEW_DOCUMENTS
    if score > 0:
        threshold = best_cut(scores - relative * tops, right, wanted, expected)[1]
    if score > 0 and index.settings.thresholds == "label":
        most = worth(right, expected)[scores - relative * tops >= threshold].sum()

        def by_label(share: float) -> tuple[float, float, int, Array]:
            margins = scores - share * tops
            common = best_cut(margins, right, wanted, expected)[1]
            return share, common, *label_thresholds(held, margins, common, expected)

        # Labels with thresholds of their own may have less need of the document's best score.
        shares = list(dict.fromkeys(relative * _SHARES_OF_RELATIVE))
        for share, common, gain, by_label_cuts in pool.parallel(by_label, shares):
            if gain > most:
                most, relative, threshold, thresholds = gain, share, common, by_label_cuts
    # Only `auto` has probabilities, by which even the best label can be ruled out.
    routes = index.several_labels < _ROUTER_SHARE * len(index)
    # With negative examples, every method has learned where its best label stops applying.
    always_labels = routes or not index.settings.traits.is_calibrated
    keeps_best = np.array([always_labels and not index.negatives])
    rule = np.array([depth, relative, threshold])
    # A probability pays from half of F1. Far below that, only chance can have set a threshold.
    least = expected / 4 * index.settings.traits.is_calibrated
    floor = np.array([np.log(least / (1 - least)) if least else -np.inf])
    return {"rule": rule, "thresholds": thresholds, "keeps_best": keeps_best, "floor": floor}


def best_rule(held: HeldOut, settings: Settings) -> tuple[float, float, float]:
    """The best micro-F1 on held-out documents, and the `relative` and `threshold` that reach it."""
    right, wanted = held.right, len(held.truth.ids)
    scores, tops = _levels(held.ranking, settings)
    rules = pool.parallel(
        lambda r: (*best_cut(scores - r * tops, right, wanted), r), _RELATIVE_CHOICES
    )
    # Probabilities need no `relative`, so there it must gain more than chance would give it.
    margin = _CHANCE_GAIN / np.sqrt(max(wanted, 1)) * settings.traits.is_calibrated
    score, threshold, relative = max(rules, key=lambda rule: rule[0] - margin * (rule[2] > 0))
    # Held-out documents that teach nothing leave the plain rule: the best label and its ties.
    return (score, relative, threshold) if score > 0 else (0.0, 1.0, 0.0)


#: How many held-out documents a label needs for its own threshold to count half.
_SHRINKAGES = (64, 16, 4, 1)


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
    kept, accepted = len(hits) - np.searchsorted(hits, cuts), len(ordered) - below
    f1 = 2 * kept / (wanted + accepted)
    chosen = int((f1 if expected is None else 2 * kept - expected * accepted).argmax())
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
        rows = np.flatnonzero(parts == part)
        shifts, sizes = (by_label[labels[rows]] for by_label in fitted(parts != part))
        for place, shrinkage in enumerate(_SHRINKAGES):
            passed = margins[rows] >= common + shifts * sizes / (sizes + shrinkage)
            totals[place] += gains[rows][passed].sum()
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
    best = np.where(peaks > 0, (margins[at] + below[at]) / 2, np.nextafter(margins[firsts], np.inf))
    better = np.maximum(peaks, 0) > np.add.reduceat(gains * (margins >= common), firsts)
    cuts[labels[firsts][better]] = best[better]
    return cuts
